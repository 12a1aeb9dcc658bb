"""Tells an edition's text from what its editor has written in another language, by `xml:lang`."""

from collections import Counter
from typing import NamedTuple

from evalkit.corpora.formats.tei.elements import ASIDES, BLOCKS, Element

_XML_LANG = "http://www.w3.org/XML/1998/namespace lang xml"  # as expat names it
_ROOTS = ("TEI", "TEI.2", "teiCorpus")
_EDITORIAL_ELEMENTS = ("note", "head", "front", "back")
_EDITORIAL_TYPES = ("transl", "comment", "apparat", "bibliog", "intro", "preface", "regest", "abstract", "summary")
_LEAST_SHARE = 1 / 4  # of the main language's words. With so many, another language may well be the model's.


class Language(NamedTuple):
    """The language of some text, as far as the markup tells it."""

    code: str
    is_declared: bool
    """False if only the root names it, which is often just the language of the header."""


class _Block(NamedTuple):
    element: Element | None
    language: Language
    is_editorial: bool
    is_edition: bool


class Languages:
    """Follows the language through a document. Only blocks and notes change it, since a sentence is read whole."""

    def __init__(self, left_alone: frozenset[Language] = frozenset()) -> None:
        self.left_alone, self.words_left_alone = left_alone, 0
        self._open = [_Block(None, Language("", False), False, False)]
        # Words by language, without the editor's: in the whole text, and in its blocks of the type `edition`.
        self._in_text: Counter[Language] = Counter()
        self._in_edition: Counter[Language] = Counter()

    def enter(self, element: Element) -> None:
        """At an element's start."""
        if element.name in BLOCKS or element.name in ASIDES:
            around, kind = self._open[-1], element.attributes.get("type", "").lower()
            is_editorial = (
                around.is_editorial or element.name in _EDITORIAL_ELEMENTS or kind.startswith(_EDITORIAL_TYPES)
            )
            language = _named_in(element, around.element) or around.language
            self._open.append(_Block(element, language, is_editorial, around.is_edition or kind == "edition"))

    def leave(self, element: Element) -> None:
        """At its end."""
        if self._open[-1].element is element:
            self._open.pop()

    @property
    def is_left_alone(self) -> bool:
        """Whether the text at this place is not to be tokenized."""
        return self._open[-1].language in self.left_alone

    def count(self, n_words: int, *, are_marked: bool) -> None:
        """Words at this place, in `w` or outside."""
        block = self._open[-1]
        self.words_left_alone += n_words if self.is_left_alone and not are_marked else 0
        self._in_text[block.language] += 0 if block.is_editorial else n_words
        if block.is_edition and not block.is_editorial:
            self._in_edition[block.language] += n_words

    def others(self) -> frozenset[Language]:
        """After the whole document, the languages that are not those of its text."""
        words = self._in_edition or self._in_text
        if not words.total():
            return frozenset()
        main, most = words.most_common(1)[0]
        if not main.is_declared:  # any declared language may be the same as this one, unless only the editor uses it
            return frozenset(one for one in self._in_text if one.is_declared and not words[one])
        codes = {"", *(one.code for one, n_words in words.items() if n_words >= _LEAST_SHARE * most)}
        return frozenset(one for one in self._in_text if one.code not in codes)


def _named_in(element: Element | None, outer: Element | None) -> Language | None:
    """By the nearest `xml:lang` on an element or above it, but below `outer`."""
    while element and element is not outer:
        if _XML_LANG in element.attributes:
            code = element.attributes[_XML_LANG].partition("-")[0].lower()
            return Language(code, bool(code) and element.name not in _ROOTS)
        element = element.parent
    return None
