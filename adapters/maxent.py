"""A log-linear tagger with beam search, after OpenNLP's, or with `both_sides` after Stanford's."""

from dataclasses import dataclass

from evalkit.adapters.linear.beam import BOTH_SIDES, LOCAL, BeamModel, BeamTagger, history_score, score_candidates
from evalkit.adapters.linear.model import FeaturizedText, learn_sentence, propose_sentence
from evalkit.adapters.linear.proposals import Proposals, softmax_errors
from evalkit.adapters.linear.tagset import Tagset
from evalkit.adapters.linear.weights import Weights, bigram
from evalkit.contract import Capabilities, Model, Task, Trainer
from evalkit.corpora.corpus import Corpus
from evalkit.support.arrays import Array
from evalkit.support.kernels import leaf_kernel

_RATE = 0.1
_MARGIN = 5.0


@dataclass(frozen=True)
class Maxent(BeamTagger):
    """A log-linear tagger with beam search, after OpenNLP's and Stanford's."""

    name = "maxent"
    capabilities = Capabilities(strength=7)
    pace = 10.0

    both_sides: bool = False
    """Condition on the next tag too, as in the cyclic network of Toutanova et al. 2003."""

    def fit(self, corpus: Corpus, task: Task, trainer: Trainer) -> Model:
        state, words, proposals = self.prepare(corpus, task, trainer, _RATE, _MARGIN)
        for with_dropout, sentences in self.passes(words, trainer.seed):
            learn(state.weights, state.tagset, with_dropout, sentences, proposals, self.both_sides)
        if self.both_sides:
            # The newest tag of a history has no score yet, so the beam needs room for every candidate.
            width, mode = self.beam * self.candidates, BOTH_SIDES
        else:
            width, mode = self.beam, LOCAL
        return BeamModel(state.finished(), width, mode)


@leaf_kernel
def learn(
    weights: Weights, tagset: Tagset, words: FeaturizedText, sentences: Array, proposals: Proposals, both_sides: bool
) -> None:
    """One epoch over `sentences`: a step up the gradient of each tag's log probability between its gold neighbours."""
    boundary = tagset.n_tags
    for sentence in sentences:
        length = propose_sentence(weights, tagset, words, sentence, proposals)
        gold = words.tags[words.offsets[sentence] :]
        for position in range(length):
            count, errors = proposals.counts[position], proposals.errors[position]
            if count == 1:
                continue
            previous2 = gold[position - 2] if position > 1 else boundary
            previous = gold[position - 1] if position > 0 else boundary
            following = boundary + 1  # stands for none
            if both_sides:
                following = gold[position + 1] if position + 1 < length else boundary
            score_candidates(weights, tagset, proposals, position, previous2, previous, following, errors)
            softmax_errors(errors[:count], proposals.gold[position], errors)
            for candidate in range(count):
                history_score(
                    weights, tagset, previous2, previous, proposals.tags[position, candidate], errors[candidate]
                )
                if both_sides:
                    bigram(weights, tagset, proposals.tags[position, candidate], following, errors[candidate])
        learn_sentence(weights, tagset, words, sentence, proposals)
