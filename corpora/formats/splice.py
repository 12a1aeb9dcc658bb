"""Replaces many stretches of a text in one pass."""

import numpy as np

from evalkit.support.arrays import Array
from evalkit.support.kernels import leaf_kernel


def spliced(text: Array, starts: Array, ends: Array, codes: Array, values: Array, offsets: Array) -> Array:
    """The bytes of a text with value `codes[i]` in place of those from `starts[i]` up to `ends[i]`, which ascend.

    Value `v` has the bytes of `values` from `offsets[v]` up to `offsets[v + 1]`.
    """
    result = np.empty(len(text) - (ends - starts).sum() + np.diff(offsets)[codes].sum(), np.uint8)
    _splice(text, starts, ends, codes, values, offsets, result)
    return result


@leaf_kernel
def _splice(
    text: Array, starts: Array, ends: Array, codes: Array, values: Array, offsets: Array, result: Array
) -> None:
    # Unsigned indices save the test for wrapping around, so that the loops become block copies.
    read = written = 0
    for edit in range(len(codes) + 1):
        kept = (starts[edit] if edit < len(codes) else len(text)) - read
        for index in range(kept):
            result[np.uint64(written + index)] = text[np.uint64(read + index)]
        written += kept
        if edit < len(codes):
            first, size = offsets[codes[edit]], offsets[codes[edit] + 1] - offsets[codes[edit]]
            for index in range(size):
                result[np.uint64(written + index)] = values[np.uint64(first + index)]
            read, written = ends[edit], written + size
