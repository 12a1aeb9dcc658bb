"""Writes new CSV, TSV and vertical files."""

import html
import re
from collections.abc import Iterator

from evalkit.corpora.formats.base import Annotated
from evalkit.corpora.formats.table.converting import new_rows, with_all_columns
from evalkit.corpora.formats.table.escapes import cell_for, quoted
from evalkit.corpora.formats.table.layout import Layout, declaration
from evalkit.corpora.formats.table.rows import MULTIWORD

_VERTICAL = Layout(has_structure=True)
_BREAKS = re.compile(r"[\t\r\n]+")


def delimited_lines(annotated: Annotated, delimiter: str) -> Iterator[str]:
    """CSV or TSV with a header, quoted as spreadsheets do it."""
    layout = Layout(delimiter, header=("form",))
    for cells in new_rows(annotated):
        if delimiter == "\t":
            # In TSV, these could not be told from a file that has the word " and no quoting.
            cells = [_BREAKS.sub(" ", cells[0]), *(cell.replace("\t", " ").lstrip("\r\n") for cell in cells[1:])]
        yield delimiter.join([quoted(cell_for(cell, layout), delimiter) for cell in cells]) + "\n"


def vertical_lines(annotated: Annotated) -> Iterator[str]:
    """The Corpus Workbench's format: the word comes first, and elements mark everything larger."""
    n_documents, in_paragraph = 0, False
    for number, (sentence, columns) in enumerate(with_all_columns(annotated), 1):
        if number == 1:
            yield declaration(list(columns)) + "\n"
        opens_document = sentence.opens_document or number == 1
        if in_paragraph and (opens_document or sentence.opens_paragraph):
            yield "</p>\n"
            in_paragraph = False
        if opens_document:
            if n_documents:
                yield "</text>\n"
            n_documents += 1
            yield f'<text id="d{n_documents}">\n'
        if sentence.opens_paragraph:
            yield "<p>\n"
            in_paragraph = True
        yield f'<s id="s{number}">\n'
        rows = [_vertical_row(cells) for cells in zip(*columns.values(), strict=True)]
        for form, first, n_words in sentence.tokens():
            if n_words > 1:
                yield f'<{MULTIWORD} form="{html.escape(form)}" words="{n_words}">\n'
                yield from (*rows[first : first + n_words], f"</{MULTIWORD}>\n")
            else:
                yield rows[first]
            if sentence.spaces_after.get(first) == "":
                yield "<g/>\n"
        yield "</s>\n"
    if in_paragraph:
        yield "</p>\n"
    if n_documents:
        yield "</text>\n"


def _vertical_row(values: tuple[str, ...]) -> str:
    cells = [cell_for(_BREAKS.sub(" ", value), _VERTICAL) or "_" for value in values]
    if _VERTICAL.is_comment(cells):  # a word such as #newdoc
        cells[0] = "&#35;" + cells[0][1:]
    return "\t".join(cells) + "\n"
