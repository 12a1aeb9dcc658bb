"""An averaged, history-based perceptron with a beam, after Lapos and Mate."""

from dataclasses import dataclass, replace

from evalkit.adapters.linear.beam import GLOBAL, Beam, BeamModel, BeamTagger, history, search
from evalkit.adapters.linear.model import Words, learn_sentence, propose_sentence
from evalkit.adapters.linear.proposals import Proposals
from evalkit.adapters.linear.tagset import Tagset
from evalkit.adapters.linear.weights import Weights
from evalkit.contract import Capabilities, Model, Task, Trainer
from evalkit.corpora.corpus import Corpus
from evalkit.support.arrays import Array
from evalkit.support.kernels import leaf_kernel

COST = 30.0
"""In training the gold tag must win by this much, as in Tsuruoka et al. 2011."""
_MARGIN = 100.0


@dataclass(frozen=True)
class Perceptron(BeamTagger):
    """An averaged history-based perceptron with a beam, after Lapos and Mate."""

    name = "perceptron"
    capabilities = Capabilities(strength=11)
    pace = 15.0

    candidates: int = 6
    beam: int = 4

    def fit(self, corpus: Corpus, task: Task, trainer: Trainer) -> Model:
        state, words, proposals = self.prepare(corpus, task, trainer, 1, _MARGIN, averaged=True)
        beam = Beam.new(proposals, self.beam, GLOBAL)
        for thinned, sentences in self.passes(words, trainer.seed):
            learn(state.weights, state.tagset, thinned, sentences, proposals, beam)
        return BeamModel(replace(state, weights=state.weights.finished()), self.beam, GLOBAL)


@leaf_kernel
def learn(
    weights: Weights,
    tagset: Tagset,
    words: Words,
    sentences: Array,
    proposals: Proposals,
    beam: Beam,
) -> None:
    boundary = tagset.n_tags
    for sentence in sentences:
        length = propose_sentence(weights, tagset, words, sentence, proposals)
        for at in range(length):
            proposals.scores[at, proposals.gold[at]] -= COST
        search(weights, tagset, proposals, length, beam)
        gold = found = (boundary, boundary, boundary)
        for at in range(length + 1):
            right = wrong = boundary
            if at < length:
                right, wrong = proposals.tags[at, proposals.gold[at]], proposals.tags[at, beam.path[at]]
                for place in range(proposals.counts[at]):
                    proposals.errors[at, place] = int(place == proposals.gold[at]) - int(place == beam.path[at])
            gold, found = (gold[1], gold[2], right), (found[1], found[2], wrong)
            if gold != found:
                history(weights, tagset, gold[0], gold[1], gold[2], 1.0)
                history(weights, tagset, found[0], found[1], found[2], -1.0)
        learn_sentence(weights, tagset, words, sentence, proposals)
        weights.clock[1] += weights.clock[1] > 0
