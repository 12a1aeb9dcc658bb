"""A convolution over a word's characters and its maximum over the word, compiled for a CPU.

There are few distinct characters, so what each adds to each filter at each place of a window can be looked up in a
table. That is several times faster than multiplying the windows of all words by the filters.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from evalkit.support.arrays import Array
from evalkit.support.kernels import leaf_kernel


class WindowMaxima(torch.autograd.Function):
    """For each word and filter, the highest sum of a window."""

    @staticmethod
    def forward(context: Any, table: Tensor, windows: Array, offsets: Array) -> Tensor:
        """`table` goes by place, character and filter. `windows` has a row of characters for each position, and
        `offsets` says where each word's positions start."""
        maxima = np.full((len(offsets) - 1, table.shape[2]), -np.inf, np.float32)
        strongest = np.zeros(maxima.shape, np.int32)
        _find_maxima(table.detach().numpy(), windows, offsets, np.empty_like(maxima[0]), maxima, strongest)
        context.shape, context.windows, context.strongest = table.shape, windows, strongest
        return torch.from_numpy(maxima)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None, None]:
        """Only the strongest window of each word and filter has a gradient."""
        of_table = np.zeros(context.shape, np.float32)
        _add_gradients(gradients[0].contiguous().numpy(), context.windows, context.strongest, of_table)
        return torch.from_numpy(of_table), None, None


@leaf_kernel
def _find_maxima(table: Array, windows: Array, offsets: Array, sums: Array, maxima: Array, strongest: Array) -> None:
    n_filters = len(sums)
    for word in range(len(maxima)):
        for position in range(offsets[word], offsets[word + 1]):
            for i in range(n_filters):
                sums[i] = 0
            for place in range(windows.shape[1]):
                character = windows[position, place]
                for i in range(n_filters):
                    sums[i] += table[place, character, i]
            for i in range(n_filters):
                strongest[word, i] = position if sums[i] > maxima[word, i] else strongest[word, i]
                maxima[word, i] = max(sums[i], maxima[word, i])


@leaf_kernel
def _add_gradients(of_maxima: Array, windows: Array, strongest: Array, of_table: Array) -> None:
    for word in range(len(strongest)):
        for i in range(strongest.shape[1]):
            for place in range(windows.shape[1]):
                of_table[place, windows[strongest[word, i], place], i] += of_maxima[word, i]
