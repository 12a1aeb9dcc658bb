"""Which cell of a table gets which prediction, for text files and for the sheets of workbooks alike."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from evalkit.corpora.formats.base import Fields, with_attributes
from evalkit.corpora.formats.table.columns import whole_number
from evalkit.corpora.formats.table.escapes import value_of
from evalkit.corpora.formats.table.layout import Row
from evalkit.corpora.formats.table.rows import Table
from evalkit.corpora.sentence import FIELDS, Sentence
from evalkit.corpora.tags import NO_FEATURES, PYRRHA_NO_FEATURES, parse_features, split_features

_parsed = lru_cache(1 << 16)(parse_features)


class FilledRow(NamedTuple):
    """The row of a word."""

    number: int
    cells: list[str]
    """As they were."""
    changes: dict[int, str]
    """The new value of each column that changes."""


@dataclass(frozen=True)
class Filling:
    """Where the predicted fields go in one table."""

    table: Table
    place_of: Mapping[str, int]
    """The column of each predicted field."""
    added: Mapping[int, str]
    """The name of each new column."""
    width: int
    """How many columns there were."""
    repeated_headers: frozenset[int]
    """Their rows, which get the new names too."""

    @classmethod
    def of(cls, table: Table, fields: Sequence[str], rows: Iterable[Row]) -> "Filling":
        """`rows` are all those below the header. They are only read if the table lacks a column for some field."""
        place_of = {name: table.place_of[name] for name in fields if name in table.place_of}
        missing = [name for name in (*FIELDS, "misc") if name in fields and name not in place_of]
        width, headers, pos_is_empty = max(len(table.columns), len(table.layout.header)), set(), True
        for number, cells in rows if missing else ():
            if table.layout.is_header(cells):
                headers.add(number)
            elif not table.layout.markup(cells) and not table.is_comment(cells):
                # New columns go to the right of everything, but they take the empty cells that overhang a header.
                if len(cells) > width and (not table.layout.header or "".join(cells[width:]).strip()):
                    width = len(cells)
                if pos_is_empty and table.plain_pos is not None and table.plain_pos < len(cells):
                    pos_is_empty = not cells[table.plain_pos].strip(" _")
        # An empty column that is called just `pos` is waiting for whichever tags the model has.
        tags = next((name for name in missing if name in ("upos", "xpos")), None)
        if tags and pos_is_empty and table.plain_pos is not None and table.plain_pos not in place_of.values():
            place_of[tags] = table.plain_pos
            missing.remove(tags)
        added = dict(enumerate(missing, width))
        return cls(table, place_of | {name: at for at, name in added.items()}, added, width, frozenset(headers))

    @property
    def columns(self) -> list[str]:
        """The role of each column afterwards."""
        roles = dict(enumerate(self.table.columns)) | {at: name for name, at in self.place_of.items()}
        return [roles.get(at, "_") for at in range(self.width + len(self.added))]

    @property
    def filled(self) -> set[int]:
        """The columns that may change."""
        return {*self.place_of.values(), *(self.table.categories.values() if "feats" in self.place_of else ())}

    def rows(self, sentences: Iterable[tuple[Sentence, Fields]]) -> Iterator[FilledRow]:
        """The row of each word, in order. A cell that already says what is predicted does not change."""
        for sentence, fields in sentences:
            for word, (number, (_, cells)) in enumerate(zip(sentence.lines, sentence.places, strict=True)):
                changes: dict[int, str] = {}
                for name, values in fields.items():
                    if (value := values[word]) is None:
                        continue
                    at = self.place_of[name]
                    if name == "feats":
                        changes |= self._features(value, cells)
                    elif at >= len(cells):
                        changes[at] = value
                    else:
                        old = self._value(cells, at)
                        if (new := with_attributes(old, value) if name == "misc" else value) != old:
                            changes[at] = new
                yield FilledRow(number, cells, changes)

    def _value(self, cells: list[str], at: int) -> str:
        return value_of(cells[at].strip(" "), self.table.layout) if at < len(cells) else ""

    def _features(self, predicted: str, cells: list[str]) -> dict[int, str]:
        """Each category goes to its own column if it has one, and the others go to the column of all features."""
        changes, rest = {}, _parsed(predicted)
        for name, at in self.table.categories.items():
            others = split_features(rest)
            value = next((feature[len(name) :] for feature in others if feature.startswith(name)), "")
            if value.strip("_-") and value == whole_number(value):  # else it would not be read back from there
                others.remove(name + value)
                rest = "|".join(others) or NO_FEATURES
            else:
                value = ""
            old = whole_number(self._value(cells, at))
            if value != (old if old.strip("_-") else ""):
                changes[at] = value
        at = self.place_of["feats"]
        old = self._value(cells, at)
        if self.table.is_pyrrha and rest == NO_FEATURES:
            rest = PYRRHA_NO_FEATURES
        if old != rest and (old in ("", NO_FEATURES) or _parsed(old) != _parsed(rest)):
            changes[at] = rest
        return changes


def with_changes(cells: Sequence[str], changes: Mapping[int, str], width: int = 0, empty: str = "") -> list[str]:
    """A row with new cells. A short one is filled up, at least to `width`."""
    changed = [*cells, *[empty] * (max(width, max(changes, default=-1) + 1) - len(cells))]
    for at, cell in changes.items():
        changed[at] = cell
    return changed
