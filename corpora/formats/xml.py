"""TIGER-XML and PROIEL XML, read as a stream, and PROIEL's CoNLL export."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from xml.sax import SAXParseException
from xml.sax.handler import ContentHandler
from xml.sax.xmlreader import AttributesImpl

from defusedxml import DefusedXmlException
from defusedxml.expatreader import create_parser

from evalkit.corpora.files import LARGEST_FILE, LONGEST_LINE, open_file
from evalkit.corpora.formats.base import FileStart, Format, NotACorpus
from evalkit.corpora.formats.conll import CONLLX, numbered_rows
from evalkit.corpora.sentence import Sentence, Word
from evalkit.support.errors import PastLimit

_TIGER_CATEGORIES = ("case", "number", "gender", "person", "degree", "tense", "mood")
_PROIEL_CATEGORIES = (
    "person", "number", "tense", "mood", "voice", "gender", "case", "degree", "strength", "inflection",
)  # fmt: skip
_PROIEL_FEATURE = re.compile("(" + "|".join(name[:4].upper() for name in _PROIEL_CATEGORIES) + r")(\w)")


@dataclass(frozen=True)
class Xml(Format):
    """An XML format with one element for each sentence, and the annotation in the attributes of one for each word."""

    reads_bytes = True

    name: str
    aliases: tuple[str, ...]
    signature: bytes
    """A pattern that the start of such a file has."""
    sentence: str
    token: str
    """The names of the elements."""
    word_of: Callable[[Mapping[str, str]], Word | None]

    def recognise(self, start: FileStart) -> Format | None:
        return self if re.search(self.signature, start.markup) else None

    def read(self, lines: Iterable[str], path: Path) -> Iterator[Sentence]:
        parser = create_parser(forbid_external=False)  # a DTD may be named; Python never fetches it
        handler = _Handler(self, path, parser.getLineNumber)
        parser.setContentHandler(handler)
        size = 0
        try:
            with open_file(path, "rb") as stream:
                while chunk := stream.read(1 << 16):
                    size, handler.unparsed = size + len(chunk), handler.unparsed + len(chunk)
                    if size > LARGEST_FILE or handler.unparsed > 4 * LONGEST_LINE:
                        raise PastLimit(
                            path, parser.getLineNumber(), "the file or one element is too large", "Split it"
                        )
                    parser.feed(chunk)
                    yield from handler.take()
            parser.close()
        except SAXParseException as error:
            raise PastLimit(path, error.getLineNumber() or 1, f"broken XML: {error.getMessage()}", "Mend it") from None
        except DefusedXmlException:
            cause = "the XML declares entities, which could expand without limit"
            raise PastLimit(path, parser.getLineNumber(), cause, "Write them out, and delete the DOCTYPE") from None
        except (LookupError, ValueError) as error:
            raise PastLimit(path, 1, f"the XML's encoding cannot be read ({error})", "Save it as UTF-8") from None
        yield from handler.take()


class _Handler(ContentHandler):
    def __init__(self, xml: Xml, path: Path, line: Callable[[], int]) -> None:
        super().__init__()
        self.xml, self.path, self.line = xml, path, line
        self.open, self.unparsed = Sentence(), 0
        self.closed: list[Sentence] = []

    def startElement(self, name: str, attrs: AttributesImpl) -> None:
        self.unparsed = 0
        if name == self.xml.token and (word := self.xml.word_of(dict(attrs.items()))):
            self.open.add(tuple(re.sub(r"[\t\r\n]", " ", cell) for cell in word), self.path, self.line())

    def endElement(self, name: str) -> None:
        if name == self.xml.sentence and self.open.words:
            self.closed.append(self.open)
            self.open = Sentence()

    def take(self) -> list[Sentence]:
        taken, self.closed = self.closed, []
        return taken


def _tiger_word(token: Mapping[str, str]) -> Word:
    """Spelled as in TIGER's CoNLL-2009 file."""
    features = [f"{name}={token[name].lower()}" for name in _TIGER_CATEGORIES if token.get(name, "--") != "--"]
    return (
        token.get("word", ""),
        token.get("lemma", "_"),
        "_",
        token.get("pos", "_"),
        "|".join(features) or "_",
    )


def _proiel_word(token: Mapping[str, str]) -> Word | None:
    if "empty-token-sort" in token:
        return None
    features = _proiel_features(zip(_PROIEL_CATEGORIES, token.get("morphology", ""), strict=False))
    return token.get("form", ""), token.get("lemma", "_"), "_", token.get("part-of-speech", "_"), features


def _proiel_features(values: Iterable[tuple[str, str]]) -> str:
    """The CoNLL export leaves out that a word inflects, so both formats do."""
    return (
        "|".join(f"{name}={value}" for name, value in values if value != "-" and (name, value) != ("inflection", "i"))
        or "_"
    )


@dataclass(frozen=True)
class ProielConll(Format):
    """PROIEL's export in the columns of CoNLL-X."""

    name = "PROIEL CoNLL"
    aliases = ("proiel-conll",)

    def recognise(self, start: FileStart) -> Format | None:
        rows = numbered_rows(start)
        with_its_features = sum(bool(_PROIEL_FEATURE.match(row[CONLLX.columns["feats"]])) for row in rows)
        return self if 2 * with_its_features > len(rows) else None

    def read(self, lines: Iterable[str], path: Path) -> Iterator[Sentence]:
        """Gives the same words as the XML: the export writes spaces as dots, and features like `NUMBs`."""
        names = {name[:4].upper(): name for name in _PROIEL_CATEGORIES}
        for sentence in CONLLX.read(lines, path):
            for index, (form, lemma, upos, xpos, features) in enumerate(sentence.words):
                spaced = (
                    re.sub(r"(?<=[^\W\d]{2})\.(?=[^\W\d])|(?<=[^\W\d])\.(?=[^\W\d]{2})", " ", s) for s in (form, lemma)
                )
                values = ((names[name], value) for name, value in _PROIEL_FEATURE.findall(features))
                sentence.words[index] = (*spaced, upos, xpos, _proiel_features(values))
            yield sentence


def refuse_other_xml(start: FileStart) -> None:
    """A vertical file may end in `.xml` too, but then it has rows of words."""
    if start.suffix == ".xml" and start.markup and not re.search(rb"\n[^<\s][^\n]*\t", start.markup):
        raise NotACorpus(f"{start.path}: this XML is neither TIGER's nor PROIEL's. Convert it to CoNLL-U or a table.")


TIGER_XML = Xml("TIGER-XML", ("tiger-xml",), rb"<(terminals|graph|edgelabel|!ENTITY)\b", "s", "t", _tiger_word)
PROIEL_XML = Xml("PROIEL XML", ("proiel-xml",), rb"<proiel", "sentence", "token", _proiel_word)
