"""From a document's passages to its sentences."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from heapq import merge
from pathlib import Path
from typing import TYPE_CHECKING

from evalkit.corpora.formats.sentence_ends import ends_before, is_final_punctuation
from evalkit.corpora.formats.tei.attributes import is_annotated, word_of
from evalkit.corpora.formats.tei.passage import BORDER, Mark, Passage
from evalkit.corpora.formats.tei.survey import Survey
from evalkit.corpora.formats.tei.tokenizing import PassageTokenizer
from evalkit.corpora.formats.tei.tokens import MarkedWord, TeiToken
from evalkit.corpora.sentence import LONGEST_SENTENCE, Sentence, bare_word
from evalkit.support.errors import PastLimit

if TYPE_CHECKING:
    from evalkit.tokenizer import Tokenizer

_MOST_WAITING = 5000  # sentences of notes, after which the sentence around them is given up


@dataclass
class _Flow:
    """The main text, or an aside such as a note."""

    sentence: Sentence = field(default_factory=lambda: Sentence(opens_paragraph=True))
    waiting: list[Sentence] = field(default_factory=list)
    """The sentences of the asides in `sentence`, which come after it."""
    gap: str = ""
    """What stands after its last token."""
    in_s: bool = False
    has_ended: bool = False
    """Whether the markup has ended `sentence`. It is kept until the next token tells the spacing."""
    opens_paragraph: bool = False
    opens_document: bool = False


class SentenceReader:
    """Gives the sentences in the order of their first words. Each word's place is its `TeiToken`.

    New tokens are grouped by the same rules as marked ones, so that a tagged document reads back as it was tagged.
    """

    def __init__(self, path: Path, survey: Survey, tokenizer: "Tokenizer | None") -> None:
        self.path, self.survey, self.tokenizer = path, survey, tokenizer
        self.pos_field = survey.pos_field or "xpos"
        self.flows = [_Flow()]
        self.finished: list[Sentence] = []

    def read(self, passages: Iterable[Passage]) -> Iterator[Sentence]:
        """Without a tokenizer, only the marked words are read."""
        for passage in passages:
            text, position = passage.text, 0
            marks = ((at, at, mark) for at, mark in passage.marks)
            tokens = PassageTokenizer(passage, text).tokens(self.tokenizer) if self.tokenizer else ()
            for start, end, found in merge(marks, tokens, key=lambda item: item[0]):
                self.flows[-1].gap += text[position:start].replace(BORDER, "")
                position = end
                if isinstance(found, Mark):
                    self._take_mark(found)
                elif token := found.token() if isinstance(found, MarkedWord) else found:
                    self._take_token(token)
            self.flows[-1].gap = (self.flows[-1].gap + text[position:].replace(BORDER, ""))[:100]
            yield from self.finished
            self.finished = []
        self._end_sentence(0)
        yield from self.finished

    def _take_mark(self, mark: Mark) -> None:
        flow = self.flows[-1]
        if mark is Mark.ASIDE_START:
            self.flows.append(_Flow())
        elif mark is Mark.ASIDE_END:
            self._end_sentence(len(self.flows) - 1)
            self.flows.pop()
        elif mark is Mark.WORD_GOES_ON:
            flow.gap = ""
        elif mark in (Mark.SENTENCE_START, Mark.SENTENCE_END):
            flow.has_ended, flow.in_s = True, mark is Mark.SENTENCE_START
        elif not flow.in_s or mark is Mark.DOCUMENT:
            flow.has_ended = flow.opens_paragraph = True
            flow.opens_document |= mark is Mark.DOCUMENT

    def _take_token(self, token: TeiToken) -> None:
        flow = self.flows[-1]
        if flow.sentence.words:
            last = flow.sentence.places[-1]
            is_joined = last.join in ("right", "both") or token.join in ("left", "both")
            if is_joined or (not flow.gap and self.survey.has_spacing):
                flow.sentence.spaces_after[len(flow.sentence.words) - len(last.words)] = ""
            if flow.has_ended or (not flow.in_s and self._ends_at_punctuation(flow, token)):
                self._end_sentence(len(self.flows) - 1)
        sentence = flow.sentence
        if not sentence.words:
            sentence.opens_paragraph |= flow.opens_paragraph
            sentence.opens_document = flow.opens_document
        flow.gap, flow.has_ended, flow.opens_paragraph, flow.opens_document = "", False, False, False
        if len(sentence.words) + len(token.words) > LONGEST_SENTENCE:
            cause = f"a sentence of more than {LONGEST_SENTENCE:,} words"
            raise PastLimit(self.path, token.line, cause, "Give each sentence an <s> of its own")
        sentence.open_multiword(token.form, len(token.words))
        for form, elements in token.words:
            annotated = [one.attributes for one in elements if is_annotated(one.attributes)]
            word = word_of(form, annotated[0], self.pos_field) if annotated else bare_word(form)
            sentence.add(word, self.path, token.line)
            sentence.places.append(token)

    def _end_sentence(self, depth: int) -> None:
        """It waits for the innermost sentence around it that has begun."""
        flow = self.flows[depth]
        if not flow.sentence.words:
            return
        ended, flow.sentence, flow.waiting = [flow.sentence, *flow.waiting], Sentence(), []
        around = next((outer for outer in reversed(range(depth)) if self.flows[outer].sentence.words), None)
        if around is None:
            self.finished += ended
            return
        self.flows[around].waiting += ended
        if len(self.flows[around].waiting) > _MOST_WAITING:
            self._end_sentence(around)

    def _ends_at_punctuation(self, flow: _Flow, token: TeiToken) -> bool:
        """Some documents mark only the words, and leave the punctuation between them."""
        between = "" if self.survey.marks_punctuation else flow.gap.strip()
        return ends_before(flow.sentence, token.form) or bool(between and is_final_punctuation(between))
