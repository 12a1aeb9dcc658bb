"""The methods paragraph and its references."""

from collections.abc import Iterator, Sequence

from evalkit.artifacts.run import Run
from evalkit.reports.blocks import Block, Paragraph
from evalkit.reports.comparison import Comparison
from evalkit.reports.methods import methods_of

TITLE = "Methods"


def blocks(run: Run, comparisons: Sequence[Comparison]) -> Iterator[Block]:
    """The paragraph as plain text, where to find it as LaTeX, and what it cites."""
    methods = methods_of(run.manifest)
    yield Paragraph(methods.text)
    yield Paragraph("For a paper, methods.tex has this paragraph, and references.bib has these works in full.")
    for reference in methods.references:
        venue = next(iter(reference.details.values()))
        yield Paragraph(f"{reference.citation}: “{reference.title}”. {venue}.")
