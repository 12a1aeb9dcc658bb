"""Decorators that compile a function with Numba."""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

import numba

from evalkit.support.digests import digest
from evalkit.support.source_code import evalkit_source

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first use and cache on disk. Releasing the GIL keeps progress and Ctrl-C alive."""
    return _cached(function)


def leaf_kernel(function: Function) -> Function:
    """A kernel that allocates no array. It counts no references, which makes calls with many arrays
    several times cheaper, and it may reorder its sums for SIMD."""
    return _cached(function, fastmath={"reassoc", "contract"}, _nrt=False)


def inlined(function: Function) -> Function:
    """A helper that returns views, which a leaf kernel can only get by inlining."""
    return numba.njit(inline="always")(function)


def _cached(function: Function, **options: Any) -> Function:
    # Numba would miss a change to a kernel that this one calls from another file. It files its cache under this name.
    function.__qualname__ += f"_{_version_of_kernels(function.__module__)}"
    return numba.njit(cache=True, nogil=True, error_model="numpy", **options)(function)


@cache
def _version_of_kernels(module: str) -> str:
    """The cache also names the classes of named tuples, and cannot be read once one of those has moved."""
    return digest([text for text in evalkit_source(module) if __name__ in text or "(NamedTuple)" in text])[:8]
