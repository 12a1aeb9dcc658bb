"""Lemmatization as tagging: choose, for each word, the rule that makes its lemma."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from evalkit.adapters.lat.labels import LabelModel, fit_labels
from evalkit.adapters.lat.ranker import RankerModel, fit_ranker
from evalkit.adapters.tnt import TnT
from evalkit.contract import Adapter, Model, Task, Trainer, require
from evalkit.corpora.corpus import Column, Corpus


@dataclass(frozen=True)
class LatModel(Model):
    labels: LabelModel | None
    ranker: RankerModel | None

    @property
    def _chosen(self) -> Model:
        model = self.labels or self.ranker
        assert model
        return model

    def predict(self, text: Corpus, trainer: Trainer) -> Column:
        lemmas = self._chosen.predict(text, trainer)
        assert isinstance(lemmas, Column)
        return lemmas

    def parts(self) -> Sequence[str]:
        return self._chosen.parts()


@dataclass(frozen=True)
class Lat(Adapter):
    """Lemmatization as tagging: ranks the edit trees that fit a word, or has any tagger choose."""

    name = "lat"
    tasks = ("lemma",)
    pace = 15.0

    tagger: Adapter | None = None
    """A tagger that learns the rules as its tags (Gesmundo and Samardžić 2012), in place of the ranker."""
    rules: Literal["trees", "affixes"] = "trees"
    """Edit trees, or the survey's prefix and suffix tuples."""
    tags_from: Adapter | None = field(default_factory=TnT)
    """The tagger whose predicted tags the ranker reads."""
    epochs: int = 3

    def __post_init__(self) -> None:
        require(self.epochs > 0, "epochs must be positive")
        require(self.rules == "trees" or self.tagger is not None, 'rules = "affixes" needs a tagger')
        for member in self.members():
            require(member.can("pos"), f"{member.name} is no tagger")

    @classmethod
    def model_type(cls) -> type[Model]:
        return LatModel

    def fit(self, corpus: Corpus, task: Task, trainer: Trainer) -> Model:
        if self.tagger:
            return LatModel(fit_labels(corpus, self.tagger, self.rules, trainer), None)
        return LatModel(None, fit_ranker(corpus, self.tags_from, self.epochs, trainer))

    def layers(self, task: Task, available: Collection[str]) -> tuple[str, ...]:
        tags = () if self.tagger else [layer for layer in ("joint", "pos") if layer in available][:1]
        return ("lemma", *tags)

    def in_run(self, task: Task, tasks: Sequence[Task], others: Sequence[Adapter]) -> Adapter:
        return replace(self, tags_from=None) if self.tagger else self

    def members(self) -> Sequence[Adapter]:
        member = self.tagger or self.tags_from
        return (member,) if member else ()
