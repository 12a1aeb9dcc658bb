"""The names and the lines of files."""

import gzip
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any

from evalkit.support.errors import InputError, PastLimit

LONGEST_LINE = 1_000_000
LARGEST_FILE = 4 * 2**30
"""Limits, in characters after unpacking."""
_OTHER_ENCODING = "Save the file as UTF-8, or name its encoding, as in --encoding {path}=cp1252"


def suffix_of(path: Path) -> str:
    """In lower case, and without a final `.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def stem_of(path: Path) -> str:
    """The name without its suffix and a final `.gz`."""
    return Path(re.sub(r"(?i)\.gz$", "", path.name)).stem


def name_of(path: Path) -> str:
    """A short name for a corpus or a lexicon. `train` alone would say nothing, so it gets its folder's."""
    name = path.name if path.is_dir() else stem_of(path)
    return f"{path.parent.name}/{name}" if name.lower().startswith(("train", "dev", "test")) else name


@contextmanager
def open_output(file: Path, name: Path) -> Iterator[Any]:
    """Open a file for writing, compressed if its final `name` asks for that."""
    with file.open("wb") as stream:
        if name.suffix.lower() == ".gz":
            with gzip.GzipFile(name.name, "wb", fileobj=stream) as packed:
                yield packed
        else:
            yield stream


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
                        _OTHER_ENCODING.format(path=path),
                    )
                yield line
    except UnicodeDecodeError as error:
        number += error.object[: error.start].count(b"\n") + 1
        raise PastLimit(path, number, f"not {encoding} text", _OTHER_ENCODING.format(path=path)) from None
    except UnicodeError as error:
        raise InputError(f"{path}: not {encoding} text ({error}). Give another --encoding.") from None


def is_beyond_ascii_in_utf8(path: Path) -> bool:
    """Whether a file is valid UTF-8 and more than ASCII. Text in another encoding hardly ever is."""
    with open_file(path, "rt", encoding="utf-8") as stream:
        try:
            return sum(not chunk.isascii() for chunk in iter(partial(stream.read, 1 << 20), "")) > 0
        except UnicodeDecodeError:
            return False
