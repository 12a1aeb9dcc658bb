"""Annotates files on the workers of a Dask scheduler, which need no shared disk.

The model goes to each worker once. Each file is a task, which carries the input there and the output back.
"""

import gzip
import shutil
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile, mkdtemp
from typing import IO, Any

from evalkit.corpora.formats import Source
from evalkit.corpora.read_options import ReadOptions
from evalkit.support.cluster import AHEAD, about_workers, connect, pack, submit, unpack
from evalkit.support.errors import InputError, as_damage, extra
from evalkit.tools.annotator import Annotator, Tagged
from evalkit.tools.file_jobs import AnnotatorSettings, FileJob, Writer, code_digest
from evalkit.tools.output_formats import OutputFormat, written_format

with extra("cluster", "--scheduler runs jobs on Dask"):
    from distributed import Client, Future, SchedulerPlugin, WorkerPlugin, as_completed, get_worker

_LARGEST_SENT = 128 * 2**20
"""In bytes. A file travels whole, so the client annotates a larger one itself, as a stream."""
_OPENING = threading.Lock()


def on_cluster(
    jobs: Iterable[FileJob],
    address: str,
    annotator: Annotator,
    settings: AnnotatorSettings,
    plugins: Sequence[Path],
    progress: Callable[[str], None],
) -> Iterator[tuple[FileJob, Writer]]:
    """Each job as it ends, with the writer of its output. Only a few files for each worker are under way at once."""
    _ = annotator.model.is_calibrated  # this loads it: refuse a missing --trust or plug-in before waiting for workers
    with connect(address) as client:
        progress(about_workers(client))
        _send_model(client, _Model(annotator, settings, plugins))
        running: dict[Future, FileJob] = {}
        sizes: dict[Future, int] = {}
        ended = as_completed(loop=client.loop)

        def is_full() -> bool:
            threads = max(1, sum(client.nthreads().values()))
            return len(running) >= 2 * threads + AHEAD or sum(sizes.values()) > threads * _LARGEST_SENT

        def next_ended() -> tuple[FileJob, Writer]:
            job = running.pop(future := next(ended))
            del sizes[future]
            return job, _collect(future, job).write

        for job in jobs:
            with as_damage(job.source.path, "Check that the file is whole"), job.source.path.open("rb") as file:
                content = file.read(_LARGEST_SENT + 1)
            if len(content) > _LARGEST_SENT:
                progress(
                    f"{job.source.path} is too large to send, so this machine tags it. Split it to share the work."
                )
                yield job, partial(job.write, annotator)
                continue
            future = submit(client, "tag", _annotate, client.id, _Input.of(job), content)
            running[future], sizes[future] = job, len(content)
            ended.add(future)
            while ended.has_ready() or is_full():
                yield next_ended()
        while running:
            yield next_ended()


@dataclass(frozen=True)
class _Input:
    """A `FileJob` without its paths. The worker recognises the file's format again, in its own copy."""

    path: str
    """On the client, for messages."""
    file_name: str
    name: str
    options: ReadOptions
    to: str | None
    """The format to write, unless the file keeps its own."""

    @classmethod
    def of(cls, job: FileJob) -> "_Input":
        to = None if job.format.is_own else job.format.format.aliases[0]
        return cls(str(job.source.path), job.source.path.name, job.name, job.source.options, to)

    def job_for(self, copy: Path) -> FileJob:
        source = Source.of(copy, self.options, allow_text=True)
        format = OutputFormat(written_format(self.to), False) if self.to else OutputFormat(source.format, True)
        return FileJob(source, self.name, format)


@dataclass(frozen=True)
class _Output:
    """An annotated file on its way back."""

    compressed: bytes
    tagged: Tagged

    def write(self, stream: IO[bytes]) -> Tagged:
        with gzip.open(BytesIO(self.compressed)) as content:
            shutil.copyfileobj(content, stream)
        return self.tagged


class _Model(WorkerPlugin):
    """The model and its plug-ins. The scheduler gives it to every worker, also to those that join later."""

    def __init__(self, annotator: Annotator, settings: AnnotatorSettings, plugins: Sequence[Path]) -> None:
        model = annotator.model
        files = {
            f"model/{file.relative_to(model.folder).as_posix()}": file
            for file in model.unpacked_files
            if file.is_file()
        }
        plugin_files = {f"plugins/{number}/{file.name}": file for number, file in enumerate(plugins)}
        self._archive, self._plugins = pack(files | plugin_files), list(plugin_files)
        self._settings, self._code = settings, code_digest()
        self._annotator: Annotator | None = None

    def setup(self, worker: Any) -> None:
        self.folder = Path(mkdtemp(prefix="evalkit-", dir=worker.local_directory))

    def teardown(self, worker: Any) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def annotator(self) -> Annotator:
        """The first task opens the model, since `setup` must not keep the worker from answering the scheduler."""
        if self._code != code_digest():
            raise InputError("a worker has another version of evalkit. Install the client's.")
        with _OPENING:
            if self._archive:
                unpack(self._archive, self.folder)
                self._archive = b""
            if not self._annotator:
                plugins = [self.folder / name for name in self._plugins]
                self._annotator = self._settings.open(self.folder / "model", plugins, self.folder)
            return self._annotator


class _ModelRemover(SchedulerPlugin):
    """Takes the model off the cluster when its client leaves, even if that was killed."""

    def __init__(self, client: str) -> None:
        self._client = client

    def remove_client(self, scheduler: Any, client: str) -> None:
        if client == self._client:
            scheduler.remove_plugin(client)
            if client in scheduler.worker_plugins:
                scheduler.loop.add_callback(scheduler.unregister_worker_plugin, None, client)


def _send_model(client: Client, model: _Model) -> None:
    """Both plug-ins go by the name of the client."""
    try:
        client.register_plugin(_ModelRemover(client.id), name=client.id)
        client.register_plugin(model, name=client.id)
    except Exception as error:
        raise InputError(
            f"the cluster did not take the model ({type(error).__name__}: {error}). "
            "Check that all its machines have this version of evalkit, and run again."
        ) from None


def _annotate(client: str, given: _Input, content: bytes) -> _Output | str:
    """The task, on a worker. An error goes back as its message, since the exception may hold paths."""
    model: _Model = get_worker().plugins[client]
    with TemporaryDirectory(dir=model.folder) as folder, TemporaryFile(dir=model.folder) as output:
        copy, compressed = Path(folder) / given.file_name, BytesIO()
        try:
            copy.write_bytes(content)
            tagged = given.job_for(copy).write(model.annotator(), output)
            output.seek(0)
            with gzip.open(compressed, "wb", compresslevel=1) as stream:
                shutil.copyfileobj(output, stream)
        except InputError as error:
            return str(error).replace(str(copy), given.path)
        except Exception as error:
            return f"{given.path}: {type(error).__name__} on a worker: {error}"
    rows = [row._replace(file=given.name) for row in tagged.review_rows]
    return _Output(compressed.getvalue(), replace(tagged, files=[], review_rows=rows))


def _collect(future: Future, job: FileJob) -> _Output:
    try:
        result = future.result()
    except Exception as failure:  # as when it took down every worker that tried it
        raise InputError(f"{job.source.path}: {type(failure).__name__} on the cluster: {failure}") from None
    if isinstance(result, str):
        raise InputError(result)
    return result
