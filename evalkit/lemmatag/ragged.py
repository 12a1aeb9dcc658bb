"""Sequences of different lengths, kept flat, and the recurrent layer that reads them.

On a CPU, torch runs a padded LSTM as one fused kernel and a packed one step by step. So each
direction gets its own padded copy, with the padding last, where it cannot change the result.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from evalkit.support.arrays import Array, offsets_of, ranges

_BUCKET_COST = 200  # what one more call costs, in padded positions


class Layout(NamedTuple):
    """Where the flat positions stand in the padded buckets, for one direction."""

    padded: list[Tensor]
    """For each bucket, the flat position at each step of each sequence."""
    flat: Tensor
    """For each flat position, its place among all the buckets' outputs."""


class Ragged:
    def __init__(self, lengths: Array, device: torch.device) -> None:
        self.lengths, self.device = lengths, device
        self.starts = offsets_of(lengths)[:-1]

    def tensor(self, array: Array) -> Tensor:
        return torch.from_numpy(array).to(self.device, non_blocking=True)

    @cached_property
    def first(self) -> Tensor:
        return self.tensor(self.starts)

    @cached_property
    def last(self) -> Tensor:
        return self.tensor(self.starts + self.lengths - 1)

    @cached_property
    def rows(self) -> tuple[Tensor, Tensor]:
        """The flat positions with one row per sequence, and which of them are real."""
        steps = np.arange(self.lengths.max())
        is_real = steps < self.lengths[:, None]
        return self.tensor(self.starts[:, None] + steps * is_real), self.tensor(is_real)

    @cached_property
    def layouts(self) -> tuple[Layout, Layout]:
        order = np.argsort(self.lengths, kind="stable")
        buckets = self._buckets(order) if self.device.type == "cpu" else [order]
        return self._layout(buckets, backward=False), self._layout(buckets, backward=True)

    def _buckets(self, order: Array) -> list[Array]:
        """Cut sorted sequences in two wherever that saves more padding than a call costs."""
        lengths = self.lengths[order]
        saved = (lengths[-1] - lengths) * np.arange(1, len(order) + 1)
        cut = int(saved.argmax()) + 1
        if saved[cut - 1] <= _BUCKET_COST:
            return [order]
        return self._buckets(order[:cut]) + self._buckets(order[cut:])

    def _layout(self, buckets: list[Array], *, backward: bool) -> Layout:
        padded, flat, done = [], np.empty(self.lengths.sum(), np.int64), 0
        for bucket in buckets:
            starts, lengths = self.starts[bucket], self.lengths[bucket]
            steps = np.minimum(np.arange(lengths.max())[:, None], lengths - 1)
            positions = starts + (lengths - 1 - steps if backward else steps)
            step, sequence = (
                ranges(np.zeros_like(lengths), lengths),
                np.repeat(np.arange(len(bucket)), lengths),
            )
            flat[positions[step, sequence]] = done + step * len(bucket) + sequence
            padded.append(self.tensor(positions))
            done += positions.size
        return Layout(padded, self.tensor(flat))


class Bidirectional(nn.Module):
    def __init__(self, cell: str, inputs: int, hidden: int) -> None:
        super().__init__()
        kind = nn.GRU if cell == "gru" else nn.LSTM
        self.directions = nn.ModuleList([kind(inputs, hidden), kind(inputs, hidden)])

    def forward(self, inputs: Tensor, sequences: Ragged) -> list[Tensor]:
        """The forward and the backward output at each flat position."""
        outputs = []
        for direction, layout in zip(self.directions, sequences.layouts, strict=True):
            buckets = [direction(rows_of(inputs, positions))[0].flatten(0, 1) for positions in layout.padded]
            outputs.append(torch.cat(buckets).index_select(0, layout.flat))
        return outputs


def rows_of(matrix: Tensor, index: Tensor) -> Tensor:
    """`matrix[index]`, with a backward pass that is fast and repeatable on a CPU."""
    return matrix.index_select(0, index.flatten()).unflatten(0, index.shape)
