"""Lines of cells with tabs between them. NumPy finds all the borders, and only the cells in use are cut out."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from evalkit.corpora.corpus import MISSING, Column
from evalkit.corpora.formats.splice import spliced
from evalkit.support.arrays import Array, offsets_of

_TAB, _LF, _CR = b"\t\n\r"


class Grid(NamedTuple):
    """A text in UTF-8. The methods take the indices of its lines as an array, and count columns from 0."""

    data: bytes
    """It may go on after the last line."""
    starts: Array
    """Where each line starts, and last where the text ends."""
    first_cells: Array
    """The index of each line's first cell, and last the number of cells."""
    cell_ends: Array
    """Where each cell ends: at a tab, or at the end of its line."""

    @classmethod
    def of(cls, data: bytes) -> "Grid":
        """A line ends with LF, CRLF or CR, and the last one may end without."""
        text = np.frombuffer(data if data.endswith((b"\n", b"\r")) else data + b"\n", np.uint8)
        ends = np.flatnonzero(text <= _CR)
        marks = text.take(ends)
        others = np.flatnonzero(marks != _TAB)
        at, mark = ends[others], marks[others]
        is_second_half = (mark == _LF) & (text[at - 1] == _CR) & (at > 0)
        ends_line = ((mark == _LF) | (mark == _CR)) & ~is_second_half
        starts = at[ends_line] + 1 + np.append(is_second_half[1:], False)[ends_line]
        last_cells = (others - np.cumsum(~ends_line))[ends_line]
        cell_ends = ends if ends_line.all() else np.delete(ends, others[~ends_line])
        return cls(data, np.append(0, np.minimum(starts, len(data))), np.append(0, last_cells + 1), cell_ends)

    @property
    def n_lines(self) -> int:
        return len(self.starts) - 1

    @property
    def widths(self) -> Array:
        """How many cells each line has."""
        return np.diff(self.first_cells)

    def head(self, n_lines: int) -> "Grid":
        """The first lines."""
        return self._replace(starts=self.starts[: n_lines + 1], first_cells=self.first_cells[: n_lines + 1])

    def lines(self) -> list[str]:
        """With their line ends."""
        return [line.decode() for line in self.data[: self.starts[-1]].splitlines(True)]  # str splits at U+2028 too

    def cells(self, line: int) -> list[str]:
        """Those of one line."""
        return self.data[self.starts[line] : self.starts[line + 1]].decode().rstrip("\r\n").split("\t")

    def spans(self, lines: Array, column: int) -> tuple[Array, Array]:
        """Where the cells of a column start and end. One that its line lacks is empty, at the end of the line."""
        return self._stretches(lines, column, column)

    def cut(self, lines: Array, first: int, last: int | None = None) -> Iterator[bytes]:
        """A column's cells, or the stretch from one column to another."""
        starts, ends = self._stretches(lines, first, first if last is None else last)
        data = self.data
        return (data[start:end] for start, end in zip(starts.data, ends.data, strict=True))

    def bytes_at(self, places: Array) -> Array:
        """A place past the end has the last byte."""
        return np.frombuffer(self.data, np.uint8).take(places, mode="clip")

    def lines_with(self, text: str) -> Array:
        """Those that hold a text, once for each time."""
        places = [
            found.start() for found in re.compile(re.escape(text.encode())).finditer(self.data, 0, self.starts[-1])
        ]
        return np.searchsorted(self.starts, places, "right") - 1

    def replaced(self, lines: Array, columns: Mapping[int, Column]) -> memoryview:
        """The text with new cells in some lines. A missing value leaves its cell. `_` fills up a short line."""
        values: list[bytes] = []
        edits = []
        for at, column in sorted(columns.items()):
            starts, ends = self.spans(lines, at)
            column = _padded(column, at + 1 - self.widths[lines])
            ends = np.where(column.annotated, ends, starts)
            edits.append((starts, ends, column.codes + len(values)))
            values += map(str.encode, column.vocabulary)
        text, new = np.frombuffer(self.data, np.uint8)[: self.starts[-1]], np.frombuffer(b"".join(values), np.uint8)
        if not edits:
            return text.data
        starts, ends, codes = (np.stack(arrays, 1).ravel() for arrays in zip(*edits, strict=True))
        return spliced(text, starts, ends, codes, new, offsets_of(list(map(len, values)))).data

    def _stretches(self, lines: Array, first: int, last: int) -> tuple[Array, Array]:
        """Where the first of these columns starts in each line, and where the last ends."""
        first_cells, last_cells = self.first_cells.take(lines), self.first_cells[1:].take(lines) - 1

        def ends_of(column: int) -> Array:
            return self.cell_ends.take(np.minimum(first_cells + column, last_cells))

        ends = ends_of(last)
        return np.minimum(ends_of(first - 1) + 1, ends) if first else self.starts.take(lines), ends


def _padded(column: Column, lacking: Array) -> Column:
    """Each value after the empty cells and the tabs that its line lacks."""
    if not (lacking > 0).any():
        return column
    paddings = Column.of("\t_" * (count - 1) + "\t" if count > 0 else "" for count in lacking.tolist())
    return column.zip(paddings, lambda value, padding: MISSING if value == MISSING else padding + value)
