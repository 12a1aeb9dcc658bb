"""Writes a document back: its own bytes, with attributes and new tags spliced in."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO, NamedTuple

from evalkit.corpora.formats.base import Annotated, Fields, as_text
from evalkit.corpora.formats.tei.attributes import attributes_for, escaped, is_annotated, spelled
from evalkit.corpora.formats.tei.elements import Element
from evalkit.corpora.formats.tei.encoding import as_utf8, encoding_of
from evalkit.corpora.formats.tei.parsing import START_TAG
from evalkit.corpora.formats.tei.tokens import TeiToken
from evalkit.corpora.sentence import Sentence

_REMEMBERED = 50_000
_ATTRIBUTE = re.compile(r"""([ \t\r\n]+)([^\s=]+)(\s*=\s*)("[^"]*"|'[^']*')""")


class Edit(NamedTuple):
    """What replaces a stretch of the document. Most stretches are empty."""

    start: int
    end: int
    text: str


def write_back(annotated: Annotated, pos_field: str, stream: IO[bytes]) -> None:
    """`pos_field` is the field that goes into `pos`."""
    editor = _Editor(as_utf8(annotated.path), annotated.path, pos_field)
    with as_text(stream, encoding_of(annotated.path)) as output:
        output.reconfigure(errors="xmlcharrefreplace")  # type: ignore[attr-defined]
        for sentence, fields in annotated.sentences:
            # A later sentence starts later, but the sentence of a note lies inside an earlier one.
            output.write(editor.text_before(sentence.places[0].start))
            editor.annotate(sentence, fields)
        output.write(editor.text_before(len(editor.document)))


class _Editor:
    def __init__(self, document: bytes, path: Path, pos_field: str) -> None:
        self.document, self.path, self.pos_field = document, path, pos_field
        self.edits: list[Edit] = []
        self.written = 0
        self.recent: dict[tuple[str | None, ...], str] = {}

    def text_before(self, offset: int) -> str:
        """The edited document, from where the last call stopped."""
        ready = bisect_left(self.edits, offset, key=lambda edit: edit.start)
        pieces = []
        for start, end, text in self.edits[:ready]:
            pieces += [self.document[self.written : start].decode(), text]
            self.written = end
        pieces.append(self.document[self.written : offset].decode())
        self.written = offset
        del self.edits[:ready]
        return "".join(pieces)

    def annotate(self, sentence: Sentence, fields: Fields) -> None:
        values = [{name: column[word] for name, column in fields.items()} for word in range(len(sentence.words))]
        edits: list[Edit] = []
        word = 0
        while word < len(values):
            token: TeiToken = sentence.places[word]
            own = values[word : word + len(token.words)]
            edits += self._new_token(token, own) if token.wraps else self._marked_token(token, own)
            word += len(token.words)
        # The sort is stable, so that an end tag stays before the start tag that touches it.
        self.edits = sorted(self.edits + edits, key=lambda edit: edit.start)

    def _marked_token(self, token: TeiToken, values: Sequence[Mapping[str, str | None]]) -> Iterator[Edit]:
        """Of a word's parts, those that had annotation get the new, or else the first."""
        for (form, elements), fields in zip(token.words, values, strict=True):
            for element in [one for one in elements if is_annotated(one.attributes)] or elements[:1]:
                new = attributes_for(form, fields, self.pos_field, element.attributes.get("msd", ""))
                changed = {name: value for name, value in new.items() if value != element.attributes.get(name, "")}
                if changed:
                    yield self._with_attributes(element, changed)

    def _with_attributes(self, element: Element, attributes: dict[str, str]) -> Edit:
        """An attribute that is there keeps its place and its kind of quotes."""

        def replaced(found: re.Match[str]) -> str:
            space, name, equals, old = found.groups()
            if name not in attributes:
                return found[0]
            value, quote = escaped(attributes.pop(name), self.path, element.line), old[0]
            return space + name + equals + quote + (value.replace("'", "&apos;") if quote == "'" else value) + quote

        tag = START_TAG.match(self.document, element.start)
        assert tag, "expat has read a tag here"
        text = tag[0].decode()
        if not attributes.keys().isdisjoint(element.attributes):
            text = _ATTRIBUTE.sub(replaced, text)
        return Edit(tag.start(), tag.end(), text + spelled(attributes, self.path, element.line))

    def _new_token(self, token: TeiToken, values: Sequence[Mapping[str, str | None]]) -> Iterator[Edit]:
        """The first part has the annotation. A multiword token has it in an empty `w` for each word."""
        annotation = [self._spelled(word.form, own, token.line) for word, own in zip(token.words, values, strict=True)]
        last = len(token.wraps) - 1
        for number, wrap in enumerate(token.wraps):
            attributes = inner = ""
            if last:
                attributes = f' part="{"I" if number == 0 else "F" if number == last else "M"}"'
            if len(token.words) == 1 and number == 0:
                attributes += annotation[0]
            elif len(token.words) > 1 and number == last:
                for word, own in zip(token.words, annotation, strict=True):
                    inner += f'<{wrap.name} norm="{escaped(word.form, self.path, token.line)}"{own}/>'
            yield _insertion(wrap.start, f"<{wrap.name}{attributes}>", in_cdata=wrap.starts_in_cdata)
            yield _insertion(wrap.end, f"{inner}</{wrap.name}>", in_cdata=wrap.ends_in_cdata)

    def _spelled(self, form: str, fields: Mapping[str, str | None], line: int) -> str:
        """Most words recur with the same annotation."""
        key = (form, *fields.values())
        if key not in self.recent:
            if len(self.recent) == _REMEMBERED:
                self.recent.clear()
            self.recent[key] = spelled(attributes_for(form, fields, self.pos_field), self.path, line)
        return self.recent[key]


def _insertion(offset: int, markup: str, *, in_cdata: bool) -> Edit:
    return Edit(offset, offset, f"]]>{markup}<![CDATA[" if in_cdata else markup)
