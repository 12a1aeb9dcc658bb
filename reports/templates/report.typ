// The content comes as JSON, so a corpus's words are strings and never markup.
#let report = json(bytes(sys.inputs.content))
#let (blue, grey, rule) = (rgb("#01649b"), rgb("#5d6670"), rgb("#d9dee3"))

#set document(title: report.title, date: none)
#set page(paper: "a4", margin: (x: 1.7cm, y: 1.9cm), numbering: "1")
#let (text-width, tallest-figure) = (17.6cm, 20cm)
#set text(font: "DejaVu Sans", size: 8.5pt, ligatures: false, overhang: false)
#show heading: set block(above: 2em, below: 1em)
#show heading: set text(size: 12pt)

// Paths and long tokens have no spaces to break at.
#let breakable(words) = words.replace(regex("[^\\s]{28,}"), found => found.text.clusters().join("\u{200b}"))
#let direction(words) = if words.contains(regex("[\\p{Arabic}\\p{Hebrew}]")) { rtl } else { ltr }
#let caption(words) = block(sticky: true, above: 1.6em, below: 0.7em, text(weight: "bold", size: 8pt, breakable(words)))
#let warning(words) = block(width: 100%, inset: 5pt, fill: rgb("#fdf4e0"), breakable(words))

#let card(it) = block(width: 100%, breakable: false, inset: 7pt, radius: 3pt, stroke: 0.5pt + rule, {
  text(fill: grey, it.label)
  block(above: 0.7em, text(fill: blue, weight: "bold", size: 11pt, it.headline))
  if it.scores.len() > 0 {
    let score((name, value)) = [#text(size: 12pt, weight: "bold", value) \ #text(fill: grey, name)]
    block(above: 1em, grid(columns: it.scores.len(), column-gutter: 2.5em, ..it.scores.map(score)))
  }
  block(above: 1em, breakable(("", ..it.sentences).join(" ").trim()))
  for command in it.commands {
    block(above: 0.9em, text(fill: grey, size: 7.5pt, command.label))
    block(above: 0.6em, text(font: "DejaVu Sans Mono", size: 7.5pt, breakable(command.text)))
  }
})

#let figures(it) = block(breakable: false, above: 1.6em, {
  caption(it.caption)
  context {
    let picture = image.with(bytes(it.svg), format: "svg")
    let size = measure(picture())
    let scale = calc.min(if it.is_folded { 0.7 } else { 0.9 }, text-width / size.width, tallest-figure / size.height)
    picture(width: scale * size.width)
  }
})

#let tables(it) = context {
  let cell(it) = text(dir: direction(it.text), weight: if it.is_bold { "bold" } else { "regular" }, breakable(it.text))
  let heading(it) = strong(breakable(if it.is_number { it.name.replace(" (", "\n(") } else { it.name }))
  let body(size) = text(size: size, table(
    columns: it.columns.len(),
    align: (x, y) => (if it.columns.at(x).is_number { right } else { left }) + (if y == 0 { bottom } else { top }),
    inset: (x: 0.6em, y: 0.35em),
    stroke: (x, y) => if y == 0 { (bottom: 0.6pt) },
    table.header(..it.columns.map(heading)),
    ..it.rows.flatten().map(cell),
    table.hline(stroke: 0.4pt + rule),
  ))
  // Text wraps; a table of many numbers cannot, so it shrinks.
  let shrinks = it.columns.filter(column => column.is_number).len() > 5
  let body = body(7.5pt * if shrinks { calc.min(1, 0.999 * text-width / measure(body(7.5pt)).width) } else { 1 })
  let whole = caption(it.caption) + body
  if measure(body, width: text-width).height < 7.5cm { block(breakable: false, above: 1.6em, whole) } else { whole }
}

#let errors(it) = for (id, name) in it.comparisons {
  caption(name)
  for error in it.errors.filter(error => error.comparison == id) {
    let (before, word, after) = error.at("context")
    block(breakable: false, above: 0.9em, {
      align(left, text(dir: direction(before + word))[#before #highlight(fill: rgb("#fbe3b0"), breakable(word)) #after])
      block(above: 0.6em, text(size: 7pt, fill: grey, {
        [gold #box(strong(error.gold))]
        for (answer, systems) in error.answers [; #systems.join(", ") #box(strong(answer))]
        [ · #error.location.split(regex("[/\\\\]")).last()]
      }))
    })
  }
}

#block(below: 1em, text(size: 15pt, weight: "bold", report.title))
#if report.warning != none { warning(report.warning) }
// A block sticks only to the next one at its own level, so nothing here is wrapped in a block that may break.
#for (number, section) in report.sections.enumerate() {
  if number > 0 { heading(section.title) }
  for (index, it) in section.blocks.enumerate() {
    if it.kind == "paragraph" and it.is_warning {
      warning(it.text)
    } else if it.kind == "paragraph" {
      // A section's introduction stays with what it introduces.
      block(sticky: index == 0 and section.blocks.len() > 1 and it.text.len() < 1000, breakable(it.text))
    } else if it.kind == "cards" {
      it.cards.map(card).join()
    } else {
      (figure: figures, table: tables, errors: errors).at(it.kind)(it)
    }
  }
}
