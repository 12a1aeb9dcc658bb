"""Counting, as several systems need it."""

from typing import NamedTuple

import numpy as np

from evalkit.support.arrays import Array, offsets_of
from evalkit.support.hashing import HashTable, number


class Distributions(NamedTuple):
    """For each key, the labels seen with it and their counts, most frequent first.

    The row of an absent key is empty.
    """

    table: HashTable
    offsets: Array
    labels: Array
    counts: Array
    totals: Array

    @classmethod
    def of(cls, keys: Array, labels: Array, weights: Array | None = None) -> "Distributions":
        """Count the pairs of a key and a label, each once or by its weight."""
        table, rows = number(keys)
        width = int(labels.max(initial=0)) + 1
        pairs, pair_of = number(rows.astype(np.int64) * width + labels)
        counts = np.bincount(pair_of, weights, pairs.size).astype(np.float32)
        row_of, label_of = np.divmod(pairs.keys, width)
        order = np.lexsort((-counts, row_of))  # stable, so ties go to the label seen first
        offsets = offsets_of(np.bincount(row_of, minlength=table.size + 1))
        totals = np.bincount(row_of, counts, table.size + 1).astype(np.float32)
        return cls(table, offsets, label_of[order].astype(np.int32), counts[order], totals)

    def most_frequent(self, keys: Array, default: Array | int) -> Array:
        """The most frequent label of each key, or the default for an absent key."""
        rows = self.table.rows(keys)
        return np.where(rows < self.table.size, np.append(self.labels, 0)[self.offsets[rows]], default)
