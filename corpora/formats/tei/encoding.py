"""A document in any encoding as UTF-8, in which it is parsed and edited."""

import codecs
import re
from io import BytesIO
from pathlib import Path

from evalkit.corpora.files import is_beyond_ascii_in_utf8, open_file
from evalkit.support.errors import PastLimit

LARGEST_DOCUMENT = 512 * 2**20
"""Bytes. The document is held in memory."""
_DECLARATION = re.compile(rb"""<\?xml[^>]*\sencoding\s*=\s*["']([\w.:-]+)["']""")
# These codecs keep a byte-order mark as a character, so that it is written again.
_WIDE = ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be")


def encoding_of(path: Path) -> str:
    """What its first bytes show, or else its declaration, or else UTF-8."""
    with open_file(path, "rb") as stream:
        start = stream.read(1024)
    for name in _WIDE:
        if start.startswith(("\ufeff".encode(name), "<".encode(name))):
            return name
    declared = _DECLARATION.match(start)  # none after UTF-8's byte-order mark, which overrules it
    name = declared[1].decode() if declared else "utf-8"
    try:
        is_like_ascii = "<?xml".encode(name) == b"<?xml"
    except (LookupError, UnicodeError):
        raise PastLimit(
            path, 1, f"the encoding {name} is unknown", "Save the file as UTF-8, and declare that"
        ) from None
    if not is_like_ascii or (codecs.lookup(name).name != "utf-8" and is_beyond_ascii_in_utf8(path)):
        cause = f"the file declares the encoding {name}, but is not saved in it"
        raise PastLimit(path, 1, cause, "Correct the declaration, most likely to UTF-8")
    return name


def as_utf8(path: Path) -> bytes:
    """The whole document, with its line ends as they are."""
    encoding, document = encoding_of(path), BytesIO()
    decoder = codecs.getincrementaldecoder(encoding)()
    try:
        with open_file(path, "rb") as stream:
            while chunk := stream.read(1 << 20):
                document.write(decoder.decode(chunk).encode())
                if document.tell() > LARGEST_DOCUMENT:
                    cause = f"a TEI document of more than {LARGEST_DOCUMENT >> 20} MiB"
                    raise PastLimit(path, 1, cause, "Split it into several files")
            decoder.decode(b"", final=True)
    except UnicodeDecodeError as error:
        line = document.getvalue().count(b"\n") + error.object[: error.start].count(b"\n") + 1
        remedy = 'Declare its encoding in the first line, as in <?xml version="1.0" encoding="windows-1252"?>'
        raise PastLimit(path, line, f"not {encoding} text", remedy) from None
    return document.getvalue()
