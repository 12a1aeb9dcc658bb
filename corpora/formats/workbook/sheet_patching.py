"""Changes the predicted cells in a sheet's XML as it streams by, and passes everything else on."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from lxml import etree

from evalkit.corpora.formats.table.filling import FilledRow, Filling
from evalkit.corpora.formats.workbook.cells import Merged, MergedCells, column_letters, placed_cells, row_number
from evalkit.corpora.formats.workbook.package import Package, Sheet, discard, escaped
from evalkit.support.errors import PastLimit

LONGEST_CELL = 32_767
"""Characters. Excel's own limit."""
_XML_SPACE = "{http://www.w3.org/XML/1998/namespace}space"
_ROWS_BEGIN, _ROWS_END = re.compile(rb"<(\w+:)?sheetData\b[^>]*>"), re.compile(rb"</(\w+:)?sheetData>")


class SheetPatcher:
    """One sheet on its way through."""

    def __init__(self, package: Package, sheet: Sheet, filling: Filling, merged: Iterable[Merged]) -> None:
        self.package, self.sheet, self.filling = package, sheet, filling
        self._filled = filling.filled
        self._merged = MergedCells(one for one in merged if any(column in one.columns for column in self._filled))
        self._unmerged: set[str] = set()
        self._column_styles: dict[int, str] = {}
        self._lost_formulas: dict[str, tuple[str, str]] = {}

    def xml(self, words: Iterator[FilledRow]) -> Iterator[bytes]:
        """The sheet with these rows changed."""
        headers = {self.filling.table.layout.skip, *self.filling.repeated_headers}
        number, word, namespaces = 0, next(words, None), []
        for element in self.package.elements(self.sheet.part, "row", "worksheet"):
            if element.getparent() is None:
                yield self._after_rows(element) if number else etree.tostring(element)
                continue
            if not number:
                root = element.getroottree().getroot()
                namespaces = [
                    f' xmlns{f":{name}" if name else ""}="{uri}"'.encode() for name, uri in root.nsmap.items()
                ]
                yield self._before_rows(root)
            number = row_number(element, number, self.package, self.sheet)
            if word and word.number == number:
                self._change(element, number, self._with_merged_cells(word))
                word = next(words, None)
            elif number in headers:
                self._change(element, number, self.filling.added, is_header=True)
            if self._lost_formulas:
                self._keep_shared_formulas(element)
            text = etree.tostring(element, encoding="utf-8", with_tail=False)
            for namespace in namespaces:  # lxml repeats them on each row
                text = text.replace(namespace, b"", 1)
            yield text
            discard(element)

    def _before_rows(self, root: Any) -> bytes:
        for columns in root.iterfind("{*}cols/{*}col[@style]"):
            with self.package.as_damage():
                span = range(int(columns.attrib["min"]) - 1, int(columns.attrib["max"]))
            self._column_styles |= {column: columns.get("style") for column in self._filled if column in span}
        if self.filling.added and (dimension := root.find("{*}dimension")) is not None:
            # Some readers stop at the last column that it gives.
            last_row = re.sub(r".*\D", "", dimension.get("ref", "")) or "1"
            dimension.set("ref", f"A1:{column_letters(max(self.filling.added))}{last_row}")
        text = etree.tostring(root, encoding="utf-8", xml_declaration=True, standalone=True)
        return text[: self._place_of(_ROWS_BEGIN, text).end()]

    def _after_rows(self, root: Any) -> bytes:
        for merged in root.findall("{*}mergeCells") if self._unmerged else ():
            merged[:] = [one for one in merged if one.get("ref") not in self._unmerged]
            merged.set("count", str(len(merged)))
            if not len(merged):  # Excel takes an empty list for damage
                root.remove(merged)
        text = etree.tostring(root, encoding="utf-8")
        return text[self._place_of(_ROWS_END, text).start() :]

    def _place_of(self, tag: re.Pattern[bytes], text: bytes) -> re.Match[bytes]:
        with self.package.as_damage():
            if found := tag.search(text):
                return found
            raise ValueError("rows outside sheetData")

    def _with_merged_cells(self, word: FilledRow) -> dict[int, str]:
        """Each word gets cells of its own for its annotation. What a merged cell showed stays in each of them."""
        changes = word.changes
        for merged in self._merged.in_row(word.number):
            self._unmerged.add(merged.reference)
            if word.number > merged.rows.start and (at := merged.columns.start) < len(word.cells):
                changes = {at: word.cells[at]} | changes
        return changes

    def _change(self, row: Any, number: int, changes: Mapping[int, str], *, is_header: bool = False) -> None:
        if not changes:
            return
        cells, namespace = dict(placed_cells(row)), row.tag.removesuffix("row")
        row.attrib.pop("spans", None)  # a hint at which columns it has
        last = max(cells, default=-1)
        for column, value in sorted(changes.items()):
            if (cell := cells.get(column)) is not None:
                self._empty(cell)
            else:
                cell = etree.SubElement(row, f"{namespace}c", r=f"{column_letters(column)}{number}")
                if column < last:
                    cells[min(other for other in cells if other > column)].addprevious(cell)
                elif (before := cell.getprevious()) is not None and before.tag.endswith("extLst"):
                    before.addprevious(cell)
                like_header = cells[last].get("s") if is_header else None
                if style := like_header or row.get("s") or self._column_styles.get(column):
                    cell.set("s", style)
            if len(value) > LONGEST_CELL:
                cause = f"a prediction of more than {LONGEST_CELL:,} characters"
                raise PastLimit(self.package.path, number, cause, "Write another format, as with --to csv")
            if value:
                cell.set("t", "inlineStr")  # text, whatever it looks like
                text = etree.SubElement(etree.SubElement(cell, f"{namespace}is"), f"{namespace}t")
                text.text = escaped(value)
                if value != value.strip():
                    text.set(_XML_SPACE, "preserve")

    def _empty(self, cell: Any) -> None:
        """Its place and its style stay."""
        for formula in cell.iterchildren("{*}f"):
            if formula.get("t") == "shared" and formula.text:
                self._lost_formulas[formula.get("si")] = (formula.text, cell.get("r"))
        del cell[:]
        for name in ("t", "cm", "vm"):
            cell.attrib.pop(name, None)

    def _keep_shared_formulas(self, row: Any) -> None:
        """Only the first cell holds a formula that was filled down. Once that is replaced, each needs its own."""
        from openpyxl.formula.translate import Translator  # slow to import

        for formula in row.iterfind("{*}c/{*}f[@t='shared']"):
            if lost := self._lost_formulas.get(formula.get("si")):
                text, origin = lost
                formula.attrib.clear()
                formula.text = Translator(f"={text}", origin).translate_formula(formula.getparent().get("r"))[1:]
