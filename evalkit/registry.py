"""The systems by name. An adapter's module is imported only when it is asked for."""

from collections.abc import Mapping
from dataclasses import fields
from pkgutil import resolve_name
from typing import Any, get_args, get_type_hints

from evalkit.contract import Adapter
from evalkit.corpora.errors import InputError, unknown

BUILT_IN = {
    "lookup": "lookup:Lookup",
    "tnt": "tnt:TnT",
    "crf": "crf:Crf",
    "perceptron": "perceptron:Perceptron",
    "maxent": "maxent:Maxent",
    "lemmagen": "lemmagen:LemmaGen",
    "lat": "lat:Lat",
    "vote": "vote:Vote",
    "lemmatag": "networks:LemmaTag",
    "lemmatag-paper": "networks:LemmaTagPaper",
    "nonlexnn": "networks:NonLexNN",
    "blstm": "networks:Blstm",
}
_INTERNAL = {"pipeline": "pipeline:Pipeline"}
DEFAULT_SYSTEMS = ("lookup", "tnt", "lemmagen", "lat", "vote", "lemmatag")

Options = Mapping[str, Mapping[str, Any]]
"""A scenario's `options`: for each name, the `system` that it configures and that system's options."""


def adapter_type(name: str) -> type[Adapter]:
    paths = BUILT_IN | _INTERNAL
    if name not in paths:
        raise unknown("system", name, BUILT_IN)
    return resolve_name(f"evalkit.adapters.{paths[name]}")


def build(name: str, options: Options | None = None, within: tuple[str, ...] = ()) -> Adapter:
    """The system of this name, with the options that a scenario gives it and its members."""
    options = options or {}
    if name in within:
        raise InputError(f"{' > '.join((*within, name))}: a system cannot be its own member. Name another.")
    if name not in options and name not in BUILT_IN:
        raise unknown("system", name, [*BUILT_IN, *options])
    if name not in BUILT_IN and "system" not in options[name]:
        raise InputError(f"options.{name}: {unknown('system', name, BUILT_IN)} For a name of your own, add system = ...")
    return _configure({"system": name, **options.get(name, {})}, options, (*within, name))


def _configure(table: Mapping[str, Any], options: Options, within: tuple[str, ...]) -> Adapter:
    given = dict(table)
    kind = adapter_type(str(given.pop("system", "")))
    hints = get_type_hints(kind)
    names = [field.name for field in fields(kind)]
    try:
        for option, value in given.items():
            if option not in names:
                raise unknown("option", option, names)
            given[option] = _convert(option, value, hints[option], options, within)
        return kind(**given)
    except (InputError, ValueError) as error:
        raise InputError(f"options.{within[-1]}: {error}") from None


def _convert(option: str, value: Any, hint: Any, options: Options, within: tuple[str, ...]) -> Any:
    def member(item: Any) -> Adapter:
        return _configure(item, options, within) if isinstance(item, Mapping) else build(str(item), options, within)

    if hint == tuple[Adapter, ...]:
        if not isinstance(value, list | tuple):
            raise InputError(f'{option} must be a list of systems, such as ["tnt", "lookup"].')
        return tuple(map(member, value))
    if hint is Adapter or Adapter in get_args(hint):
        return None if value is None else member(value)
    from pydantic import TypeAdapter, ValidationError  # slow to import, and bare systems do without it

    try:
        return TypeAdapter(hint).validate_python(value)
    except ValidationError as error:
        raise InputError(f"{option} = {value!r}: {error.errors()[0]['msg']}.") from None
