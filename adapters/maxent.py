"""A log-linear tagger with beam search, after OpenNLP's, or with `both_sides` after Stanford's."""

from dataclasses import dataclass, replace

from evalkit.adapters.linear.beam import BOTH_SIDES, LOCAL, BeamModel, BeamTagger, history, score_options
from evalkit.adapters.linear.model import Words, learn_sentence, propose_sentence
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
        for thinned, sentences in self.passes(words, trainer.seed):
            learn(state.weights, state.tagset, thinned, sentences, proposals, self.both_sides)
        # With both sides, the newest tag of a history has no score yet, so each needs its place in the beam.
        width, mode = (self.beam * self.candidates, BOTH_SIDES) if self.both_sides else (self.beam, LOCAL)
        return BeamModel(replace(state, weights=state.weights.finished()), width, mode)


@leaf_kernel
def learn(
    weights: Weights, tagset: Tagset, words: Words, sentences: Array, proposals: Proposals, both_sides: bool
) -> None:
    """One step up the gradient of each tag's log probability between its gold neighbours."""
    boundary = tagset.n_tags
    for sentence in sentences:
        length = propose_sentence(weights, tagset, words, sentence, proposals)
        gold = words.tags[words.offsets[sentence] :]
        for at in range(length):
            count, errors = proposals.counts[at], proposals.errors[at]
            if count == 1:
                continue
            first, before = gold[at - 2] if at > 1 else boundary, gold[at - 1] if at else boundary
            after = (gold[at + 1] if at + 1 < length else boundary) if both_sides else boundary + 1
            score_options(weights, tagset, proposals, at, first, before, after, errors)
            softmax_errors(errors[:count], proposals.gold[at], errors)
            for place in range(count):
                history(weights, tagset, first, before, proposals.tags[at, place], errors[place])
                if both_sides:
                    bigram(weights, tagset, proposals.tags[at, place], after, errors[place])
        learn_sentence(weights, tagset, words, sentence, proposals)
