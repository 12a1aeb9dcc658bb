"""The systems by name. An adapter's module is imported only when it is asked for."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from pkgutil import resolve_name
from types import NoneType
from typing import Any, get_args, get_origin, get_type_hints

from evalkit.adapters.composite import with_members
from evalkit.adapters.configuration import is_built_in, option_names
from evalkit.contract import Adapter
from evalkit.corpora.catalogue import locate
from evalkit.support.errors import InputError, unknown
from evalkit.training import plugins

BUILT_IN = {
    "lookup": "lookup:Lookup",
    "tnt": "tnt:TnT",
    "crf": "crf:Crf",
    "perceptron": "perceptron:Perceptron",
    "maxent": "maxent:Maxent",
    "tree": "tree:Tree",
    "rdr": "rdr:Rdr",
    "flors": "flors:Flors",
    "lemmagen": "lemmagen:LemmaGen",
    "lat": "lat:Lat",
    "vote": "ensemble.vote:Vote",
    "lemmatag": "networks:LemmaTag",
    "lemmatag-paper": "networks:LemmaTagPaper",
    "nonlexnn": "networks:NonLexNN",
    "blstm": "networks:Blstm",
    "transformer": "transformer:Transformer",
    "auto": "ensemble.auto:Auto",
    "marmot": "external.programs:Marmot",
    "mate": "external.programs:Mate",
    "opennlp": "external.programs:OpenNlp",
    "lapos": "external.programs:Lapos",
    "rdrpostagger": "external.programs:RdrPosTagger",
    "udpipe": "external.programs:UdPipe",
    "spacy": "external.libraries:Spacy",
    "stanza": "external.libraries:Stanza",
}
_INTERNAL = {
    "labels": "lat.labels:Labels",
    "calibrated": "ensemble.calibration:Calibrated",
    "choice": "ensemble.selection:Choice",
    "pipeline": "ensemble.pipeline:Pipeline",
    "pos-first": "ensemble.pos_first:PosFirst",
    "self-trained": "self_training:SelfTrained",
    "predictions": "external.imported:Imported",
}
_registered: dict[str, type[Adapter]] = {}
DEFAULT_SYSTEMS = ("lookup", "tnt", "crf", "lemmagen", "lat", "vote", "lemmatag", "auto")
DEFAULT_AUTO_MEMBERS = ("tnt", "crf", "lemmagen", "lat", "lemmatag")

Options = Mapping[str, Mapping[str, Any]]
"""A scenario's `options`: for each name, the `system` that it configures and that system's options."""


def register(kind: type[Adapter]) -> type[Adapter]:
    """Make a system known by its name. It works as a decorator too."""
    kind = plugins.checked(kind, repr(kind))
    if kind.name in BUILT_IN | _INTERNAL:
        raise InputError(f"{kind.name} is the name of a built-in system. Give the plug-in another.")
    _registered[kind.name] = kind
    return kind


def know(adapter: Adapter) -> None:
    """Register those of a system and its members that are not built in."""
    for one in with_members(adapter):
        if not is_built_in(one):
            register(type(one))


def load_plugins(files: Iterable[Path]) -> list[str]:
    """Run these files, and return the names of their systems."""
    return [register(kind).name for file in files for kind in plugins.from_file(file)]


def origins(kinds: Iterable[type[Adapter]]) -> tuple[Path | type[Adapter], ...]:
    """What another process needs to know these systems: the file or the class of each that was registered."""
    return tuple(dict.fromkeys(plugins.file_of(kind) or kind for kind in kinds if kind.name in _registered))


def names() -> list[str]:
    """Of all the systems: built in, registered and installed."""
    return list(dict.fromkeys([*BUILT_IN, *_registered, *plugins.installed()]))


def adapter_type(name: str) -> type[Adapter]:
    """The class of the system of this name. Its module is imported now."""
    if path := (BUILT_IN | _INTERNAL).get(name):
        return resolve_name(f"evalkit.adapters.{path}")
    if name in _registered:
        return _registered[name]
    if entry := plugins.installed().get(name):
        return plugins.from_entry_point(entry)
    raise InputError(f"{unknown('system', name, names())} If it is a plug-in, install it or give --plugin FILE.")


def build(name: str, options: Options | None = None, folder: Path = Path(), **shared: Any) -> Adapter:
    """The system of this name, with the options that a scenario in this folder gives it and its members.
    Those that are `shared` go to every system that has them."""
    return _Builder(options or {}, folder, shared).named(name)


@dataclass(frozen=True)
class _Builder:
    options: Options
    folder: Path
    shared: Mapping[str, Any]
    within: tuple[str, ...] = ()

    def named(self, name: str) -> Adapter:
        if name in self.within:
            raise InputError(f"{' > '.join((*self.within, name))}: a system cannot be its own member. Name another.")
        if name not in self.options and name not in BUILT_IN and name not in names():
            raise unknown("system", name, [*names(), *self.options])
        table = {"system": name, **self.options.get(name, {})}
        try:
            return replace(self, within=(*self.within, name)).configured(table)
        except (InputError, ValueError, TypeError) as error:
            is_new_name = table["system"] == name and name not in names()
            hint = ' For a name of your own, add system = "...".' if is_new_name else ""
            where = f"options.{name}: " if name in self.options else ""
            raise InputError(f"{where}{str(error).removesuffix('.')}.{hint}") from None

    def configured(self, table: Mapping[str, Any]) -> Adapter:
        from evalkit.resources import UsesLexicons  # tagging does without it

        given = dict(table)
        kind = adapter_type(str(given.pop("system", "")))
        hints, valid = get_type_hints(kind), option_names(kind)
        for option in given.keys() - valid:
            raise unknown("option", option, valid)
        given = {option: value for option, value in self.shared.items() if option in valid} | given
        if not given.get("lexicons") and not given.get("vectors") and issubclass(kind, UsesLexicons):
            given.pop("spelling", None)  # it would change the key, but not the model
        return kind(**{option: self._value(option, value, hints[option]) for option, value in given.items()})

    def _member(self, item: Any) -> Adapter:
        return self.configured(item) if isinstance(item, Mapping) else self.named(str(item))

    def _value(self, option: str, value: Any, hint: Any) -> Any:
        from pydantic import TypeAdapter, ValidationError  # slow to import, and tagging does without it

        if hint == tuple[Adapter, ...]:
            if not isinstance(value, list | tuple):
                raise InputError(f'{option} must be a list of systems, such as ["tnt", "lookup"].')
            return tuple(map(self._member, value))
        if value is False and NoneType in get_args(hint) and not _takes_false(hint):  # TOML has no None
            return None
        if value is not None and Adapter in (hint, *get_args(hint)):
            return self._member(value)
        if hint == Path | str:
            return self._path(option, Path(value)) if (self.folder / Path(value).expanduser()).exists() else str(value)
        if get_origin(hint) is tuple and isinstance(value, str | Path):
            value = [value]
        try:
            value = value if value is None else TypeAdapter(hint).validate_python(value)
        except ValidationError as error:
            raise InputError(f"{option} = {value!r}: {error.errors()[0]['msg']}.") from None
        if hint == tuple[Path, ...]:
            return tuple(self._path(option, path) for path in value)
        return self._path(option, value) if isinstance(value, Path) else value

    def _path(self, option: str, name: Path) -> Path:
        """A corpus's name can stand for its path."""
        path = locate(name, self.folder).absolute()
        if not path.exists():
            raise InputError(f"{option}: {path} does not exist. Check the path.")
        return path


def _takes_false(hint: Any) -> bool:
    """Whether False is among the values of a type such as `bool | None` or `Literal["auto", False] | None`."""
    return hint is bool or hint is False or any(map(_takes_false, get_args(hint)))
