"""What identifies a training."""

from dataclasses import dataclass, replace
from functools import cache
from typing import Protocol, runtime_checkable

from evalkit.adapters.composite import Ensemble, with_members
from evalkit.adapters.configuration import describe_for_key
from evalkit.contract import Adapter, Task
from evalkit.corpora import normalization
from evalkit.corpora.corpus import Corpus
from evalkit.support.digests import digest
from evalkit.support.source_code import evalkit_source
from evalkit.support.versions import FORMAT


@runtime_checkable
class _Remembering(Protocol):
    """A system that goes on from an earlier model, and has the words of that model's training data."""

    remembered: Corpus


@dataclass(frozen=True)
class TrainingSpec:
    """A training: the adapter that does it, on just the columns that it may see."""

    adapter: Adapter
    task: Task
    corpus: Corpus
    seed: int
    key: str

    @classmethod
    def of(cls, adapter: Adapter, task: Task, corpus: Corpus, seed: int) -> "TrainingSpec":
        """`corpus` may have any layers; the spec keeps those that the adapter learns from."""
        adapter = adapter.for_task(task)
        layers = adapter.layers(task, corpus.columns)
        seen = corpus.only(*layers)
        if corpus.development and any(one.capabilities.uses_development for one in with_members(adapter)):
            seen = replace(seen, development=corpus.development.only(*layers))
        trained_for = None if adapter.capabilities.multitask else task
        key = digest([FORMAT, describe_for_key(adapter), _normalizer_code(), trained_for, seed, seen.digest])
        return cls(adapter, task, seen, seed, key)

    @property
    def known_words(self) -> Corpus:
        """All that its model will have learned from."""
        if isinstance(self.adapter, _Remembering):
            return Corpus.join([self.corpus, self.adapter.remembered])
        return self.corpus

    @property
    def needs_normalizer(self) -> bool:
        """An ensemble leaves that to its members, and so shares their stored predictions. Imported predictions are
        found by the forms as they are."""
        is_trained_here = all(one.capabilities.is_trained_here for one in with_members(self.adapter))
        return is_trained_here and not isinstance(self.adapter, Ensemble)


@cache
def _normalizer_code() -> str:
    return digest(evalkit_source(normalization.__name__))
