"""How a value is spelled in a cell of a text file, so that it stays the text that it is."""

import html
import re

from evalkit.corpora.formats.table.layout import Layout

# A spreadsheet computes whatever follows `=`. After `+`, `-` or `@`, only a call or a link does harm, so that `-`,
# `-que` and positional tags need no guard. Apostrophes in front count too, so that the guard can always be undone.
_FORMULA = re.compile(r"'*+(=(?=.*\w)|[-+@].*\w\s*+[(|!])", re.DOTALL)
_ENTITY = re.compile(r"&(amp|lt|gt|quot|apos|#\d{2,7});")


def value_of(cell: str, layout: Layout) -> str:
    """What a cell says: the inverse of `cell_for`."""
    if layout.has_entities:
        return _ENTITY.sub(lambda entity: html.unescape(entity[0]), cell)
    return cell[1:] if cell.startswith("'") and layout.guards_formulas and _FORMULA.match(cell) else cell


def cell_for(value: str, layout: Layout) -> str:
    """A value with entities in a vertical file, and in CSV or TSV with an apostrophe before a formula."""
    if layout.has_entities:
        return html.escape(value, quote=False)
    return f"'{value}" if layout.guards_formulas and _FORMULA.match(value) else value


def quoted(cell: str, delimiter: str, *, always: bool = False) -> str:
    """A cell as CSV has it."""
    if always or delimiter in cell or '"' in cell or "\n" in cell or "\r" in cell:
        return '"' + cell.replace('"', '""') + '"'
    return cell
