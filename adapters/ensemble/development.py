"""Trying systems on development data: how votes are weighed, sweeps choose and confidence is calibrated."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from evalkit.contract import Adapter, Task, Trainer
from evalkit.corpora.corpus import Corpus
from evalkit.corpora.splits import sample, with_development
from evalkit.metrics.scoring import accuracy

_SHARE, _MOST_WORDS = 0.1, 20_000


class DevelopmentScore(NamedTuple):
    """How one model did on development data."""

    key: str
    """Of the model, which has not seen the development data."""
    accuracy: float
    """In percent; 0 if the development data lacks the layer."""
    train_words: int


@dataclass(frozen=True)
class DevelopmentSplit:
    """A corpus in two parts: one to train on, and one to choose on."""

    train: Corpus
    development: Corpus

    @classmethod
    def of(cls, corpus: Corpus, systems: Sequence[Adapter], seed: int) -> "DevelopmentSplit":
        """The scenario's development data, or else a held-out sample. If one of the systems holds some out by itself,
        it is the same. A corpus too small to split is its own development data."""
        shares = [*filter(None, (system.needs().development for system in systems)), (_SHARE, _MOST_WORDS)]
        for share, most_words in dict.fromkeys(shares):
            train, development = with_development(corpus, share, most_words, seed)
            if development:
                return cls(replace(train, development=development), development)
        return cls(corpus, corpus)

    def sample(self, words: int | None, seed: int) -> Corpus:
        """About so many words of the training part, or all."""
        return replace(sample(self.train, words, seed), development=self.train.development) if words else self.train

    def score(
        self, system: Adapter, task: Task, trainer: Trainer, words: int | None = None, text: Corpus | None = None
    ) -> DevelopmentScore:
        """Train a system on the training part, or on so many of its words. Test it on the development data, or on
        `text`, a part of that."""
        train, text = self.sample(words, trainer.seed), text or self.development
        key = trainer.fit(system, task, train)
        score = accuracy(text.get(task.layer), trainer.predict(key, task, text))
        return DevelopmentScore(key, score if task.layer in text else 0.0, len(train))
