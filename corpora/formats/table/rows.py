"""From rows of cells to sentences, for text files and for the sheets of workbooks alike."""

import html
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, repeat
from pathlib import Path
from typing import NamedTuple

from evalkit.corpora.formats.conll import NOT_A_WORD, words_in_range
from evalkit.corpora.formats.conll_batch import take_comment
from evalkit.corpora.formats.sentence_ends import LONGEST_UNMARKED, ends_before
from evalkit.corpora.formats.table.columns import whole_number
from evalkit.corpora.formats.table.escapes import value_of
from evalkit.corpora.formats.table.layout import Layout, Row, open_quote
from evalkit.corpora.sentence import FIELDS, NO_SPACE, Sentence, Token, Word
from evalkit.support.errors import MalformedLine

NEW_PARAGRAPH = "NewPar=Yes"
"""In MISC, as UD defines it."""
MULTIWORD = "mwt"
"""The element around the words of a multiword token in a vertical file."""
_SENTENCES, _PARAGRAPHS, _DOCUMENTS = ("s", "sentence"), ("p", "posting"), ("text", "doc")
_FIRST_WORD = re.compile(r"(\w+_)?1(-\d+)?")
_DATE = re.compile(r"\d+[-. ]+[^\W\d]{3,4}\.?|\d+([-./])\d+\1\d+.*")
_SURELY_ONE_SENTENCE = 100  # words between two marks, in a table that has hardly any
_NEEDS_A_LOOK = re.compile(r"[\t\r\n&']")


class Stretch(NamedTuple):
    """The words from one boundary in a table to the next."""

    sentence: Sentence
    is_marked: bool
    """Whether the table says that this is a sentence. The end of a paragraph or a document does not."""


@dataclass(frozen=True)
class Table:
    """What the rows of one table mean. A word's place in a sentence is this table and the cells of its row."""

    layout: Layout = field(default_factory=Layout)
    columns: tuple[str, ...] = ()
    """The role of each column."""
    has_compound_ids: bool = False
    """Whether an ID such as `3.1` names the sentence and the word."""
    plain_pos: int | None = None
    """The column that is called just `pos` or `tag`, whose content made it UPOS or XPOS."""
    widest_row: int = 0
    """The most cells in any of its first rows."""
    is_guessed: bool = False
    """Whether only their content says what the columns hold."""
    is_pyrrha: bool = False
    lacks_sentence_marks: bool = False
    first_row_out_of_order: int | None = None
    """Set if its rows were sorted by something else than their place in the text."""

    def sentences(self, rows: Iterable[Row], path: Path) -> Iterator[Sentence]:
        """The sentences in the rows below the header."""
        for sentence, is_marked in self.stretches(rows, path):
            if self.lacks_sentence_marks and not (is_marked and len(sentence.words) <= _SURELY_ONE_SENTENCE):
                yield from _cut_at_punctuation(sentence)
            else:
                yield sentence

    def stretches(self, rows: Iterable[Row], path: Path) -> Iterator[Stretch]:
        """The words between the table's own boundaries. Without sentence marks, long stretches come in parts."""
        layout, has_labels = self.layout, not {"id", "sentence", "document"}.isdisjoint(self.columns)
        sentence, labels = Sentence(), {"sentence": "", "document": ""}
        opened_by_mark = was_cut = False
        for number, cells in rows:
            identifier: str | None = None
            is_mark = opens_document = opens_paragraph = ends = False
            if "<" in cells[0] and (tag := layout.markup(cells)):
                element, opens = tag[2].lower(), not tag[1]
                is_mark, ends = element in _SENTENCES, element in (*_PARAGRAPHS, *_DOCUMENTS)
                opens_document, opens_paragraph = opens and element in _DOCUMENTS, opens and element in _PARAGRAPHS
                _take_markup(tag, sentence)
            elif not "".join(cells).strip(" \t"):
                # Where sentences have numbers, an empty row is just an empty row.
                is_mark = bool(sentence.words) and not labels["sentence"]
            elif cells[0].startswith("#") and self.is_comment(cells):
                ahead = Sentence()
                take_comment(layout.delimiter.join(cells), ahead)
                opens_document, opens_paragraph = ahead.opens_document, ahead.opens_paragraph
                ends = opens_paragraph
            elif layout.is_header(cells) or self._is_remark(cells):
                continue
            elif has_labels:
                identifier, new = self.identifiers(cells, path, number)
                changed = [role for role in new if new[role] != labels[role]]
                labels |= new
                ends = opens_document = "document" in changed
                starts_again = bool(sentence.words) and bool(_FIRST_WORD.fullmatch(identifier))
                is_mark = starts_again or "sentence" in changed or (ends and "sentence" in new)
            else:
                identifier = ""
            if (ends or is_mark) and sentence.words:
                yield Stretch(sentence, opened_by_mark and not was_cut)
                sentence, opened_by_mark, was_cut = Sentence(), False, False
            opened_by_mark |= is_mark
            sentence.opens_document |= opens_document
            sentence.opens_paragraph |= opens_paragraph
            if identifier is None:
                continue
            if self.lacks_sentence_marks and len(sentence.words) > 2 * LONGEST_UNMARKED:
                *finished, sentence = _cut_at_punctuation(sentence)
                yield from (Stretch(part, False) for part in finished)
                was_cut = True
            self._add_row(cells, identifier, sentence, path, number)
        if sentence.words:
            yield Stretch(sentence, opened_by_mark and not was_cut)

    def word(self, cells: list[str], path: Path, number: int) -> Word:
        """A row as a word. One that is too short or too long is refused."""
        if len(cells) != len(self.columns) or 0 < len(self.layout.header) < len(cells):
            self._check_width(cells, path, number)
            cells = cells + [""] * (len(self.columns) - len(cells))
        word = ["_" if at is None else cells[at].strip(" ") or "_" for at in self._places_of_fields]
        word[0] = cells[self.place_of["form"]].strip(" ")
        if self.categories:
            values = ((name, cells[at].strip(" ")) for name, at in self.categories.items())
            features = [name + whole_number(value) for name, value in values if value.strip("_-")]
            word[-1] = "|".join([word[-1], *features]).removeprefix("_|")
        if _NEEDS_A_LOOK.search("".join(word)):
            word = [value_of(cell, self.layout) for cell in word]
            if re.search(r"[\t\r\n]", "".join(word)):
                if self.layout.sheet:
                    raise MalformedLine(path, number, "a tab or a line break inside a cell", "Give each word a row")
                raise open_quote(path, number)
        return tuple(word)

    def is_comment(self, cells: list[str]) -> bool:
        """Where the first column is no word, `#note` alone and any text after a lone `#` are comments too."""
        if not cells[0].startswith("#"):
            return False
        is_note = not "".join(cells[1:]).strip() or (cells[0] == "#" and self.layout.delimiter == " ")
        return self.layout.is_comment(cells) or (self.columns[0] in ("id", "sentence") and is_note)

    @cached_property
    def place_of(self) -> dict[str, int]:
        """The column of each role."""
        return {role: at for at, role in enumerate(self.columns) if role != "_"}

    @cached_property
    def categories(self) -> dict[str, int]:
        """The columns of single feature categories, by names such as `Case=`."""
        return {role: at for role, at in self.place_of.items() if role.endswith("=")}

    @cached_property
    def _places_of_fields(self) -> list[int | None]:
        return [self.place_of.get(name) for name in FIELDS]

    @cached_property
    def _places_of_labels(self) -> list[tuple[str, int]]:
        return [(role, self.place_of[role]) for role in ("sentence", "document") if role in self.place_of]

    def _is_remark(self, cells: list[str]) -> bool:
        """A row with no word and no annotation, but with something in the user's own columns, such as a lacuna."""
        at = self.place_of["form"]
        if at >= len(cells) or cells[at] or len(cells) > max(len(self.columns), len(self.layout.header)):
            return False
        filled = {role for role, cell in zip(chain(self.columns, repeat("_")), cells, strict=False) if cell.strip()}
        return "_" in filled and filled <= {"_", "sentence", "document"}

    def _cell(self, cells: list[str], role: str) -> str:
        at = self.place_of.get(role, len(cells))
        return cells[at] if at < len(cells) else ""

    def _add_row(self, cells: list[str], identifier: str, sentence: Sentence, path: Path, number: int) -> None:
        """Add a word, or open a multiword token. An empty node is passed over."""
        size = 0
        if (
            identifier
            and not identifier.isdecimal()
            and NOT_A_WORD.fullmatch(identifier)
            and not (size := words_in_range(identifier))
        ):
            return
        if misc := self._cell(cells, "misc"):
            if NO_SPACE in misc:
                sentence.spaces_after[len(sentence.words)] = ""
            sentence.opens_paragraph |= not sentence.words and NEW_PARAGRAPH in misc
        if size:
            sentence.open_multiword(self.word(cells, path, number)[0], size)
        else:
            sentence.add(self.word(cells, path, number), path, number)
            sentence.places.append((self, cells))

    def _check_width(self, cells: list[str], path: Path, number: int) -> None:
        header, delimiter = self.layout.header, self.layout.delimiter
        if self.layout.sheet:  # its cells cannot have slipped
            return
        if header and "".join(cells[len(header) :]).strip():
            cause = f"{len(cells)} cells under a header of {len(header)}"
            raise MalformedLine(path, number, cause, f"Put quotes around a cell that holds {delimiter!r}")
        # Editors strip the tabs after a word without annotation, but such a row could also be a title.
        could_be_text = re.search(r"\S[ \t,;]+\S|```", cells[0]) or (number == 1 and not header)
        if len(cells) <= self.place_of["form"] or (len(cells) == 1 < len(self.columns) and could_be_text):
            cause = (
                f"{cells[0][:40]!r} stands in a row of {len(cells)} where the others have {len(self.columns)} columns"
            )
            raise MalformedLine(path, number, cause, f"Delete the row, or separate its columns with {delimiter!r}")

    def identifiers(self, cells: list[str], path: Path, number: int) -> tuple[str, dict[str, str]]:
        """A row's word ID, and the labels of its sentence and its document where it has any."""
        identifier, labels = _label(self._cell(cells, "id")), {}
        for role, at in self._places_of_labels:
            if at < len(cells) and (label := _label(cells[at])) not in ("", "_"):
                labels[role] = label
        if identifier.isdecimal():  # most rows
            return identifier, labels
        if self.has_compound_ids and NOT_A_WORD.fullmatch(identifier):
            return "", {"sentence": re.split(r"[-.]", identifier)[0]} | labels
        if _DATE.fullmatch(identifier):
            cause = f"the ID {identifier!r} looks like a range such as 1-2 that a spreadsheet has made a date"
            raise MalformedLine(path, number, cause, "Write the range again, in a column formatted as text")
        return identifier, labels


def _label(cell: str) -> str:
    """An ID or a label, the same in the digits of any script. Chinese and Japanese keyboards type full-width ones."""
    return whole_number(cell if cell.isascii() else re.sub(r"\d", lambda digit: str(int(digit[0])), cell))


def _take_markup(tag: re.Match[str], sentence: Sentence) -> None:
    """Note what an element inside a sentence says about its tokens."""
    element, n_words = tag[2].lower(), len(sentence.words)
    if element == "g" and n_words:  # "glue"
        sentence.spaces_after[sentence.tokens()[-1].first_word if sentence.multiwords else n_words - 1] = ""
    elif element == MULTIWORD and (found := re.search(r' form="([^"]*)" words="(\d{1,4})"', tag[0])):
        sentence.open_multiword(html.unescape(found[1]), int(found[2]))


def _cut_at_punctuation(stretch: Sentence) -> list[Sentence]:
    """The sentences in a stretch of words. No multiword token is cut."""
    parts = [Sentence(opens_document=stretch.opens_document, opens_paragraph=stretch.opens_paragraph)]
    start = token_end = 0
    for index in range(len(stretch.words) + 1):  # a range may wait for its words at the very end
        has_word = index < len(stretch.words)
        if has_word and index >= token_end and ends_before(parts[-1], stretch.words[index][0]):
            parts.append(Sentence())
            start = index
        part = parts[-1]
        if token := stretch.multiwords.get(index):
            part.multiwords[index - start] = Token(token.form, index - start, token.n_words)
            token_end = index + token.n_words
        if index in stretch.spaces_after:
            part.spaces_after[index - start] = stretch.spaces_after[index]
        if has_word:
            part.words.append(stretch.words[index])
            part.lines.append(stretch.lines[index])
            part.places.append(stretch.places[index])
    return parts
