"""The CRF's cascade: proposals, then a first-order lattice, then a second-order one over what is likely."""

from typing import NamedTuple

import numpy as np

from evalkit.adapters.crf.lattice import Lattice, forward_backward, raise_order, viterbi
from evalkit.adapters.linear.model import FeaturizedText, RankedTags, learn_sentence, propose_sentence, write_nbest
from evalkit.adapters.linear.proposals import Proposals
from evalkit.adapters.linear.tagset import Tagset
from evalkit.adapters.linear.weights import Weights, bigram, trigram, trigram_of_parts, whole_trigram
from evalkit.support.arrays import Array
from evalkit.support.kernels import leaf_kernel, small_kernel


class Cascade(NamedTuple):
    """One sentence's proposals, and its lattices of the `first` and `second` order."""

    proposals: Proposals
    first: Lattice
    second: Lattice
    tag_of: Array
    """The tag of each node of the first lattice."""
    edge_of: Array
    """For each node of the second lattice, the edge of the first that it stands for."""
    order: int
    min_marginal: float
    """Less likely pairs of tags do not reach the second order."""
    trigram_scores: Array = np.zeros((0, 0, 0))
    """In tagging with a small tagset: the `trigram` of three tags once it has been needed, and else 0. Threads may
    share it, since they would write the same."""

    @classmethod
    def new(cls, proposals: Proposals, words: int, order: int, min_marginal: float) -> "Cascade":
        """Room for a sentence of so many words."""
        width = proposals.tags.shape[1]
        layers = words + 1
        pairs = width * width
        kept = min(pairs, int(1 / min_marginal) + 1) if min_marginal else pairs  # marginals sum to one
        return cls(
            proposals=proposals,
            first=Lattice.new(layers, layers * pairs),
            second=Lattice.new(layers, layers * kept * width),
            tag_of=np.zeros(layers * width + 1, np.int32),
            edge_of=np.zeros(layers * pairs, np.uint32),
            order=order,
            min_marginal=min_marginal,
        )


@leaf_kernel
def _build_first(weights: Weights, tagset: Tagset, cascade: Cascade, length: int) -> None:
    """Join every proposal to every one of the word before. The last layer leads to the boundary."""
    lattice, proposals, tag_of = cascade.first, cascade.proposals, cascade.tag_of
    boundary = tagset.n_tags
    lattice.nodes[0], lattice.nodes[1] = 0, 1
    lattice.layers[0] = 0
    tag_of[0] = boundary
    edge = previous_gold = 0
    for position in range(length + 1):
        count, gold = (proposals.counts[position], proposals.gold[position]) if position < length else (1, 0)
        start, end = lattice.nodes[position], lattice.nodes[position + 1]  # the previous word's nodes
        lattice.path[position] = edge + gold * (end - start) + previous_gold
        for candidate in range(count):
            tag = tag_of[end + candidate] = proposals.tags[position, candidate] if position < length else boundary
            word_score = proposals.scores[position, candidate] if position < length else 0.0
            for node in range(start, end):
                lattice.source[edge] = node
                lattice.target[edge] = end + candidate
                lattice.score[edge] = word_score
                if count > 1 or end - start > 1:
                    lattice.score[edge] += bigram(weights, tagset, tag_of[node], tag, 0.0)
                edge += 1
        lattice.nodes[position + 2] = end + count
        lattice.layers[position + 1] = edge
        previous_gold = gold


@small_kernel
def _tags_of(cascade: Cascade, edge: int) -> tuple[int, int, int]:
    """The three tags on an edge of the second lattice, past its first layer."""
    first, second, tag_of = cascade.first, cascade.second, cascade.tag_of
    earlier, later = cascade.edge_of[second.source[edge]], cascade.edge_of[second.target[edge]]
    return tag_of[first.source[earlier]], tag_of[first.source[later]], tag_of[first.target[later]]


@leaf_kernel
def _build_second(weights: Weights, tagset: Tagset, cascade: Cascade, layers: int) -> None:
    second, remembered = cascade.second, cascade.trigram_scores
    raise_order(cascade.first, second, cascade.edge_of, layers, cascade.min_marginal)
    if len(remembered):
        for edge in range(second.layers[1], second.layers[layers]):
            previous2, previous, tag = _tags_of(cascade, edge)
            if not remembered[previous2, previous, tag]:
                remembered[previous2, previous, tag] = trigram(weights, tagset, previous2, previous, tag, 0.0)
            second.score[edge] += remembered[previous2, previous, tag]
        return
    # These weights are seldom in the processor's cache. In a loop of their own, it fetches many at once.
    for edge in range(second.layers[1], second.layers[layers]):
        previous2, previous, tag = _tags_of(cascade, edge)
        second.score[edge] += whole_trigram(weights, previous2, previous, tag, 0.0)
    for layer in range(1, layers):
        if second.layers[layer + 1] - second.layers[layer] > 1:
            for edge in range(second.layers[layer], second.layers[layer + 1]):
                previous2, previous, tag = _tags_of(cascade, edge)
                second.score[edge] += trigram_of_parts(weights, tagset, previous2, previous, tag, 0.0)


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
    for layer in range(1, layers):
        for edge in range(second.layers[layer], second.layers[layer + 1]):
            error = (edge == second.path[layer]) - second.marginal[edge]
            if error != 0:
                previous2, previous, tag = _tags_of(cascade, edge)
                trigram(weights, tagset, previous2, previous, tag, error)


@leaf_kernel
def learn(weights: Weights, tagset: Tagset, words: FeaturizedText, sentences: Array, cascade: Cascade) -> None:
    """One epoch over `sentences`: a step up the gradient of each one's log likelihood."""
    first, proposals, tag_of = cascade.first, cascade.proposals, cascade.tag_of
    for sentence in sentences:
        length = propose_sentence(weights, tagset, words, sentence, proposals)
        _build_first(weights, tagset, cascade, length)
        _infer(weights, tagset, cascade, length + 1)
        if cascade.order == 2:
            _learn_trigrams(weights, tagset, cascade, length + 1)
        for position in range(length + 1):
            for candidate in range(proposals.counts[position] if position < length else 0):
                proposals.errors[position, candidate] = 0
            for edge in range(first.layers[position], first.layers[position + 1]):
                error = (edge == first.path[position]) - first.marginal[edge]
                if error != 0:
                    bigram(weights, tagset, tag_of[first.source[edge]], tag_of[first.target[edge]], error)
                    if position < length:
                        proposals.errors[position, first.target[edge] - first.nodes[position + 1]] += error
        learn_sentence(weights, tagset, words, sentence, proposals)


@leaf_kernel
def decode(weights: Weights, tagset: Tagset, words: FeaturizedText, cascade: Cascade, nbest: RankedTags) -> None:
    """Fill `nbest` with each sentence's Viterbi path and the marginal probabilities of its tags."""
    first, second, proposals = cascade.first, cascade.second, cascade.proposals
    for sentence in range(len(words.offsets) - 1):
        length = propose_sentence(weights, tagset, words, sentence, proposals)
        _build_first(weights, tagset, cascade, length)
        viterbi(first, length + 1)
        _infer(weights, tagset, cascade, length + 1)
        if cascade.order == 2:
            viterbi(second, length + 1)
        for position in range(length):
            for candidate in range(proposals.counts[position]):
                proposals.errors[position, candidate] = 0
            for edge in range(first.layers[position], first.layers[position + 1]):
                proposals.errors[position, first.target[edge] - first.nodes[position + 1]] += first.marginal[edge]
            edge = cascade.edge_of[second.target[second.path[position]]] if cascade.order == 2 else first.path[position]
            best = first.target[edge] - first.nodes[position + 1]
            write_nbest(proposals, position, best, words.offsets[sentence] + position, nbest)
