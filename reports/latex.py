"""Tables as LaTeX, in which corpus text stays text."""

from evalkit.reports.blocks import Table, visible

_LATEX = str.maketrans({
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{character: f"{{{character}}}" for character in "[]*-'`"},  # no optional arguments, no ligatures
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "<": r"\textless{}",
    ">": r"\textgreater{}", "|": r"\textbar{}", '"': r"\textquotedbl{}", "→": r"$\rightarrow$", "↓": r"$\downarrow$",
    "−": "$-$", "⟦": r"$[\![$", "⟧": r"$]\!]$",
})  # fmt: skip


def as_latex(table: Table) -> str:
    """The rows that are shown, as a `tabular` that needs the booktabs package."""

    def line(cells: list[str]) -> str:
        return "  " + " & ".join(cells) + r" \\"

    def escaped(text: str, is_bold: bool = False) -> str:
        return rf"\textbf{{{text.translate(_LATEX)}}}" if is_bold else text.translate(_LATEX)

    alignment = "".join("r" if column["is_number"] else "l" for column in table.columns)
    header = line([escaped(column["name"]) for column in table.columns])
    body = [line([escaped(cell["text"], cell["is_bold"]) for cell in row]) for row in table.rows]
    rules = [r"  \toprule", header, r"  \midrule", *body, r"  \bottomrule"]
    return "\n".join(
        [f"% {visible(table.caption)}", rf"\begin{{tabular}}{{{alignment}}}", *rules, r"\end{tabular}", ""]
    )
