"""Which files a path stands for, and their lines."""

import gzip
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any

from evalkit.support.errors import InputError, PastLimit
from evalkit.support.ledger import LEDGER, written_in

LONGEST_LINE = 1_000_000
LARGEST_FILE = 4 * 2**30
"""Limits, in characters after unpacking."""

MODEL_DESCRIPTION = "evalkit-model.json"

_SUFFIXES = {
    ".conllu",
    ".conll",
    ".conll09",
    ".conll2009",
    ".conllup",
    ".conllx",
    ".vrt",
    ".vert",
    ".tsv",
    ".csv",
    ".pos",
}
MAYBE_CORPORA = {".txt", ".xml", ".tab", ".tt", ".tagged", ".text"}
"""In a folder, such files count only if they look like corpora."""
_NOT_CORPORA = re.compile(r"(readme|licen[cs]e|copying|changelog|contributing|citation)\b", re.IGNORECASE)


def suffix_of(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def stem_of(path: Path) -> str:
    return Path(re.sub(r"(?i)\.gz$", "", path.name)).stem


def name_of(path: Path) -> str:
    """A short name for a corpus or a lexicon. `train` alone would say nothing, so it gets its folder's."""
    name = path.name if path.is_dir() else stem_of(path)
    return f"{path.parent.name}/{name}" if name.lower().startswith(("train", "dev", "test")) else name


def is_corpus_name(path: Path) -> bool:
    return suffix_of(path) in _SUFFIXES | MAYBE_CORPORA and not _NOT_CORPORA.match(path.name)


def corpus_files(path: Path) -> list[Path]:
    """A file, or the corpus files in and below a folder."""
    if not path.exists():
        raise InputError(f"{path}: no such file or folder. Check the path.")
    if not path.is_dir():
        return [path]
    # What a run wrote inside a corpus's folder must not come back as training data.
    folders = [ledger.parents[1] for ledger in path.rglob(LEDGER)]
    output = {folder / name for folder in folders for name in written_in(folder)}
    output |= {file for model in path.rglob(MODEL_DESCRIPTION) for file in model.parent.glob("parts/*/*")}
    files = [
        file
        for file in sorted(path.rglob("*"))
        if file.is_file()
        and file not in output
        and is_corpus_name(file)
        and not any(part.startswith((".", "__MACOSX", "not-to-release")) for part in file.relative_to(path).parts)
    ]
    if not files:
        endings = ", ".join(sorted(_SUFFIXES | MAYBE_CORPORA))
        raise InputError(f"{path}: no corpus files in this folder. Name a file, or end their names in {endings}.")
    return files


def named(role: str, files: list[Path], folder: Path) -> list[Path]:
    """The files with `train` or `test` as a word in their name, or in a subfolder's."""
    if not folder.is_dir():
        return []
    return [f for f in files if role in re.split(r"[^a-z]+", f.relative_to(folder).as_posix().lower())]


@contextmanager
def open_file(path: Path, mode: str, **options: Any) -> Iterator[IO[Any]]:
    """Open a file for reading, plain or gzipped."""
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, mode, **options) as stream:
            yield stream
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path}: cannot be read ({error}). Check that the file is whole.") from None


def read_lines(path: Path, encoding: str = "utf-8", *, of_any_size: bool = False) -> Iterator[str]:
    """The lines of a file, plain or gzipped, with their line ends as they are."""
    number = size = 0
    try:
        with open_file(path, "rt", encoding=encoding, newline="") as stream:
            for number, line in enumerate(iter(partial(stream.readline, LONGEST_LINE + 1), ""), 1):
                size += len(line)
                if len(line) > LONGEST_LINE:
                    cause = f"a line of more than {LONGEST_LINE:,} characters"
                    raise PastLimit(path, number, cause, "Break it into shorter lines")
                if size > LARGEST_FILE and not of_any_size:
                    raise PastLimit(path, number, "the file unpacks to more than 4 GiB", "Split it")
                if "\0" in line:
                    raise PastLimit(
                        path,
                        number,
                        "a NUL byte, so this is not UTF-8 text",
                        "Save it as UTF-8, or give --encoding",
                    )
                yield line
    except UnicodeDecodeError as error:
        number += error.object[: error.start].count(b"\n") + 1
        raise PastLimit(path, number, f"not {encoding} text", "Save the file as UTF-8, or give --encoding") from None
    except UnicodeError as error:
        raise InputError(f"{path}: not {encoding} text ({error}). Give another --encoding.") from None
