"""A second system beside the network. One over sparse features errs elsewhere, so their product beats both."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from evalkit.contract import Task, Trainer
from evalkit.corpora.corpus import Column, Corpus
from evalkit.corpora.nbest import NBest, top_k
from evalkit.corpora.tags import pos_of

_MOST_ERRORS = 1.5  # times as many as the network makes
_FLOOR = 0.003  # added to each probability, so that neither has a veto
_PRIOR_ERRORS = 20  # added to each one's errors, since a few development words say little


@dataclass(frozen=True)
class Partner:
    """The key of a system's model, what it was trained for, and its share in the product."""

    key: str
    task: Task
    weight: float

    def keeps_up(self, answers: Mapping[Task, NBest], development: Corpus, trainer: Trainer) -> bool:
        """Whether it does nearly as well on development data as the network, whose `answers` these are. It does not
        where the network learns the POS from many words that have no features yet."""
        for task, nbest in self._answers(development, trainer).items():
            gold = development.get(task.layer)
            errors, of_network = (
                np.count_nonzero(gold.annotated & ~gold.equals(one.answer)) + _PRIOR_ERRORS
                for one in (nbest, answers[task])
            )
            if errors > _MOST_ERRORS * of_network:
                return False
        return True

    def joined(self, answers: Mapping[Task, NBest], text: Corpus, trainer: Trainer) -> dict[Task, NBest]:
        """The network's answers for a text, with this system's say in them."""
        others = self._answers(text, trainer)
        return {**answers, **{task: product(answers[task], other, self.weight) for task, other in others.items()}}

    def _answers(self, text: Corpus, trainer: Trainer) -> dict[Task, NBest]:
        nbest = trainer.predict_nbest(self.key, self.task, text)
        if self.task == Task.JOINT:
            return {Task.JOINT: nbest, Task.POS: replace(nbest, values=nbest.values.map(pos_of))}
        return {self.task: nbest}


def product(first: NBest, second: NBest, weight: float) -> NBest:
    """The normalised geometric mean of two n-best lists, in which the second has this weight."""
    joined = Column.join([first.values, second.values])
    codes = [part.reshape(len(first.probabilities), -1) for part in np.split(joined.codes, [len(first.values)])]
    candidates = np.hstack(codes).T.copy()  # a row for each rank, so that each step below runs along the words
    scores = np.ones(candidates.shape, np.float32)
    for nbest, values, share in zip((first, second), codes, (1 - weight, weight), strict=True):
        ranks = zip(values.T, nbest.probabilities.T, strict=True)
        scores *= sum(((candidates == value) * probability for value, probability in ranks), _FLOOR) ** share
    for rank in range(1, len(candidates)):
        scores[rank] *= (candidates[:rank] != candidates[rank]).all(0)
    best, probabilities = top_k((scores / scores.sum(0)).T.copy())
    return NBest.coded(np.take_along_axis(candidates.T, best, 1), probabilities, joined.vocabulary)
