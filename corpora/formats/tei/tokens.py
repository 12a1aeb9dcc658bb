"""A token of the text, whether the document marks it or the tokenizer finds it, and how it is spelled."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import regex

from evalkit.corpora.formats.tei.attributes import is_annotated
from evalkit.corpora.formats.tei.elements import Element

# The text is gathered with marks for its markup. XML has turned the file's own CRs into LFs.
LINE_BREAK = "\r"
TAG = "\0"
XML_SPACE = " \t\r\n"
HYPHENS = "-\u2010\u00ad¬⸗"

_LAYOUT = re.compile(f"[{XML_SPACE}]")
_INDENTATION = re.compile(r"\0[ \t]*\n[ \t\n]*(?=\0)")
_HYPHEN_IN_WORD = regex.compile(rf"(?<=[\p{{L}}\p{{M}}])[{HYPHENS}][ \t]*[\r\n][ \t\r\n]*(?=\p{{Ll}})")
_SPACE = re.compile(rf"([{HYPHENS}]?)([ \t\r\n]+)")


class Wrap(NamedTuple):
    """A stretch of the document that a new `w` or `pc` encloses."""

    name: str
    """With the prefix that TEI has there."""
    start: int
    end: int
    starts_in_cdata: bool = False
    ends_in_cdata: bool = False


class TeiWord(NamedTuple):
    """A word, and the elements that have its attributes: none if it is new, and several if it is in parts."""

    form: str
    elements: Sequence[Element] = ()


@dataclass(slots=True)
class TeiToken:
    """What is written as one unit. It has several words if it is a multiword token."""

    form: str
    words: list[TeiWord]
    line: int
    start: int
    wraps: Sequence[Wrap] = ()
    """The elements to add, if the token is new."""
    join: str = ""


class MarkedWord:
    """Gathers what a `w` or `pc` holds, with the further parts of it that `part` announces."""

    __slots__ = ("inner", "parts", "text")

    def __init__(self, element: Element) -> None:
        self.parts = [element]
        self.text: list[str] = []
        self.inner: list[tuple[Element, list[str]]] = []
        """Each `w` in it, with its own text."""

    def token(self) -> TeiToken | None:
        """None if nothing of it is left to read, as when it holds only a `gap`."""
        first, last = self.parts[0], self.parts[-1]
        form = _form(self.text, first)
        inner = [TeiWord(own, [element]) for element, text in self.inner if (own := _form(text, element))]
        is_multiword = bool(inner) and self._is_multiword(inner)
        if not form and not is_multiword:
            return None
        words = inner if is_multiword else [TeiWord(form, self.parts)]
        join = last.attributes.get("join") or first.attributes.get("join", "")
        return TeiToken(form or "".join(word.form for word in words), words, first.line, first.start, join=join)

    def _is_multiword(self, inner: list[TeiWord]) -> bool:
        """The annotation tells a multiword token from a compound whose parts are marked."""
        is_outer_annotated = any(is_annotated(part.attributes) for part in self.parts)
        if any(is_annotated(word.elements[0].attributes) for word in inner):
            return len(inner) > 1 or not is_outer_annotated
        return len(inner) > 1 and not is_outer_annotated


def spelling(text: str) -> str:
    """A token's form. A line break in it goes, and so does the hyphen before one, unless a capital follows."""
    if not _LAYOUT.search(text):  # most words
        return text.replace(TAG, "")
    text = _HYPHEN_IN_WORD.sub("", _INDENTATION.sub("", text).replace(TAG, ""))
    return _SPACE.sub(_space_in_word, text).strip(" ")


def _space_in_word(found: re.Match[str]) -> str:
    hyphen, space = found.groups()
    is_line_break = LINE_BREAK in space or (hyphen and "\n" in space)
    return hyphen if is_line_break else hyphen + " "


def _form(text: list[str], element: Element) -> str:
    """`norm` is the form only of a word that is not written apart, as *dem* in *zum*."""
    return spelling(TAG + "".join(text) + TAG) or spelling(element.attributes.get("norm", ""))
