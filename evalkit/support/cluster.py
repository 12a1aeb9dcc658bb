"""What `run` and `tag` share on a Dask cluster: the connection, and the form in which files travel.

Nothing that travels holds a `Path`, since Linux cannot unpickle one from Windows. Paths travel as text.
"""

import logging
import tarfile
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import Any
from uuid import uuid4

from evalkit.support.errors import InputError, extra

with extra("cluster", "--scheduler runs jobs on Dask"):
    from distributed import Client, Future
    from distributed.comm import CommClosedError

AHEAD = 16
"""Tasks beyond those that the workers are busy with, so that a cluster which adapts sees the demand."""
_CONNECTING = 15  # seconds


@contextmanager
def connect(address: str) -> Iterator[Client]:
    """A client of the Dask scheduler at this address."""
    try:
        client = Client(address, timeout=_CONNECTING, set_as_default=False, direct_to_workers=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"no Dask scheduler answers at {address} ({error}). Start one, or check the address."
        ) from None
    try:
        yield client
    except Exception as error:
        if client.status != "running" or isinstance(error, CommClosedError):
            raise InputError("the scheduler is gone. Start one and run again: what is done is kept.") from None
        raise
    finally:
        _close_quietly(client)


def _close_quietly(client: Client) -> None:
    """A client that is still trying to reconnect would log a traceback."""
    logger = logging.getLogger("distributed.client")
    was_disabled, logger.disabled = logger.disabled, True
    try:
        client.close()
    finally:
        logger.disabled = was_disabled


def about_workers(client: Client) -> str:
    """A message that says how many there are."""
    return f"Workers at {client.scheduler.address}: {len(client.nthreads()) or 'none yet; waiting for some'}"


def submit(client: Client, name: str, function: Callable[..., Any], *arguments: Any) -> Future:
    """Start a task. The scheduler keeps its arguments, so that another worker can take over if one dies."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")  # scattered data would be lost with its worker
        return client.submit(function, *arguments, key=f"evalkit-{name}-{uuid4().hex}")


def pack(paths: Mapping[str, Path]) -> bytes:
    """A tar archive of these files and folders, under these names."""
    archive = BytesIO()
    with tarfile.open(fileobj=archive, mode="w", dereference=True) as tar:
        for name, path in paths.items():
            tar.add(path, name)
    return archive.getvalue()


def unpack(archive: bytes, folder: Path) -> list[str]:
    """The inverse of `pack`. It returns the names of all that it made."""
    with tarfile.open(fileobj=BytesIO(archive)) as tar:
        tar.extractall(folder, filter="data")
        return tar.getnames()
