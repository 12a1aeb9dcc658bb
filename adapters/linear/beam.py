"""Beam search from left to right, for the taggers that score a tag by its history."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from evalkit.adapters.linear.model import (
    FeaturizedText,
    LinearModel,
    LinearTagger,
    RankedTags,
    propose_sentence,
    write_nbest,
)
from evalkit.adapters.linear.proposals import Proposals, log_sum_exp
from evalkit.adapters.linear.tagset import Tagset
from evalkit.adapters.linear.weights import Weights, bigram, trigram
from evalkit.contract import Model, require
from evalkit.support.arrays import Array
from evalkit.support.kernels import leaf_kernel, small_kernel

GLOBAL, LOCAL, BOTH_SIDES = range(3)
"""Sum raw scores; or log probabilities given the two tags before; or given the next tag as well."""
_RAW_SCALE = 12.0  # a perceptron's scores are about so many times a log probability


class Beam(NamedTuple):
    """Row `i + 1` holds the histories that end at word `i`, best first. Row 0 is the empty history."""

    candidate: Array
    """The index of the last tag among the word's proposals."""
    tag: Array
    previous: Array
    """The tag before the last."""
    back: Array
    """The back-pointer: which history of the row above this one extends."""
    score: Array
    sizes: Array
    """How many histories each row holds."""
    candidate_scores: Array
    """Scratch space: a score for each of one word's proposals."""
    history_scores: Array
    """With both sides: for each history before the previous word, the score of each of that word's proposals."""
    following_scores: Array
    """With both sides: for each of a word's proposals, the score of each of the previous word's before it."""
    path: Array
    """The result: for each word, the index of its tag among its proposals."""
    mode: int

    @classmethod
    def new(cls, proposals: Proposals, width: int, mode: int) -> "Beam":
        """Room for `width` histories at each word that `proposals` has room for."""
        words, max_candidates = proposals.tags.shape
        rows = words + 2  # the empty history, the words, and the closing boundary
        return cls(
            candidate=np.zeros((rows, width), np.int32),
            tag=np.zeros((rows, width), np.int32),
            previous=np.zeros((rows, width), np.int32),
            back=np.zeros((rows, width), np.int32),
            score=np.zeros((rows, width)),
            sizes=np.zeros(rows, np.int64),
            candidate_scores=np.zeros(max_candidates),
            history_scores=np.zeros((width if mode == BOTH_SIDES else 0, max_candidates)),
            following_scores=np.zeros((max_candidates, max_candidates)),
            path=np.zeros(rows, np.int64),
            mode=mode,
        )


@leaf_kernel
def history_score(weights: Weights, tagset: Tagset, previous2: int, previous: int, tag: int, error: float) -> float:
    """The score of `tag` after two tags. With an `error` other than 0, update its weights by that."""
    return bigram(weights, tagset, previous, tag, error) + trigram(weights, tagset, previous2, previous, tag, error)


@leaf_kernel
def score_candidates(
    weights: Weights,
    tagset: Tagset,
    proposals: Proposals,
    position: int,
    previous2: int,
    previous: int,
    following: int,
    out: Array,
) -> None:
    """Fill `out` with the score of each of a word's proposals between these tags. A `following` tag past the boundary
    tag stands for none."""
    for candidate in range(proposals.counts[position]):
        tag = proposals.tags[position, candidate]
        out[candidate] = proposals.scores[position, candidate] + history_score(
            weights, tagset, previous2, previous, tag, 0.0
        )
        if following <= tagset.n_tags:
            out[candidate] += bigram(weights, tagset, tag, following, 0.0)


@small_kernel
def _is_hopeless(beam: Beam, row: int, score: float) -> bool:
    """Whether a row is full of histories that are at least as good."""
    return beam.sizes[row] == beam.score.shape[1] and score <= beam.score[row, -1]


@leaf_kernel
def _push(beam: Beam, row: int, candidate: int, tag: int, back: int, score: float) -> None:
    """Insert a history into a row. Of two that end in the same tags only the better stays (recombination)."""
    if _is_hopeless(beam, row, score):
        return
    size = beam.sizes[row]
    previous = beam.tag[row - 1, back]
    slot = size
    for other in range(size):
        is_same = beam.tag[row, other] == tag and beam.previous[row, other] == previous
        if is_same and (
            beam.mode != BOTH_SIDES or beam.previous[row - 1, beam.back[row, other]] == beam.previous[row - 1, back]
        ):
            slot = other
    if slot == size and size < beam.tag.shape[1]:
        beam.sizes[row] += 1
    else:
        slot = min(slot, size - 1)
        if score <= beam.score[row, slot]:
            return
    while slot and beam.score[row, slot - 1] < score:
        for array in (beam.candidate, beam.tag, beam.previous, beam.back):
            array[row, slot] = array[row, slot - 1]
        beam.score[row, slot] = beam.score[row, slot - 1]
        slot -= 1
    beam.candidate[row, slot] = candidate
    beam.tag[row, slot] = tag
    beam.previous[row, slot] = previous
    beam.back[row, slot] = back
    beam.score[row, slot] = score


@leaf_kernel
def _extend_with_both_sides(
    weights: Weights, tagset: Tagset, proposals: Proposals, beam: Beam, position: int, tags: Array
) -> None:
    """Extend the histories by each of these tags. Only now is the previous word's log probability known."""
    n_previous = proposals.counts[position - 1] if position else 1
    for candidate, tag in enumerate(tags):
        for other in range(n_previous if n_previous > 1 else 0):
            score = bigram(weights, tagset, proposals.tags[position - 1, other], tag, 0.0)
            beam.following_scores[candidate, other] = score
    for earlier in range(beam.sizes[position - 1] if position else 0):
        beam.history_scores[earlier, 0] = np.inf  # not scored yet
    no_tag, scores = tagset.n_tags + 1, beam.candidate_scores[:n_previous]
    for back in range(beam.sizes[position]):
        score = beam.score[position, back]
        if _is_hopeless(beam, position + 1, score):  # a log probability can only lower it, and the rest are worse
            break
        earlier = beam.back[position, back]
        history_scores = beam.history_scores[earlier]
        if n_previous > 1 and history_scores[0] == np.inf:
            previous2, previous = beam.previous[position - 1, earlier], beam.tag[position - 1, earlier]
            score_candidates(weights, tagset, proposals, position - 1, previous2, previous, no_tag, history_scores)
        for candidate, tag in enumerate(tags):
            gain = 0.0
            if n_previous > 1:
                best = -np.inf
                for other in range(n_previous):
                    scores[other] = history_scores[other] + beam.following_scores[candidate, other]
                    best = max(best, scores[other])
                own = scores[beam.candidate[position, back]]
                if _is_hopeless(beam, position + 1, score + own - best):
                    continue
                gain = own - log_sum_exp(scores)
            _push(beam, position + 1, candidate, tag, back, score + gain)


@leaf_kernel
def search(weights: Weights, tagset: Tagset, proposals: Proposals, length: int, beam: Beam) -> None:
    """Set `beam.path` to the best history for a sentence of `length` words, whose proposals are filled in."""
    boundary = tagset.n_tags
    no_tag = boundary + 1
    beam.tag[0, 0] = beam.previous[0, 0] = boundary
    beam.sizes[0] = 1
    for position in range(length + 1):
        beam.sizes[position + 1] = 0
        count = proposals.counts[position] if position < length else 1
        # The closing boundary is in the row of the empty history.
        tags = proposals.tags[position, :count] if position < length else beam.tag[0, :1]
        if beam.mode == BOTH_SIDES:
            _extend_with_both_sides(weights, tagset, proposals, beam, position, tags)
            continue
        for back in range(beam.sizes[position]):
            previous2, previous = beam.previous[position, back], beam.tag[position, back]
            score = beam.score[position, back]
            # A word with one candidate needs no score if that cannot change the order of the histories.
            is_decided = count == 1 and (beam.mode == LOCAL or beam.sizes[position] == 1)
            if position < length and not is_decided:
                score_candidates(
                    weights, tagset, proposals, position, previous2, previous, no_tag, beam.candidate_scores
                )
                score -= log_sum_exp(beam.candidate_scores[:count]) if beam.mode == LOCAL else 0.0
            for candidate, tag in enumerate(tags):
                gain = 0.0
                if not is_decided:
                    if position < length:
                        gain = beam.candidate_scores[candidate]
                    else:
                        gain = history_score(weights, tagset, previous2, previous, tag, 0.0)
                _push(beam, position + 1, candidate, tag, back, score + gain)
    back = beam.back[length + 1, 0]
    for position in range(length - 1, -1, -1):
        beam.path[position] = beam.candidate[position + 1, back]
        back = beam.back[position + 1, back]


@leaf_kernel
def _local_probabilities(
    weights: Weights,
    tagset: Tagset,
    proposals: Proposals,
    position: int,
    previous2: int,
    previous: int,
    following: int,
    mode: int,
) -> None:
    """Write each candidate's probability into `proposals.errors`. A beam has no marginals, so it is conditioned on the
    neighbouring tags of the best path."""
    probabilities = proposals.errors[position, : proposals.counts[position]]
    if len(probabilities) > 1:
        score_candidates(weights, tagset, proposals, position, previous2, previous, following, probabilities)
    for candidate in range(len(probabilities)):
        probabilities[candidate] /= _RAW_SCALE if mode == GLOBAL else 1
    total = log_sum_exp(probabilities)
    for candidate in range(len(probabilities)):
        probabilities[candidate] = np.exp(probabilities[candidate] - total)


@leaf_kernel
def decode(
    weights: Weights, tagset: Tagset, words: FeaturizedText, proposals: Proposals, beam: Beam, nbest: RankedTags
) -> None:
    """Tag every sentence of `words`, and fill `nbest`."""
    for sentence in range(len(words.offsets) - 1):
        length = propose_sentence(weights, tagset, words, sentence, proposals)
        search(weights, tagset, proposals, length, beam)
        previous2 = previous = tagset.n_tags
        for position in range(length):
            following = (
                proposals.tags[position + 1, beam.path[position + 1]] if position + 1 < length else tagset.n_tags
            )
            _local_probabilities(weights, tagset, proposals, position, previous2, previous, following, beam.mode)
            write_nbest(proposals, position, beam.path[position], words.offsets[sentence] + position, nbest)
            previous2, previous = previous, proposals.tags[position, beam.path[position]]


@dataclass(frozen=True)
class BeamModel(LinearModel):
    """A linear tagger that decodes with a beam of this `width`, in one of the three modes."""

    width: int
    mode: int

    def decode(self, words: FeaturizedText, proposals: Proposals, nbest: RankedTags) -> None:
        decode(
            self.state.final_weights,
            self.state.tagset,
            words,
            proposals,
            Beam.new(proposals, self.width, self.mode),
            nbest,
        )


@dataclass(frozen=True)
class BeamTagger(LinearTagger):
    """A linear tagger that keeps the best `beam` histories at each word."""

    beam: int = 5

    def __post_init__(self) -> None:
        super().__post_init__()
        require(0 < self.beam <= 1000, "beam must be from 1 to 1000")

    @classmethod
    def model_type(cls) -> type[Model]:
        return BeamModel
