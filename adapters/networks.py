"""LemmaTag (Kondratyuk et al. 2018), and the survey's two other networks as presets over its parts."""

import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass, fields, replace
from math import inf
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from evalkit.adapters.crf import Crf
from evalkit.adapters.lat import Lat
from evalkit.contract import TAGGING, TASKS, Adapter, Capabilities, Model, Needs, Task, Trainer
from evalkit.corpora.corpus import Corpus
from evalkit.corpora.splits import with_development
from evalkit.lemmatag.settings import Layer, Mark, Settings
from evalkit.resources import UsesVectors
from evalkit.support.devices import require_torch

if TYPE_CHECKING:
    from evalkit.lemmatag.model import TrainedNetwork

_DEVELOPMENT_WORDS = 5000
_SMALL_CORPUS, _LARGE_CORPUS = 50_000, 300_000  # words
_FOR_SMALL_CORPORA: dict[str, Any] = {
    "hidden": 192,
    "depth": 1,
    "convolutions": 1,
    "tag_guesses": 8,
    "dropout": 0.2,
    "pos_agreement": False,
    "learning_rate": 0.006,
    "embedding_rate": 0.5,
    "weight_decay": 0.2,
}
_FOR_MEDIUM_CORPORA: dict[str, Any] = {
    "hidden": 192,
    "depth": 2,
    "convolutions": 0,
    "tag_guesses": 0,
    "dropout": 0.1,
    "pos_agreement": True,
    "learning_rate": 0.008,
    "embedding_rate": 0.4,
    "weight_decay": 0.05,
}
_FOR_LARGE_CORPORA = _FOR_MEDIUM_CORPORA | {"hidden": 256}
# The number of epochs is a scale over the square root of the corpus's size.
_EPOCHS_SCALE, _EPOCHS_SCALE_IF_LARGE = 5600, 6300
_LEAST_EPOCHS, _MOST_EPOCHS, _MOST_EPOCHS_IF_LARGE = 4, 26, 10
_EPOCHS_OF_CRF_IF_LARGE = 2  # a partner need not be at its best
_WEIGHT_OF_CRF, _WEIGHT_OF_LAT = 0.25, 0.45


def network_capabilities(strength: int) -> Capabilities:
    """The capabilities that all networks share, with this strength in a vote."""
    return Capabilities(
        multitask=True, predicts_categories=True, uses_development=True, is_network=True, strength=strength
    )


@dataclass(frozen=True)
class NeuralSystem(Settings, UsesVectors):
    """What all the presets of the network share."""

    tasks: ClassVar[tuple[str, ...]] = TASKS
    pace = 350.0

    @classmethod
    def model_type(cls) -> type[Model]:
        require_torch(cls.name)
        from evalkit.lemmatag.model import TrainedNetwork  # torch takes seconds to import

        return TrainedNetwork

    def fit(self, corpus: Corpus, task: Task, trainer: Trainer) -> Model:
        from evalkit.lemmatag.model import TrainedNetwork

        part, development = with_development(corpus, self.development, _DEVELOPMENT_WORDS, trainer.seed)
        if part is not corpus:
            # The trainer stores the network as a separate model, so composites can test it on the held-out sentences.
            inner = trainer.model(trainer.fit(self, task, replace(part, development=development)))
            assert isinstance(inner, TrainedNetwork)
            return inner.with_counts_of(corpus)
        return self.fit_network(corpus, trainer)

    def fit_network(self, corpus: Corpus, trainer: Trainer) -> "TrainedNetwork":
        """Train on all of a corpus, whose development data is held out already."""
        from evalkit.lemmatag.features import FeatureExtractor
        from evalkit.lemmatag.training import train

        resources = self.resources(trainer)
        encoder_key, is_frozen = self.pretrained(trainer)
        extractor = FeatureExtractor(attested=None, resources=resources, encoder_key=encoder_key, is_frozen=is_frozen)
        return train(corpus, self.settings_for(len(corpus)), extractor, trainer)

    def settings_for(self, words: int) -> Settings:
        """Its options, with those settled that depend on the size of the corpus."""
        options = {field.name: getattr(self, field.name) for field in fields(Settings)}
        return replace(Settings(**options), epochs=self.epochs_for(words))

    def pretrained(self, trainer: Trainer) -> tuple[str | None, bool]:
        """The key of its pretrained encoder, and whether that is frozen."""
        return None, True

    def layers(self, task: Task, available: Collection[str]) -> tuple[str, ...]:
        by_name = {"corpus": available, "tasks": ()}  # outside a run, the only task is this one
        wanted = by_name[self.learn] if isinstance(self.learn, str) else self.learn
        layers = {task.layer, *wanted} & {Task(name).layer for name in self.tasks} & set(available)
        if self.separate:
            layers = {"lemma"} if task == Task.LEMMA else layers - {"lemma"}
        if "joint" in layers:
            layers.add("pos")
        return tuple(layer for layer in ("pos", "joint", "lemma") if layer in layers)

    def in_run(self, task: Task, tasks: Sequence[Task], others: Sequence[Adapter]) -> Adapter:
        layers: Any = tuple(sorted({run_task.layer for run_task in tasks}))
        return replace(self, learn=layers) if self.learn == "tasks" else self

    def needs(self) -> Needs:
        return Needs(
            cores=self.threads,
            most_seconds=self.time_limit or inf,
            development=(self.development, _DEVELOPMENT_WORDS),
            gpu=self.device != "cpu",
        )

    def effort(self, task: Task, words: int) -> float:
        relative_width = self.hidden / type(self).hidden  # `pace` holds for the default width
        return self.pace * self.epochs_for(words) * words / 1e6 * relative_width**2


@dataclass(frozen=True)
class LemmaTag(NeuralSystem):
    """The joint neural tagger and lemmatizer, set up for a CPU."""

    name = "lemmatag"
    pace = 80.0
    capabilities = network_capabilities(strength=14)

    partners: bool = True
    """Train `crf` and `lat` too, and multiply their probabilities with the network's."""

    characters: Literal["lstm", "gru", "cnn", "none"] = "cnn"
    character_hidden: int = 128
    character_table: bool = True
    word_size: int = 64
    tag_features: int = 0
    settled_count: int = 10
    component_weight: float = 0.3
    word_dropout: float = 0.3
    tagging_precision: Literal["auto", "fp32"] = "auto"
    threads: int = 1  # its steps are too small to share, and threads that wait for a busy core stall it
    # None goes by the size of the corpus.
    hidden: int | None = None  # type: ignore[assignment]
    depth: int | None = None  # type: ignore[assignment]
    convolutions: int | None = None  # type: ignore[assignment]
    tag_guesses: int | None = None  # type: ignore[assignment]
    dropout: float | None = None  # type: ignore[assignment]
    learning_rate: float | None = None  # type: ignore[assignment]
    pos_agreement: bool | None = None  # type: ignore[assignment]
    embedding_rate: float | None = None  # type: ignore[assignment]
    weight_decay: float | None = None  # type: ignore[assignment]

    def __post_init__(self) -> None:
        self.settings_for(1)  # they check themselves

    def settings_for(self, words: int) -> Settings:
        options = {field.name: getattr(self, field.name) for field in fields(Settings)}
        given = {name: value for name, value in options.items() if value is not None}
        by_size = _FOR_SMALL_CORPORA
        if words >= _SMALL_CORPUS:
            by_size = _FOR_MEDIUM_CORPORA if words < _LARGE_CORPUS else _FOR_LARGE_CORPORA
        return replace(Settings(**by_size | given), epochs=self.epochs_for(words))

    def epochs_for(self, words: int) -> int:
        is_large = words >= _LARGE_CORPUS
        scale, most = (_EPOCHS_SCALE_IF_LARGE, _MOST_EPOCHS_IF_LARGE) if is_large else (_EPOCHS_SCALE, _MOST_EPOCHS)
        return self.epochs or max(_LEAST_EPOCHS, min(most, round(scale / words**0.5)))

    def effort(self, task: Task, words: int) -> float:
        settings = self.settings_for(words)
        return self.pace * settings.epochs * words / 1e6 * settings.hidden / _FOR_SMALL_CORPORA["hidden"]

    def fit_network(self, corpus: Corpus, trainer: Trainer) -> "TrainedNetwork":
        from evalkit.lemmatag.partner import Partner

        started = time.perf_counter()
        partners = [
            Partner(trainer.fit(system, task, corpus), task, weight) for system, task, weight in self._partners(corpus)
        ]
        # The network gets the rest of the time limit, but at least a quarter. No limit, which is 0, stays 0.
        time_left = max(self.time_limit - (time.perf_counter() - started), self.time_limit / 4)
        network = NeuralSystem.fit_network(replace(self, time_limit=time_left), corpus, trainer)
        return network.with_partners(partners, corpus.development, trainer)

    def _partners(self, corpus: Corpus) -> list[tuple[Adapter, Task, float]]:
        """Each with its task and weight. There are none if they would take half of the time limit."""
        if not self.partners:
            return []
        partners: list[tuple[Adapter, Task, float]] = []
        tagging = Task.JOINT if "joint" in corpus else Task.POS
        if tagging.layer in corpus:
            epochs = _EPOCHS_OF_CRF_IF_LARGE if len(corpus) >= _LARGE_CORPUS else Crf.epochs
            partners.append((Crf(epochs=epochs, **self.resources_for(Crf)), tagging, _WEIGHT_OF_CRF))
        if "lemma" in corpus:
            partners.append((Lat(**self.resources_for(Lat)), Task.LEMMA, _WEIGHT_OF_LAT))
        seconds = sum(system.effort(task, len(corpus)) for system, task, _ in partners)
        return partners if seconds < (self.time_limit or inf) / 2 else []


@dataclass(frozen=True)
class LemmaTagPaper(NeuralSystem):
    """LemmaTag as sections 2 and 3.2 of its paper give it. It wants a GPU."""

    name = "lemmatag-paper"
    pace = 10_000.0
    capabilities = network_capabilities(strength=13)

    learn: Literal["corpus", "tasks"] | tuple[Layer, ...] = "tasks"
    compose: bool = False
    characters: Literal["lstm", "gru", "cnn", "none"] = "gru"
    character_size: int = 384
    character_hidden: int = 384
    words: Literal["lower", "exact", "none"] = "exact"
    least_count: int = 1
    marks: tuple[Mark, ...] = ()
    summed: bool = True
    hidden: int = 768
    lemma_head: Literal["edits", "decoder"] = "decoder"
    tag_features: int = 256
    dropout: float = 0.5
    word_dropout: float = 0.25
    epochs: int = 40
    batch_sentences: int = 16
    learning_rate: float = 0.001
    schedule: Literal["linear", "steps"] = "steps"


@dataclass(frozen=True)
class NonLexNN(NeuralSystem):
    """A tagger that reads characters only, through convolutions (after Labeau et al. 2015)."""

    name = "nonlexnn"
    capabilities = network_capabilities(strength=8)
    tasks = TAGGING

    characters: Literal["lstm", "gru", "cnn", "none"] = "cnn"
    character_hidden: int = 128
    words: Literal["lower", "exact", "none"] = "none"
    marks: tuple[Mark, ...] = ()
    depth: int = 1


@dataclass(frozen=True)
class Blstm(NeuralSystem):
    """One BiLSTM layer over word vectors, with marks for capitals and suffixes (after Wang et al. 2015)."""

    name = "blstm"
    capabilities = network_capabilities(strength=9)
    tasks = TAGGING
    pace = 100.0

    characters: Literal["lstm", "gru", "cnn", "none"] = "none"
    marks: tuple[Mark, ...] = ("capitals", "suffixes")
    depth: int = 1
