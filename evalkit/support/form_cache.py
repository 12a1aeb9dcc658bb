"""Remembers what a model has worked out from a form alone, from one text to the next."""

from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from evalkit.support.arrays import Array

_MAX_BYTES = 2**25
_BYTES_PER_ENTRY = 150  # what Python needs for a short form, a bytes object and their place in a dict

Forms = tuple[str, ...]


class FormCache:
    """For each form, a few values of one NumPy type. Threads may share it.

    When it is full it starts anew. That costs little, since the frequent forms are soon back."""

    def __init__(self, dtype: DTypeLike, max_bytes: int = _MAX_BYTES) -> None:
        self._dtype, self._max_bytes = np.dtype(dtype), max_bytes
        self._entries: dict[str, bytes] = {}
        self._size = 0

    def rows(self, forms: Sequence[str], compute: Callable[[Forms], Array]) -> Array:
        """A row of values for each form, all equally long. `compute` gives the rows of the forms that are new."""

        def with_offsets(new: Forms) -> tuple[Array, Array]:
            rows = compute(new)
            return np.arange(len(new) + 1) * rows.shape[1], rows

        if not forms:  # only `compute` knows the width
            return compute(())
        return self._joined(self._look_up(forms, with_offsets)).reshape(len(forms), -1)

    def ragged(self, forms: Sequence[str], compute: Callable[[Forms], tuple[Array, Array]]) -> tuple[Array, Array]:
        """Where each form's values start, and all the values. `compute` gives the same for the forms that are new."""
        entries = self._look_up(forms, compute)
        offsets = np.fromiter(accumulate(map(len, entries), initial=0), np.int64, len(entries) + 1)
        return offsets // self._dtype.itemsize, self._joined(entries)

    def _look_up(self, forms: Sequence[str], compute: Callable[[Forms], tuple[Array, Array]]) -> list[bytes]:
        entries = self._entries  # it only grows, even if another thread starts a new one
        found: list[Any] = list(map(entries.get, forms))
        if places := [place for place, entry in enumerate(found) if entry is None]:
            new = tuple([forms[place] for place in places])
            offsets, values = compute(new)
            data = values.astype(self._dtype, copy=False).tobytes()
            bounds = pairwise((offsets * self._dtype.itemsize).tolist())
            for place, form, (start, end) in zip(places, new, bounds, strict=True):
                found[place] = entries[form] = data[start:end]
            self._size += len(data) + sum(map(len, new)) + _BYTES_PER_ENTRY * len(new)
            if self._size > self._max_bytes:
                self._entries, self._size = {}, 0
        return found

    def _joined(self, entries: list[bytes]) -> Array:
        return np.frombuffer(bytearray().join(entries), self._dtype)
