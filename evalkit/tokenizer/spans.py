"""Spans of characters, and the attributes that the classifiers read of each."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from evalkit.support.arrays import Array, offsets_of
from evalkit.support.hashing import Key, mix
from evalkit.support.kernels import leaf_kernel
from evalkit.tokenizer.characters import KINDS, SPACE, Characters

ATTRIBUTES = (
    "form", "prefix1", "prefix2", "prefix3", "suffix1", "suffix2", "suffix3", "suffix4",
    "shape",  # the kinds of its characters, without repeats
    "length",
    "first", "last",  # the kinds of those characters
    "spaced",  # whether white space comes before it
)  # fmt: skip
FORM, PREFIX1, PREFIX2, PREFIX3, SUFFIX1, SUFFIX2, SUFFIX3, SUFFIX4, SHAPE, LENGTH, FIRST, LAST, SPACED = range(
    len(ATTRIBUTES)
)
_LONG = 6  # longer spans have this as their length
_MOST_BINS = 5


class Spans(NamedTuple):
    """Indices into `Characters`."""

    starts: Array
    ends: Array


@leaf_kernel
def extended(key: Key, characters: Characters, start: int, end: int) -> Key:
    """A key, extended by these characters. From 0, it gives the key of a form."""
    for index in range(start, end):
        key = mix(key, characters.values[index])
    return key


@leaf_kernel
def binned(count: float) -> int:
    """A count as an attribute: 0, 1, 2 or 3, 4 to 7, and so on."""
    return min(int(np.log2(count)) + 1, _MOST_BINS) if count >= 1 else 0


def attributes_of(characters: Characters, spans: Spans, more: int) -> Array:
    """A row of `ATTRIBUTES` for each span, followed by `more` columns of zeros for the caller to fill."""
    table = np.zeros((len(spans.starts), len(ATTRIBUTES) + more), np.int64)
    _fill(characters, spans, table)
    return table


@leaf_kernel
def _fill(characters: Characters, spans: Spans, table: Array) -> None:
    kinds = characters.kinds
    for row in range(len(table)):
        start, end = spans.starts[row], spans.ends[row]
        form = shape = suffix = np.int64(0)
        for index in range(start, end):
            form = mix(form, characters.values[index])
            if index - start <= PREFIX3 - PREFIX1:
                table[row, PREFIX1 + index - start] = form
            if index == start or kinds[index] != kinds[index - 1]:
                shape = KINDS * shape + kinds[index]
        for length in range(min(SUFFIX4 - SUFFIX1 + 1, end - start)):
            suffix = table[row, SUFFIX1 + length] = mix(suffix, characters.values[end - 1 - length])
        table[row, FORM], table[row, SHAPE], table[row, LENGTH] = form, shape, min(end - start, _LONG)
        table[row, FIRST], table[row, LAST] = kinds[start], kinds[end - 1]
        table[row, SPACED] = start == 0 or kinds[start - 1] == SPACE


def keys_of_forms(forms: Sequence[str]) -> Array:
    """The key of each form, which ignores letter case, look-alikes and what is invisible."""
    characters, offsets = Characters.of(" ".join(forms)), offsets_of([len(form) + 1 for form in forms])
    starts, ends = characters.starts.searchsorted(offsets[:-1]), characters.starts.searchsorted(offsets[1:] - 1)
    keys, is_visible = np.zeros(len(forms), np.int64), ends > starts
    keys[is_visible] = attributes_of(characters, Spans(starts[is_visible], ends[is_visible]), 0)[:, FORM]
    return keys
