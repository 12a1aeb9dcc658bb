"""Runs jobs in parallel on this machine. A job that fails, or takes its process down, fails alone."""

import os
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace
from functools import cache
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Protocol

import cloudpickle
import psutil
from filelock import FileLock, Timeout
from joblib import Parallel, cpu_count, delayed, parallel_config
from joblib.externals.loky import process_executor

from evalkit.adapters.composite import with_members
from evalkit.adapters.configuration import is_built_in
from evalkit.adapters.external.process import kill_tree
from evalkit.runner.jobs import Job
from evalkit.support import devices
from evalkit.support.errors import InputError
from evalkit.support.garbage import collect_rarely
from evalkit.support.kernels import announcing_compilation
from evalkit.training import registry
from evalkit.training.store import Store
from evalkit.training.trainer import StoreTrainer

# Bytes by which a worker may grow before it is renewed. Torch and Numba alone pass Loky's own limit, and its successor
# would have to import them again.
_MOST_GROWTH = 10**9


class Workers(Protocol):
    """Something that runs jobs: the processes of this machine, or a cluster."""

    def run(self, jobs: list[Job]) -> Iterator[tuple[Job, str | None]]:
        """Each job as it ends, with its error if it failed. Its model and predictions are then in the store."""


@dataclass(frozen=True)
class Processes:
    """`Workers` on this machine: at most `most` at once, or else one for each core. Jobs that train on a
    GPU run after the others, one on each card."""

    store: Store
    progress: Callable[[str], None]
    plugins: Sequence[Path]
    most: int | None

    @staticmethod
    def at_once(job: Job, most: int | None) -> int:
        """How many jobs like this one fit on the cores."""
        return max(1, min(most or cpu_count(), cpu_count() // job.spec.adapter.needs().cores))

    def run(self, jobs: list[Job]) -> Iterator[tuple[Job, str | None]]:
        wanting = [job for job in jobs if job.wants_gpu]
        gpus = devices.usable_gpus() if wanting and devices.has_driver() else []
        if on_cpu := [job for job in jobs if not (gpus and job.wants_gpu)]:
            yield from self._run(on_cpu, self.at_once(max(on_cpu, key=lambda job: job.stage[1]), self.most), [])
        if gpus:
            yield from self._run(wanting, min(len(gpus), self.most or len(gpus)), gpus)

    def _run(self, jobs: list[Job], count: int, gpus: list[int]) -> Iterator[tuple[Job, str | None]]:
        if count == 1 or len(jobs) <= 1:
            for job in jobs:
                # A worker takes a second to start. That is worth it for a plug-in, which may crash its process.
                stays_here = self.most == 1 or all(map(is_built_in, with_members(job.spec.adapter)))
                yield job, attempt(job, self.store, self.progress) if stays_here else self._alone(job, count, gpus)
            return
        waiting = dict(enumerate(jobs))
        try:
            for index, error in self._in_processes(dict(waiting), count, gpus):
                yield waiting.pop(index), error
        except BrokenProcessPool:  # nothing says which job it was, so give each of the rest a pool to itself
            yield from ((job, self._alone(job, count, gpus)) for job in waiting.values())

    def _alone(self, job: Job, count: int, gpus: list[int]) -> str | None:
        try:
            # With one worker, joblib would use this process.
            return dict(self._in_processes({0: job}, max(count, 2), gpus))[0]
        except BrokenProcessPool:
            return "its process died, perhaps for lack of memory"

    def _in_processes(self, jobs: dict[int, Job], count: int, gpus: list[int]) -> Iterator[tuple[int, str | None]]:
        with _relay(self.progress) as messages, parallel_config("loky", inner_max_num_threads=1):
            # Loky renews a worker that has grown, as a large corpus makes it, and calls that a leak.
            warnings.filterwarnings("ignore", "A worker stopped while some jobs were given")
            parallel = Parallel(count, return_as="generator_unordered", batch_size=1, max_nbytes=None)
            shared = _Shared(self.store, self.plugins, messages, os.getpid(), gpus)
            yield from parallel(
                delayed(_in_worker)(i, cloudpickle.dumps(replace(job, results=[])), shared) for i, job in jobs.items()
            )


@dataclass(frozen=True)
class _Shared:
    store: Store
    plugins: Sequence[Path]
    messages: Path
    parent: int
    gpus: list[int]
    """The cards to share out. Jobs for the CPU have none."""


def attempt(job: Job, store: Store, progress: Callable[[str], None]) -> str | None:
    """Train and predict into the store. Return the error if that fails, else None."""
    trainer = StoreTrainer(
        store.labelled(job.in_store), job.spec.seed, lambda message: progress(f"{job.label}: {message}")
    )
    try:
        with announcing_compilation(trainer.progress):
            key = trainer.fit(job.spec.adapter, job.spec.task, job.spec.corpus)
            for text in job.texts.values():
                trainer.prediction(key, text)
    except OSError as error:  # NumPy reports a full disk only as a short write
        return f"{type(error).__name__}: {error}. Check the paths, and the free space under {store.root}."
    except (Exception, SystemExit) as error:
        return str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
    return None


def _in_worker(index: int, packed: bytes, shared: _Shared) -> tuple[int, str | None]:
    """The job comes packed, since it can be unpacked only once its plug-ins are loaded."""

    def progress(message: str) -> None:
        with shared.messages.open("a", encoding="utf-8") as file:
            file.write(message + "\n")

    _end_with(shared.parent)
    collect_rarely()
    process_executor._MAX_MEMORY_LEAK_SIZE = _MOST_GROWTH
    registry.load_plugins(shared.plugins)
    job = cloudpickle.loads(packed)
    registry.know(job.spec.adapter)
    with _free_gpu(shared.gpus, shared.messages.parent) if shared.gpus else nullcontext():
        return index, attempt(job, shared.store, progress)


@contextmanager
def _free_gpu(gpus: list[int], locks: Path) -> Iterator[None]:
    """Take a card that no other worker has. A lock on a file is released even if its process dies."""
    for index in cycle(gpus):
        lock = FileLock(locks / f"gpu-{index}")
        with suppress(Timeout):
            lock.acquire(timeout=0.1)
            break
    try:
        with devices.on_gpu(index):
            yield
    finally:
        lock.release()


@cache
def _end_with(parent: int) -> None:
    """A worker that outlived a killed run would go on training, and hold the lock that the next run needs."""

    def watch() -> None:
        while psutil.pid_exists(parent) and os.getppid() == first_parent:
            time.sleep(0.5)
        kill_tree(psutil.Process())

    first_parent = os.getppid()
    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def _relay(progress: Callable[[str], None]) -> Iterator[Path]:
    """A file for workers' messages. A queue would need a socket."""
    with TemporaryDirectory(prefix="evalkit-") as folder:
        messages, done = Path(folder) / "messages", threading.Event()

        def follow() -> None:
            with messages.open("a+", encoding="utf-8") as file:
                while not done.wait(0.3):
                    for line in file.readlines():
                        progress(line.rstrip("\n"))

        follower = threading.Thread(target=follow, daemon=True)
        follower.start()
        try:
            yield messages
        finally:
            done.set()
            follower.join()
