"""The CRF's cascade: proposals, then a first-order lattice, then a second-order one over what is likely."""

from typing import NamedTuple

import numpy as np

from evalkit.adapters.crf.lattice import Lattice, forward_backward, raise_order, viterbi
from evalkit.adapters.linear.model import Chosen, Words, choose, learn_sentence, propose_sentence
from evalkit.adapters.linear.proposals import Proposals
from evalkit.adapters.linear.tagset import Tagset
from evalkit.adapters.linear.weights import Weights, bigram, trigram
from evalkit.support.arrays import Array
from evalkit.support.kernels import leaf_kernel


class Cascade(NamedTuple):
    proposals: Proposals
    first: Lattice
    second: Lattice
    tag_of: Array
    """The tag of each node of the first lattice."""
    edge_of: Array
    order: int
    least: float
    """Less likely pairs of tags do not reach the second order."""

    @classmethod
    def new(cls, proposals: Proposals, words: int, order: int, least: float) -> "Cascade":
        """Room for a sentence of so many words."""
        width = proposals.tags.shape[1]
        layers, pairs = words + 1, width * width
        kept = min(pairs, int(1 / least) + 1) if least else pairs  # marginals sum to one
        first, second = Lattice.new(layers, layers * pairs), Lattice.new(layers, layers * kept * width)
        return cls(
            proposals,
            first,
            second,
            np.zeros(layers * width + 1, np.int32),
            first.source.copy(),
            order,
            least,
        )


@leaf_kernel
def _build_first(weights: Weights, tagset: Tagset, cascade: Cascade, length: int) -> None:
    """Join every proposal to every one of the word before. The last layer leads to the boundary."""
    lattice, proposals, tag_of, boundary = cascade.first, cascade.proposals, cascade.tag_of, tagset.n_tags
    lattice.nodes[0], lattice.nodes[1], lattice.layers[0], tag_of[0] = 0, 1, 0, boundary
    edge = gold_before = 0
    for at in range(length + 1):
        count, gold = (proposals.counts[at], proposals.gold[at]) if at < length else (1, 0)
        first, end = lattice.nodes[at], lattice.nodes[at + 1]
        lattice.path[at] = edge + gold * (end - first) + gold_before
        for place in range(count):
            tag = tag_of[end + place] = proposals.tags[at, place] if at < length else boundary
            own = proposals.scores[at, place] if at < length else 0.0
            for node in range(first, end):
                lattice.source[edge], lattice.target[edge], lattice.score[edge] = node, end + place, own
                if count > 1 or end - first > 1:
                    lattice.score[edge] += bigram(weights, tagset, tag_of[node], tag, 0.0)
                edge += 1
        lattice.nodes[at + 2], lattice.layers[at + 1], gold_before = end + count, edge, gold


@leaf_kernel
def _trigram_of(weights: Weights, tagset: Tagset, cascade: Cascade, edge: int, error: float) -> float:
    first, second, tag_of = cascade.first, cascade.second, cascade.tag_of
    if second.source[edge] == 0:
        return 0.0
    earlier, later = cascade.edge_of[second.source[edge]], cascade.edge_of[second.target[edge]]
    before, tag = tag_of[first.source[later]], tag_of[first.target[later]]
    return trigram(weights, tagset, tag_of[first.source[earlier]], before, tag, error)


@leaf_kernel
def _build_second(weights: Weights, tagset: Tagset, cascade: Cascade, layers: int) -> None:
    second = cascade.second
    raise_order(cascade.first, second, cascade.edge_of, layers, cascade.least)
    for layer in range(layers):
        if second.layers[layer + 1] - second.layers[layer] > 1:
            for edge in range(second.layers[layer], second.layers[layer + 1]):
                second.score[edge] += _trigram_of(weights, tagset, cascade, edge, 0.0)


@leaf_kernel
def _infer(weights: Weights, tagset: Tagset, cascade: Cascade, layers: int) -> None:
    """Set the marginals of the first lattice's edges, by the highest order."""
    first, second = cascade.first, cascade.second
    forward_backward(first, layers)
    if cascade.order == 2:
        _build_second(weights, tagset, cascade, layers)
        forward_backward(second, layers)
        for edge in range(first.layers[layers]):
            first.marginal[edge] = 0
        for edge in range(second.layers[layers]):
            first.marginal[cascade.edge_of[second.target[edge]]] += second.marginal[edge]


@leaf_kernel
def _learn_trigrams(weights: Weights, tagset: Tagset, cascade: Cascade, layers: int) -> None:
    second = cascade.second
    for layer in range(layers):
        for edge in range(second.layers[layer], second.layers[layer + 1]):
            error = (edge == second.path[layer]) - second.marginal[edge]
            if error != 0:
                _trigram_of(weights, tagset, cascade, edge, error)


@leaf_kernel
def learn(weights: Weights, tagset: Tagset, words: Words, sentences: Array, cascade: Cascade) -> None:
    """One step up the gradient of each sentence's log likelihood."""
    first, proposals, tag_of = cascade.first, cascade.proposals, cascade.tag_of
    for sentence in sentences:
        length = propose_sentence(weights, tagset, words, sentence, proposals)
        _build_first(weights, tagset, cascade, length)
        _infer(weights, tagset, cascade, length + 1)
        if cascade.order == 2:
            _learn_trigrams(weights, tagset, cascade, length + 1)
        for at in range(length + 1):
            for place in range(proposals.counts[at] if at < length else 0):
                proposals.errors[at, place] = 0
            for edge in range(first.layers[at], first.layers[at + 1]):
                error = (edge == first.path[at]) - first.marginal[edge]
                if error != 0:
                    bigram(weights, tagset, tag_of[first.source[edge]], tag_of[first.target[edge]], error)
                    if at < length:
                        proposals.errors[at, first.target[edge] - first.nodes[at + 1]] += error
        learn_sentence(weights, tagset, words, sentence, proposals)


@leaf_kernel
def decode(weights: Weights, tagset: Tagset, words: Words, cascade: Cascade, chosen: Chosen) -> None:
    first, second, proposals = cascade.first, cascade.second, cascade.proposals
    for sentence in range(len(words.offsets) - 1):
        length = propose_sentence(weights, tagset, words, sentence, proposals)
        _build_first(weights, tagset, cascade, length)
        viterbi(first, length + 1)
        _infer(weights, tagset, cascade, length + 1)
        if cascade.order == 2:
            viterbi(second, length + 1)
        for at in range(length):
            for place in range(proposals.counts[at]):
                proposals.errors[at, place] = 0
            for edge in range(first.layers[at], first.layers[at + 1]):
                proposals.errors[at, first.target[edge] - first.nodes[at + 1]] += first.marginal[edge]
            edge = cascade.edge_of[second.target[second.path[at]]] if cascade.order == 2 else first.path[at]
            choose(proposals, at, first.target[edge] - first.nodes[at + 1], words.offsets[sentence] + at, chosen)
