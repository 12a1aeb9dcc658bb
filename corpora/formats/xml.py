"""What the XML formats share: a parser that reads a file as a stream of tags, and ways to recognise a file."""

import re
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import ClassVar, NamedTuple
from xml.sax import SAXParseException
from xml.sax.handler import ContentHandler
from xml.sax.xmlreader import AttributesImpl

from evalkit.corpora.archives import LARGEST_FILE
from evalkit.corpora.files import LONGEST_LINE, open_file
from evalkit.corpora.formats.base import FileStart, Format
from evalkit.corpora.sentence import Sentence, Word
from evalkit.support.errors import PastLimit

_ROOT = re.compile(
    rb"(?:[\xef\xbb\xbf\xff\xfe\s]|<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^\[>]*(?:\[.*?\]\s*)?>)*+<([A-Za-z_][\w:.-]*)",
    re.DOTALL | re.IGNORECASE,
)
_BREAK = re.compile(r"[\t\r\n]")
_CHUNK, _OVERLAP = 1 << 16, 200


class Tag(NamedTuple):
    """The start or the end of an element."""

    name: str
    is_start: bool
    attributes: Mapping[str, str]
    line: int


def tags_in(path: Path) -> Iterator[Tag]:
    """A file's tags in order. Entities are refused, and memory does not grow with the file."""
    from defusedxml import DefusedXmlException
    from defusedxml.expatreader import create_parser  # slow to import

    parser = create_parser(forbid_external=False)  # a DTD may be named; Python never fetches it
    collector = _Collector(parser.getLineNumber)
    parser.setContentHandler(collector)
    size = since_tag = 0
    try:
        with open_file(path, "rb") as stream:
            while chunk := stream.read(_CHUNK):
                size, since_tag = size + len(chunk), since_tag + len(chunk)
                if size > LARGEST_FILE or since_tag > 4 * LONGEST_LINE:
                    raise PastLimit(path, parser.getLineNumber(), "the file or one element is too large", "Split it")
                parser.feed(chunk)
                if collector.tags:
                    since_tag = 0
                    yield from collector.take()
        parser.close()
    except SAXParseException as error:
        raise PastLimit(path, error.getLineNumber() or 1, f"broken XML: {error.getMessage()}", "Mend it") from None
    except DefusedXmlException:
        cause = "the XML declares entities, which could expand without limit"
        raise PastLimit(path, parser.getLineNumber(), cause, "Write them out, and delete the DOCTYPE") from None
    except (LookupError, ValueError) as error:
        raise PastLimit(path, 1, f"the XML's encoding cannot be read ({error})", "Save it as UTF-8") from None
    yield from collector.take()


class _Collector(ContentHandler):
    def __init__(self, line: Callable[[], int]) -> None:
        super().__init__()
        self.line = line
        self.tags: list[Tag] = []

    def startElement(self, name: str, attrs: AttributesImpl) -> None:
        self.tags.append(Tag(name, True, dict(attrs.items()), self.line()))

    def endElement(self, name: str) -> None:
        self.tags.append(Tag(name, False, {}, self.line()))

    def take(self) -> list[Tag]:
        taken, self.tags = self.tags, []
        return taken


class WordsInAttributes(Format):
    """XML with an element for each sentence, and the annotation in the attributes of an element for each word."""

    reads_bytes = True
    suffixes = (".xml",)

    sentence_element: ClassVar[str]
    word_element: ClassVar[str]
    document_attribute: ClassVar[str] = ""
    """That by which a sentence names its document, if any."""

    @abstractmethod
    def word_of(self, attributes: Mapping[str, str], /) -> Word | None:
        """None for an element that is no word of the text."""

    def read(self, lines: Iterable[str], path: Path) -> Iterator[Sentence]:
        sentence, document = Sentence(), None
        for name, is_start, attributes, line in tags_in(path):
            if name == self.word_element and is_start:
                if word := self.word_of(attributes):
                    sentence.add(as_cells(word), path, line)
            elif name == self.sentence_element and is_start:
                named = attributes.get(self.document_attribute) or document
                sentence.opens_document |= named != document
                document = named
            elif name == self.sentence_element and sentence.words:
                yield sentence
                sentence = Sentence()


def as_cells(word: Word) -> Word:
    """An attribute may hold a tab or a line end, which no cell of a word can."""
    return tuple(_BREAK.sub(" ", cell) for cell in word) if _BREAK.search("".join(word)) else word


def root_of(start: FileStart) -> str:
    """The name of a file's first element. Nothing, if it does not open like XML."""
    found = _ROOT.match(start.markup)
    return found[1].decode() if found else ""


def occurs_in(path: Path, pattern: bytes, within: int = LARGEST_FILE) -> bool:
    """Whether a short pattern occurs in so many of a file's first bytes. This is far quicker than parsing them."""
    with open_file(path, "rb") as stream:
        text, size = b"", 0
        while size < within and (chunk := stream.read(_CHUNK)):
            text, size = text[-_OVERLAP:] + chunk.replace(b"\0", b""), size + len(chunk)  # tags are ASCII in UTF-16 too
            if re.search(pattern, text):
                return True
    return False
