"""spaCy and Stanza as systems. Importing this imports neither."""

import time
from abc import abstractmethod
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from importlib.metadata import version
from importlib.util import find_spec
from math import inf
from shutil import rmtree
from typing import ClassVar, Literal

from joblib import cpu_count

from evalkit.adapters.external.library_model import Training
from evalkit.adapters.installed import NeedsInstalling
from evalkit.contract import TASKS, Capabilities, Model, Needs, Task, Trainer, require
from evalkit.corpora.corpus import Corpus
from evalkit.corpora.splits import with_development
from evalkit.support.devices import Device
from evalkit.support.errors import InputError, extra

_DEVELOPMENT_WORDS = 20_000


@dataclass(frozen=True)
class Library(NeedsInstalling):
    """A Python library that trains one model for all the layers. Its name is also that of its package and its extra."""

    title: ClassVar[str]
    """The name as its makers spell it."""
    lengths: ClassVar[tuple[str, ...]] = ("steps",)
    """The options that say how long it trains. Their defaults are the library's own."""

    time_limit: float = 0
    """Seconds, after which the best model so far is kept. 0 is no limit."""
    development: float = 0.1
    """The share of the training part to hold out for early stopping, if the scenario names no data."""

    def __post_init__(self) -> None:
        require(self.time_limit >= 0, "time_limit cannot be negative")
        require(0 < self.development < 1, "development must lie between 0 and 1")
        for option in self.lengths:
            require(getattr(self, option) > 0, f"{option} must be positive")

    @abstractmethod
    def train(self, training: Training) -> Model:
        """Have the library train a model, and load it."""

    def fit(self, corpus: Corpus, task: Task, trainer: Trainer) -> Model:
        part, development = with_development(corpus, self.development, _DEVELOPMENT_WORDS, trainer.seed)
        if part is not corpus:
            # As a model of its own, so that calibration finds it in the store and need not train a second one.
            return trainer.model(trainer.fit(self, task, replace(part, development=development)))
        folder = trainer.scratch() / "training"
        rmtree(folder, ignore_errors=True)
        folder.mkdir()
        deadline = time.monotonic() + (self.time_limit or inf)
        return self.train(Training(corpus, development or corpus, folder, trainer.seed, deadline, trainer.progress))

    def layers(self, task: Task, available: Collection[str]) -> tuple[str, ...]:
        return tuple(layer for layer in ("pos", "joint", "lemma") if layer in available)

    def needs(self) -> Needs:
        return Needs(most_seconds=self.time_limit or inf, development=(self.development, _DEVELOPMENT_WORDS))

    def limits(self) -> list[str]:
        """The options that may end its training sooner than the library recommends, as in `steps = 200`."""
        shorter = [option for option in self.lengths if getattr(self, option) < getattr(type(self), option)]
        if self.time_limit:
            shorter.append("time_limit")
        return [f"{option} = {getattr(self, option):g}" for option in shorter]

    def obstacle(self) -> str | None:
        try:
            if not find_spec(self.name):  # importing it is slow, so that is done only to get the error
                self.model_type()
        except InputError as error:
            return str(error)
        return None

    def installed_version(self) -> str | None:
        return None if self.obstacle() else f"{self.title} {version(self.name)}"


@dataclass(frozen=True)
class Spacy(Library):
    """spaCy's tagger, morphologizer and trainable lemmatizer, the originals."""

    name = "spacy"
    title = "spaCy"
    tasks = ("pos", "joint", "lemma")
    capabilities = Capabilities(multitask=True, uses_development=True, is_network=True, needs_trust=True)

    steps: int = 20_000
    """The most updates. Training also ends after 1,600 without a better score on the development data."""
    optimize: Literal["efficiency", "accuracy"] = "efficiency"
    """As in `spacy init config`. For `accuracy`, the encoder is wider and deeper."""

    @classmethod
    def model_type(cls) -> type[Model]:
        with extra("spacy", "this system runs spaCy"):
            from evalkit.adapters.external.spacy_model import SpacyModel

        return SpacyModel

    def train(self, training: Training) -> Model:
        from evalkit.adapters.external.spacy_model import train

        return train(training, self.steps, self.optimize)

    def effort(self, task: Task, words: int) -> float:
        return min(self.steps, 5000) * (0.05 if self.optimize == "efficiency" else 0.4)


@dataclass(frozen=True)
class Stanza(Library):
    """Stanza's tagger and lemmatizer, the originals, without pretrained vectors."""

    name = "stanza"
    title = "Stanza"
    tasks = TASKS
    capabilities = Capabilities(
        multitask=True, predicts_categories=True, uses_development=True, is_network=True, needs_trust=True
    )
    lengths = ("steps", "lemma_epochs", "batch_sentences")

    steps: int = 50_000
    """The tagger's most updates. It ends sooner once it has twice gone 3,000 without a better score."""
    batch_sentences: int = 250
    """For each of the tagger's updates."""
    lemma_epochs: int = 60
    device: Device = "auto"
    threads: int = field(default_factory=lambda: min(cpu_count(only_physical_cores=True), 4))

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self.threads > 0, "threads must be positive")

    @classmethod
    def model_type(cls) -> type[Model]:
        with extra("stanza", "this system runs Stanza"):
            from evalkit.adapters.external.stanza_model import StanzaModel

        return StanzaModel

    def train(self, training: Training) -> Model:
        from evalkit.adapters.external.stanza_model import train
        from evalkit.lemmatag import hardware

        with hardware.threads(self.threads):
            return train(training, self.steps, self.batch_sentences, self.lemma_epochs, self.device)

    def needs(self) -> Needs:
        return replace(super().needs(), cores=self.threads, gpu=self.device != "cpu")

    def effort(self, task: Task, words: int) -> float:
        return min(self.steps, 8000) * self.batch_sentences * 0.01 + self.lemma_epochs * words * 0.0005
