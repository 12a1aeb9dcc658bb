"""An evaluation: its training and test parts, and what is scored on them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from evalkit.contract import Adapter, Task
from evalkit.corpora.both_columns import with_xpos, without_features, without_xpos
from evalkit.corpora.corpus import Column, Corpus
from evalkit.corpora.maps import TagMap
from evalkit.corpora.reading import Reading
from evalkit.corpora.splits import others
from evalkit.corpora.tags import keep_categories
from evalkit.scenario.datasets import Dataset
from evalkit.scenario.schema import DEFAULT_TASKS, EvaluationSettings
from evalkit.support.arrays import Array


@dataclass(frozen=True)
class Request:
    """An evaluation whose corpora are read, before the run's POS column is known."""

    settings: EvaluationSettings
    train: Dataset
    test: Dataset
    development: Dataset
    all_tests: Dataset
    """All that is tested against this training data. None of it may be learned from or chosen on."""
    maps: tuple[TagMap, ...]
    score_maps: tuple[TagMap, ...]
    kind: Literal["folds", "given", "across"]
    """`folds` splits `test` and adds `train` to each fold; `given` is a corpus's own split; `across` is
    out of domain."""


@dataclass(frozen=True)
class Fold:
    """One training part, and the test part that goes with it."""

    number: int
    train: Corpus
    test: Corpus
    sentences: Array
    """The test sentences, as indices into the evaluation's reading."""


@dataclass
class Evaluation:
    """The folds of one request, and the tasks that can fairly be scored on them."""

    request: Request
    reading: Reading
    """The files of the test parts."""
    train_reading: Reading | None
    """The files that every fold trains on."""
    method: str
    folds: list[Fold]
    documents: Array | None = None
    """If whole documents are held out, the document of each sentence of `reading`."""
    tasks: list[Task] = field(default_factory=list)
    categories: list[str] | None = None
    """The feature categories to score, if not all."""
    others_as_read: Corpus | None = None
    """The training corpora that are not the user's own, without the relabelling that the folds have."""
    may_add_xpos: bool = False
    adds_xpos: bool = False
    """Whether the models learn the XPOS beside the UPOS that is scored."""
    notes: list[str] = field(default_factory=list)
    suffix: str = ""
    """Tells apart evaluations that would have the same name."""
    filter_lexicons: Callable[[Adapter], Adapter] = lambda adapter: adapter
    """Takes this evaluation's sentences out of a system's resources."""

    @property
    def training_data(self) -> Dataset:
        request = self.request
        return request.test + request.train if request.kind == "folds" else request.train

    @property
    def in_domain(self) -> bool:
        return self.request.kind != "across"

    @property
    def relabelled(self) -> list[str]:
        """The names of the training corpora that any fold has in other conventions than their files."""
        corpora = self.training_data.corpora
        return [one.name for one in corpora if any(one.is_relabelled_in(fold.train) for fold in self.folds)]

    @property
    def map_name(self) -> str:
        scoring = [f"{tag_map.name} when scoring" for tag_map in self.request.score_maps]
        return ", ".join([*(tag_map.name for tag_map in self.request.maps), *scoring])

    @property
    def name(self) -> str:
        train, test = self.training_data.name, self.request.test.name
        name = test if train == test else f"{train} → {test}"
        return (f"{name} ({self.map_name})" if self.map_name else name) + self.suffix

    def training_reading(self, fold: Fold) -> Reading:
        """A fold's training part, as its files have it."""
        own = [self.reading.take(others(fold.sentences, self.reading.corpus))] if self.request.kind == "folds" else []
        return Reading.join([*own, *filter(None, [self.train_reading])])

    def training_xpos(self, fold: Fold) -> Column:
        """The XPOS of each word of a fold's training part."""
        return self.training_reading(fold).corpus.get("xpos")

    @cached_property
    def training_parts(self) -> list[Corpus]:
        """What the systems learn from in each fold. A run without the task `joint` needs no XPOS in its joint tags."""
        carries_xpos = self.adds_xpos and Task.JOINT in (self.request.settings.tasks or DEFAULT_TASKS)
        return [
            with_xpos(fold.train, self.training_xpos(fold)) if carries_xpos and "joint" in fold.train else fold.train
            for fold in self.folds
        ]

    def pos_with_xpos(self) -> Corpus:
        """The first fold's training part, with joint tags that are only its two POS tags."""
        return with_xpos(without_features(self.folds[0].train), self.training_xpos(self.folds[0]))

    def as_scored(self, layer: str, column: Column) -> Column:
        """Gold or predicted values, after the scoring maps, and without an XPOS and the categories left out."""
        column = without_xpos(column)
        for tag_map in self.request.score_maps:
            column = tag_map.rename(layer, column)
        if layer == "joint" and (categories := self.categories) is not None:
            column = column.map(lambda tag: keep_categories(tag, categories))
        return column
