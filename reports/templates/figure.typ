// One figure, from its SVG, on a page of its own size.
#set document(date: none)
#set page(width: auto, height: auto, margin: 0pt)
#image(bytes(json(bytes(sys.inputs.content))), format: "svg")
