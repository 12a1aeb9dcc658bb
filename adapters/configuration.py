"""A system's options as plain values: for a scenario, for the report, and for the key of its models."""

import marshal
import sys
from dataclasses import fields
from functools import cache
from inspect import isfunction
from pathlib import Path
from typing import Any

from evalkit.adapters.composite import with_members
from evalkit.adapters.installed import NeedsInstalling
from evalkit.contract import Adapter
from evalkit.corpora.corpus import Corpus
from evalkit.support.digests import content_digest, digest
from evalkit.support.source_code import evalkit_source, user_digest


def option_names(kind: type[Adapter]) -> list[str]:
    """The fields that a scenario may set: all but those with `metadata={"is_option": False}`."""
    return [field.name for field in fields(kind) if field.metadata.get("is_option", True)]


def describe(system: Adapter) -> dict[str, Any]:
    """The system and its members with all their options, as a scenario would write them."""
    return {"system": system.name} | {
        name: _plain(getattr(system, name), for_key=False) for name in option_names(type(system))
    }


def description_of(kind: type[Adapter]) -> str:
    """A line on what a system is: the first of its docstring."""
    return (kind.__doc__ or "").partition("\n")[0]


def describe_for_key(system: Adapter) -> dict[str, Any]:
    """All that a system's model depends on: its fields but those with `metadata={"in_key": False}`, the content of
    the files that they name, and its code."""
    names = [field.name for field in fields(system) if field.metadata.get("in_key", True)]
    described = {"system": system.name} | {name: _plain(getattr(system, name), for_key=True) for name in names}
    versions: dict[str, str | None] = {"evalkit code": _code_digest(type(system))}
    if isinstance(system, NeedsInstalling):
        versions["installed version"] = system.installed_version()
    return described | versions


def paths_in(system: Adapter) -> list[Path]:
    """The files and folders that its options, and those of its members, name."""
    values = (getattr(one, field.name) for one in with_members(system) for field in fields(one))
    items = (item for value in values for item in (value if isinstance(value, tuple) else [value]))
    return list(dict.fromkeys(item for item in items if isinstance(item, Path)))


def is_built_in(system: Adapter) -> bool:
    """Whether its class ships with evalkit, and is no plug-in."""
    return type(system).__module__.startswith("evalkit.")


def _plain(value: Any, *, for_key: bool) -> Any:
    if isinstance(value, Adapter):
        return describe_for_key(value) if for_key else describe(value)
    if isinstance(value, Path):
        return content_digest(value) if for_key else str(value)
    if isinstance(value, Corpus):
        return value.digest
    if isinstance(value, set | frozenset):
        value = sorted(value)
    if isinstance(value, tuple | list):
        return [_plain(item, for_key=for_key) for item in value]
    from pydantic_core import to_jsonable_python  # slow to import, and tagging does without it

    return to_jsonable_python(value)


def _code_digest(kind: type) -> str:
    """A hash of the code of a system's class, so that stored results are stale after an upgrade or an edit."""
    built_in = [base for base in kind.__mro__ if base.__module__.startswith("evalkit.")]
    hashes = [_built_in_digest(base.__module__) for base in built_in]
    if kind in built_in:
        return digest(hashes)
    package = sys.modules.get(kind.__module__.partition(".")[0])
    file = getattr(package, "__file__", None)
    if not file or not Path(file).is_file():  # typed in, as in a notebook
        methods = [method for method in vars(kind).values() if isfunction(method)]
        return digest([hashes, [marshal.dumps(method.__code__).hex() for method in methods]])
    is_package = hasattr(package, "__path__")
    return digest([hashes, user_digest(Path(file).parent.rglob("*.py") if is_package else [Path(file)])])


@cache
def _built_in_digest(module: str) -> str:
    return digest(evalkit_source(module))
