"""Corpora by name: those that ship with evalkit, that were added or fetched, and that could be."""

import json
import os
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import platformdirs

from evalkit.corpora.archives import entered
from evalkit.corpora.folders import Listing, list_sources, without_predictions
from evalkit.corpora.formats import format_named
from evalkit.corpora.maps import read_toml
from evalkit.corpora.read_options import ReadOptions
from evalkit.support.errors import InputError, as_damage
from evalkit.support.paths import cache_folder

_DEMO = {f"demo-{path.stem}": path for path in sorted((Path(__file__).parent / "demo").glob("*.conllu"))}
_TREEBANK = re.compile(r"(UD_\w+-\w+)(?:@r?(\d+\.\d+))?")
_RELEASE = "2.16"
OPTIONS = ".read-options.json"


@dataclass(frozen=True)
class Entry:
    """A corpus that evalkit knows by name: where to get it, and how to read it."""

    name: str
    title: str = ""
    credit: str = "its authors, whom its README names"
    licence: str = "see its LICENSE.txt"
    files: Sequence[Mapping[str, str]] = ()
    """Each has a `url`, a `name`, and where it is known a `sha256`."""
    agreement: str | None = None
    """The address of a licence that a person must accept before the download."""
    page: str | None = None
    treebank: str | None = None
    only: str = "*"
    """The files to take from its archive, if any match."""
    columns: Sequence[str] | None = None
    sentences: int | None = None
    words: int | None = None

    @property
    def where(self) -> str:
        return self.agreement or self.page or " and ".join(file["url"] for file in self.files)


def _with_treebank(entry: Entry) -> Entry:
    if not (treebank := _TREEBANK.fullmatch(entry.treebank or "")):
        return entry
    name, release = treebank[1], treebank[2] or _RELEASE
    url = f"https://github.com/UniversalDependencies/{name}/archive/refs/tags/r{release}.zip"
    return replace(entry, title=f"{name} {release}", files=[{"url": url, "name": f"{name}.zip"}])


ENTRIES = {name: _with_treebank(Entry(name, **t)) for name, t in read_toml(Path(__file__).with_suffix(".toml")).items()}


class MissingCorpora(InputError):
    """Corpora of the catalogue that are not on this machine. The message says how to get each."""

    def __init__(self, entries: Sequence[Entry], reason: str = "") -> None:
        lines = [f"corpora are missing ({reason}):" if reason else "corpora are missing:"]
        for entry in entries:
            lines.append(
                f"  {entry.name} ({entry.title}): get it from {entry.where}, "
                f"then: evalkit corpora add {entry.name} PATH"
            )
            if entry.files:
                where = "at a terminal" if entry.agreement else "online"
                lines.append(f"    or, {where}: evalkit corpora fetch {entry.name}")
        lines.append("Meanwhile, try --scenario gsd-to-lit (open corpora) or --scenario demo (no download).")
        super().__init__("\n".join(lines))
        self.entries, self.reason = entries, reason


def entry_of(name: str) -> Entry | None:
    """A corpus of the catalogue, or any UD treebank, as in `UD_Latin-PROIEL@2.16`."""
    return ENTRIES.get(name) or (_with_treebank(Entry(name, treebank=name)) if _TREEBANK.fullmatch(name) else None)


def added_folder() -> Path:
    """Where `evalkit corpora add` keeps its copies."""
    return Path(os.environ.get("EVALKIT_HOME") or platformdirs.user_data_dir("evalkit")).resolve() / "corpora"


def fetched_folder() -> Path:
    """Where downloads are kept."""
    return cache_folder() / "downloads"


def available() -> dict[str, Path]:
    """A user's own copy goes before a download."""
    folders = [path for home in (fetched_folder(), added_folder()) for path in sorted(home.glob("[!.]*"))]
    return _DEMO | {path.name: path for path in folders}


def locate(name: str | Path, folder: Path = Path()) -> Path:
    """A path relative to the folder, or else the corpus of that name. The path may lead into a zip archive."""
    path = entered(folder / Path(name).expanduser())
    if path.exists():
        return path
    if str(name) not in available() and (entry := entry_of(str(name))):
        raise MissingCorpora([entry])
    return available().get(str(name), path)


def read_options(
    settings: Mapping[str, Any],
    inputs: Collection[str | Path],
    folder: Path = Path(),
    aliases: Mapping[str, Sequence[str]] | None = None,
) -> ReadOptions:
    """The reading options among a command's settings. In `PATH=VALUE`, the path is one of the `inputs`, or lies in or
    above one. It may also be one of the `aliases`, which stands for several inputs."""
    by_name = available()
    located = [(folder / Path(name).expanduser()).resolve() for name in inputs]
    located += [by_name[str(name)].resolve() for name in inputs if str(name) in by_name]

    def paths_of(name: str) -> list[Path]:
        if aliases and name in aliases:
            return [locate(path, folder) for path in aliases[name]]
        paths = [base / Path(name).expanduser() for base in (folder, Path())] + [by_name.get(name, Path(name))]
        existing = [path.resolve() for path in paths if _exists(path)]
        return [
            path for path in existing if any(path.is_relative_to(one) or one.is_relative_to(path) for one in located)
        ][:1]

    options = ReadOptions.parse(settings, paths_of)
    for name in filter(None, [options.format, *(for_path.format for _, for_path in options.by_path)]):
        format_named(name)  # an unknown one is refused before any file is read
    return options


def _exists(path: Path) -> bool:
    """An option's value may be no valid path at all."""
    try:
        return entered(path).exists()
    except OSError:
        return False


def list_named(
    name: str | Path, options: ReadOptions, role: str | None = None, folder: Path = Path(), *, allow_text: bool = False
) -> Listing:
    """`list_sources` for a path or for a corpus's name."""
    path = locate(name, folder)
    return list_sources(path, with_saved_options(path, options), role, allow_text=allow_text)


def list_gold(name: str | Path, options: ReadOptions, role: str | None = None, folder: Path = Path()) -> Listing:
    """`list_named` for annotation that is to be learned from or scored against."""
    return without_predictions(list_named(name, options, role, folder))


def with_saved_options(path: Path, options: ReadOptions) -> ReadOptions:
    """A corpus that was added with options is always read with them."""
    if path not in available().values() or not (path / OPTIONS).is_file():
        return options
    with as_damage(path / OPTIONS, "Add or fetch the corpus again"):
        saved = json.loads((path / OPTIONS).read_text(encoding="utf-8"))
    return options.with_defaults_for(
        [path], ReadOptions.parse(saved, lambda name: [path / name] if (path / name).exists() else [])
    )
