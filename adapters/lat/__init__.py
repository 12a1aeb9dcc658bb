"""Lemmatization as tagging: choose, for each word, the rule that makes its lemma."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Literal

from evalkit.adapters.composite import Composite
from evalkit.adapters.lat.labels import Labels
from evalkit.adapters.lat.ranker import RankerModel, fit_ranker
from evalkit.adapters.tnt import TnT
from evalkit.contract import Adapter, Capabilities, Model, Task, Trainer, require
from evalkit.corpora.corpus import Corpus
from evalkit.resources import UsesLexicons


@dataclass(frozen=True)
class Lat(UsesLexicons, Composite):
    """Lemmatization as tagging: ranks the edit trees that fit a word, or has any tagger choose."""

    name = "lat"
    capabilities = Capabilities(strength=3)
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
        uses_ranker_options = self.tags_from not in (TnT(), None) or self.epochs != Lat.epochs
        require(
            not (self.tagger and uses_ranker_options), "tags_from and epochs are the ranker's, which a tagger replaces"
        )
        for member in self.members():
            require(member.can(Task.POS), f"{member.name} is no tagger")

    @classmethod
    def model_type(cls) -> type[Model]:
        return RankerModel

    def fit(self, corpus: Corpus, task: Task, trainer: Trainer) -> Model:
        return fit_ranker(corpus, self.tags_from, self.epochs, self.resources(trainer), trainer)

    def layers(self, task: Task, available: Collection[str]) -> tuple[str, ...]:
        for tags in ("joint", "pos"):
            if tags in available:
                return ("lemma", tags)
        return ("lemma",)

    def for_task(self, task: Task) -> Adapter:
        if not self.tagger:
            return self
        return Labels(self.tagger, self.rules, **self.resources_for(Labels))

    def members(self) -> Sequence[Adapter]:
        member = self.tagger or self.tags_from
        return (member,) if member else ()
