"""A majority vote over any members, for tags and for lemmas."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from evalkit.adapters.crf import Crf
from evalkit.adapters.ensemble.development import layers_of
from evalkit.adapters.ensemble.vote_search import winners
from evalkit.adapters.lat import Lat
from evalkit.adapters.lemmagen import LemmaGen
from evalkit.adapters.lookup import Lookup
from evalkit.adapters.perceptron import Perceptron
from evalkit.adapters.tnt import TnT
from evalkit.contract import NO_ANSWER, TASKS, Adapter, Model, Task, Trainer
from evalkit.corpora.corpus import Column, Corpus
from evalkit.corpora.nbest import NBest
from evalkit.corpora.tags import categories_in, merge_categories, split_by_category

_RANKS = (
    "transformer", "lemmatag", "lemmatag-paper", "crf", "perceptron", "flors", "blstm", "nonlexnn", "maxent",
    "tnt", "rdr", "tree", "lat", "lemmagen", "lookup",
)  # fmt: skip
"""The built-in single systems, strongest first."""
_FILLERS = (TnT(), Crf(), Perceptron(), Lat(), LemmaGen(), Lookup())
_ENOUGH = 3


@dataclass(frozen=True)
class VoteModel(Model):
    voters: list[str]
    task: Task

    def predict(self, text: Corpus, trainer: Trainer) -> NBest:
        """The confidence is the members' mean chance of the winner."""
        guesses = [trainer.guess(key, self.task, text) for key in self.voters]
        winner = self._winner([one.answer for one in guesses])
        return NBest(winner, np.mean([one.probability_of(winner) for one in guesses], 0)[:, None])

    def _winner(self, ballots: list[Column]) -> Column:
        if self.task != "pipeline":
            return majority(ballots, NO_ANSWER)
        categories = categories_in(tag for ballot in ballots for tag in ballot.vocabulary)
        split = [split_by_category(ballot, categories) for ballot in ballots]
        return merge_categories({category: majority([one[category] for one in split]) for category in split[0]})

    def parts(self) -> Sequence[str]:
        return self.voters


@dataclass(frozen=True)
class Vote(Adapter):
    """A majority vote. Ties go to the member of higher rank."""

    name = "vote"
    tasks = TASKS
    is_vote = True
    pace = 0.1

    of: tuple[Adapter, ...] = ()
    """The members, by rank. Each votes on the tasks that it can do. Without any, a run chooses."""

    @classmethod
    def model_type(cls) -> type[Model]:
        return VoteModel

    def fit(self, corpus: Corpus, task: Task, trainer: Trainer) -> Model:
        return VoteModel([trainer.fit(member, task, corpus) for member in self._voters(task, ())], task)

    def layers(self, task: Task, available: Collection[str]) -> tuple[str, ...]:
        return layers_of(self._voters(task, ()), task, available)

    def can(self, task: Task) -> bool:
        return bool(self._voters(task, ()))

    def answers_by_category(self) -> bool:
        return True

    def in_run(self, task: Task, tasks: Sequence[Task], others: Sequence[Adapter]) -> Adapter:
        return replace(self, of=tuple(member.in_run(task, tasks, ()) for member in self._voters(task, others)))

    def members(self) -> Sequence[Adapter]:
        return self.of

    def _voters(self, task: Task, others: Sequence[Adapter]) -> list[Adapter]:
        if self.of:
            return [member for member in self.of if member.can(task)]
        built_in = (o for o in others if all(one.name in _RANKS for one in o.with_members()))
        chosen = list(dict.fromkeys(other for other in built_in if other.name != Lookup.name and other.can(task)))
        for filler in _FILLERS:
            if len(chosen) < _ENOUGH and filler.can(task) and all(filler.name != one.name for one in chosen):
                chosen.append(filler)
        return sorted(chosen, key=lambda member: _RANKS.index(member.name))


def majority(ballots: Sequence[Column], abstention: str | None = None) -> Column:
    """For each word, the answer with the most votes; among several, that of the earliest ballot."""
    joined = Column.join(ballots)
    is_cast = joined.where(lambda answer: answer != abstention).reshape(len(ballots), -1)
    return Column.coded(winners(joined.codes.reshape(len(ballots), -1), is_cast), joined.vocabulary)
