"""Measures what a piece of work costs."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import psutil
from numba.core.event import install_timer


@dataclass
class Cost:
    seconds: float = 0.0
    peak_bytes: int = 0
    """The most memory that the process held."""


@contextmanager
def measure() -> Iterator[Cost]:
    """Wall time without Numba's compiling and loading of kernels."""
    cost, done, process = Cost(), threading.Event(), psutil.Process()

    def sample() -> None:
        cost.peak_bytes = max(cost.peak_bytes, process.memory_info().rss)

    def watch() -> None:
        while not done.wait(0.05):
            sample()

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
