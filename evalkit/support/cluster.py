"""What `run` and `tag` share on a Dask cluster: the connection, and the form in which files travel.

Nothing that travels holds a `Path`, since Linux cannot unpickle one from Windows. Paths travel as text.
"""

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
    with client:
        try:
            yield client
        except Exception:
            if client.status != "running":
                raise InputError("the scheduler is gone. Start one and run again: what is done is kept.") from None
            raise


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
