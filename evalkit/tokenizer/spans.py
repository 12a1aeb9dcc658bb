"""Spans of characters, and the attributes that the classifiers read of each."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from evalkit.support.arrays import Array, offsets_of
from evalkit.support.hashing import Key, mix
from evalkit.support.kernels import kernel, leaf_kernel
from evalkit.tokenizer.characters import SPACE, Characters

ATTRIBUTES = (
    "form",
    "prefix1",
    "prefix2",
    "prefix3",
    "suffix1",
    "suffix2",
    "suffix3",
    "suffix4",
    "shape",
    "length",
    "first",
    "last",
    "spaced",
)
"""`first` and `last` are the kinds of those characters. `spaced` says whether white space comes before it."""
FORM, PREFIX1, PREFIX2, PREFIX3, SUFFIX1, SUFFIX2, SUFFIX3, SUFFIX4, SHAPE, LENGTH, FIRST, LAST, SPACED = range(
    len(ATTRIBUTES)
)
_LONG = 6  # longer spans have this as their length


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


@kernel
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
                shape = 32 * shape + kinds[index]
        for length in range(min(SUFFIX4 - SUFFIX1 + 1, end - start)):
            suffix = table[row, SUFFIX1 + length] = mix(suffix, characters.values[end - 1 - length])
        table[row, FORM], table[row, SHAPE], table[row, LENGTH] = form, shape, min(end - start, _LONG)
        table[row, FIRST], table[row, LAST] = kinds[start], kinds[end - 1]
        table[row, SPACED] = start == 0 or kinds[start - 1] == SPACE


def attributes_of_forms(forms: Sequence[str], more: int = 0) -> Array:
    """`attributes_of` for forms that stand alone. One that has nothing visible gets a row of zeros."""
    characters, offsets = Characters.of(" ".join(forms)), offsets_of([len(form) + 1 for form in forms])
    starts, ends = np.searchsorted(characters.starts, offsets[:-1]), np.searchsorted(characters.starts, offsets[1:] - 1)
    if (ends > starts).all():
        return attributes_of(characters, Spans(starts, ends), more)
    table = np.zeros((len(forms), len(ATTRIBUTES) + more), np.int64)
    table[ends > starts] = attributes_of(characters, Spans(starts[ends > starts], ends[ends > starts]), more)
    return table


def keys_of_forms(forms: Sequence[str]) -> Array:
    """The key of each form, which ignores letter case, look-alikes and what is invisible."""
    return attributes_of_forms(forms)[:, FORM]
