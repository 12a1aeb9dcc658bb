"""How an option is declared and parsed, alike for the command line, a Python call and a scenario."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, get_type_hints

from evalkit.support.errors import InputError, unknown

Parser = Callable[[Any], Any]
"""From a value in any form that a user may give, to the one form that the code uses. It raises ValueError."""


@dataclass(frozen=True)
class Option:
    """One setting: how its value is parsed, and how the command line shows it."""

    metavar: str
    parse: Parser
    help: str
    default: Any = None
    flag: str | None = None
    """Its name on the command line, if that is not its key with hyphens."""
    repeats: bool = False
    """Whether the command line may give it several times."""
    is_path: bool = False
    """Whether a scenario's value is relative to the scenario's file."""
    scope: Literal["run", "evaluation", "systems"] = "run"
    """It holds for the whole run, can differ between evaluations, or goes to each system that has such an option."""


def declared_in(settings: type) -> dict[str, Option]:
    """The options of a TypedDict, each of whose keys is `Annotated` with its `Option`."""
    return {key: hint.__metadata__[0] for key, hint in get_type_hints(settings, include_extras=True).items()}


def parse_settings(kind: type, given: Mapping[str, Any]) -> dict[str, Any]:
    """A value for each option of `kind`: the parsed one, or the default."""
    options = declared_in(kind)
    settings = {key: option.default for key, option in options.items()}
    for key, value in given.items():
        if key not in options:
            raise unknown("option", key, options)
        if is_given(value):
            try:
                settings[key] = options[key].parse(value)
            except ValueError as error:
                raise InputError(f"{key}: {str(error).removesuffix('.')}.") from None
    return settings


def is_given(value: Any) -> bool:
    """None and an empty list leave an option as it is."""
    return value not in (None, (), [], {})


def text(value: Any) -> str:
    """One name or path."""
    if not isinstance(value, str | Path):
        raise ValueError(f"{value!r} is no name or path")
    return str(value)


def paths(value: Any) -> list[str]:
    """One path, or a list."""
    return list(dict.fromkeys(map(text, value if isinstance(value, list | tuple) else [value])))


def names(value: Any) -> list[str]:
    """A list, or names with commas between them."""
    if not isinstance(value, str):
        return paths(value)
    if not value.replace(",", "").strip():
        raise ValueError("give at least one name")
    return paths([name.strip() for name in value.split(",") if name.strip()])


def per_path(value: Any) -> list[str]:
    """A value, `PATH=VALUE`, a list of those, or a mapping from paths to values."""
    if isinstance(value, Mapping):
        return [f"{path}={item if isinstance(item, str) else ','.join(item)}" for path, item in value.items()]
    if value is None:
        return []
    return [str(item) for item in value] if isinstance(value, list | tuple) else [str(value)]


def named_paths(value: Any) -> dict[str, str]:
    """A mapping from names to paths, or a list of `NAME=PATH`."""
    if isinstance(value, Mapping):
        return {text(name): text(path) for name, path in value.items()}
    given = paths(value)
    pairs = dict(pair.partition("=")[::2] for pair in given)
    if len(pairs) < len(given) or not all(name and path for name, path in pairs.items()):
        raise ValueError("write NAME=PATH, with each name once")
    return pairs


def one_of(kind: str, valid: Sequence[str]) -> Parser:
    """A parser for one of these names, in any letter case."""

    def parse(value: Any) -> str:
        if str(value).lower() not in valid:
            raise ValueError(unknown(kind, str(value), valid))
        return str(value).lower()

    return parse


def whole_number(least: int, most: int = 2**32 - 1) -> Parser:
    """A parser for a whole number in this range."""

    def parse(value: Any) -> int:
        if not str(value).removesuffix(".0").isdecimal() or not least <= int(float(value)) <= most:
            raise ValueError(f"{value} is not a whole number from {least} to {most:,}")
        return int(float(value))

    return parse


def amount(value: Any) -> float:
    """A number from 0 up."""
    if not float(str(value)) >= 0:
        raise ValueError(f"{value} is not a number from 0 up")
    return float(value)
