"""What identifies a training."""

from dataclasses import dataclass

from evalkit.adapters.ensemble.pipeline import Pipeline
from evalkit.contract import Adapter, Task
from evalkit.corpora.corpus import Corpus
from evalkit.support.digests import digest
from evalkit.support.versions import FORMAT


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
        adapter = adapter.for_task(task)
        if task == "pipeline" and not adapter.answers_by_category():
            adapter = Pipeline(adapter)
        layers = adapter.layers(task, corpus.columns)
        wanted = corpus.development if any(one.uses_development for one in adapter.with_members()) else None
        seen = corpus.only(*layers)
        seen = Corpus(seen.columns, seen.offsets, development=wanted.only(*layers) if wanted else None)
        what = [FORMAT, adapter.describe(for_key=True), None if adapter.multitask else task, seed, seen.digest]
        return cls(adapter, task, seen, seed, digest(what))
