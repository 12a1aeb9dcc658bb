"""A job on a cluster's worker. It comes with its files, runs on the worker's own store, and goes back as entries."""

import shutil
import tarfile
import threading
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import partial
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import cloudpickle

from evalkit.adapters.composite import throughout
from evalkit.contract import Adapter
from evalkit.runner.jobs import Job
from evalkit.runner.workers import attempt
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
        return store.obtain("files", digest([self.digest, self.name]), partial(_extract, self.archive)) / self.name


def work(
    packed: bytes, files: Mapping[str, File], plugins: Sequence[File], members: bytes, topic: str
) -> tuple[str | None, bytes]:
    """The job's error if it failed, and the store's entries that it made."""
    from distributed import get_worker

    def local(value: Any) -> Any:
        if isinstance(value, tuple):
            return tuple(map(local, value))
        return files[str(value)].place_in(store) if isinstance(value, Path) else value

    def with_local_files(system: Adapter) -> Adapter:
        return replace(system, **{field.name: local(getattr(system, field.name)) for field in fields(system)})

    with _ONE_AT_A_TIME:
        store = Store.default()
        registry.load_plugins(plugin.place_in(store) for plugin in plugins)
        job: Job = cloudpickle.loads(packed)
        registry.know(job.spec.adapter)
        spec = TrainingSpec.of(
            throughout(job.spec.adapter, with_local_files), job.spec.task, job.spec.corpus, job.spec.seed
        )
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


def pack(paths: Mapping[str, Path]) -> bytes:
    """A tar archive of these files and folders, under these names."""
    archive = BytesIO()
    with tarfile.open(fileobj=archive, mode="w", dereference=True) as tar:
        for name, path in paths.items():
            tar.add(path, name)
    return archive.getvalue()


def unpack_entries(archive: bytes, store: Store) -> list[str]:
    """Each entry appears whole, and in the order of the archive."""
    store.root.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=store.root) as folder:
        names = [name for name in _extract(archive, Path(folder)) if name.count("/") == 1]
        for name in names:
            kind, key = name.split("/")
            if kind in (MODELS, PREDICTIONS):
                store.obtain(kind, key, partial(shutil.copytree, Path(folder) / name, dirs_exist_ok=True))
    return names


def _extract(archive: bytes, folder: Path) -> list[str]:
    with tarfile.open(fileobj=BytesIO(archive)) as tar:
        tar.extractall(folder, filter="data")
        return tar.getnames()
