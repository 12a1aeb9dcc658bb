"""A pruned higher-order conditional random field, after MarMoT (Müller et al. 2013)."""

from dataclasses import dataclass, replace
from typing import Literal

from evalkit.adapters.crf import cascade
from evalkit.adapters.crf.cascade import Cascade
from evalkit.adapters.linear.model import Chosen, LinearModel, LinearTagger, Words
from evalkit.adapters.linear.proposals import Proposals
from evalkit.contract import Model, Task, Trainer
from evalkit.corpora.corpus import Corpus

_RATE = 0.1
_MARGIN = 5.0  # a tag that is e^5 times less likely than the best is pruned
_LEAST_PAIR = 1e-3


@dataclass(frozen=True)
class CrfModel(LinearModel):
    order: int

    def decode(self, words: Words, proposals: Proposals, chosen: Chosen) -> None:
        cascade.decode(
            self.state.weights,
            self.state.tagset,
            words,
            Cascade.new(proposals, self.order, _LEAST_PAIR),
            chosen,
        )


@dataclass(frozen=True)
class Crf(LinearTagger):
    """A pruned second-order conditional random field, after MarMoT."""

    name = "crf"
    pace = 15.0

    order: Literal[1, 2] = 2

    @classmethod
    def model_type(cls) -> type[Model]:
        return CrfModel

    def fit(self, corpus: Corpus, task: Task, trainer: Trainer) -> Model:
        state, words, proposals = self.prepare(corpus, task, trainer, _RATE, _MARGIN)
        lattices = Cascade.new(proposals, self.order, _LEAST_PAIR)
        for thinned, sentences in self.passes(words, trainer.seed):
            cascade.learn(state.weights, state.tagset, thinned, sentences, lattices)
        return CrfModel(replace(state, weights=state.weights.finished()), self.order)
