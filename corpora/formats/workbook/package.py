"""A workbook's container: a zip archive of XML parts, which name each other (ECMA-376, part 2)."""

import posixpath
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote
from zipfile import BadZipFile, ZipFile

from lxml import etree

from evalkit.corpora.files import open_file
from evalkit.support.errors import InputError

MIB = 2**20
LARGEST_PACKED, LARGEST_UNPACKED = 256 * MIB, 2048 * MIB
MOST_COMPRESSION = 100
"""Sheets of words shrink about tenfold."""
LARGEST_TREE = 32 * MIB
"""Of XML that is held in memory at once: a row, or a part such as the styles."""
_PARSING: dict[str, Any] = {"resolve_entities": False, "no_network": True, "remove_comments": True, "remove_pis": True}
_NEEDS_ESCAPING = re.compile(r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")
_SAVE_AGAIN = "Open it in a spreadsheet, and save it again as .xlsx or as CSV"


class Sheet(NamedTuple):
    """A sheet with cells, as the workbook lists it."""

    name: str
    part: str
    is_hidden: bool


class Package:
    """The parts of one workbook. One that is past the limits is refused before anything is unpacked."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with open_file(path, "rb") as stream:
            packed = stream.read(LARGEST_PACKED + 1)
        if len(packed) > LARGEST_PACKED:
            raise InputError(f"{path}: a workbook of more than {LARGEST_PACKED // MIB} MiB. Split it, or save CSV.")
        with self.as_damage():
            self.zip = ZipFile(BytesIO(packed))
        # No part is unpacked beyond the size that it declares.
        size = sum(part.file_size for part in self.zip.infolist())
        if size > min(LARGEST_UNPACKED, max(MOST_COMPRESSION * len(packed), LARGEST_TREE)):
            raise InputError(
                f"{path}: its {len(packed):,} bytes unpack to {size:,}. The limits are {LARGEST_UNPACKED // MIB:,} "
                f"MiB and {MOST_COMPRESSION} times the packed size. Save the sheet with the words as CSV."
            )

    @contextmanager
    def as_damage(self) -> Iterator[None]:
        """Around the reading of parts. Whatever is wrong with them becomes one error."""
        try:
            yield
        except (BadZipFile, zlib.error, EOFError, RuntimeError, LookupError, ValueError, etree.LxmlError) as error:
            raise InputError(f"{self.path}: a damaged workbook ({str(error)[:150]}). {_SAVE_AGAIN}.") from None

    @cached_property
    def main(self) -> str:
        """The part that lists the sheets."""
        with self.as_damage():
            return dict(self.links("").values())["officeDocument"]

    def part_of_kind(self, kind: str) -> str | None:
        """The workbook's `styles`, `sharedStrings` or the like, if it has them."""
        return dict(self.links(self.main).values()).get(kind)

    def sheets(self) -> list[Sheet]:
        """In the order of their tabs, without those that are only a chart."""
        links, sheets = self.links(self.main), []
        with self.as_damage():
            for sheet in self.tree(self.main).iterfind("{*}sheets/{*}sheet"):
                kind, part = links["".join(value for name, value in sheet.items() if name.endswith("}id"))]
                if kind == "worksheet":
                    sheets.append(Sheet(sheet.attrib["name"], part, sheet.get("state", "visible") != "visible"))
        return sheets

    def links(self, part: str) -> dict[str, tuple[str, str]]:
        """The kind and the name of each part that this one refers to, by the ID of the reference."""
        links = {}
        for link in self.tree(links_part(part)).iterfind("{*}Relationship"):
            target = posixpath.join("/", posixpath.dirname(part), unquote(link.get("Target", "")))
            links[link.get("Id")] = (link.get("Type", "").rpartition("/")[2], posixpath.normpath(target).lstrip("/"))
        return links

    def chunks(self, part: str) -> Iterator[bytes]:
        """A part's bytes, a few at a time."""
        with self.as_damage(), self.zip.open(part) as stream:
            yield from iter(partial(stream.read, 1 << 16), b"")

    def tree(self, part: str) -> Any:
        """The root of a small part."""
        with self.as_damage():
            self._check_size(part, self.zip.getinfo(part).file_size)
            root = etree.fromstring(self.zip.read(part), etree.XMLParser(**_PARSING))
        self._refuse_doctype(root)
        return root

    def elements(self, part: str, *names: str) -> Iterator[Any]:
        """The elements of these names in a part of any size, each when it is complete. `discard` frees them."""
        parser = etree.XMLPullParser(tag=[f"{{*}}{name}" for name in names], **_PARSING)
        waiting, is_checked = 0, False
        for chunk in self.chunks(part):
            self._check_size(part, waiting := waiting + len(chunk))
            with self.as_damage():
                parser.feed(chunk)
            for _, element in parser.read_events():
                if not is_checked:
                    self._refuse_doctype(element)
                waiting, is_checked = 0, True
                yield element
        with self.as_damage():
            parser.close()

    def _check_size(self, part: str, size: int) -> None:
        if size > LARGEST_TREE:
            cause = f"{part} has more than {LARGEST_TREE // MIB} MiB in one piece"
            raise InputError(f"{self.path}: {cause}. Save the sheet with the words as CSV.")

    def _refuse_doctype(self, element: Any) -> None:
        if element.getroottree().docinfo.doctype:
            raise InputError(f"{self.path}: its XML declares entities or a DTD, as no workbook may. {_SAVE_AGAIN}.")


def discard(element: Any) -> None:
    """Free an element that has been dealt with, and those before it. The parser may still need its empty shell."""
    element.clear()
    while element.getprevious() is not None:
        del element.getparent()[0]


def links_part(part: str) -> str:
    """The part that holds the references of this one."""
    folder, name = posixpath.split(part)
    return posixpath.join(folder, "_rels", f"{name}.rels")


def unescaped(text: str) -> str:
    """A workbook writes a character that XML cannot hold as `_x001F_`."""
    if "_x" not in text:
        return text
    text = re.sub(r"_x([0-9A-Fa-f]{4})_", lambda found: chr(int(found[1], 16)), text)
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # an emoji is two such codes


def escaped(text: str) -> str:
    """The inverse of `unescaped`."""
    return _NEEDS_ESCAPING.sub(lambda found: f"_x{ord(found[0]):04X}_", text)
