"""Systems from outside evalkit: in files that the user names, and in packages that the user installed."""

import importlib.util
import inspect
import sys
import traceback
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING

from evalkit.adapters.composite import Composite
from evalkit.contract import Adapter, Capabilities
from evalkit.support.digests import content_digest
from evalkit.support.errors import InputError

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

GROUP = "evalkit.systems"
_MODULE_PREFIX = "evalkit_plugin_"


def installed() -> dict[str, "EntryPoint"]:
    """The systems that installed packages offer, by name. None is imported."""
    from importlib.metadata import entry_points  # slow to import, and built-in systems do without it

    return {entry.name: entry for entry in entry_points(group=GROUP)}


def from_entry_point(entry: "EntryPoint") -> type[Adapter]:
    """Import an installed system, and return its class."""
    try:
        kind = entry.load()
    except (Exception, SystemExit) as error:
        raise InputError(
            f"the plug-in {entry.name} ({entry.value}) is broken: {error!r}. Mend or uninstall it."
        ) from None
    if getattr(kind, "name", None) != entry.name:
        raise InputError(
            f"the plug-in {entry.value} must be a system whose name is {entry.name!r}, like its entry point."
        )
    return checked(kind, entry.value)


def from_file(path: Path) -> list[type[Adapter]]:
    """Run the file, and return the systems that it defines."""
    # Named by its content, so that a cluster's worker knows the module wherever its copy lies.
    name = f"{_MODULE_PREFIX}{content_digest(path)[:8]}" if path.is_file() else ""
    if not name or not (spec := importlib.util.spec_from_file_location(name, path.resolve())):
        raise InputError(f"{path}: no such Python file. Check the path of the plug-in.")
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        # From the source, not from bytecode, which can miss an edit within the same second.
        exec(compile(path.read_bytes(), str(path.resolve()), "exec"), vars(module))
    except (Exception, SystemExit) as error:
        frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename == str(path.resolve())]
        line = frames[-1].lineno if frames else getattr(error, "lineno", 1)
        raise InputError(f"{path}:{line}: the plug-in is broken: {type(error).__name__}: {error}. Mend it.") from None
    classes = [kind for kind in vars(module).values() if inspect.isclass(kind) and kind.__module__ == name]
    systems = [checked(kind, str(path)) for kind in classes if issubclass(kind, Adapter) and "name" in vars(kind)]
    if not systems:
        raise InputError(f"{path} defines no system. Write a subclass of evalkit.SimpleTagger that has a `name`.")
    return systems


def file_of(kind: type[Adapter]) -> Path | None:
    """The file that `from_file` took this system from, if any."""
    return Path(inspect.getfile(kind)) if kind.__module__.startswith(_MODULE_PREFIX) else None


def checked(kind: type[Adapter], where: str) -> type[Adapter]:
    """The class as a frozen dataclass, if it is a whole system. `where` names it in an error."""
    if not (inspect.isclass(kind) and issubclass(kind, Adapter) and isinstance(getattr(kind, "name", None), str)):
        raise InputError(f"{where} is no system. Write a subclass of evalkit.SimpleTagger that has a `name`.")
    if inspect.isabstract(kind):
        raise InputError(
            f"{where}: {kind.__name__} lacks {', '.join(sorted(kind.__abstractmethods__))}. Write that too."
        )
    # Without the decorator, annotated attributes would silently be neither options nor part of the key.
    kind = kind if "__dataclass_fields__" in vars(kind) else dataclass(frozen=True)(kind)
    # A `needs_trust` that was silently ignored would be dangerous.
    for name in [field.name for field in fields(Capabilities) if field.type is bool and hasattr(kind, field.name)]:
        raise InputError(f"{where}: {name} has no effect here. Write capabilities = Capabilities({name}=...).")
    if hasattr(kind, "members") and not issubclass(kind, Composite) and callable(kind.members):
        raise InputError(f"{where}: members has no effect here. Subclass evalkit.adapters.composite.Composite.")
    kind.__hash__ = _hash_of_simple_options  # type: ignore[method-assign,assignment]
    return kind


def _hash_of_simple_options(system: Adapter) -> int:
    """A run keeps systems in sets, and a plug-in's option may be a list or a dict, which has no hash."""
    options = (getattr(system, field.name) for field in fields(system))
    return hash((system.name, *(value for value in options if isinstance(value, str | int | float))))
