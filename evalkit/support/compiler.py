"""Numba, with less to compile and less to load. This is the only module that knows Numba's internals."""

from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite.binding as llvm
from numba import config, types
from numba.core.caching import CompileResultCacheImpl, FunctionCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher
from numba.core.runtime import _nrt_python

from evalkit.support.digests import digest
from evalkit.support.garbage import collecting_rarely
from evalkit.support.source_code import evalkit_source

_OPTIONS = {"nopython": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def entry_point(
    function: Callable[..., Any], options: Mapping[str, Any], announce: Callable[[], None]
) -> Callable[..., Any]:
    """The function for calls from Python. `announce` is called before each compilation."""
    return function if config.DISABLE_JIT else _EntryPoint(function, {**_OPTIONS, **options, "nogil": True}, announce)


def subroutine(function: Callable[..., Any], options: Mapping[str, Any]) -> CPUDispatcher:
    """The function for calls from kernels. It needs no code to unpack Python objects, and its callers' cache has it."""
    options = {**_OPTIONS, **options, "no_cpython_wrapper": True}
    return _Subroutine(function, targetoptions=options, pipeline_class=_Compiler)


@cache
def version_of_kernels(module: str) -> str:
    """A hash of the kernels that a module can call, since Numba misses a change to one in another file. The cache also
    names the classes of named tuples, and cannot be read once one of those has moved."""
    return digest(list(filter(None, map(_digest_if_compiled, evalkit_source(module)))))[:8]


@cache
def _digest_if_compiled(source: str) -> str | None:
    is_compiled = any(mark in source for mark in ("evalkit.support.kernels", "numba", "(NamedTuple)"))
    return digest(None, source.encode()) if is_compiled else None


class _Subroutine(CPUDispatcher):
    def get_call_template(self, arguments: Any, named: Any) -> Any:
        """Numba would compile once more for each width of integer, and for each constant that is passed."""
        kinds = (types.int64 if kind in types.signed_domain else kind for kind in map(types.unliteral, arguments))
        return super().get_call_template(tuple(kinds), named)

    def add_overload(self, compiled: Any) -> None:
        """Numba would file it under the function that Python calls, but there is none."""
        self.targetctx.insert_user_function(compiled.fndesc, compiled.fndesc, [compiled.library])
        self.overloads[compiled.signature.args] = compiled._replace(entry_point=compiled.fndesc)


class _Compiler(Compiler):
    def compile_extra(self, function: Callable[..., Any]) -> Any:
        state = self.state
        state.flags.no_compile = is_subroutine = state.flags.no_cpython_wrapper  # it gets no machine code of its own
        state.library = (_SubroutineCode if is_subroutine else _Code)(state.targetctx.codegen(), function.__qualname__)
        state.library.enable_object_caching()
        return super().compile_extra(function)


class _Code(JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        """Numba would also set up its passes for each function that is only declared."""
        module.data_layout = self.codegen._data_layout
        for function in module.functions:
            if not function.is_declaration:
                passes, builder = self.codegen._function_pass_manager()
                passes.run(function, builder)


class _SubroutineCode(_Code):
    """It only runs as a part of an entry point, which optimizes and assembles all its subroutines anyway."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _EntryPoint(CPUDispatcher):
    def __init__(self, function: Callable[..., Any], options: dict[str, Any], announce: Callable[[], None]) -> None:
        super().__init__(function, targetoptions=options, pipeline_class=_Compiler)
        self._cache, self._announce = _Cache(function), announce

    def compile(self, signature: Any) -> Any:
        with global_compiler_lock, collecting_rarely():
            if signature not in self.overloads and (cached := self._cache.load_overload(signature, self.targetctx)):
                self.add_overload(cached)
            if signature in self.overloads:
                return self.overloads[signature].entry_point
            from filelock import FileLock

            self._announce()
            # Of several workers that need a kernel, one compiles it and the others then find it in the cache.
            with FileLock(Path(self._cache.cache_path, f"{self.py_func.__module__}.{self.py_func.__name__}.lock")):
                return super().compile(signature)

    def _compilation_chain_init_hook(self) -> None:
        """Do not search the installed packages for extensions. The compiler does so itself, if it is needed."""


class _MachineCode(CompileResultCacheImpl):
    def reduce(self, compiled: Any) -> tuple[Any, ...]:
        """Only what a call from Python needs. Numba would add bitcode for other kernels to inline, of which loading
        reads just the names, and the globals of its own subroutines, for which loading would import their modules."""
        (name, kind, (code, _bitcode)), *rest, _globals_of_subroutines = super().reduce(compiled)
        names = llvm.parse_assembly(f'define void @"{compiled.fndesc.llvm_cpython_wrapper_name}"() {{ ret void }}')
        return (name, kind, (code, names.as_bitcode())), *rest, ()


class _Cache(FunctionCache):
    _impl_class = _MachineCode

    def __init__(self, function: Any) -> None:
        # Numba files the cache under this name.
        function.__qualname__ = f"{function.__name__}_{version_of_kernels(function.__module__)}"
        super().__init__(function)

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Numba would first set up its compiler, and import SciPy for it."""
        _link_runtime()
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


@cache
def _link_runtime() -> None:
    """Tell the linker where the C functions that allocate arrays are."""
    for name, address in _nrt_python.c_helpers.items():
        llvm.add_symbol(name if name.startswith("_") else f"NRT_{name}", address)
