"""What the compiled kernels share: strings as arrays, 64-bit keys, and a table to look keys up in."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np

from evalkit.support.arrays import Array
from evalkit.support.kernels import inlined, kernel, leaf_kernel, small_kernel

Key = Any
"""A 64-bit hash inside a kernel, or an array of them."""


class Strings(NamedTuple):
    """Strings as one array of code points."""

    characters: Array
    offsets: Array

    @classmethod
    def of(cls, strings: Sequence[str]) -> "Strings":
        """These strings, in a form that a kernel can read."""
        characters = np.frombuffer(bytearray("".join(strings), "utf-32-le"), np.int32)
        return cls(characters, np.fromiter(accumulate(map(len, strings), initial=0), np.int64, len(strings) + 1))

    def decoded(self) -> list[str]:
        """The inverse of `of`."""
        text = self.characters[: self.offsets[-1]].tobytes().decode("utf-32-le")
        return [text[start:end] for start, end in pairwise(self.offsets.tolist())]


@inlined
def string_at(strings: Strings, index: int) -> Array:
    """The code points of one string."""
    return strings.characters[strings.offsets[index] : strings.offsets[index + 1]]


@kernel
def mix(key: Key, value: Key) -> Key:
    """Extend a key by a value. The order of values matters."""
    mixed = (np.int64(key) * 0x2545F4914F6CDD1D + np.int64(value) + 1) * 0x5851F42D4C957F2D
    return mixed ^ ((mixed >> 32) & 0xFFFFFFFF)


@kernel
def _mix_arrays(keys: Array, values: Array) -> Array:
    mixed = np.empty(len(keys), np.int64)
    for i in range(len(keys)):
        mixed[i] = mix(keys[i], values[i])
    return mixed


def combine(first: Array | int, *rest: Array | int) -> Array:
    """`mix` over arrays, from left to right."""
    shape = np.broadcast(first, *rest).shape
    keys, *values = (np.full(shape, array, np.int64) for array in (first, *rest))
    for value in values:
        keys = _mix_arrays(keys.ravel(), value.ravel()).reshape(shape)
    return keys


@leaf_kernel
def key_of(characters: Array) -> Key:
    """The key of a string of code points."""
    key = np.int64(0)
    for character in characters:
        key = mix(key, character)
    return key


@kernel
def _string_keys(strings: Strings) -> Array:
    keys = np.empty(len(strings.offsets) - 1, np.int64)
    for i in range(len(keys)):
        keys[i] = key_of(string_at(strings, i))
    return keys


def keys_of(strings: Sequence[str]) -> Array:
    """A key for each string, the same on every machine."""
    return _string_keys(Strings.of(strings))


@kernel
def affix_keys(strings: Strings, longest: int, from_end: bool) -> Array:
    """Column `k` holds the key of each string's affix of `k + 1` characters, or 0 if it is too short."""
    keys = np.zeros((len(strings.offsets) - 1, longest), np.int64)
    for i in range(len(keys)):
        word = string_at(strings, i)
        key = np.int64(1 if from_end else 2)
        for k in range(min(longest, len(word))):
            key = mix(key, word[len(word) - 1 - k if from_end else k])
            keys[i, k] = key
    return keys


class HashTable(NamedTuple):
    """Numbers distinct keys by their place in `keys`, with open addressing. Absent is `len(keys)`."""

    keys: Array
    slots: Array

    @classmethod
    def of(cls, distinct: Array) -> "HashTable":
        """The table of these keys, which must differ from each other."""
        return number(distinct)[0]

    @classmethod
    def frequent(cls, keys: Array, at_least: int, weights: Array | None = None) -> "HashTable":
        """The keys other than 0 that occur often enough."""
        table, rows = number(keys[keys != 0])
        counts = np.bincount(rows, None if weights is None else weights[keys != 0], table.size)
        return cls.of(table.keys[counts >= at_least])

    @property
    def size(self) -> int:
        return len(self.keys)

    def rows(self, keys: Array) -> Array:
        """Each key's row, in an array of the same shape."""
        return _find_all(self, np.array(keys, np.int64).ravel()).reshape(keys.shape)


class Counts(NamedTuple):
    """A sum for each key. The last value, for absent keys, is 0."""

    table: HashTable
    values: Array

    @classmethod
    def of(cls, keys: Array, weights: Array | None = None) -> "Counts":
        """How often each key occurs, or the sum of its weights."""
        table, rows = number(keys)
        return cls(table, np.bincount(rows, weights, table.size + 1).astype(np.float32))

    def get(self, keys: Array) -> Array:
        """Each key's sum."""
        return self.values[self.table.rows(keys)]


def number(keys: Array) -> tuple[HashTable, Array]:
    """The table of the distinct keys in order of first occurrence, and each key's row in it."""
    distinct, slots, rows = _number(np.array(keys, np.int64).ravel())
    return HashTable(distinct.copy(), np.where(slots == _FREE, len(distinct), slots).astype(np.int32)), rows


_FREE = 2**31 - 1


@leaf_kernel
def _slot(keys: Array, slots: Array, key: Key) -> int:
    slot = mix(key, 0) & (len(slots) - 1)
    while slots[slot] != _FREE and keys[slots[slot]] != key:
        slot = (slot + 1) & (len(slots) - 1)
    return slot


@kernel
def _number(keys: Array) -> tuple[Array, Array, Array]:
    distinct, rows = np.empty(len(keys), np.int64), np.empty(len(keys), np.int32)
    slots, size = np.full(16, _FREE, np.int32), 0
    for i in range(len(keys)):
        slot = _slot(distinct, slots, keys[i])
        if slots[slot] == _FREE:
            slots[slot], distinct[size] = size, keys[i]
            size += 1
        rows[i] = slots[slot]
        if 2 * size > len(slots):
            slots = np.full(2 * len(slots), _FREE, np.int32)
            for row in range(size):
                slots[_slot(distinct, slots, distinct[row])] = row
    return distinct[:size], slots, rows


@small_kernel
def find(table: HashTable, key: Key) -> int:
    """One key's row, inside a kernel."""
    mask = len(table.slots) - 1
    slot = mix(key, 0) & mask
    while True:
        row = table.slots[slot]
        if row == len(table.keys) or table.keys[row] == key:
            return row
        slot = (slot + 1) & mask


@small_kernel
def count_of(counts: Counts, key: Key) -> float:
    """One key's sum, inside a kernel."""
    return counts.values[find(counts.table, key)]


@kernel
def _find_all(table: HashTable, keys: Array) -> Array:
    rows = np.empty(len(keys), np.int32)
    for i in range(len(keys)):
        rows[i] = find(table, keys[i])
    return rows
