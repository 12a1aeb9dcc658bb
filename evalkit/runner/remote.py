"""A job on a cluster's worker. It comes with its files, runs on the worker's own store, and goes back as entries."""

import pickle
import shutil
import threading
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from io import BytesIO
from pathlib import Path, PurePath
from tempfile import TemporaryDirectory

import cloudpickle

from evalkit.runner.jobs import Job
from evalkit.runner.workers import attempt
from evalkit.support.cluster import pack, unpack
from evalkit.support.digests import digest
from evalkit.training import registry
from evalkit.training.spec import TrainingSpec
from evalkit.training.store import Store
from evalkit.training.trainer import MODELS, PREDICTIONS, StoreTrainer, prediction_key

_ONE_AT_A_TIME = threading.Lock()  # seeds and meters are the process's


@dataclass(frozen=True)
class File:
    """A file or a folder of the client's."""

    digest: str
    name: str
    archive: bytes

    def place_in(self, store: Store) -> Path:
        """Unpack it into the worker's store, and return its path there."""
        return store.obtain("files", digest([self.digest, self.name]), partial(unpack, self.archive)) / self.name


class _Pickler(cloudpickle.Pickler):
    """Writes each path as text, wherever it stands in a system's options."""

    def persistent_id(self, value: object) -> str | None:
        return str(value) if isinstance(value, PurePath) else None


class _Unpickler(pickle.Unpickler):
    """Puts the worker's copies in place of the client's files."""

    def __init__(self, packed: bytes, copies: Mapping[str, Path]) -> None:
        super().__init__(BytesIO(packed))
        self._copies = copies

    def persistent_load(self, name: str) -> Path:
        return self._copies.get(name, Path(name))


def pickle_job(job: Job) -> bytes:
    """The job as `work` takes it. A worker can unpickle it only once its plug-ins are loaded."""
    _Pickler(packed := BytesIO()).dump(job)
    return packed.getvalue()


def work(
    packed: bytes, files: Mapping[str, File], plugins: Sequence[File], members: bytes, topic: str
) -> tuple[str | None, bytes]:
    """The job's error if it failed, and the store's entries that it made."""
    from distributed import get_worker

    store = Store.default()
    with _ONE_AT_A_TIME, store.in_use():
        registry.load_plugins(plugin.place_in(store) for plugin in plugins)
        job: Job = _Unpickler(packed, {name: file.place_in(store) for name, file in files.items()}).load()
        registry.know(job.spec.adapter)
        spec = TrainingSpec.of(job.spec.adapter, job.spec.task, job.spec.corpus, job.spec.seed)
        if spec.key != job.spec.key:
            return "a worker has another version of evalkit or of this system. Install the client's.", pack({})
        sent = unpack_entries(members, store)
        if error := attempt(replace(job, spec=spec), store, partial(get_worker().log_event, topic)):
            return error, pack({})
        predictions = [f"{PREDICTIONS}/{prediction_key(spec.key, text)}" for text in job.texts.values()]
        made = [name for name in _model_entries(store, [spec.key]) if name not in sent]
        return None, pack({name: store.root / name for name in made + predictions})


def pack_models(store: Store, keys: Iterable[str]) -> bytes:
    """An archive of these models, with all that was trained for them."""
    return pack({name: store.root / name for name in _model_entries(store, keys)})


def _model_entries(store: Store, keys: Iterable[str]) -> list[str]:
    """These models and all that were trained for them, each after its parts."""
    trainer = StoreTrainer(store, 0)
    trained = [other for key in keys for other in trainer.record(key).costs.train if trainer.has_model(other)]
    return list(dict.fromkeys(f"{MODELS}/{part}" for key in trained for part in trainer.with_parts(key)[::-1]))


def unpack_entries(archive: bytes, store: Store) -> list[str]:
    """Each entry appears whole, and in the order of the archive."""
    store.root.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=store.root) as folder:
        names = [name for name in unpack(archive, Path(folder)) if name.count("/") == 1]
        for name in names:
            kind, key = name.split("/")
            if kind in (MODELS, PREDICTIONS):
                store.obtain(kind, key, partial(shutil.copytree, Path(folder) / name, dirs_exist_ok=True))
    return names
