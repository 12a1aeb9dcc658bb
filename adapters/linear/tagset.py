"""Tags as sets of parts, and the tags that each form may have."""

from itertools import chain
from typing import NamedTuple

import numpy as np

from evalkit.corpora.corpus import Column
from evalkit.corpora.tags import POS, components_of
from evalkit.support.arrays import Array, common_prefix_length, offsets_of
from evalkit.support.counting import Distributions
from evalkit.support.hashing import keys_of

_MAX_UNSEEN_TAG_PROBABILITY = 0.025
"""A form keeps to its seen tags if a new one is less likely than this, by Good and Turing's estimate."""

COARSE = 0
"""The category of the coarse tag, which is usually the POS."""
PART, DEPTH, TAG, SUBTREE_END = range(4)
"""The columns of `Tagset.trie`."""


class Tagset(NamedTuple):
    """A feature has a weight for each part, and one for each whole tag that has several parts.

    The tag after the last is the sentence boundary.
    """

    n_parts: int
    offsets: Array
    """Where each tag's entries in `parts` start."""
    parts: Array
    """Each tag's parts. The first is its coarse tag, and the coarse tags are the first parts."""
    category: Array
    """The category of each part."""
    by_category: Array
    """For each tag and category, its part, or `n_parts` if it has none."""
    trie: Array
    """The tags as paths of parts, in preorder. A node is its part, its depth, the tag that ends there
    (or the boundary tag), and the first node that is not below it."""
    n_tags: int
    is_composite: bool
    """Whether tags are more than their coarse tag."""
    seen: Distributions
    """The tags that each form had in training."""
    is_closed: Array
    """For each row of `seen`, whether the form may have only those tags."""

    @classmethod
    def of(cls, forms: Column, tags: Column) -> "Tagset":
        """The tagset of a training corpus, given each word's form and tag."""
        components = [_parts(tag) for tag in components_of(tags.vocabulary)]
        coarse = Column.of(tag[0] for tag in components)
        parts = Column.of([*coarse.vocabulary, *(part for tag in components for part in tag)])
        n_parts = len(parts.vocabulary)
        seen = Distributions.of(keys_of(forms.vocabulary)[forms.codes], tags.codes)
        form_of = np.repeat(np.arange(len(seen.totals)), np.diff(seen.offsets))
        singletons = np.bincount(form_of, seen.counts == 1, len(seen.totals))
        offsets = offsets_of([*map(len, components), 1])
        codes = np.append(parts.codes[len(coarse.vocabulary) :], n_parts).astype(np.int32)
        category = Column.of([*(part.partition("\t")[0] for part in parts.vocabulary), POS]).codes.copy()
        by_category = np.full((len(components) + 1, category.max() + 1), n_parts + 1, np.int32)
        by_category[np.repeat(np.arange(len(by_category)), np.diff(offsets)), category[codes]] = codes
        order = _most_ambiguous_last(by_category, seen)
        category, by_category = np.argsort(order).astype(np.int32)[category], by_category.take(order, 1)
        return cls(
            n_parts=n_parts + 1,  # the boundary tag has a part of its own
            offsets=offsets,
            parts=codes,
            category=category,
            by_category=by_category,
            trie=_trie(by_category[:-1], n_parts + 1),
            n_tags=len(components),
            is_composite=len(components) > len(coarse.vocabulary),
            seen=seen,
            is_closed=singletons + 1 < _MAX_UNSEEN_TAG_PROBABILITY * seen.totals,
        )

    def coarse_of(self, tags: Array) -> Array:
        """The coarse tag of each of these tags."""
        return self.parts[self.offsets[tags]]

    def rows_of(self, forms: Column) -> Array:
        """Each word's row in `seen`."""
        return self.seen.table.rows(keys_of(forms.vocabulary))[forms.codes]


class Branches(NamedTuple):
    """For each coarse tag, its branch of the trie."""

    roots: Array
    offsets: Array
    """Where each branch's entries in `parts` start."""
    parts: Array
    """The parts that occur below the root, from the last category to the first."""

    @classmethod
    def of(cls, tagset: Tagset) -> "Branches":
        """The branches of this tagset."""
        roots = np.flatnonzero(tagset.trie[:, DEPTH] == 0)
        below = (set(tagset.trie[root + 1 : tagset.trie[root, SUBTREE_END], PART].tolist()) for root in roots)
        parts = [sorted(branch, key=tagset.category.__getitem__, reverse=True) for branch in below]
        return cls(roots, offsets_of(list(map(len, parts))), np.fromiter(chain.from_iterable(parts), np.uint32))


def _most_ambiguous_last(by_category: Array, seen: Distributions) -> Array:
    """The categories in the order for the trie, by how many forms have several of their values. A word mostly gives
    the first ones away, so that the search can skip large branches."""
    starts = seen.offsets[: seen.table.size]
    values = (column[seen.labels] for column in by_category.T)
    n_forms = np.array([(np.minimum.reduceat(one, starts) < np.maximum.reduceat(one, starts)).sum() for one in values])
    n_forms[COARSE] = -1
    return np.argsort(n_forms, kind="stable")


def _trie(by_category: Array, absent: int) -> Array:
    paths = sorted((tuple(row[row != absent].tolist()), tag) for tag, row in enumerate(by_category))
    nodes: list[list[int]] = []
    open_nodes: list[list[int]] = []  # the path from the root to the last node
    for path, tag in paths:
        shared = common_prefix_length([node[PART] for node in open_nodes], path)
        for node in open_nodes[shared:]:
            node[SUBTREE_END] = len(nodes)
        new = [[part, depth, len(paths), 0] for depth, part in enumerate(path)][shared:]
        open_nodes[shared:] = new
        nodes += new
        open_nodes[-1][TAG] = tag
    for node in open_nodes:
        node[SUBTREE_END] = len(nodes)
    return np.array(nodes, np.uint32)


def _parts(components: dict[str, str]) -> list[str]:
    """The POS and the features. In a positional tagset, the positions that are in use stand for the POS."""
    if "|1" in components:
        components = {POS: components["|1"]} | {
            name: value for name, value in components.items() if name not in (POS, "|1") and value != "-"
        }
    return [f"{name}\t{value}" for name, value in components.items()]
