"""Hashes of Python source, so that nothing which older code computed is taken for a result of today's."""

import re
import sysconfig
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from evalkit.support.digests import digest

# Parsing the files would take ten times as long, at the start of every command.
_IMPORT = re.compile(r"^[ \t]*(?:from ([\w.]+) import (\([^)]*\)|.*)|import ([\w., ]+))", re.MULTILINE)
_LIBRARIES = [Path(sysconfig.get_path(name)) for name in ("stdlib", "platstdlib", "purelib", "platlib")]


@cache
def evalkit_source(module: str) -> tuple[str, ...]:
    """The text of one of evalkit's modules, and of all those that it imports from evalkit, at any depth."""
    modules, waiting = set(), [module]
    while waiting:
        name = waiting.pop()
        if name not in modules and name.startswith("evalkit."):
            modules.add(name)
            waiting += _evalkit_module(name)[1]
    return tuple(_evalkit_module(name)[0] for name in sorted(modules))


def user_digest(files: Iterable[Path]) -> str:
    """A hash of a plug-in's files, and of those that they import, other than evalkit's and installed libraries'."""
    texts: dict[Path, str] = {}
    waiting = list(files)
    while waiting:
        if (file := waiting.pop()) not in texts:
            texts[file] = file.read_text(encoding="utf-8", errors="replace")
            imported = (_file_of(name) for name in _imports(texts[file]) if name.partition(".")[0] != "evalkit")
            waiting += [other for other in imported if other and not any(map(other.is_relative_to, _LIBRARIES))]
    return digest(sorted(texts.values()))


@cache
def _evalkit_module(name: str) -> tuple[str, list[str]]:
    """A module's text and its imports. A name that is no module has neither."""
    parent = _evalkit_file(name.rpartition(".")[0])
    file = _evalkit_file(name) if parent and parent.name == "__init__.py" else None  # most are names of functions
    text = file.read_text(encoding="utf-8") if file else ""
    return text, [imported for imported in _imports(text) if imported.startswith("evalkit.")]


@cache
def _evalkit_file(name: str) -> Path | None:
    return _file_of(name)


def _imports(text: str) -> Iterator[str]:
    """The names of all that may be a module: in `from a import b`, both `a` and `a.b`."""
    for package, members, modules in _IMPORT.findall(text):
        if package:
            yield package
            yield from (f"{package}.{member}" for member in re.findall(r"\b[a-z]\w*", members))
        yield from re.findall(r"(?:^|,) *([\w.]+)", modules)


def _file_of(module: str) -> Path | None:
    """Where a module's source lies. Nothing is imported to find out."""
    package, *parts = module.split(".")
    try:
        spec = find_spec(package)
    except (ImportError, ValueError):  # as for a relative import
        return None
    if spec is None:
        return None
    if not parts:
        return Path(spec.origin) if spec.origin and spec.origin.endswith(".py") else None
    paths = [Path(root, *parts) for root in spec.submodule_search_locations or ()]
    files = (file for path in paths for file in (path.with_suffix(".py"), path / "__init__.py"))
    return next((file for file in files if file.is_file()), None)
