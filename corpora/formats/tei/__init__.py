"""TEI: an edition is read as a corpus or as text, and comes back with its words annotated.

A document passes through these steps:

1. `encoding` and `parsing` give its tags and its text, each with its offset.
2. `walking` takes the reading text out of the markup, by `elements` and `languages`, a `passage` at a time.
3. `tokenizing` finds the `tokens` that the document does not mark, and `sentences` groups all of them.
4. `splicing` writes the document's own bytes again, with new tags and `attributes` at those offsets.

`survey` takes the first two steps beforehand. `new_document` writes TEI from any other format.
Every command asks whether its input is TEI, so the later steps are imported only when they are needed.
"""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO, TYPE_CHECKING

from evalkit.corpora.formats.base import Annotated, FileStart, Format
from evalkit.corpora.formats.tei.encoding import as_utf8
from evalkit.corpora.formats.tei.languages import Languages
from evalkit.corpora.formats.tei.parsing import Parser
from evalkit.corpora.formats.tei.survey import Survey, survey_of
from evalkit.corpora.formats.tei.walking import Walker
from evalkit.corpora.sentence import Sentence
from evalkit.support.errors import InputError
from evalkit.support.wording import counted, listing

if TYPE_CHECKING:
    from evalkit.tokenizer import Tokenizer

_ROOT = re.compile(
    rb"(?s)[^<]*+(?:<\?.*?\?>[^<]*+|<!--.*?-->[^<]*+)*+<(?:!DOCTYPE\s+)?(?:[\w.-]+:)?(?:TEI|teiCorpus)(?:\.2)?[\s>\[]"
)


@dataclass(frozen=True)
class Tei(Format):
    """A TEI document. Its words are those in `w` and `pc`, and the tokenizer's where it has too few of them."""

    suffixes = (".xml", ".tei")
    reads_bytes = True
    can_write = True

    name: str
    aliases: tuple[str, ...]
    is_text: bool = False
    """Whether the text outside `w` and `pc` is tokenized, however little of it there is."""
    survey: Survey = field(default_factory=Survey, compare=False)
    tokenizer: "Tokenizer | None" = field(default=None, compare=False)

    def recognise(self, start: FileStart) -> Format | None:
        if start.suffix in (".vrt", ".vert") or not _ROOT.match(start.markup):
            return None
        return self.adapted_to(start, None)

    def adapted_to(self, start: FileStart, columns: Sequence[str] | None) -> Format:
        survey = survey_of(start.path, in_all_languages=self.is_text)
        is_corpus = survey.is_tokenized or survey.has_annotation
        return replace(self if is_corpus else TEI_TEXT, survey=survey)

    @property
    def is_annotated(self) -> bool:  # type: ignore[override]
        return not self.is_text

    def why_no_corpus(self, start: FileStart) -> str:
        return (
            "this TEI document has no annotated <w> elements, so it is no corpus to learn from or to score against. "
            "Annotate it with evalkit tag, and correct the result."
        )

    def with_tokenizer(self, tokenizer: "Callable[[], Tokenizer]") -> Format:
        return self if self.survey.is_tokenized and not self.is_text else replace(self, tokenizer=tokenizer())

    @property
    def note(self) -> str | None:
        survey, notes = self.survey, []
        if survey.unmarked_words and not self.is_text:
            remedy = "tag tokenizes them" + (" with --format tei-text" if survey.is_tokenized else "")
            notes.append(f"{counted(survey.unmarked_words, 'word')} of text outside <w> ({remedy})")
        if survey.words_in_other_languages:
            words, codes = survey.words_in_other_languages, sorted({one.code for one in survey.other_languages})
            remedy = "tag tokenizes them with --format tei-text"
            notes.append(f"about {counted(words, 'word')} whose xml:lang is {listing(codes)} ({remedy})")
        if survey.unmarkable_words:
            notes.append(f"{counted(survey.unmarkable_words, 'word')} in elements where TEI allows no <w>")
        if survey.skipped_words:
            notes.append(f"{survey.skipped_words:,} <w> or <pc> (empty, deleted, or not in the reading text)")
        if survey.includes:
            notes.append(f"{counted(survey.includes, 'link')} to other files (XInclude is not followed)")
        return "Left out " + ", and ".join(notes) if notes else None

    def read(self, lines: Iterable[str], path: Path) -> Iterator[Sentence]:
        from evalkit.corpora.formats.tei.sentences import SentenceReader

        tokenizer = self.tokenizer
        if self.is_text and not tokenizer:
            from evalkit.tokenizer import Tokenizer  # Numba is slow to import

            tokenizer = Tokenizer.default()
        passages = Walker(Parser(as_utf8(path), path), Languages(self.survey.other_languages)).passages()
        return SentenceReader(path, self.survey, tokenizer).read(passages)

    def includes(self, other: Format) -> bool:
        return isinstance(other, Tei)

    def can_write_back(self, fields: Collection[str]) -> bool:
        """Even with `misc`, which is better refused than answered with another document."""
        return True

    def write_back(self, annotated: Annotated, stream: IO[bytes]) -> None:
        from evalkit.corpora.formats.tei import splicing

        _refuse_confidence(annotated)
        splicing.write_back(
            annotated, self.survey.pos_field or ("upos" if "upos" in annotated.fields else "xpos"), stream
        )

    def write(self, annotated: Annotated, stream: IO[bytes]) -> None:
        from evalkit.corpora.formats.tei import new_document

        _refuse_confidence(annotated)
        new_document.write(annotated, stream)


def _refuse_confidence(annotated: Annotated) -> None:
    """TEI's `cert` is the editor's judgement of a whole element, and no place for a model's figure for each layer."""
    if "misc" in annotated.fields:
        raise InputError(
            f"{annotated.path}: TEI has no attribute for --confidence. "
            "Give --review for a list of the doubtful sentences, or --to conllu."
        )


TEI = Tei("TEI", ("tei",))
TEI_TEXT = Tei("TEI text", ("tei-text",), is_text=True)
