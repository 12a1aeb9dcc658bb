"""Tells an edition's text from what its editor has written in another language, by `xml:lang`."""

from collections import Counter
from typing import NamedTuple

from evalkit.corpora.formats.tei.elements import ASIDES, BLOCKS, Element

_XML_LANG = "http://www.w3.org/XML/1998/namespace lang xml"  # as expat names it
_EDITORIAL_ELEMENTS = ("note", "front", "back")
_EDITORIAL_TYPES = ("translation", "commentary", "apparatus", "bibliography", "introduction", "preface")
_LEAST_SHARE = 1 / 4  # of the main language's words. With so many, another language may well be the model's.


class _Block(NamedTuple):
    element: Element | None
    language: str
    is_editorial: bool


class Languages:
    """Follows the language through a document. Only blocks and notes change it, since a sentence is read whole."""

    def __init__(self, left_alone: frozenset[str] = frozenset()) -> None:
        self.left_alone, self.words_left_alone = left_alone, 0
        self._open = [_Block(None, "", False)]
        self._words: Counter[str] = Counter()  # by language, without the editor's

    def enter(self, element: Element) -> None:
        """At an element's start."""
        if element.name in BLOCKS or element.name in ASIDES:
            around, attributes = self._open[-1], element.attributes
            language = attributes.get(_XML_LANG, around.language).partition("-")[0].lower()
            is_editorial = element.name in _EDITORIAL_ELEMENTS or attributes.get("type") in _EDITORIAL_TYPES
            self._open.append(_Block(element, language, around.is_editorial or is_editorial))

    def leave(self, element: Element) -> None:
        """At its end."""
        if self._open[-1].element is element:
            self._open.pop()

    def count(self, n_words: int) -> None:
        """Words at this place."""
        block = self._open[-1]
        self._words[block.language] += 0 if block.is_editorial else n_words

    def leaves_alone(self, text: str) -> bool:
        """Count the words of some text at this place, and say whether it is not to be tokenized."""
        self.count(n_words := len(text.split()))
        is_left_alone = self._open[-1].language in self.left_alone
        self.words_left_alone += n_words if is_left_alone else 0
        return is_left_alone

    def others(self) -> frozenset[str]:
        """After the whole document, the declared languages that are not those of its text."""
        least = _LEAST_SHARE * max(self._words.values(), default=0)
        return frozenset(language for language, n_words in self._words.items() if language and n_words < least)
