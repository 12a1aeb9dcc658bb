"""Refuses a file in none of the formats by what it is, so that it is neither tagged as prose nor blamed on its
encoding."""

import codecs
import re
from collections import Counter
from pathlib import Path

from evalkit.corpora.files import open_file
from evalkit.corpora.formats.base import FileStart, NotACorpus
from evalkit.corpora.formats.xml import root_of

_AS_TEXT = "Save its text as plain text in UTF-8"
_AS_TABLE = "Save it as .xlsx or as CSV"
_CONVERT = "Convert it to CoNLL-U, a table or plain text"
_UNPACK = "Unpack it, and name the files"
_ZIP, _OLD_OFFICE = rb"PK\x03\x04", rb"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"

_TEXT_DOCUMENTS = (
    (rb"\s*%PDF-\d", "a PDF document", _AS_TEXT),
    (rb"\{\\rtf\d", "an RTF document", _AS_TEXT),
    (rb"%!PS", "a PostScript document", _AS_TEXT),
)
"""These may be all ASCII. Each has a pattern for its first bytes, what it is, and the remedy."""
_CONTAINERS = (
    (_ZIP + rb".*opendocument\.spreadsheet", "an OpenDocument spreadsheet", _AS_TABLE),
    (_ZIP + rb".*application/vnd\.oasis\.opendocument", "an OpenDocument file", _AS_TEXT),
    (_ZIP + rb".*application/epub\+zip", "an EPUB book", _AS_TEXT),
    (_ZIP + rb".*word/(document|_rels)", "a Word document", _AS_TEXT),
    (_ZIP + rb".*ppt/(presentation|slides|_rels)", "a PowerPoint presentation", _AS_TEXT),
    (_ZIP + rb".*xl/(workbook|worksheets|_rels)", "an Excel workbook", "Save it again as .xlsx, or as CSV"),
    (_ZIP, "a zip archive", "Unpack it, or give it as a file of its own whose name ends in .zip"),
    (_OLD_OFFICE + rb".*E\0n\0c\0r\0y\0p\0t\0e\0d\0P", "an encrypted Office file", "Save it without its password"),
    (_OLD_OFFICE + rb".*W\0o\0r\0d\0D\0o\0c\0u\0m", "an old Word document (.doc)", _AS_TEXT),
    (_OLD_OFFICE + rb".*W\0o\0r\0k\0b\0o\0o\0k", "an old Excel workbook (.xls)", _AS_TABLE),
    (_OLD_OFFICE, "an old Excel or Word file (.xls, .doc)", "Save it as .xlsx, or as plain text in UTF-8"),
    (rb"\x1f\x8b", "a file compressed with gzip", "Unpack it, or end its name in .gz"),
    (rb"BZh\d1AY", "a file compressed with bzip2", "Unpack it, or end its name in .bz2"),
    (rb"\xfd7zXZ", "a file compressed with xz", "Unpack it, or end its name in .xz"),
    (rb".{257}ustar", "a tar archive", "Unpack it, or give it to evalkit corpora add"),
    (rb"PAR1", "a Parquet file", "Save it as JSON lines"),
)
"""The binary files that users have most, and that need their own remedy. puremagic names the others."""

_SAMPLE, _HEAD = 1 << 18, 1 << 13
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19\x1c-\x1f]")
_ONLY_TAGS = re.compile(rb"(<[^<>]*>\s*)+")
_CLOSING_TAG = re.compile(rb"</[A-Za-z_][\w:.-]*\s*>|<[A-Za-z_][^<>]*/>")
_HTML = re.compile(rb"<!DOCTYPE\s+html", re.IGNORECASE)
_MOST_SPACED_COLUMNS = 8


class ForeignFile(NotACorpus):
    """A file of a kind that is not read. In a folder it is passed over, whatever its name."""

    def __init__(self, path: Path, kind: str, remedy: str) -> None:
        super().__init__(path, kind, remedy)
        self.path, self.kind, self.remedy = path, kind, remedy

    def __str__(self) -> str:
        return f"{self.path}: this is {self.kind}, which evalkit does not read. {self.remedy}."


def refuse_binary(start: FileStart) -> None:
    """Text in any encoding passes: if that is not the expected one, reading it says so."""
    with open_file(start.path, "rb") as stream:
        sample = stream.read(_SAMPLE)
    head = sample[:_HEAD]
    is_text = (b"\0" not in head and _decoded(head, "utf-8") is not None) or _is_wide_text(head)
    for pattern, kind, remedy in _TEXT_DOCUMENTS if is_text else (*_TEXT_DOCUMENTS, *_CONTAINERS):
        if re.match(pattern, sample, re.DOTALL):
            raise ForeignFile(start.path, kind, remedy)
    if is_text:
        return
    import puremagic  # it loads its table of signatures

    try:
        matches = puremagic.magic_string(head)
    except puremagic.PureError:
        matches = []
    # A Latin-1 text may start with the letters of a signature, such as BM, or have a stray control character.
    if 100 * len(_CONTROL.findall(head.decode("latin-1"))) <= len(head) or head.startswith(codecs.BOM_UTF8):
        matches = [one for one in matches if not one.offset and _is_unlike_text(one.byte_match)]
        if not matches:
            return
    # A signature of a byte or two fits many files by chance.
    matches = [one for one in matches if len(one.byte_match.strip(b"\0")) > 2 or one.extension == ".bmp"]
    if not matches:
        raise ForeignFile(start.path, "a binary file", _CONVERT)
    name, media_type = matches[0].name.strip(), matches[0].mime_type
    if media_type.startswith("image/"):
        raise ForeignFile(start.path, f"an image ({name})", "Have its text transcribed, and save that in UTF-8")
    raise ForeignFile(
        start.path, f"a binary file ({name})", _UNPACK if re.search("(?i)archive|compress", name) else _CONVERT
    )


def refuse_markup(start: FileStart) -> None:
    """HTML and unknown XML. A vertical file has tags too, and prose may open with an editor's angle brackets."""
    root, markup = root_of(start), start.markup
    if root.lower() == "html" or _HTML.search(markup[:1000]):
        raise ForeignFile(start.path, "an HTML page", _AS_TEXT)
    is_vertical = start.suffix in (".vrt", ".vert") or _has_rows(markup)
    if root and _is_xml(start, root) and not is_vertical:
        raise ForeignFile(start.path, f"XML with the root element <{root}>", _CONVERT)


def _decoded(head: bytes, encoding: str) -> str | None:
    """The last character may be cut off."""
    try:
        return codecs.getincrementaldecoder(encoding)().decode(head)
    except UnicodeDecodeError:
        return None


def _is_wide_text(head: bytes) -> bool:
    """UTF-16 and UTF-32 are as full of NUL bytes as binary files are."""
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) and _decoded(head, "utf-16") is not None:
        return True
    texts = (_decoded(head, encoding) for encoding in ("utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"))
    return any(text and re.search(r"[ \t\n]|^[!-~]+$", text) and not _CONTROL.search(text) for text in texts)


def _is_unlike_text(signature: bytes) -> bool:
    return len(signature) > 2 and not signature.isascii() and not signature.startswith(codecs.BOM_UTF8)


def _is_xml(start: FileStart, root: str) -> bool:
    markup = start.markup.lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")
    if start.suffix in (".xml", ".html", ".htm") or markup.startswith((b"<?xml", b"<!")):
        return True
    # Prose may open with <i>a title</i> or with <et>. In XML, the first element is more than that.
    opens_like_document = re.match(rb"<[^<>]*=|<[^<>]*>\s*[<\r\n]", markup)
    return bool(
        _CLOSING_TAG.search(markup) and (opens_like_document or markup.rstrip().endswith(f"</{root}>".encode()))
    )


def _has_rows(markup: bytes) -> bool:
    """Whether the lines between the tags are those of a vertical file: with tabs, or with equally few words."""
    lines = [line for line in markup.splitlines()[1:] if line.strip() and not _ONLY_TAGS.fullmatch(line.strip())]
    rows = [line for line in lines if not (_CLOSING_TAG.search(line) and line.lstrip().startswith(b"<"))]
    if 2 * sum(b"\t" in row.strip() for row in rows) > len(lines):
        return True
    widths = Counter(len(row.split()) for row in rows if not row[:1].isspace() and b'="' not in row)
    width, count = max(widths.items(), key=lambda item: item[1], default=(0, 0))
    return count >= 0.9 * len(lines) and (width == 1 or (count > 1 and width <= _MOST_SPACED_COLUMNS))
