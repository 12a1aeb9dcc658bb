"""Decorators that compile a function with Numba."""

from collections.abc import Callable
from typing import Any, TypeVar

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first use and cache on disk. Releasing the GIL keeps progress and Ctrl-C alive."""
    return numba.njit(cache=True, nogil=True, error_model="numpy")(function)


def leaf_kernel(function: Function) -> Function:
    """A kernel that allocates no array. It counts no references, which makes calls with many arrays
    several times cheaper, and it may reorder its sums for SIMD."""
    flags = {"reassoc", "contract"}
    return numba.njit(cache=True, nogil=True, error_model="numpy", fastmath=flags, _nrt=False)(function)


def inlined(function: Function) -> Function:
    """A helper that returns views, which a leaf kernel can only get by inlining."""
    return numba.njit(inline="always")(function)
