"""An averaged, history-based perceptron with a beam, after Lapos and Mate."""

from dataclasses import dataclass

from evalkit.adapters.linear.beam import GLOBAL, Beam, BeamModel, BeamTagger, history_score, search
from evalkit.adapters.linear.model import FeaturizedText, learn_sentence, propose_sentence
from evalkit.adapters.linear.proposals import Proposals
from evalkit.adapters.linear.tagset import Tagset
from evalkit.adapters.linear.weights import STEP, Weights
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
        for with_dropout, sentences in self.passes(words, trainer.seed):
            learn(state.weights, state.tagset, with_dropout, sentences, proposals, beam)
        return BeamModel(state.finished(), self.beam, GLOBAL)


@leaf_kernel
def learn(
    weights: Weights,
    tagset: Tagset,
    words: FeaturizedText,
    sentences: Array,
    proposals: Proposals,
    beam: Beam,
) -> None:
    """One epoch over `sentences`: decode with the cost added, then update towards the gold path and away from the
    predicted one."""
    boundary = tagset.n_tags
    for sentence in sentences:
        length = propose_sentence(weights, tagset, words, sentence, proposals)
        for position in range(length):
            proposals.scores[position, proposals.gold[position]] -= COST
        search(weights, tagset, proposals, length, beam)
        gold = predicted = (boundary, boundary, boundary)  # the last three tags of each path
        for position in range(length + 1):
            gold_tag = predicted_tag = boundary
            if position < length:
                gold_tag = proposals.tags[position, proposals.gold[position]]
                predicted_tag = proposals.tags[position, beam.path[position]]
                for candidate in range(proposals.counts[position]):
                    is_gold = candidate == proposals.gold[position]
                    proposals.errors[position, candidate] = int(is_gold) - int(candidate == beam.path[position])
            gold = (gold[1], gold[2], gold_tag)
            predicted = (predicted[1], predicted[2], predicted_tag)
            if gold != predicted:
                history_score(weights, tagset, gold[0], gold[1], gold[2], 1.0)
                history_score(weights, tagset, predicted[0], predicted[1], predicted[2], -1.0)
        learn_sentence(weights, tagset, words, sentence, proposals)
        if weights.clock[STEP] > 0:
            weights.clock[STEP] += 1
