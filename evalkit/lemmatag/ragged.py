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


class PaddingPlan(NamedTuple):
    """Where the flat positions stand in the padded buckets, for one direction."""

    padded: list[Tensor]
    """For each bucket, the flat position at each step of each sequence."""
    flat: Tensor
    """For each flat position, its index among all the buckets' outputs."""


class Ragged:
    """The shape of sequences that lie one after the other in a flat tensor, given their lengths."""

    def __init__(self, lengths: Array, device: torch.device) -> None:
        self.lengths, self.device = lengths, device
        self.starts = offsets_of(lengths)[:-1]

    def tensor(self, array: Array) -> Tensor:
        """An array as a tensor on the sequences' device."""
        return torch.from_numpy(array).to(self.device, non_blocking=True)

    @cached_property
    def first(self) -> Tensor:
        """The flat position of each sequence's first item."""
        return self.tensor(self.starts)

    @cached_property
    def last(self) -> Tensor:
        """The flat position of each sequence's last item."""
        return self.tensor(self.starts + self.lengths - 1)

    @cached_property
    def rows(self) -> tuple[Tensor, Tensor]:
        """The flat positions with one row per sequence, and which of them are real."""
        steps = np.arange(self.lengths.max())
        is_real = steps < self.lengths[:, None]
        return self.tensor(self.starts[:, None] + np.where(is_real, steps, 0)), self.tensor(is_real)

    def windows(self, width: int) -> Tensor:
        """For each flat position, those around it. Past a sequence's ends, its first or last one is repeated."""
        first = np.repeat(self.starts, self.lengths)[:, None]
        around = np.arange(len(first))[:, None] + np.arange(width) - width // 2
        return self.tensor(around.clip(first, first + np.repeat(self.lengths - 1, self.lengths)[:, None]))

    @cached_property
    def padding_plans(self) -> tuple[PaddingPlan, PaddingPlan]:
        """The plans for the forward and for the backward direction."""
        order = np.argsort(self.lengths, kind="stable")
        buckets = self._buckets(order) if self.device.type == "cpu" else [order]
        return self._padding_plan(buckets, backward=False), self._padding_plan(buckets, backward=True)

    def _buckets(self, order: Array) -> list[Array]:
        """Cut sorted sequences in two wherever that saves more padding than a call costs."""
        lengths = self.lengths[order]
        saved = (lengths[-1] - lengths) * np.arange(1, len(order) + 1)
        cut = int(saved.argmax()) + 1
        if saved[cut - 1] <= _BUCKET_COST:
            return [order]
        return self._buckets(order[:cut]) + self._buckets(order[cut:])

    def _padding_plan(self, buckets: list[Array], *, backward: bool) -> PaddingPlan:
        padded = []
        flat = np.empty(self.lengths.sum(), np.int64)
        bucket_start = 0
        for bucket in buckets:
            starts, lengths = self.starts[bucket], self.lengths[bucket]
            steps = np.minimum(np.arange(lengths.max())[:, None], lengths - 1)
            positions = starts + (lengths - 1 - steps if backward else steps)
            step = ranges(np.zeros_like(lengths), lengths)
            sequence = np.repeat(np.arange(len(bucket)), lengths)
            flat[positions[step, sequence]] = bucket_start + step * len(bucket) + sequence
            padded.append(self.tensor(positions))
            bucket_start += positions.size
        return PaddingPlan(padded, self.tensor(flat))


class Bidirectional(nn.Module):
    """A bidirectional layer over flat sequences. `cell` is `gru` or `lstm`, and `hidden` is one direction's width."""

    def __init__(self, cell: str, inputs: int, hidden: int) -> None:
        super().__init__()
        kind = nn.GRU if cell == "gru" else nn.LSTM
        self.directions = nn.ModuleList([kind(inputs, hidden), kind(inputs, hidden)])

    def forward(self, inputs: Tensor, sequences: Ragged) -> list[Tensor]:
        """The forward and the backward output at each flat position."""
        outputs = []
        for direction, plan in zip(self.directions, sequences.padding_plans, strict=True):
            buckets = [direction(rows_of(inputs, positions))[0].flatten(0, 1) for positions in plan.padded]
            outputs.append(torch.cat(buckets).index_select(0, plan.flat))
        return outputs


def rows_of(matrix: Tensor, index: Tensor) -> Tensor:
    """`matrix[index]`, with a backward pass that is fast and repeatable on a CPU."""
    return matrix.index_select(0, index.flatten()).unflatten(0, index.shape)
