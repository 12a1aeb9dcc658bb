"""How to read the inputs of a command: options for all of them, and for those that an option names."""

import codecs
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from evalkit.support.errors import InputError, unknown
from evalkit.support.options import per_path

OPTIONS = ("format", "columns", "encoding", "missing")


@dataclass(frozen=True)
class ReadOptions:
    """`--format`, `--columns`, `--encoding` and `--missing`, parsed."""

    format: str | None = None
    columns: tuple[str, ...] | None = None
    """What a table's columns hold."""
    encoding: str | None = None
    missing: tuple[str, ...] = ()
    """Values that stand for "not annotated"."""
    by_path: tuple[tuple[Path, "ReadOptions"], ...] = ()
    """Options for a file, or for all below a folder. They go before the others."""
    named: frozenset[str] = frozenset()
    """After `for_file`, the options that were given for that very file. Those are always obeyed."""

    def __post_init__(self) -> None:
        try:
            "".encode(codecs.lookup(self.encoding or "utf-8").name)
        except LookupError:
            raise unknown("encoding", str(self.encoding), ["utf-8", "utf-16", "latin-1", "cp1252"]) from None

    @classmethod
    def parse(cls, settings: Mapping[str, Any], paths_of: Callable[[str], Iterable[Path]]) -> "ReadOptions":
        """From settings as a user gives them: a value, `PATH=VALUE`, a list of those, or a mapping of paths to values.
        `paths_of` gives the inputs that a name stands for. Where it gives none, a `=` is a part of the value."""
        bare: dict[str, list[str]] = {option: [] for option in OPTIONS}
        by_path = []
        for option in OPTIONS:
            for text in per_path(settings.get(option)):
                cuts = (at for at, character in enumerate(text) if character == "=" and at)
                if cut := next((at for at in cuts if any(paths_of(text[:at]))), None):
                    options = cls._of({option: [text[cut + 1 :]]})
                    by_path += [(path.resolve(), options) for path in paths_of(text[:cut])]
                elif "=" in text and option in ("format", "encoding"):
                    raise InputError(
                        f"--{option} {text}: {text.rpartition('=')[0]} is none of the inputs. Check the path."
                    )
                else:
                    bare[option].append(text)
        return replace(cls._of(bare), by_path=tuple(by_path))

    def for_file(self, file: Path) -> "ReadOptions":
        """The options of one file. The narrowest path that holds it has the last word."""
        options, file = replace(self, by_path=()), file.resolve() if self.by_path else file
        for path, for_path in sorted(self.by_path, key=lambda pair: len(pair[0].parts)):
            if file.is_relative_to(path):
                given: dict[str, Any] = for_path.given() | {"missing": (*options.missing, *for_path.missing)}
                options = replace(options, **given, named=options.named.union(for_path.given()))
        return options

    def given(self) -> dict[str, Any]:
        """The options that are set, without those for single paths."""
        return {option: getattr(self, option) for option in OPTIONS if getattr(self, option)}

    def with_defaults_for(self, paths: Iterable[Path], defaults: "ReadOptions") -> "ReadOptions":
        """With a corpus's own options for its paths. They go before bare options, and after those that name a path."""
        for_all = [(path.resolve(), replace(defaults, by_path=())) for path in paths]
        return replace(self, by_path=(*for_all, *defaults.by_path, *self.by_path))

    @classmethod
    def _of(cls, texts: Mapping[str, list[str]]) -> "ReadOptions":
        format, encoding = (next(reversed(texts.get(option, [])), None) for option in ("format", "encoding"))
        columns = tuple(name.strip() for text in texts.get("columns", ()) for name in text.split(","))
        return cls(format, columns or None, encoding, tuple(texts.get("missing", ())))


def for_each_file(files: Iterable[tuple[Path, ReadOptions]]) -> dict[str, list[str]]:
    """Settings that give each of these files its options, as `parse` takes them."""
    settings: dict[str, list[str]] = {}
    for path, options in files:
        for option, value in options.given().items():
            values = [",".join(value)] if option == "columns" else per_path(value)
            settings.setdefault(option, []).extend(f"{path}={one}" for one in values)
    return settings
