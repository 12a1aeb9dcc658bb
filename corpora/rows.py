"""From the rows of words, as files spell them, to the columns of a corpus."""

import unicodedata
from collections import defaultdict
from collections.abc import Collection, Mapping
from functools import lru_cache
from itertools import count, islice
from typing import TypeVar

import numpy as np

from evalkit.corpora.batch import Batch
from evalkit.corpora.corpus import MISSING, Column, annotated_only
from evalkit.corpora.sentence import FIELDS
from evalkit.corpora.tags import NO_FEATURES, parse_features
from evalkit.support.arrays import Array

Key = TypeVar("Key")
_MAY_BE_BLANK = ("lemma", "upos", "xpos")
_parse_features = lru_cache(1 << 15)(parse_features)  # each batch has much the same


class RowCoder:
    """Gives each distinct row a code, so that a word costs one look-up and a row is split only once."""

    def __init__(self, fields: Collection[str] = FIELDS) -> None:
        """`fields` are those that will be asked for, with `form` among them."""
        self._rows: dict[bytes, int] = defaultdict(count().__next__)
        self._cells: dict[str, dict[str, int]] = {
            name: defaultdict(count().__next__) for name in FIELDS if name in fields
        }
        self._vocabularies: dict[str, list[str]] = {name: [] for name in self._cells}
        self._n_fields = max(map(FIELDS.index, self._cells)) + 1
        self._cells_of_rows = np.zeros((len(self._cells), 0), np.int32)

    def __len__(self) -> int:
        return len(self._rows)

    def codes(self, batch: Batch) -> Array:
        """The code of each word's row."""
        return np.fromiter(map(self._rows.__getitem__, batch.rows(self._n_fields)), np.int32, len(batch.lines))

    def cells(self, codes: Array) -> dict[str, Column]:
        """The cells of these rows, by field."""
        self._split_new_rows()
        return {
            name: Column.picked(by_row.take(codes), vocabulary)
            for (name, vocabulary), by_row in zip(self._vocabularies.items(), self._cells_of_rows, strict=True)
        }

    def _split_new_rows(self) -> None:
        if rows := _latest(self._rows, self._cells_of_rows.shape[1]):
            cells = b"\t".join(rows).decode().split("\t")
            assert len(cells) == self._n_fields * len(rows), "a reader has let a tab into a cell"
            new = [
                np.fromiter(map(index.__getitem__, cells[FIELDS.index(name) :: self._n_fields]), np.int32, len(rows))
                for name, index in self._cells.items()
            ]
            self._cells_of_rows = np.hstack([self._cells_of_rows, new])
            for name, vocabulary in self._vocabularies.items():
                vocabulary += _latest(self._cells[name], len(vocabulary))


def _latest(index: dict[Key, int], n_earlier: int) -> list[Key]:
    """The keys after the first so many. Going backwards leaves the earlier ones untouched."""
    return list(islice(reversed(index), len(index) - n_earlier))[::-1]


def values_of(cells: Mapping[str, Column]) -> dict[str, Column]:
    """What the cells mean. A field that annotates no word is left out."""
    cells = {name: cleaned(column) for name, column in cells.items()}
    values = {name: _without_blank(column) if name in _MAY_BE_BLANK else column for name, column in cells.items()}
    form = values["form"]
    # The word `_` may have the lemma `_`.
    if "lemma" in annotated_only(values) and "_" in form.vocabulary:
        is_blank, lemmas = form.where("_".__eq__) & cells["lemma"].where("_".__eq__), values["lemma"]
        codes = np.where(is_blank, len(lemmas.vocabulary), lemmas.codes)
        values["lemma"] = Column.coded(codes, [*lemmas.vocabulary, "_"])
    if "feats" in cells:
        values["feats"] = cells["feats"].map(_parse_features)
        if values["feats"].vocabulary == (NO_FEATURES,):
            del values["feats"]
    return annotated_only(values)


def cleaned(cells: Column) -> Column:
    """In NFC and without the spaces around them. A no-break space may be a word."""
    text = "\t".join(["", *cells.vocabulary, ""])
    if " \t" not in text and "\t " not in text and unicodedata.is_normalized("NFC", text):
        return cells
    return cells.map(lambda cell: unicodedata.normalize("NFC", cell.strip(" ")))


def _without_blank(cells: Column) -> Column:
    return cells.map(lambda cell: MISSING if cell == "_" else cell) if "_" in cells.vocabulary else cells
