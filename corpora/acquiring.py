"""Adds a user's copy of a corpus, or downloads an open one. A corpus appears whole or not at all."""

import html
import json
import os
import re
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import IO

from evalkit.corpora import catalogue
from evalkit.corpora.catalogue import Entry, MissingCorpora
from evalkit.corpora.files import LARGEST_FILE, corpus_files, is_corpus_name
from evalkit.corpora.formats import ReadOptions, sources_of
from evalkit.corpora.reading import read
from evalkit.support.errors import InputError, unknown

_ARCHIVES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")
_TIMEOUT = (5, 60)  # seconds to connect, and between two packets


def add(name: str, path: Path, options: ReadOptions) -> Path:
    """Copy a file, a folder's corpus files or an archive's, so that the name lasts if the original moves."""
    if not re.fullmatch(r"\w[\w.@-]*", name):
        raise InputError(f"{name!r} cannot name a corpus. Use letters, digits, - and _.")
    with _filling(catalogue.added_folder() / name, catalogue.entry_of(name) or Entry(name), options, path) as folder:
        for file in corpus_files(path):
            _take(file, folder / (file.relative_to(path) if path.is_dir() else file.name))
    return catalogue.added_folder() / name


def fetch(entry: Entry) -> Path:
    if not entry.files:
        raise MissingCorpora([entry], "evalkit cannot download it")
    target = catalogue.fetched_folder() / entry.name
    with (
        _filling(target, entry, ReadOptions(), Path(entry.name)) as folder,
        TemporaryDirectory() as downloads,
    ):
        for file in entry.files:
            _take(
                _download(entry, file["url"], Path(downloads) / file["name"], file.get("sha256")),
                folder / file["name"],
            )
    return target


def entry_named(name: str) -> Entry:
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
    import pooch  # slow to import

    if mirror := os.environ.get("EVALKIT_MIRROR"):
        url = f"{mirror.rstrip('/')}/{url.partition('://')[2]}"
    pooch.get_logger().setLevel("WARNING")
    try:
        pooch.retrieve(url, sha256, target.name, target.parent, downloader=pooch.HTTPDownloader(timeout=_TIMEOUT))
    except OSError as error:
        status = getattr(getattr(error, "response", None), "status_code", None)
        raise MissingCorpora([entry], f"{url} {f'answered {status}' if status else 'cannot be reached'}") from None
    except ValueError:
        raise InputError(f"{url} does not have the checksum that the catalogue knows. Try again later.") from None
    return target


@contextmanager
def _filling(target: Path, entry: Entry, options: ReadOptions, origin: Path) -> Iterator[Path]:
    """A folder that replaces the target once it is filled and can be read."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=target.parent, prefix=".partial-") as staging:
        folder = Path(staging) / "new"
        folder.mkdir()
        yield folder
        files = [file for file in folder.rglob("*") if file.is_file()]
        if any(file.match(entry.only) for file in files):
            for file in files:
                if not file.match(entry.only):
                    file.unlink()
        options = replace(options, columns=options.columns or entry.columns)
        try:
            read(sources_of(folder, options))
        except InputError as error:  # speak of the user's file, not of the copy
            inside = origin.parent if origin.is_file() and not origin.name.lower().endswith(_ARCHIVES) else origin
            raise InputError(str(error).replace(str(folder), str(inside))) from None
        (folder / catalogue.OPTIONS).write_text(json.dumps(asdict(options)), encoding="utf-8")
        if target.exists():
            target.rename(Path(staging) / "old")
        folder.rename(target)


def _take(file: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    if not file.name.lower().endswith(_ARCHIVES):
        is_found = is_corpus_name(target)  # a file that is named outright may be called anything
        shutil.copyfile(file, target if is_found else target.with_name(f"corpus.txt{'.gz' * (file.suffix == '.gz')}"))
        return
    try:
        total = 0
        for name, size, stream in _members(file):
            if (total := total + size) > LARGEST_FILE:
                raise InputError(f"{file} unpacks to more than 4 GiB. Unpack it yourself, and add the corpus files.")
            parts = [
                part
                for part in PurePosixPath(name.replace("\\", "/")).parts
                if part not in ("/", "..") and ":" not in part
            ]
            member = target.parent.joinpath(*parts)
            member.parent.mkdir(parents=True, exist_ok=True)
            with member.open("wb") as copy:
                shutil.copyfileobj(stream, copy)
    except (tarfile.TarError, zipfile.BadZipFile, EOFError, zlib.error, RuntimeError) as error:
        raise InputError(f"{file}: cannot be unpacked ({str(error).splitlines()[0]}). Get it again.") from None


def _members(archive: Path) -> Iterator[tuple[str, int, IO[bytes]]]:
    """Regular files only: a link could lead out of the folder."""
    if archive.name.lower().endswith(".zip"):
        with zipfile.ZipFile(archive) as zipped:
            yield from (
                (info.filename, info.file_size, zipped.open(info)) for info in zipped.infolist() if not info.is_dir()
            )
        return
    with tarfile.open(archive) as tar:
        for member in tar:
            if member.isfile() and (stream := tar.extractfile(member)):
                yield member.name, member.size, stream
