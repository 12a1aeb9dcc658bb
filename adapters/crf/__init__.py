"""A pruned higher-order conditional random field, after MarMoT (Müller et al. 2013)."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from evalkit.adapters.crf import cascade
from evalkit.adapters.crf.cascade import Cascade
from evalkit.adapters.linear.model import FeaturizedText, LinearModel, LinearTagger, RankedTags
from evalkit.adapters.linear.proposals import Proposals
from evalkit.adapters.linear.weights import LARGE_TAGSET
from evalkit.contract import Capabilities, Model, Task, Trainer
from evalkit.corpora.corpus import Corpus
from evalkit.support.arrays import Array

_RATE = 0.1
_MARGIN = 5.0  # a tag that is e^5 times less likely than the best is pruned
# Where tags have parts, tagging prunes harder than training does, at no cost in accuracy. The parts have only about
# half of a tag's score, so the margin for those alone is narrower.
_PARTS_MARGIN, _LARGE_PARTS_MARGIN, _FINAL_MARGIN = 3.0, 2.5, 6.0
_MIN_PAIR_MARGINAL = 1e-3
_MAX_REMEMBERED_TAGS = 160  # 32 MB of trigram scores
_LONGEST_LATTICE = 2000  # words; each may need a hundred kilobytes


@dataclass(frozen=True)
class CrfModel(LinearModel):
    """A trained CRF. It gives the Viterbi path, with each tag's marginal probability."""

    order: int

    def decode(self, words: FeaturizedText, proposals: Proposals, nbest: RankedTags) -> None:
        words, lattices = _in_pieces(words, proposals, self.order)
        lattices = lattices._replace(trigram_scores=self._trigram_scores)
        cascade.decode(self.state.final_weights, self.state.tagset, words, lattices, nbest)

    @cached_property
    def _trigram_scores(self) -> Array:
        n_tags = self.state.tagset.n_tags + 1  # with the boundary
        return np.zeros((n_tags if n_tags <= _MAX_REMEMBERED_TAGS else 0,) * 3)


@dataclass(frozen=True)
class Crf(LinearTagger):
    """A pruned second-order conditional random field, after MarMoT."""

    name = "crf"
    capabilities = Capabilities(strength=12)
    pace = 15.0

    order: Literal[1, 2] = 2

    @classmethod
    def model_type(cls) -> type[Model]:
        return CrfModel

    def fit(self, corpus: Corpus, task: Task, trainer: Trainer) -> Model:
        state, words, proposals = self.prepare(corpus, task, trainer, _RATE, _MARGIN)
        words, lattices = _in_pieces(words, proposals, self.order)
        for with_dropout, sentences in self.passes(words, trainer.seed):
            cascade.learn(state.weights, state.tagset, with_dropout, sentences, lattices)
        if state.tagset.is_composite:
            margin = _LARGE_PARTS_MARGIN if state.tagset.n_tags > LARGE_TAGSET else _PARTS_MARGIN
            state = replace(state, margin=margin, final_margin=_FINAL_MARGIN)
        return CrfModel(state.finished(), self.order)


def _in_pieces(words: FeaturizedText, proposals: Proposals, order: int) -> tuple[FeaturizedText, Cascade]:
    """The words with very long sentences cut into pieces, and lattices that hold the longest piece. A word's features
    still see across a cut."""
    offsets = words.offsets
    lengths = offsets[1:] - offsets[:-1]
    if too_long := np.flatnonzero(lengths > _LONGEST_LATTICE).tolist():
        cuts = [np.arange(offsets[sentence], offsets[sentence + 1], _LONGEST_LATTICE)[1:] for sentence in too_long]
        offsets = np.sort(np.concatenate([offsets, *cuts]))
    longest = min(int(lengths.max(initial=0)), _LONGEST_LATTICE)
    return words._replace(offsets=offsets), Cascade.new(proposals, longest, order, _MIN_PAIR_MARGINAL)
