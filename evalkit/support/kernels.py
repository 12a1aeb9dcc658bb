"""Decorators that compile a function with Numba, on its first use. Numba itself is imported only then."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property, update_wrapper
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])

_listeners: list[Callable[[], None]] = []


def kernel(function: Function) -> Function:
    """Compile on first use and cache on disk. It releases the GIL, which keeps progress and Ctrl-C alive."""
    return cast(Function, _Kernel(function))


def leaf_kernel(function: Function) -> Function:
    """A kernel that allocates no array. It counts no references, which makes calls with many arrays
    several times cheaper, and it may reorder its sums for SIMD."""
    return cast(Function, _Kernel(function, fastmath={"reassoc", "contract"}, _nrt=False))


def small_kernel(function: Function) -> Function:
    """A leaf kernel for an inner loop, which LLVM always inlines. Passing its arrays would cost more than its work."""
    return cast(Function, _Kernel(function, fastmath={"reassoc", "contract"}, _nrt=False, forceinline=True))


def inlined(function: Function) -> Function:
    """A helper that returns views, which a leaf kernel can only get by inlining."""
    return cast(Function, _Kernel(function, inline="always"))


@contextmanager
def announcing_compilation(progress: Callable[[str], None]) -> Iterator[None]:
    """If a kernel has to be compiled during this block, tell `progress` once. Of nested blocks, the innermost does."""
    unsaid = ["Compiling kernels for this machine. That takes a while, but only the first time."]

    def announce() -> None:
        if unsaid:
            progress(unsaid.pop())

    _listeners.append(announce)
    try:
        yield
    finally:
        _listeners.remove(announce)


def _announce() -> None:
    for innermost in _listeners[-1:]:
        innermost()


class _Kernel:
    """A function that is compiled in one way for calls from Python, and in a cheaper way for calls from kernels."""

    def __init__(self, function: Callable[..., Any], **options: Any) -> None:
        update_wrapper(self, function)
        # Numba looks for these two names when it inlines.
        self.py_func, self.targetoptions = function, options

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        return self._entry_point(*arguments, **named)

    @cached_property
    def _entry_point(self) -> Callable[..., Any]:
        from evalkit.support import compiler

        return compiler.entry_point(self.py_func, self.targetoptions, _announce)

    @cached_property
    def _subroutine(self) -> Any:
        from evalkit.support import compiler

        return compiler.subroutine(self.py_func, self.targetoptions)

    @property
    def _numba_type_(self) -> Any:
        """What Numba takes this object for when it meets it in a kernel."""
        return self._subroutine._numba_type_
