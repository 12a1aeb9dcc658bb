"""Measures what a piece of work costs."""

import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import count


@dataclass
class Cost:
    """What one piece of work took."""

    seconds: float = 0.0
    peak_bytes: int = 0
    """The most memory that the process held, with the programs that it started."""


@contextmanager
def measure() -> Iterator[Cost]:
    """Wall time without Numba's compiling and loading of kernels."""
    import psutil  # a saved model measures nothing, and starts sooner without these
    from numba.core.event import install_timer

    cost, done, process = Cost(), threading.Event(), psutil.Process()

    began = time.time()

    def sample(others: Iterable[psutil.Process] = ()) -> None:
        with suppress(psutil.Error):  # one of them has just ended
            cost.peak_bytes = max(cost.peak_bytes, sum(one.memory_info().rss for one in (process, *others)))

    def watch() -> None:
        for tick in count(1):
            if done.wait(0.05):
                return
            with suppress(psutil.Error):  # looking for the programs that it started takes longer, so is rarer
                children = process.children(recursive=True) if tick % 20 == 0 else []
                sample([child for child in children if child.create_time() >= began - 1])

    compiling: list[float] = []
    threading.Thread(target=watch, daemon=True).start()
    started = time.perf_counter()
    try:
        with install_timer("numba:compiler_lock", compiling.append):
            yield cost
    finally:
        cost.seconds = time.perf_counter() - started - sum(compiling)
        done.set()
        sample()
