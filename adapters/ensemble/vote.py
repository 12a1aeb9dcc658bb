"""A majority vote over any members, for tags and for lemmas."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from evalkit.adapters.composite import Ensemble, layers_of, with_members
from evalkit.adapters.configuration import is_built_in
from evalkit.adapters.crf import Crf
from evalkit.adapters.ensemble.vote_search import winners
from evalkit.adapters.lat import Lat
from evalkit.adapters.lemmagen import LemmaGen
from evalkit.adapters.lookup import Lookup
from evalkit.adapters.perceptron import Perceptron
from evalkit.adapters.tnt import TnT
from evalkit.contract import NO_ANSWER, TASKS, Adapter, Capabilities, Model, Task, Trainer
from evalkit.corpora.corpus import Column, Corpus
from evalkit.corpora.nbest import NBest
from evalkit.corpora.tags import categories_in, merge_categories, split_by_category

_FILLERS = (TnT(), Crf(), Perceptron(), Lat(), LemmaGen(), Lookup())
_ENOUGH = 3


@dataclass(frozen=True)
class VoteModel(Model):
    """The keys of the members' models, by rank."""

    voters: list[str]
    task: Task

    def predict(self, text: Corpus, trainer: Trainer) -> NBest:
        """The confidence is the members' mean probability of the winner."""
        nbests = [trainer.predict_nbest(key, self.task, text) for key in self.voters]
        winner = self._winner([one.answer for one in nbests])
        return NBest(winner, np.mean([one.probability_of(winner) for one in nbests], 0)[:, None])

    def _winner(self, answers: list[Column]) -> Column:
        if not self.task.by_category:
            return majority(answers, NO_ANSWER)
        categories = categories_in(tag for answer in answers for tag in answer.vocabulary)
        split = [split_by_category(answer, categories) for answer in answers]
        return merge_categories({category: majority([one[category] for one in split]) for category in split[0]})

    def parts(self) -> Sequence[str]:
        return self.voters


@dataclass(frozen=True)
class Vote(Ensemble):
    """A majority vote. Ties go to the member of higher rank."""

    name = "vote"
    tasks = TASKS
    capabilities = Capabilities(is_vote=True)
    pace = 0.1

    of: tuple[Adapter, ...] = ()
    """The members, by rank. Each votes on the tasks that it can do. Without any, a run chooses."""

    @classmethod
    def model_type(cls) -> type[Model]:
        return VoteModel

    def fit(self, corpus: Corpus, task: Task, trainer: Trainer) -> Model:
        return VoteModel([trainer.fit(member, task, corpus) for member in self._voters(task, ())], task)

    def can(self, task: Task) -> bool:
        return bool(self._voters(task, ()))

    def layers(self, task: Task, available: Collection[str]) -> tuple[str, ...]:
        return layers_of(self._voters(task, ()), task, available)

    def in_run(self, task: Task, tasks: Sequence[Task], others: Sequence[Adapter]) -> Adapter:
        return replace(self, of=tuple(member.in_run(task, tasks, ()) for member in self._voters(task, others)))

    def members(self) -> Sequence[Adapter]:
        return self.of

    def _voters(self, task: Task, others: Sequence[Adapter]) -> list[Adapter]:
        """A bare vote takes the run's other built-in single systems, and fills up to three."""
        if self.of:
            return [member for member in self.of if member.can(task)]
        able = (other for other in others if other.can(task) and other.capabilities.strength >= 0)
        chosen = list(dict.fromkeys(other for other in able if all(map(_is_built_in_single, with_members(other)))))
        for filler in _FILLERS:
            if len(chosen) < _ENOUGH and filler.can(task) and all(filler.name != one.name for one in chosen):
                chosen.append(filler)
        return sorted(chosen, key=lambda member: -member.capabilities.strength)


def _is_built_in_single(system: Adapter) -> bool:
    is_external = system.capabilities.needs_trust or not system.capabilities.is_trained_here
    return is_built_in(system) and not is_external and not isinstance(system, Ensemble)


def majority(answers: Sequence[Column], abstention: str | None = None) -> Column:
    """For each word, the answer with the most votes; among several, that of the earliest member."""
    joined = Column.join(answers)
    is_cast = joined.where(lambda answer: answer != abstention).reshape(len(answers), -1)
    return Column.coded(winners(joined.codes.reshape(len(answers), -1), is_cast), joined.vocabulary)
