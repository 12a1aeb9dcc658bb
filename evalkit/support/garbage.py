"""Python's garbage collector, which by default takes half the time of a loop that makes many small objects."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_ALLOCATIONS = 200_000  # between two collections


def collect_rarely() -> None:
    """From now on, in a process that is evalkit's own."""
    gc.set_threshold(_ALLOCATIONS)


@contextmanager
def collecting_rarely() -> Iterator[None]:
    """For a block or a function that holds many sentences at once, imports large libraries or compiles."""
    before = gc.get_threshold()
    collect_rarely()
    try:
        yield
    finally:
        gc.set_threshold(*before)
