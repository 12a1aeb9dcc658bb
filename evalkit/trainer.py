"""Memoised fitting and predicting, with their costs."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from safetensors import SafetensorError

from evalkit import registry, state
from evalkit.adapters.pipeline import Pipeline
from evalkit.contract import LAYER, Adapter, Model, Task
from evalkit.corpora.corpus import MISSING, Column, Corpus, digest
from evalkit.corpora.errors import InputError
from evalkit.meter import measure
from evalkit.store import Store

MODELS, PREDICTIONS = "parts", "predictions"


@dataclass
class Bill:
    """Seconds by the key of the work, so that a member which is used twice is paid for once."""

    train: dict[str, float] = field(default_factory=dict)
    load: dict[str, float] = field(default_factory=dict)
    tag: dict[str, float] = field(default_factory=dict)
    peak_bytes: int = 0

    def add(self, other: "Bill") -> None:
        self.train |= other.train
        self.load |= other.load
        self.tag |= other.tag
        self.peak_bytes = max(self.peak_bytes, other.peak_bytes)


@dataclass(frozen=True)
class Record:
    """What the store knows of a model beside the model's own files."""

    system: dict[str, Any]
    task: Task
    parts: list[str]
    details: dict[str, Any]
    bill: Bill


@dataclass(frozen=True)
class Prediction:
    columns: dict[str, Column]
    bill: Bill

    def of(self, task: Task) -> Column:
        return self.columns[task]


@dataclass(frozen=True)
class Lesson:
    """A training: the adapter that does it, on just the columns that it may see."""

    adapter: Adapter
    task: Task
    corpus: Corpus
    key: str

    @classmethod
    def of(cls, adapter: Adapter, task: Task, corpus: Corpus, seed: int) -> "Lesson":
        if task == "pipeline" and not adapter.answers_by_category():
            adapter = Pipeline(adapter)
        layers = adapter.layers(task, corpus.columns)
        wanted = corpus.development if any(one.uses_development for one in adapter.with_members()) else None
        seen = corpus.only(*layers)
        seen = Corpus(seen.columns, seen.offsets, development=wanted.only(*layers) if wanted else None)
        what = [adapter.describe(for_key=True), None if adapter.multitask else task, seed, seen.digest]
        return cls(adapter, task, seen, digest(what))


@dataclass
class _Work:
    key: str
    bill: Bill = field(default_factory=Bill)
    not_own: float = 0.0
    """Seconds of its wall time that are the members' or the store's."""


class StoreTrainer:
    """The `Trainer` of the contract, over a store."""

    def __init__(
        self,
        store: Store,
        seed: int,
        progress: Callable[[str], None] | None = None,
        *,
        keep_predictions: bool = True,
        is_trusted: bool = True,
    ) -> None:
        self.store, self.seed, self.keep_predictions = store, seed, keep_predictions
        self._progress, self._is_trusted = progress, is_trusted
        self._working: list[_Work] = []
        self._loaded: dict[str, tuple[Model, float]] = {}
        self._latest: dict[str, tuple[str, Prediction]] = {}

    def fit(self, adapter: Adapter, task: Task, corpus: Corpus) -> str:
        with self._as_member() as bill:
            lesson = Lesson.of(adapter, task, corpus, self.seed)
            self.store.obtain(MODELS, lesson.key, lambda folder: self._fit(lesson, folder))
            bill.add(self.record(lesson.key).bill)
        return lesson.key

    def predict(self, key: str, task: Task, text: Corpus) -> Column:
        return self.prediction(key, text).of(task)

    def scratch(self) -> Path:
        folder = self.store.path("scratch", self._working[-1].key)
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    def resumed(self, seconds: float) -> None:
        self._working[-1].not_own -= seconds

    def progress(self, message: str) -> None:
        if self._progress:
            self._progress(message)

    @contextmanager
    def as_if_training(self) -> Iterator[None]:
        """For calling an adapter's `fit` directly."""
        with self._own_work("direct", "train"):
            yield

    def record(self, key: str) -> Record:
        with self._whole(key) as folder:
            saved = json.loads((folder / "record.json").read_text(encoding="utf-8"))
        return Record(**saved | {"bill": Bill(**saved["bill"])})

    def with_parts(self, key: str) -> list[str]:
        """A model's key and those of all the models that it calls."""
        return list(dict.fromkeys([key, *(k for part in self.record(key).parts for k in self.with_parts(part))]))

    def model(self, key: str) -> Model:
        if key not in self._loaded:
            system = registry.adapter_type(self.record(key).system["system"])
            if system.needs_trust and not self._is_trusted:
                raise InputError(
                    f"this model would run {system.name} on a file of that program's own, and both could run any code. "
                    "If you trust where the model comes from, give --trust."
                )
            kind = system.model_type()
            with measure() as cost, self._whole(key) as folder:
                model = kind.load(folder)
            self._loaded[key] = model, cost.seconds
        return self._loaded[key][0]

    def has_prediction(self, key: str, text: Corpus) -> bool:
        folders = self.store.path(MODELS, key), self.store.path(PREDICTIONS, _prediction_key(key, text))
        return all(folder.exists() for folder in folders)

    def prediction(self, key: str, text: Corpus) -> Prediction:
        with self._as_member() as bill:
            wanted = _prediction_key(key, text)
            if key not in self._latest or self._latest[key][0] != wanted:
                self._latest[key] = wanted, self._obtain_prediction(key, wanted, text.only())
            bill.add(self._latest[key][1].bill)
        return self._latest[key][1]

    def _obtain_prediction(self, key: str, wanted: str, text: Corpus) -> Prediction:
        if not self.keep_predictions:
            return self._predict(key, wanted, text)
        folder = self.store.obtain(PREDICTIONS, wanted, lambda new: state.save(self._predict(key, wanted, text), new))
        return state.load(Prediction, folder)

    def _fit(self, lesson: Lesson, folder: Path) -> None:
        lesson.adapter.model_type()  # imports are not training
        with self._own_work(lesson.key, "train") as bill:
            model = lesson.adapter.fit(lesson.corpus, lesson.task, self)
        model.save(folder)
        # What the members spent on loading and tagging, as in jack-knifing, was part of this training.
        bill = Bill(bill.train | bill.tag, peak_bytes=bill.peak_bytes)
        record = Record(lesson.adapter.describe(for_key=True), lesson.task, list(model.parts()), model.details(), bill)
        (folder / "record.json").write_text(json.dumps(asdict(record)), encoding="utf-8")

    def _predict(self, key: str, wanted: str, text: Corpus) -> Prediction:
        model = self.model(key)
        with self._own_work(wanted, "tag") as bill:
            answer = model.predict(text, self)
        bill.load[key] = self._loaded[key][1]
        columns: dict[Any, Column] = {self.record(key).task: answer} if isinstance(answer, Column) else dict(answer)
        for task, column in columns.items():
            _check(column, task, text)
        return Prediction(columns, bill)

    @contextmanager
    def _whole(self, key: str) -> Iterator[Path]:
        folder = self.store.path(MODELS, key)
        try:
            yield folder
        except (OSError, ValueError, EOFError, KeyError, SafetensorError) as error:
            raise InputError(
                f"{folder} is damaged ({error}). Copy the model again, or delete it and train again."
            ) from None

    @contextmanager
    def _own_work(self, key: str, kind: str) -> Iterator[Bill]:
        work = _Work(key)
        self._working.append(work)
        try:
            with measure() as cost:
                yield work.bill
        finally:
            self._working.pop()
        getattr(work.bill, kind)[key] = max(cost.seconds - work.not_own, 0)
        work.bill.peak_bytes = max(work.bill.peak_bytes, cost.peak_bytes)

    @contextmanager
    def _as_member(self) -> Iterator[Bill]:
        """A composite pays what its member once cost, not what fetching it costs now."""
        if not self._working:
            yield Bill()
            return
        work = self._working[-1]
        with measure() as cost:
            yield work.bill
        work.not_own += cost.seconds


def _prediction_key(key: str, text: Corpus) -> str:
    return digest([key, text.only().digest])


def _check(column: Column, task: Task, text: Corpus) -> None:
    if len(column) != len(text):
        raise ValueError(f"gave {len(column)} predictions for {len(text)} words")
    for value in column.vocabulary:
        is_one_line = isinstance(value, str) and value != MISSING and "\n" not in value and "\r" not in value
        if not is_one_line or value.count("\t") != (LAYER[task] == "joint"):
            raise ValueError(f"predicted {value!r}, which is no answer for {task}")
