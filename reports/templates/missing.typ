// The characters that no font has. Each is drawn as the same box as a code point that Unicode never assigns.
#set text(font: "DejaVu Sans", size: 100pt, top-edge: "bounds", bottom-edge: "bounds")
#context {
  let box = measure("\u{10fffe}")
  metadata(json(bytes(sys.inputs.content)).filter(character => measure(character) == box))
}
