"""XML as a stream of tags and text, each with its offset. Expat tells offsets and lxml does not.

Nothing outside the document is ever read.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from html.entities import html5
from pathlib import Path
from typing import NoReturn
from xml.parsers import expat

from evalkit.corpora.formats.tei.elements import (
    ALTERNATIVES,
    FOREIGN,
    LETTERS,
    NAMESPACE,
    WORDS,
    Element,
    reject_all_but_one,
)
from evalkit.support.errors import PastLimit

DEEPEST = 1000
LARGEST_UNIT = 16 * 2**20
"""Bytes in one tag, comment, word, `choice` or `app`."""
START_TAG = re.compile(rb"""<[^\s/>]+(?:\s+[^\s=]+\s*=\s*(?:"[^"]*"|'[^']*'))*""")
"""Up to the end of its last attribute."""
_AMPERSAND, _CR = b"&\r"
_CHUNK = 1 << 18
_READ_WHOLE = WORDS | ALTERNATIVES | LETTERS
_REFERENCE = re.compile(rb"&(?!(?:amp|lt|gt|quot|apos);)([^\s#&;<]+);")
_WRITE_THEM_OUT = "Write the entities out, as xmllint --noent --loaddtd does"


@dataclass(slots=True)
class Text:
    """A piece of text from one line."""

    text: str
    start: int
    end: int
    line: int
    is_literal: bool
    """Whether the file has just these characters. A reference such as `&amp;` cannot be cut."""
    in_cdata: bool = False


@dataclass(slots=True)
class End:
    """An end tag."""

    element: Element


Event = Element | Text | End


class Parser:
    """Gives an `Element` for each start tag. Words and alternatives are parsed to their end before they are given."""

    def __init__(self, document: bytes, path: Path) -> None:
        self.document, self.path = document, path
        self.events: list[Event] = []
        self.open: list[Element] = []
        self.unfinished: Element | None = None  # the outermost open element that is read whole
        self.n_finished = 0  # the events before it
        self.namespace = NAMESPACE
        self.entities: set[str] = set()
        self.expanded = 0
        self.has_doctype = self.in_cdata = False

        self.expat = expat.ParserCreate("utf-8", " ")
        self.expat.namespace_prefixes = self.expat.specified_attributes = True
        self.expat.StartElementHandler = self._start
        self.expat.EndElementHandler = self._end
        self.expat.CharacterDataHandler = self._text
        self.expat.StartCdataSectionHandler = lambda: setattr(self, "in_cdata", True)
        self.expat.EndCdataSectionHandler = lambda: setattr(self, "in_cdata", False)
        self.expat.StartDoctypeDeclHandler = lambda *_: setattr(self, "has_doctype", True)
        self.expat.EntityDeclHandler = self._declared_entity
        self.expat.SkippedEntityHandler = self._undeclared_entity

    def __iter__(self) -> Iterator[Event]:
        for start in range(0, len(self.document) + 1, _CHUNK):
            end = start + _CHUNK
            try:
                self.expat.Parse(self.document[start:end], end > len(self.document))
            except expat.ExpatError as error:
                cause = f"broken XML: {expat.ErrorString(error.code)}, at column {error.offset + 1}"
                raise PastLimit(self.path, error.lineno, cause, "Mend it in an XML editor") from None
            if end - (self.unfinished.start if self.unfinished else self.expat.CurrentByteIndex) > LARGEST_UNIT:
                self._refuse(f"a tag, comment, word, choice or app of more than {LARGEST_UNIT >> 20} MiB", "Split it")
            ready = self.n_finished if self.unfinished else len(self.events)
            yield from self.events[:ready]
            del self.events[:ready]
            self.n_finished = 0

    def _start(self, qualified: str, attributes: dict[str, str]) -> None:
        namespace, name, prefix = _parts_of_name(qualified)
        parent = self.open[-1] if self.open else None
        if parent is None:
            self.namespace = namespace  # many documents have none, or misspell it
        if len(self.open) == DEEPEST:
            self._refuse(f"elements are nested more than {DEEPEST:,} deep", "Check that each is closed where it ends")
        element = Element(
            name if namespace in (self.namespace, NAMESPACE) else FOREIGN,
            prefix,
            attributes,
            parent,
            self.expat.CurrentLineNumber,
            self.expat.CurrentByteIndex,
        )
        if self.unfinished is None and element.name in _READ_WHOLE:
            self.unfinished, self.n_finished = element, len(self.events)
        if parent and parent.name in ALTERNATIVES:
            parent.readings.append(element)
        if self.has_doctype and element.name in WORDS:
            self._check_entities_in_attributes(element)
        self.open.append(element)
        self.events.append(element)

    def _end(self, _: str) -> None:
        element, offset = self.open.pop(), self.expat.CurrentByteIndex
        # For <lb/>, expat is already past the tag.
        is_one_tag = bool(self.events) and self.events[-1] is element and self.document.endswith(b"/>", 0, offset)
        element.end = offset if is_one_tag else self.document.index(b">", offset) + 1
        if element.readings:
            reject_all_but_one(element.readings)
        if element is self.unfinished:
            self.unfinished = None
        self.events.append(End(element))

    def _text(self, text: str) -> None:
        start, line = self.expat.CurrentByteIndex, self.expat.CurrentLineNumber
        first = self.document[start]
        if first == _AMPERSAND and not self.in_cdata:
            self.events.append(Text(text, start, self.document.index(b";", start) + 1, line, False))
        elif first == _CR and self.document.startswith(b"\r\n", start):
            self.events.append(Text(text, start, start + 2, line, False, self.in_cdata))
        else:
            self.events.append(Text(text, start, start + len(text.encode()), line, True, self.in_cdata))

    @cached_property
    def _uses(self) -> Counter[str]:
        """How often the document refers to each entity."""
        return Counter(found[1].decode() for found in _REFERENCE.finditer(self.document))

    def _declared_entity(self, name: str, is_parameter: bool, value: str | None, *_: str | None) -> None:
        """An entity may stand for plain text. Its size in all is known before any of it is expanded."""
        if is_parameter or not self._uses[name]:
            return
        if value is None:
            self._refuse(f"the entity &{name}; stands for another file, which evalkit never opens", _WRITE_THEM_OUT)
        if "<" in value or _REFERENCE.search(value.encode()):
            self._refuse(f"the entity &{name}; holds markup or other entities", _WRITE_THEM_OUT)
        self.entities.add(name)
        self.expanded += self._uses[name] * len(value)
        if self.expanded > len(self.document) + 1_000_000:
            self._refuse(f"the entity &{name}; expands to more text than the whole file has", _WRITE_THEM_OUT)

    def _undeclared_entity(self, name: str, is_parameter: bool) -> None:
        """Its declaration is in a DTD that is not read. Those of the ISO sets, such as `&auml;`, are known anyway."""
        if is_parameter:
            return
        if name + ";" not in html5:
            self._refuse(f"the entity &{name}; is not declared in this file, and no DTD is opened", _WRITE_THEM_OUT)
        self._text(html5[name + ";"])

    def _check_entities_in_attributes(self, word: Element) -> None:
        """Expat drops an undeclared entity from an attribute without a word, if a DTD might have declared it."""
        tag = START_TAG.match(self.document, word.start)
        for name in map(bytes.decode, _REFERENCE.findall(tag[0] if tag else b"")):
            if name not in self.entities:
                self._refuse(f"the entity &{name}; in an attribute is not declared in this file", _WRITE_THEM_OUT)

    def _refuse(self, cause: str, remedy: str) -> NoReturn:
        raise PastLimit(self.path, self.expat.CurrentLineNumber, cause, remedy)


@lru_cache(1000)
def _parts_of_name(qualified: str) -> tuple[str, str, str]:
    """An element's namespace, its name, and its prefix with the colon."""
    namespace, name, prefix = [*qualified.split(" "), ""][:3] if " " in qualified else ("", qualified, "")
    return namespace, name, prefix and prefix + ":"
