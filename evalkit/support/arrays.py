"""Ragged data as flat arrays with offsets."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def offsets_of(lengths: Sequence[int] | Array) -> Array:
    """Where each piece starts if they are laid end to end, and last where they end."""
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def ranges(starts: Array, lengths: Array) -> Array:
    """The ranges `start .. start + length`, one after the other."""
    offsets = offsets_of(lengths)
    return np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], lengths)
