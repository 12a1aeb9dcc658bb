"""Memoised fitting and predicting, with their costs."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from evalkit.adapters.configuration import describe_for_key
from evalkit.contract import Adapter, Answer, Details, Kept, Model, Task
from evalkit.corpora.corpus import Column, Corpus
from evalkit.corpora.nbest import NBest
from evalkit.corpora.normalization import Normalizer, annotated_words
from evalkit.corpora.punctuation import usual_answers
from evalkit.support import checksums, serialization
from evalkit.support.digests import digest
from evalkit.support.errors import InputError, as_damage
from evalkit.support.source_code import evalkit_source
from evalkit.support.versions import FORMAT
from evalkit.training import registry
from evalkit.training.meter import measure
from evalkit.training.records import Costs, Prediction, Record
from evalkit.training.spec import TrainingSpec
from evalkit.training.store import Store

MODELS, PREDICTIONS = "parts", "predictions"


@dataclass
class _Work:
    """A training or a prediction that is in progress."""

    key: str
    costs: Costs = field(default_factory=Costs)
    uncharged: float = 0.0
    """Seconds of its wall time that are the members' or the store's."""
    is_waiting: bool = False


class StoreTrainer:
    """The `Trainer` of the contract, over a store."""

    def __init__(self, store: Store, seed: int, progress: Callable[[str], None] | None = None) -> None:
        self.store, self.seed, self._progress = store, seed, progress
        self._working: list[_Work] = []
        self._loaded: dict[str, tuple[Any, float]] = {}
        self._records: dict[str, Record] = {}
        self._latest: dict[str, tuple[Corpus, Prediction]] = {}

    def fit(self, adapter: Adapter, task: Task, corpus: Corpus) -> str:
        with self._as_member() as costs:
            spec = TrainingSpec.of(adapter, Task(task), corpus, self.seed)
            self.store.obtain(MODELS, spec.key, partial(self._fit, spec), partial(self.has_model, spec.key))
            costs.add(self.record(spec.key).costs)
        return spec.key

    def predict(self, key: str, task: Task, text: Corpus) -> Column:
        return self.prediction(key, text).of(task)

    def predict_nbest(self, key: str, task: Task, text: Corpus) -> NBest:
        return self.prediction(key, text).nbests[task]

    def seconds_to_train(self, key: str) -> float:
        return sum(self.record(key).costs.train.values())

    def tagging_speed(self, key: str, text: Corpus) -> float:
        return len(text) / max(sum(self.prediction(key, text).costs.tag.values()), 1e-9)

    def keep(self, description: object, build: Callable[[Path], None]) -> str:
        def fill(folder: Path) -> None:
            with self._measuring(key, "train") as costs:
                build(folder)
            Record({}, Task.POS, [], Details(), costs).save(folder)

        key = digest([FORMAT, description, evalkit_source(build.__module__)])
        with self._as_member() as costs:
            self.store.obtain(MODELS, key, fill)
            costs.add(self.record(key).costs)
        return key

    def kept(self, key: str, load: Callable[[Path], Kept]) -> Kept:
        with self._as_member() as costs:
            if key not in self._loaded:
                with measure() as cost, self._reading(key) as folder:
                    loaded = load(folder)
                self._loaded[key] = loaded, cost.seconds
            costs.load[key] = self._loaded[key][1]
        return self._loaded[key][0]

    @contextmanager
    def cache(self, name: str) -> Iterator[Path | None]:
        folder, lock = self.store.path("caches", digest(name)), self.store.lock(digest(name))
        self.store.mark_used("caches", folder.name)
        folder.mkdir(parents=True, exist_ok=True)
        with self._as_member():  # waiting is not working
            lock.acquire()
        try:
            yield folder
        finally:
            lock.release()

    def scratch(self) -> Path:
        folder = self.store.path("scratch", self._working[-1].key)
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    def charge(self, seconds: float) -> None:
        if self._working:  # none is, where a model's `predict` is called directly
            self._working[-1].uncharged -= seconds

    def progress(self, message: str) -> None:
        if self._progress:
            self._progress(message)

    @contextmanager
    def as_if_training(self) -> Iterator[None]:
        """For calling an adapter's `fit` directly."""
        with self._measuring("direct", "train"):
            yield

    def record(self, key: str) -> Record:
        """How a model was made, and what it cost."""
        if key not in self._records:
            with self._reading(key) as folder:
                self._records[key] = Record.load(folder)
        return self._records[key]

    def with_parts(self, key: str) -> list[str]:
        """A model's key and those of all the models that it calls, each before its parts."""
        keys = [key, *(inner for part in self.record(key).parts for inner in self.with_parts(part))]
        return list(dict.fromkeys(keys[::-1]))[::-1]

    def model(self, key: str) -> Model:
        return self.kept(key, self.system_of(key).model_type().load)

    def normalizer(self, key: str) -> Normalizer:
        """The part that a `Record` names as its normalizer."""
        return self.kept(key, partial(serialization.load, Normalizer))

    def system_of(self, key: str) -> type[Adapter]:
        """The class of the system that made a model."""
        return registry.adapter_type(self.record(key).system["system"])

    def has_model(self, key: str) -> bool:
        """Whether the store has this model and all its parts, undamaged."""
        return self.store.has(MODELS, key) and all(map(self.has_model, self.record(key).parts))

    def has_prediction(self, key: str, text: Corpus) -> bool:
        """Whether the store has this model and its answers for the text."""
        return self.has_model(key) and self.store.has(PREDICTIONS, prediction_key(key, text))

    def prediction(self, key: str, text: Corpus) -> Prediction:
        """A model's answers for all its tasks, from the store if it has them."""
        with self._as_member() as costs:
            prediction = self._latest_prediction(key, text)
            costs.add(prediction.costs)
        return prediction

    def _latest_prediction(self, key: str, text: Corpus) -> Prediction:
        """Several tasks and composites may ask one model about the same text."""
        if key not in self._latest or not self._latest[key][0].has_same_words(text):
            text = text.only()
            self._latest[key] = text, self._new_prediction(key, text)
        return self._latest[key][1]

    def _new_prediction(self, key: str, text: Corpus) -> Prediction:
        def fill(folder: Path) -> None:
            model = self.model(key)
            with self._measuring(wanted, "tag") as costs:
                nbests = self._answers(model, self.record(key), text)
            costs.load[key] = self._loaded[key][1]
            serialization.save(Prediction(nbests, costs), folder)

        wanted = prediction_key(key, text)
        folder = self.store.obtain(PREDICTIONS, wanted, fill)
        self._loaded.pop(key, None)  # a composite may try thousands of models
        return serialization.load(Prediction, folder)

    def _fit(self, spec: TrainingSpec, folder: Path) -> None:
        spec.adapter.model_type()  # imports are not training
        with self._measuring(spec.key, "train") as costs:
            model = spec.adapter.fit(spec.corpus, spec.task, self)
            normalizer = self._keep_normalizer(spec.known_words) if spec.needs_normalizer else None
        model.save(folder)
        self._records.pop(spec.key, None)  # that of a damaged model
        # What the members spent on loading and tagging, as in jack-knifing, was part of this training.
        costs = Costs(costs.train | costs.tag, peak_bytes=costs.peak_bytes)
        system = describe_for_key(spec.adapter)
        parts = [*model.parts(), *filter(None, [normalizer])]
        punctuation = usual_answers(spec.known_words) if normalizer else {}
        Record(system, spec.task, parts, model.details(), costs, normalizer, punctuation).save(folder)

    def _keep_normalizer(self, corpus: Corpus) -> str:
        """As a part of its own, so that all the models of one corpus share it."""
        words = annotated_words(corpus)
        return self.keep(["normalizer", words.digest], lambda folder: serialization.save(Normalizer.of(words), folder))

    def _answers(self, model: Model, record: Record, text: Corpus) -> dict[Task, NBest]:
        def predict(seen: Corpus) -> dict[Task, NBest]:
            answer = model.predict(seen, self)
            answers = {record.task: answer} if isinstance(answer, Answer) else answer
            return {task: _checked(answer, Task(task), seen) for task, answer in answers.items()}

        if not record.normalizer:
            return predict(text)
        normalized = self.normalizer(record.normalizer).apply(text)
        return {
            task: normalized.restore(nbest, Task(task).layer, record.punctuation)
            for task, nbest in predict(normalized.seen).items()
        }

    @contextmanager
    def _reading(self, key: str) -> Iterator[Path]:
        folder = self.store.path(MODELS, key)
        with as_damage(folder, "Copy the model again, or train it again"):
            checksums.verify(folder)
            yield folder

    @contextmanager
    def _measuring(self, key: str, kind: str) -> Iterator[Costs]:
        work = _Work(key)
        self._working.append(work)
        try:
            with measure() as cost:
                yield work.costs
        finally:
            self._working.pop()
        getattr(work.costs, kind)[key] = max(cost.seconds - work.uncharged, 0)
        work.costs.peak_bytes = max(work.costs.peak_bytes, cost.peak_bytes)

    @contextmanager
    def _as_member(self) -> Iterator[Costs]:
        """A composite pays what its member once cost, not what fetching it costs now."""
        if not self._working:
            yield Costs()
            return
        work = self._working[-1]
        if work.is_waiting:  # the outer wait counts this time
            yield work.costs
            return
        work.is_waiting = True
        try:
            with measure() as cost:
                yield work.costs
        finally:
            work.is_waiting = False
        work.uncharged += cost.seconds


class Predictor(StoreTrainer):
    """The trainer of a saved model. It measures nothing and writes nothing."""

    def __init__(self, store: Store, *, is_trusted: bool) -> None:
        super().__init__(store, seed=0)
        self._is_trusted = is_trusted

    def sibling(self) -> "Predictor":
        """One for another thread. The two share their loaded models."""
        other = Predictor(self.store, is_trusted=self._is_trusted)
        other._loaded, other._records = self._loaded, self._records
        return other

    def system_of(self, key: str) -> type[Adapter]:
        """One that needs trust is refused without it."""
        system = super().system_of(key)
        if system.capabilities.needs_trust and not self._is_trusted:
            raise InputError(
                f"this model would run {system.name} on a file of that program's own, and both could run any code. "
                "If you trust where the model comes from, give --trust."
            )
        return system

    def model(self, key: str) -> Model:
        return self._loaded[key][0] if key in self._loaded else super().model(key)

    def kept(self, key: str, load: Callable[[Path], Kept]) -> Kept:
        if key not in self._loaded:
            with self._reading(key) as folder:
                self._loaded[key] = load(folder), 0.0
        return self._loaded[key][0]

    @contextmanager
    def cache(self, name: str) -> Iterator[Path | None]:
        yield None

    def prediction(self, key: str, text: Corpus) -> Prediction:
        return self._latest_prediction(key, text)

    def _new_prediction(self, key: str, text: Corpus) -> Prediction:
        return Prediction(self._answers(self.model(key), self.record(key), text), Costs())


def prediction_key(key: str, text: Corpus) -> str:
    """The key of a model's answers for a text."""
    return digest([key, text.only().digest])


def _checked(answer: Answer, task: Task, text: Corpus) -> NBest:
    nbest = NBest.certain(answer) if isinstance(answer, Column) else answer
    if len(nbest.probabilities) != len(text):
        raise ValueError(f"gave {len(nbest.probabilities)} predictions for {len(text)} words")
    n_tabs = 1 if task.has_features else 0
    for value in nbest.values.vocabulary:
        if not isinstance(value, str) or not value or "\n" in value or "\r" in value or value.count("\t") != n_tabs:
            raise ValueError(f"predicted {value!r}, which is no answer for {task}")
    return nbest
