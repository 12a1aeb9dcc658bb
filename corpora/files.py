"""The names and the lines of files."""

import bz2
import codecs
import gzip
import io
import lzma
import re
import time
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import chain, count, islice
from pathlib import Path
from typing import IO, Any

from evalkit.corpora.archives import LARGEST_FILE, archive_at, entered, refuse_high_ratio
from evalkit.support import shell
from evalkit.support.errors import InputError, PastLimit

LONGEST_LINE = 1_000_000
"""In characters."""
_BLOCK = 1 << 16  # bytes that are decoded at once
_LINE_END = re.compile(r"[\r\n]|\Z")
_COMPRESSIONS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_PACKED = re.compile(r"(?i)(?<=.)\.(gz|bz2|xz|zip)$")


def packing_of(path: Path) -> str:
    """The final `.gz`, `.bz2`, `.xz` or `.zip` of a name, in lower case. Else nothing."""
    return path.suffix.lower() if _PACKED.search(path.name) else ""


def suffix_of(path: Path) -> str:
    """In lower case, and without a final `.gz` or the like."""
    return Path(_PACKED.sub("", path.name)).suffix.lower()


def content_suffix(path: Path) -> str:
    """The suffix of an input. That of a zip archive with one file is that file's."""
    archive = archive_at(path)
    return suffix_of(Path(archive.only_file) if archive and archive.only_file else path)


def stem_of(path: Path) -> str:
    """The name without its suffix and a final `.gz` or the like."""
    return Path(_PACKED.sub("", path.name)).stem


def name_of(path: Path) -> str:
    """A short name for a corpus or a lexicon. `train` alone would say nothing, so it gets its folder's."""
    name = _PACKED.sub("", path.name) if path.is_dir() else stem_of(path)
    return f"{path.parent.name}/{name}" if name.lower().startswith(("train", "dev", "test")) else name


@contextmanager
def open_output(file: Path, name: Path, suffix: str = "") -> Iterator[Any]:
    """Open a file for writing, compressed if its final `name` asks for that. The file in `a.conllu.zip` is `a.conllu`;
    the file in `a.zip` gets the `suffix`."""
    packing = packing_of(name)
    with file.open("wb") as stream:
        if packing == ".zip":
            member = zipfile.ZipInfo(name.stem if suffix_of(name) else name.stem + suffix, time.localtime()[:6])
            member.compress_type, member.external_attr = zipfile.ZIP_DEFLATED, 0o644 << 16
            with zipfile.ZipFile(stream, "w") as archive, archive.open(member, "w", force_zip64=True) as packed:
                yield packed
        elif packing == ".gz":  # it records a name, which must not be the temporary one, and a time, which would vary
            with gzip.GzipFile(name.name, "wb", fileobj=stream, mtime=0) as zipped:
                yield zipped
        elif packing:
            with _COMPRESSIONS[packing](stream, "wb") as packed:
                yield packed
        else:
            yield stream


@contextmanager
def open_file(path: Path, mode: str, **options: Any) -> Iterator[IO[Any]]:
    """Open a file for reading: plain, compressed, or in a zip archive. The options are those of a text stream."""
    archive = archive_at(path)
    file = entered(path / archive.only_file if archive and archive.only_file else path)
    try:
        with ExitStack() as opened:
            stream: IO[Any] = opened.enter_context(file.open("rb"))
            if decompress := _COMPRESSIONS.get(packing_of(file)):
                stream = io.BufferedReader(_Unpacking(path, stream, opened.enter_context(decompress(stream))), 1 << 16)
            yield stream if "b" in mode else opened.enter_context(io.TextIOWrapper(stream, **options))
    except (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        raise InputError(f"{path}: cannot be read ({error}). Check that the file is whole.") from None


class _Unpacking(io.RawIOBase):
    """A compressed file does not declare its size, so its bytes are counted as they come."""

    def __init__(self, path: Path, packed: IO[bytes], unpacked: io.BufferedIOBase) -> None:
        self._path, self._packed, self._unpacked = path, packed, unpacked

    def readinto(self, buffer: Any) -> int:
        size = self._unpacked.readinto(buffer)
        refuse_high_ratio(self._path, self._packed.tell(), self._unpacked.tell())
        return size

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return self._unpacked.seek(offset, whence)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True


@dataclass(frozen=True)
class Lines:
    """The lines of a file, plain or packed, with their line ends as they are."""

    path: Path
    encoding: str = "utf-8"
    ignored: frozenset[int] = frozenset()
    """The numbers of lines to read as empty."""
    of_any_size: bool = False
    errors: str = "strict"
    """What becomes of invalid bytes, as in `bytes.decode`."""

    def __iter__(self) -> Iterator[str]:
        return chain.from_iterable(map(_split, self.blocks()))

    def blocks(self) -> Iterator[str]:
        """The same text, many whole lines at a time."""
        return _with_empty_lines(self._checked(), self.ignored) if self.ignored else self._checked()

    def _checked(self) -> Iterator[str]:
        n_blocks = size = 0

        def refusal(lines_before: int, cause: str, remedy: str) -> PastLimit:
            """Counting the lines takes longer than decoding them, so it waits for an error."""
            line = sum(map(_count_lines, islice(self._decoded(), n_blocks))) + lines_before + 1
            return PastLimit(self.path, line, cause, remedy)

        try:
            for block in self._decoded():
                size += len(block)
                if next(_LINE_END.finditer(block)).end() > LONGEST_LINE:  # only the first line can outgrow a block
                    raise refusal(0, f"a line of more than {LONGEST_LINE:,} characters", "Break it into shorter lines")
                if size > LARGEST_FILE and not self.of_any_size:
                    raise refusal(0, "the file unpacks to more than 4 GiB", "Split it")
                if "\0" in block:
                    remedy = encoding_remedy(self.path, "utf-16")
                    before = block.partition("\0")[0]
                    raise refusal(_count_lines(before), "a NUL byte, so this is not UTF-8 text", remedy)
                yield block
                n_blocks += 1
        except UnicodeDecodeError as error:
            remedy = encoding_remedy(self.path, "utf-16" if b"\0" in error.object else "cp1252")
            raise refusal(error.object[: error.start].count(b"\n"), f"not {self.encoding} text", remedy) from None
        except UnicodeError as error:
            raise InputError(f"{self.path}: not {self.encoding} text ({error}). Give another --encoding.") from None

    def _decoded(self) -> Iterator[str]:
        """Each block ends with its last line end, unless a line is past the limit."""
        decoder, rest = codecs.getincrementaldecoder(self.encoding)(self.errors), ""
        with open_file(self.path, "rb") as stream:
            while data := stream.read(_BLOCK):
                text = rest + decoder.decode(data)
                end = text.rfind("\n") + 1
                end = max(end, text.rfind("\r", end, -1) + 1)  # a CR at the very end may be half of a CRLF
                if end or len(text) > LONGEST_LINE:
                    yield text[: end or None]
                rest = text[end:]
        if rest := rest + decoder.decode(b"", final=True):
            yield rest


def read_lines(path: Path, encoding: str = "utf-8") -> Iterator[str]:
    """The `Lines` of a file, one by one."""
    return iter(Lines(path, encoding))


def encoding_remedy(path: Path, example: str) -> str:
    """What to do about a file that is in another encoding."""
    return f"Save the file as UTF-8, or name its encoding, as in --encoding {shell.quoted(f'{path}={example}')}"


def _with_empty_lines(blocks: Iterator[str], numbers: frozenset[int]) -> Iterator[str]:
    counter = count(1)
    for block in blocks:  # a bare LF could be taken for the rest of a CR before it
        yield "".join("\r\n" if next(counter) in numbers else line for line in _split(block))


def _split(text: str) -> Iterator[str]:
    """At LF, CRLF and CR. `str.splitlines` would also cut at a form feed or U+2028."""
    return io.StringIO(text, newline="")


def _count_lines(text: str) -> int:
    return text.count("\n") + (text.count("\r") - text.count("\r\n") if "\r" in text else 0)


def is_beyond_ascii_in_utf8(path: Path) -> bool:
    """Whether a file is valid UTF-8 and more than ASCII. Text in another encoding hardly ever is."""
    with open_file(path, "rt", encoding="utf-8") as stream:
        try:
            return sum(not chunk.isascii() for chunk in iter(partial(stream.read, 1 << 20), "")) > 0
        except UnicodeDecodeError:
            return False
