"""Goes through a document, and gathers the text that a reader of the edition would read."""

from collections.abc import Iterable, Iterator

import regex

from evalkit.corpora.formats.tei import elements
from evalkit.corpora.formats.tei.elements import Element
from evalkit.corpora.formats.tei.languages import Languages
from evalkit.corpora.formats.tei.parsing import End, Event, Text
from evalkit.corpora.formats.tei.passage import Mark, Passage, cut
from evalkit.corpora.formats.tei.tokens import LINE_BREAK, TAG, XML_SPACE, MarkedWord

_PASSAGE = 100_000  # characters that are tokenized at once
_MOST_ELEMENTS = 300_000  # in a passage, however little text they have
_MOST_MARKS = 1000  # marked words need no context, and their objects cost least if they are soon freed
_ACCENTS = regex.compile(r"\p{Mn}+")
_BETWEEN_WORDS = regex.compile(r"(?<=\w)(?= \w)|(?<=。)(?=\w)")


class Walker:
    """Turns a document's events into passages, and counts what it passes over."""

    def __init__(self, events: Iterable[Event], languages: Languages) -> None:
        self.events, self.languages = iter(events), languages
        self.passage = Passage(0)
        self.finished: list[Passage] = []
        self.open: list[Element] = []
        self.letter: Element | None = None  # the open one of `LETTERS`
        # For the text and each open aside: the word whose next part is awaited.
        self.unfinished: list[MarkedWord | None] = [None]
        self.skipped_words = self.unmarkable_words = self.includes = 0

    def passages(self) -> Iterator[Passage]:
        """They follow each other without a gap. No word is cut between two."""
        offset = 0
        for event in self.events:
            if isinstance(event, Text):
                offset = event.end
                self._text(event)
            elif isinstance(event, End):
                offset = self._end(event.element)
            else:
                self._start(event)
            if self.finished:
                yield from self.finished
                self.finished = []
        self.passage.add_border(offset)
        yield self.passage

    def _start(self, element: Element) -> None:
        name = element.name
        if len(self.passage.elements) > _MOST_ELEMENTS and not self.letter:
            self._end_passage(element.start)
        self.passage.elements.append(element)
        if element.is_skipped:
            self._skip(element)
            if name in elements.NOT_LANGUAGE:
                self.passage.add_border(element.start)
        elif name in elements.WORDS:
            self._word(element)
        else:
            self.open.append(element)
            self.languages.enter(element)
            if self.letter:
                return
            if name in elements.LETTERS:
                self.letter = element
            elif name in elements.BREAKS:
                self._line_break(element)
            elif name in elements.ASIDES:
                self._mark(Mark.ASIDE_START, element.start)
                self.unfinished.append(None)
            elif name == "s":
                if element.attributes.get("part") not in ("M", "F"):
                    self._mark(Mark.SENTENCE_START, element.start)
            elif name == "text" or (name == "div" and element.attributes.get("type") == "document"):
                self._mark(Mark.DOCUMENT, element.start)
            else:
                self._edge(name, element.start)

    def _end(self, element: Element) -> int:
        """Returns the last offset that is inside the element."""
        self.open.pop()
        self.languages.leave(element)
        offset = (element.end or 0) - 1
        if self.letter:
            self.letter = None if self.letter is element else self.letter
        elif element.name in elements.ASIDES:
            self.unfinished.pop()
            self._mark(Mark.ASIDE_END, offset)
        elif element.name == "s":
            if element.attributes.get("part") not in ("I", "M"):
                self._mark(Mark.SENTENCE_END, offset)
        else:
            self._edge(element.name, offset)
        return offset

    def _edge(self, name: str, offset: int) -> None:
        """What a start tag and an end tag both do."""
        if name in elements.BLOCKS:
            self.passage.add_space(offset)
            self._mark(Mark.BLOCK, offset)
        elif name in elements.SPACES:
            self.passage.add_space(offset)
        elif name in elements.WORD_BORDERS:
            self.passage.add_border(offset)

    def _line_break(self, element: Element) -> None:
        """An `lb` parts words unless it says otherwise. A page often starts inside a word without saying so."""
        breaks = element.attributes.get("break", "yes" if element.name == "lb" else None)
        if breaks:
            self.passage.add_line_break(element.start, joins=breaks == "no")
        if word := self.unfinished[-1]:
            word.text.append(LINE_BREAK if breaks else TAG)

    def _text(self, text: Text) -> None:
        parent = self.open[-1]
        if not _is_read(text, parent):
            return
        if not text.text.isspace():
            self.languages.count(len(text.text.split()), are_marked=False)
            if self.languages.is_left_alone:
                self.passage.add_border(text.start)
                return
        if self.letter:
            whole = self.letter
            while whole.parent and whole.parent.name == "choice":
                whole = whole.parent
            text, parent = Text(text.text, whole.start, whole.end or 0, text.line, False), whole.parent or parent
        if parent.name in elements.TAKE_WORDS:
            if self.passage.size > _PASSAGE and text.is_literal:
                text = self._end_passage_in(text, parent)
            self.passage.add_text(text, parent)
        elif text.text.strip(XML_SPACE):  # no `w` may stand here
            self.passage.add_border(text.start)
            self.unmarkable_words += len(text.text.split())
        else:
            self.passage.add_space(text.start)

    def _end_passage_in(self, text: Text, parent: Element) -> Text:
        """Cut a very long paragraph between two words, if it has any spaces. Returns the rest of the text."""
        if found := _BETWEEN_WORDS.search(text.text):
            before, text = cut(text, found.start())
            self.passage.add_text(before, parent)
        if found or self.passage.size > 4 * _PASSAGE:
            self._end_passage(text.start)
        return text

    def _mark(self, mark: Mark | MarkedWord, offset: int) -> None:
        has_many_words = isinstance(mark, MarkedWord) and len(self.passage.marks) > _MOST_MARKS
        if self.passage.size > _PASSAGE or has_many_words:
            self._end_passage(offset)
        self.passage.add_mark(mark, offset)

    def _end_passage(self, offset: int) -> None:
        if any(self.unfinished) and self.passage.size < 2 * _PASSAGE:
            return
        self.passage.add_border(offset)
        self.finished.append(self.passage)
        self.passage, self.unfinished = Passage(offset), [None] * len(self.unfinished)

    def _word(self, element: Element) -> None:
        part, word = element.attributes.get("part"), self.unfinished[-1]
        if word and part in ("M", "F"):
            word.parts.append(element)
            self.passage.add_mark(Mark.WORD_GOES_ON, element.start)
        else:
            word, self.unfinished[-1] = MarkedWord(element), None
            self._mark(word, element.start)
            self.languages.count(1, are_marked=True)
        self.unfinished[-1] = word if part in ("I", "M") else None
        self._gather(word, element)

    def _gather(self, word: MarkedWord, element: Element) -> None:
        """Read on to the end of a `w` or `pc`."""
        open_elements, inner = [element], None
        while open_elements:
            event, text = next(self.events), TAG
            if isinstance(event, Text):
                if _is_read(event, open_elements[-1]):
                    text = event.text
            elif isinstance(event, End):
                inner = None if open_elements.pop() is inner else inner
            elif event.is_skipped or event.name in elements.ASIDES:
                self._skip(event)
            else:
                open_elements.append(event)
                if event.name == "lb" or (event.name in elements.BREAKS and "break" in event.attributes):
                    text = LINE_BREAK
                elif event.name == "w" and inner is None:
                    inner = event
                    word.inner.append((event, []))
            word.text.append(text)
            if inner:
                word.inner[-1][1].append(text)

    def _skip(self, element: Element) -> None:
        """Read on to the end of an element that is not the text."""
        self.includes += element.name == elements.FOREIGN and "href" in element.attributes
        n_words = int(element.name in elements.WORDS)
        for event in self.events:
            if isinstance(event, End) and event.element is element:
                break
            n_words += isinstance(event, Element) and event.name in elements.WORDS
        if element.name != "teiHeader":
            self.skipped_words += n_words


def _is_read(text: Text, parent: Element) -> bool:
    """Not the layout between alternatives, nor a scribe's accent that the editor marks as `orig` and does not keep."""
    if parent.name == "orig":
        return not _ACCENTS.fullmatch(text.text)
    return parent.name not in elements.ALTERNATIVES and parent.name != "subst"
