// Text that pdflatex has no letters for, a line on each page. reports/latex/text.py relies on the page's height.
#set document(date: none)
#set page(width: auto, height: 2.2em, margin: (x: 0.03em, top: 1.4em, bottom: 0pt))
#set text(font: ("DejaVu Serif", "DejaVu Sans"), top-edge: "baseline", ligatures: false, overhang: false)
#for line in json(bytes(sys.inputs.content)) {
  let direction = if line.is_right_to_left { rtl } else { ltr }
  // DejaVu's letters are larger than Computer Modern's.
  let body = text(size: 0.85em, dir: direction, weight: if line.is_bold { "bold" } else { "regular" }, line.text)
  // The table was laid out for an estimated width, which the line must keep to.
  page(context text(size: 1em * calc.min(1, (line.width * 1em).to-absolute() / (measure(body).width + 0.1pt)), body))
}
