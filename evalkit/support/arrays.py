"""Ragged data as flat arrays with offsets."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def offsets_of(lengths: Sequence[int] | Array) -> Array:
    """Where each piece starts if they are laid end to end, and last where they end."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    offsets[1:] = lengths
    return np.add.accumulate(offsets, out=offsets)


def ranges(starts: Array, lengths: Array) -> Array:
    """The ranges `start .. start + length`, one after the other."""
    offsets = offsets_of(lengths)
    return np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], lengths)


def common_prefix_length(first: Sequence[object], second: Sequence[object]) -> int:
    """How many letters or items two sequences share at their start."""
    differing = (index for index, (one, other) in enumerate(zip(first, second, strict=False)) if one != other)
    return next(differing, min(len(first), len(second)))
