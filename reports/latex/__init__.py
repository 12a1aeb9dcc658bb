"""The report's parts for a paper: each table, the methods with their references, and a `main.tex` that has them all."""

import re
from collections.abc import Iterator, Sequence

from evalkit.reports.blocks import Figure, Section, Table, visible
from evalkit.reports.latex.tables import as_latex, text_of
from evalkit.reports.latex.text import Typesetter, escaped
from evalkit.reports.methods import Methods, Reference

_WIDEST_FIGURE, _TALLEST_FIGURE = 340, 440  # points
_LONGEST_CAPTION = 600  # characters

_PREAMBLE = r"""% To compile: pdflatex main; bibtex main; pdflatex main; pdflatex main
\documentclass{article}
\usepackage{graphicx}
\IfFileExists{booktabs.sty}{\usepackage{booktabs}}{}
% There are too many tables for floats, and a float could not run over a page.
\newcommand\exhibit[3]{\par\bigskip\refstepcounter{#1}%
  {\small\interlinepenalty=10000 \textbf{\csname#1name\endcsname~\arabic{#1}.} #3 \texttt{[#2]}\par}%
  \nopagebreak\smallskip\nopagebreak}
\raggedright
\begin{document}"""


def latex_files(title: str, sections: Sequence[Section], methods: Methods) -> dict[str, str | bytes]:
    """The content of each file, by its path in the run's folder."""
    exhibits = [block for section in sections for block in section.blocks if isinstance(block, Table | Figure)]
    tables = [block for block in exhibits if isinstance(block, Table)]
    figures_text = "".join(block.svg for block in exhibits if isinstance(block, Figure))
    prose = "\n".join([title, methods.text, *(block.caption for block in exhibits)])
    typesetter = Typesetter("\n".join([prose, figures_text, *map(text_of, tables)]))
    main = [
        rf"{{\Large {typesetter.paragraph(visible(title))}\par}}\medskip",
        typesetter.remark_on_fonts(prose + figures_text, "code points, or as boxes in figures"),
        r"\section*{Methods}",
        r"\input{methods}",
        *(line for section in sections for line in _section(section, typesetter)),
        r"\bibliographystyle{apalike}",
        r"\bibliography{references}",
    ]
    files: dict[str, str | bytes] = {f"tables/{table.name}.tex": as_latex(table, typesetter) for table in tables}
    body = typesetter.with_definition("\n".join(main), "tables/")
    files["main.tex"] = f"{_PREAMBLE}\n\\begingroup\n{body}\n\\endgroup\n\\end{{document}}\n"
    files["methods.tex"] = _methods(methods, typesetter)
    files["references.bib"] = "\n".join(map(_bibtex, methods.references))
    if pictures := typesetter.pictures():
        files[f"tables/{typesetter.file}"] = pictures
    return files


def _section(section: Section, typesetter: Typesetter) -> Iterator[str]:
    exhibits = [block for block in section.blocks if isinstance(block, Table | Figure)]
    if exhibits:
        yield f"\n\\section*{{{escaped(section.title)}}}"
    for block in exhibits:
        caption = typesetter.paragraph(visible(block.caption, _LONGEST_CAPTION))
        yield rf"\exhibit{{{block.kind}}}{{{block.name}}}{{{caption}}}"
        if isinstance(block, Table):
            yield rf"\input{{tables/{block.name}}}"
        else:
            yield rf"\includegraphics[scale={_scale(block):.2f}]{{figures/{block.name}.pdf}}"


def _scale(figure: Figure) -> float:
    width, height = map(float, re.findall(r'viewBox="0 0 ([\d.]+) ([\d.]+)"', figure.svg)[0])
    return min(0.9, _WIDEST_FIGURE / width, _TALLEST_FIGURE / height)


def _methods(methods: Methods, typesetter: Typesetter) -> str:
    """A sentence on each line."""
    sentences = [
        "".join(
            rf"~\cite{{{part.key}}}" if isinstance(part, Reference) else typesetter.paragraph(part) for part in parts
        )
        for parts in methods.sentences
    ]
    body = typesetter.with_definition("\n".join(sentences), "tables/")
    return f"% The citations are in references.bib.\n\\begingroup\\sloppy\n{body}\n\\par\\endgroup\n"


def _bibtex(reference: Reference) -> str:
    fields = {"author": " and ".join(map(escaped, reference.authors)), "title": f"{{{escaped(reference.title)}}}"}
    fields |= {name: escaped(value).replace("{--}", "--") for name, value in reference.details.items()}
    lines = "".join(f"  {name} = {{{value}}},\n" for name, value in fields.items())
    return f"@{reference.kind}{{{reference.key},\n{lines}  year = {{{reference.year}}},\n}}\n"
