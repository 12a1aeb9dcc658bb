"""Beam search from left to right, for the taggers that score a tag by its history."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from evalkit.adapters.linear.model import Chosen, LinearModel, LinearTagger, Words, choose, propose_sentence
from evalkit.adapters.linear.proposals import Proposals, log_sum_exp
from evalkit.adapters.linear.tagset import Tagset
from evalkit.adapters.linear.weights import Weights, bigram, trigram
from evalkit.contract import Model, require
from evalkit.support.arrays import Array
from evalkit.support.kernels import leaf_kernel

GLOBAL, LOCAL, BOTH_SIDES = range(3)
"""Sum raw scores; or log probabilities given the two tags before; or given the next tag as well."""
_RAW_SCALE = 12.0  # a perceptron's scores are about so many times a log probability


class Beam(NamedTuple):
    """Row `i + 1` holds the histories that end at word `i`, best first. Row 0 is the empty history."""

    place: Array
    """Of the last tag, among the word's proposals."""
    tag: Array
    before: Array
    back: Array
    score: Array
    sizes: Array
    options: Array
    """Scratch space: a score for each of one word's proposals."""
    path: Array
    mode: int

    @classmethod
    def new(cls, proposals: Proposals, width: int, mode: int) -> "Beam":
        words, most = proposals.tags.shape
        place, tag, before, back = (np.zeros((words + 2, width), np.int64) for _ in range(4))
        sizes = np.zeros(words + 2, np.int64)
        return cls(place, tag, before, back, np.zeros(place.shape), sizes, np.zeros(most), sizes.copy(), mode)


@leaf_kernel
def history(weights: Weights, tagset: Tagset, first: int, before: int, tag: int, error: float) -> float:
    return bigram(weights, tagset, before, tag, error) + trigram(weights, tagset, first, before, tag, error)


@leaf_kernel
def score_options(
    weights: Weights,
    tagset: Tagset,
    proposals: Proposals,
    at: int,
    first: int,
    before: int,
    after: int,
    out: Array,
) -> None:
    """Score each of a word's proposals between these tags. An `after` past the boundary is none."""
    for place in range(proposals.counts[at]):
        tag = proposals.tags[at, place]
        out[place] = proposals.scores[at, place] + history(weights, tagset, first, before, tag, 0.0)
        if after <= tagset.n_tags:
            out[place] += bigram(weights, tagset, tag, after, 0.0)


@leaf_kernel
def _push(beam: Beam, row: int, place: int, tag: int, back: int, score: float) -> None:
    """Insert a history. Of two that the future cannot tell apart, only the better stays."""
    size, before = beam.sizes[row], beam.tag[row - 1, back]
    slot = size
    for other in range(size):
        is_same = beam.tag[row, other] == tag and beam.before[row, other] == before
        if is_same and (
            beam.mode != BOTH_SIDES or beam.before[row - 1, beam.back[row, other]] == beam.before[row - 1, back]
        ):
            slot = other
    if slot == size and size < beam.tag.shape[1]:
        beam.sizes[row] += 1
    else:
        slot = min(slot, size - 1)
        if score <= beam.score[row, slot]:
            return
    while slot and beam.score[row, slot - 1] < score:
        for array in (beam.place, beam.tag, beam.before, beam.back):
            array[row, slot] = array[row, slot - 1]
        beam.score[row, slot] = beam.score[row, slot - 1]
        slot -= 1
    beam.place[row, slot], beam.tag[row, slot], beam.before[row, slot] = place, tag, before
    beam.back[row, slot], beam.score[row, slot] = back, score


@leaf_kernel
def _revised(
    weights: Weights, tagset: Tagset, proposals: Proposals, beam: Beam, row: int, back: int, after: int
) -> float:
    """With both sides, a word's log probability is known only once the next tag is chosen."""
    if row == 0 or proposals.counts[row - 1] == 1:
        return 0.0
    first = beam.before[row - 1, beam.back[row, back]]
    score_options(weights, tagset, proposals, row - 1, first, beam.before[row, back], after, beam.options)
    return beam.options[beam.place[row, back]] - log_sum_exp(beam.options[: proposals.counts[row - 1]])


@leaf_kernel
def search(weights: Weights, tagset: Tagset, proposals: Proposals, length: int, beam: Beam) -> None:
    """Set `path` to the best history's place among each word's proposals."""
    boundary = tagset.n_tags
    beam.tag[0, 0], beam.before[0, 0], beam.sizes[0] = boundary, boundary, 1
    for at in range(length + 1):
        beam.sizes[at + 1] = 0
        count = proposals.counts[at] if at < length else 1
        for back in range(beam.sizes[at]):
            first, before, score = beam.before[at, back], beam.tag[at, back], beam.score[at, back]
            is_decided = count == 1 and (beam.mode == LOCAL or beam.sizes[at] == 1)
            if at < length and beam.mode != BOTH_SIDES and not is_decided:
                score_options(weights, tagset, proposals, at, first, before, boundary + 1, beam.options)
                score -= log_sum_exp(beam.options[:count]) if beam.mode == LOCAL else 0.0
            for place in range(count):
                tag = proposals.tags[at, place] if at < length else boundary
                gain = 0.0
                if beam.mode == BOTH_SIDES:
                    gain = _revised(weights, tagset, proposals, beam, at, back, tag)
                elif not is_decided:
                    gain = beam.options[place] if at < length else history(weights, tagset, first, before, tag, 0.0)
                _push(beam, at + 1, place, tag, back, score + gain)
    back = beam.back[length + 1, 0]
    for at in range(length - 1, -1, -1):
        beam.path[at], back = beam.place[at + 1, back], beam.back[at + 1, back]


@leaf_kernel
def _chances_between(
    weights: Weights, tagset: Tagset, proposals: Proposals, at: int, first: int, before: int, after: int, mode: int
) -> None:
    """A beam has no marginals, so a tag's chance is that between the neighbours that were chosen."""
    probabilities = proposals.errors[at, : proposals.counts[at]]
    if len(probabilities) > 1:
        score_options(weights, tagset, proposals, at, first, before, after, probabilities)
    for place in range(len(probabilities)):
        probabilities[place] /= _RAW_SCALE if mode == GLOBAL else 1
    total = log_sum_exp(probabilities)
    for place in range(len(probabilities)):
        probabilities[place] = np.exp(probabilities[place] - total)


@leaf_kernel
def decode(weights: Weights, tagset: Tagset, words: Words, proposals: Proposals, beam: Beam, chosen: Chosen) -> None:
    for sentence in range(len(words.offsets) - 1):
        length = propose_sentence(weights, tagset, words, sentence, proposals)
        search(weights, tagset, proposals, length, beam)
        first = before = tagset.n_tags
        for at in range(length):
            after = proposals.tags[at + 1, beam.path[at + 1]] if at + 1 < length else tagset.n_tags
            _chances_between(weights, tagset, proposals, at, first, before, after, beam.mode)
            choose(proposals, at, beam.path[at], words.offsets[sentence] + at, chosen)
            first, before = before, proposals.tags[at, beam.path[at]]


@dataclass(frozen=True)
class BeamModel(LinearModel):
    width: int
    mode: int

    def decode(self, words: Words, proposals: Proposals, chosen: Chosen) -> None:
        decode(
            self.state.weights,
            self.state.tagset,
            words,
            proposals,
            Beam.new(proposals, self.width, self.mode),
            chosen,
        )


@dataclass(frozen=True)
class BeamTagger(LinearTagger):
    beam: int = 5

    def __post_init__(self) -> None:
        super().__post_init__()
        require(0 < self.beam <= 1000, "beam must be from 1 to 1000")

    @classmethod
    def model_type(cls) -> type[Model]:
        return BeamModel
