"""Runs jobs on Dask's `distributed`. Workers need no shared disk: see `remote`."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from uuid import uuid4

from evalkit.adapters.composite import with_members
from evalkit.adapters.configuration import paths_in
from evalkit.contract import Adapter
from evalkit.runner import remote
from evalkit.runner.jobs import Job, Jobs
from evalkit.support.cluster import AHEAD, about_workers, connect, pack, submit
from evalkit.support.digests import content_digest
from evalkit.support.errors import extra
from evalkit.training.store import Store
from evalkit.training.trainer import StoreTrainer

with extra("cluster", "--scheduler runs jobs on Dask"):
    from distributed import Client, Future, as_completed

__all__ = ["Cluster", "connect"]


class Cluster:
    """`Workers` on a scheduler's machines."""

    def __init__(
        self, client: Client, everything: Jobs, store: Store, progress: Callable[[str], None], plugins: Sequence[Path]
    ) -> None:
        self._client, self._store, self._plugins = client, store, plugins
        self._files: dict[Path, Future] = {}
        self._by_system: dict[tuple[str, Adapter], list[str]] = {}
        for job in everything:
            self._by_system.setdefault((job.origin, job.spec.adapter), []).append(job.spec.key)
        self._topic = f"evalkit-{uuid4().hex}"
        client.subscribe_topic(self._topic, lambda event: progress(event[1]))
        progress(about_workers(client))

    def run(self, jobs: list[Job]) -> Iterator[tuple[Job, str | None]]:
        """A composite waits for its members, and takes their models along."""
        waiting, unfinished = list(jobs), {job.spec.key for job in jobs}
        running: dict[Future, Job] = {}
        ended = as_completed(loop=self._client.loop)
        while waiting or running:
            room, index = len(self._client.nthreads()) + AHEAD, 0
            while index < len(waiting) and len(running) < room:
                if unfinished.isdisjoint(self._member_keys(waiting[index])):
                    future = self._submit(waiting[index])
                    running[future] = waiting.pop(index)
                    ended.add(future)
                else:
                    index += 1
            job = running.pop(future := next(ended))
            unfinished.remove(job.spec.key)
            yield job, self._collect(future, job)

    def _member_keys(self, job: Job) -> list[str]:
        members = with_members(job.spec.adapter)[1:]
        return [key for member in members for key in self._by_system.get((job.origin, member), ())]

    def _submit(self, job: Job) -> Future:
        paths = paths_in(job.spec.adapter)
        trainer = StoreTrainer(self._store, job.spec.seed)
        stored = [key for key in self._member_keys(job) if trainer.has_model(key)]
        return submit(
            self._client,
            job.spec.key,
            remote.work,
            remote.pickle_job(replace(job, results=[])),
            {str(path): self._file(path) for path in paths},
            [self._file(path) for path in self._plugins],
            remote.pack_models(self._store, stored),
            self._topic,
        )

    def _file(self, path: Path) -> Future:
        if path not in self._files:
            packed = content_digest(path), path.name, pack({path.name: path.resolve()})
            self._files[path] = submit(self._client, "file", remote.File, *packed)
        return self._files[path]

    def _collect(self, future: Future, job: Job) -> str | None:
        try:
            error, entries = future.result()
        except Exception as failure:  # as when it took down every worker that tried it
            if self._client.status != "running":
                raise
            return f"{type(failure).__name__} on the cluster: {failure}"
        remote.unpack_entries(entries, self._store.labelled(job.in_store))
        return error
