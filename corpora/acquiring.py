"""Adds a user's copy of a corpus, or downloads an open one. A corpus appears whole or not at all."""

import html
import json
import lzma
import re
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any

from evalkit.corpora import catalogue
from evalkit.corpora.archives import LARGEST_FILE, archive_at, entered, refuse_high_ratio, safe_parts
from evalkit.corpora.catalogue import Entry, MissingCorpora
from evalkit.corpora.files import packing_of
from evalkit.corpora.folders import Listing, corpus_files, is_corpus_name, list_sources
from evalkit.corpora.formats import Source
from evalkit.corpora.read_options import ReadOptions, for_each_file
from evalkit.corpora.reading import read
from evalkit.support.errors import InputError, unknown

_ARCHIVES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")


def add(name: str, path: Path, options: ReadOptions, progress: Callable[[str], None]) -> Path:
    """Copy a file, a folder's corpus files or an archive's, so that the name lasts if the original moves."""
    if not re.fullmatch(r"\w[\w.@-]*", name):
        raise InputError(f"{name!r} cannot name a corpus. Use letters, digits, - and _.")
    path, target, listing = entered(path), catalogue.added_folder() / name, Listing()
    with _filling(target, catalogue.entry_of(name) or Entry(name), path) as (folder, options_of):
        for file in corpus_files(path, listing):
            if path.is_dir():
                copies = [_copy(file, folder / file.relative_to(path))]
            else:
                copies = _take(file, folder / file.name)
            options_of |= dict.fromkeys(copies, options.for_file(file))
    for note in listing.notes:
        progress(note)
    return target


def fetch(entry: Entry) -> Path:
    """Download and unpack the files of an entry, and return their folder."""
    if not entry.files:
        raise MissingCorpora([entry], "evalkit cannot download it")
    target = catalogue.fetched_folder() / entry.name
    with (
        _filling(target, entry, Path(entry.name)) as (folder, _),
        TemporaryDirectory() as downloads,
    ):
        for file in entry.files:
            downloaded = _download(entry, file["url"], Path(downloads) / file["name"], file.get("sha256"))
            _take(downloaded, folder / file["name"])
    return target


def entry_named(name: str) -> Entry:
    """The catalogue's entry of this name. An unknown name is refused."""
    if entry := catalogue.entry_of(name):
        return entry
    raise InputError(
        f"{unknown('corpus', name, catalogue.ENTRIES)} Any UD treebank works too, as UD_Latin-PROIEL@2.16."
    )


def agreement_of(entry: Entry) -> str:
    """The text of the licence that a person must accept."""
    with TemporaryDirectory() as folder:
        page = _download(entry, str(entry.agreement), Path(folder) / "licence", None).read_text("utf-8", "replace")
    text = html.unescape(re.sub(r"(?s)<(script|style)\b.*?</\1>|<[^>]*>", "", page))
    return re.sub(r"\n\s*\n\s*", "\n\n", text).strip()


def _download(entry: Entry, url: str, target: Path, sha256: str | None) -> Path:
    from evalkit.corpora.downloading import DownloadFailed, download  # its libraries are slow to import

    try:
        download(url, target, sha256)
    except DownloadFailed as failure:
        raise MissingCorpora([entry], str(failure)) from None
    return target


@contextmanager
def _filling(target: Path, entry: Entry, origin: Path) -> Iterator[tuple[Path, dict[Path, ReadOptions]]]:
    """A folder that replaces the target once it is filled and can be read, and a place for its files' options."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=target.parent, prefix=".partial-") as staging:
        folder = Path(staging) / "new"
        folder.mkdir()
        options_of: dict[Path, ReadOptions] = {}
        yield folder, options_of
        files = [file for file in folder.rglob("*") if file.is_file()]
        if any(file.match(entry.only) for file in files):
            for file in files:
                if not file.match(entry.only):
                    file.unlink()
        try:
            sources = _readable_sources(folder, options_of, entry)
        except InputError as error:  # speak of the user's file, not of the copy
            inside = origin.parent if origin.is_file() and not origin.name.lower().endswith(_ARCHIVES) else origin
            raise InputError(str(error).replace(str(folder), str(inside))) from None
        saved = for_each_file((source.path.relative_to(folder), source.options) for source in sources)
        (folder / catalogue.OPTIONS).write_text(json.dumps(saved), encoding="utf-8")
        if target.exists():
            target.rename(Path(staging) / "old")
        folder.rename(target)


def _readable_sources(folder: Path, options_of: Mapping[Path, ReadOptions], entry: Entry) -> list[Source]:
    """The corpus files among the copies, each read once to be sure."""
    bare: dict[str, Any] = {"columns": tuple(entry.columns)} if entry.columns else {}
    by_path = []
    for file, options in options_of.items():
        given = options.given()
        bare |= {name: value for name, value in given.items() if name not in options.named}
        by_path.append((file.resolve(), ReadOptions(**{name: given[name] for name in options.named})))
    sources = list_sources(folder, ReadOptions(**bare, by_path=tuple(by_path))).sources
    read(sources)
    return sources


def _take(file: Path, target: Path) -> list[Path]:
    """Copy a file, or unpack an archive beside the target. Return the copies."""
    if not file.name.lower().endswith(_ARCHIVES):
        return [_copy(file, target.with_name(_findable(file).name))]
    copies = []
    try:
        total = 0
        for name, size, stream in _members(file):
            if (total := total + size) > LARGEST_FILE:
                raise InputError(f"{file} unpacks to more than 4 GiB. Unpack it yourself, and add the corpus files.")
            refuse_high_ratio(file, Path(file).stat().st_size, total)
            copies.append(_save(stream, target.parent.joinpath(*safe_parts(name))))
    except (tarfile.TarError, zipfile.BadZipFile, EOFError, zlib.error, lzma.LZMAError, OSError) as error:
        raise InputError(f"{file}: cannot be unpacked ({str(error).splitlines()[0]}). Get it again.") from None
    return copies


def _findable(file: Path) -> Path:
    """A file that is named outright may be called anything, but its copy has to be found in a folder."""
    return file if is_corpus_name(file) else file.with_name("corpus.txt" + packing_of(file))


def _copy(file: Path, target: Path) -> Path:
    try:
        with file.open("rb") as stream:
            return _save(stream, target)
    except (zipfile.BadZipFile, EOFError, zlib.error) as error:
        raise InputError(f"{file}: cannot be unpacked ({error}). Get the archive again.") from None


def _save(stream: IO[bytes], target: Path) -> Path:
    target.parent.mkdir(parents=True, exist_ok=True)
    with target.open("wb") as copy:
        shutil.copyfileobj(stream, copy)
    return target


def _members(file: Path) -> Iterator[tuple[str, int, IO[bytes]]]:
    """Regular files only: a link could lead out of the folder."""
    if archive := archive_at(file):
        for name, info in archive.files.items():
            with archive.open(name) as content:
                yield str(_findable(Path(name)) if name == archive.only_file else name), info.file_size, content
        return
    with tarfile.open(file) as tar:
        for member in tar:
            if member.isfile() and (stream := tar.extractfile(member)):
                yield member.name, member.size, stream
