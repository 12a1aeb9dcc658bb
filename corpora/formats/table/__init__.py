"""One word a row: TSV and CSV, vertical and CWB files, and LemmaTag's three columns."""

import html
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from evalkit.corpora.formats.base import MARKUP_LINE, FileStart, Format, NotACorpus, tokens_of
from evalkit.corpora.formats.conll import NOT_A_WORD, take_comment, usual_width, words_in_range
from evalkit.corpora.formats.table import columns as roles
from evalkit.corpora.formats.table.layout import Layout, open_quote
from evalkit.corpora.sentence import FIELDS, NO_SPACE, Sentence, Word
from evalkit.support.errors import InputError, MalformedLine

_FIRST_WORD = re.compile(r"(\w+_)?1(-\d+)?")
_DOCUMENTS, _PARAGRAPHS = ("text", "doc"), ("p", "posting")
_NO_MARKS = Sentence()
_DATE = re.compile(r"\d+[-. ]+[^\W\d]{3,4}\.?|\d+([-./])\d+\1\d+.*")
_CONLLU_ROLES = ["id", "form", "lemma", "upos", "xpos", "feats", "_", "_", "_", "misc"]
_MOST_SPACED_COLUMNS = 15
_SURELY_REGULAR = 20  # rows; prose never has so many lines with the same number of words


@dataclass(frozen=True)
class TableFormat(Format):
    """A table. `adapted_to` gives the one that has the layout and the columns of a particular file."""

    suffixes = (".tsv", ".csv", ".vrt", ".vert")

    name: str
    aliases: tuple[str, ...]
    columns: tuple[str, ...] = ()
    """The role of each column."""
    layout: Layout = field(default_factory=Layout)
    has_compound_ids: bool = False
    """Whether an ID such as `3.1` names the sentence and the word."""

    def recognise(self, start: FileStart) -> Format | None:
        is_table = start.is_tabular or not start.text_lines or _has_spaced_columns(start)
        return self.adapted_to(start, None) if is_table else None

    def adapted_to(self, start: FileStart, columns: Sequence[str] | None) -> "TableFormat":
        """The columns are those that the user names, or its header, or else its content."""
        layout, names = Layout.of(start), columns or self.columns
        rows = layout.first_words(start)
        found = _given_columns(names, rows, start) if names else _found_columns(layout, rows, start)
        if layout.header:
            has_title = any(line.strip(" \t,;") for line in start.lines[: layout.skip - 1])
            name = f"table, below its header on line {layout.skip}" if has_title else "table"
        else:
            name = "CWB vertical" if layout.has_structure else "vertical"
        return TableFormat(
            name, self.aliases, roles.settle_pos(found, rows), layout, roles.has_compound_ids(found, rows)
        )

    def read(self, lines: Iterable[str], path: Path) -> Iterator[Sentence]:
        sentence, labels = Sentence(), {"sentence": "", "document": ""}
        is_numbered = "sentence" in self.columns or self.has_compound_ids
        for number, cells in self.layout.rows(lines, path):
            markup = MARKUP_LINE.fullmatch(cells[0].strip()) if self.layout.has_structure and len(cells) == 1 else None
            identifier, ends, ahead = None, False, _NO_MARKS
            if markup:
                element, opens = markup[2].lower(), not markup[1]
                ends = element in ("s", "sentence", *_PARAGRAPHS, *_DOCUMENTS)
                ahead = Sentence(
                    opens_document=opens and element in _DOCUMENTS, opens_paragraph=opens and element in _PARAGRAPHS
                )
                if element == "g" and sentence.words:  # "glue"
                    sentence.spaces_after[len(sentence.words) - 1] = ""
            elif not "".join(cells).strip(" \t"):
                ends = not is_numbered  # where sentences have numbers, an empty row is just an empty row
            elif self._is_comment(cells):
                ahead = Sentence()
                take_comment(self.layout.delimiter.join(cells), ahead)
                ends = ahead.opens_paragraph
            elif tuple(cells) != self.layout.header:
                identifier, new = self._identifiers(cells, path, number)
                if changed := [role for role in new if new[role] != labels[role]]:
                    labels |= new
                    ahead = Sentence(opens_document="document" in changed)
                ends = bool(changed) or bool(_FIRST_WORD.fullmatch(identifier))
            if ends and sentence.words:
                yield sentence
                sentence = Sentence()
            sentence.opens_document |= ahead.opens_document
            sentence.opens_paragraph |= ahead.opens_paragraph
            if identifier is not None:
                self._add_row(cells, identifier, sentence, path, number)
        if sentence.words:
            yield sentence

    def _add_row(self, cells: list[str], identifier: str, sentence: Sentence, path: Path, number: int) -> None:
        """Add a word, or open a multiword token. An empty node is passed over."""
        size = words_in_range(identifier)
        if not size and NOT_A_WORD.fullmatch(identifier):
            return
        if "misc" in self.columns and NO_SPACE in "".join(roles.cells_of("misc", self.columns, [cells])):
            sentence.spaces_after[len(sentence.words)] = ""
        if size:
            sentence.open_multiword(self.word(cells, path, number)[0], size)
        else:
            sentence.add(self.word(cells, path, number), path, number)

    def word(self, cells: list[str], path: Path, number: int) -> Word:
        """A row as a word. One that is too short or too long is refused."""
        row = {role: cell.strip(" ") for role, cell in zip(self.columns, cells, strict=False)}
        header, delimiter = self.layout.header, self.layout.delimiter
        if header and "".join(cells[len(header) :]).strip():
            cause = f"{len(cells)} cells under a header of {len(header)}"
            raise MalformedLine(path, number, cause, f"Put quotes around a cell that holds {delimiter!r}")
        # Editors strip the tabs after a word without annotation, but such a row could also be a title.
        could_be_text = re.search(r"\S[ \t,;]+\S|```", cells[0]) or (number == 1 and not header)
        if "form" not in row or (len(cells) == 1 < len(self.columns) and could_be_text):
            cause = (
                f"{cells[0][:40]!r} stands in a row of {len(cells)} where the others have {len(self.columns)} columns"
            )
            raise MalformedLine(path, number, cause, f"Delete the row, or separate its columns with {delimiter!r}")
        word = [row["form"], *(row.get(name) or "_" for name in FIELDS[1:])]
        features = [
            name + roles.whole_number(row[name]) for name in row if name.endswith("=") and row[name].strip("_-")
        ]
        if features:
            word[-1] = "|".join([word[-1], *features]).removeprefix("_|")
        if self.layout.has_structure:
            word = [re.sub(r"&(amp|lt|gt|quot|apos|#\d{2,});", _unescape, cell) for cell in word]
        if re.search(r"[\t\r\n]", "".join(word)):
            raise open_quote(path, number)
        return tuple(word)

    def _identifiers(self, cells: list[str], path: Path, number: int) -> tuple[str, dict[str, str]]:
        """A row's word ID, and the labels of its sentence and its document where it has any."""
        row = dict(zip(self.columns, cells, strict=False))
        identifier = roles.whole_number(row.get("id", ""))
        labels = {role: roles.whole_number(row[role]) for role in ("sentence", "document") if row.get(role, "").strip()}
        if self.has_compound_ids and NOT_A_WORD.fullmatch(identifier):
            return "", {"sentence": re.split(r"[-.]", identifier)[0]} | labels
        if _DATE.fullmatch(identifier):
            cause = f"the ID {identifier!r} looks like a range such as 1-2 that a spreadsheet has made a date"
            raise MalformedLine(path, number, cause, "Write the range again, in a column formatted as text")
        return identifier, labels

    def _is_comment(self, cells: list[str]) -> bool:
        """Where the first column is no word, `#note` alone and any text after a lone `#` are comments too."""
        if not cells[0].startswith("#"):
            return False
        is_note = not "".join(cells[1:]).strip() or (cells[0] == "#" and self.layout.delimiter == " ")
        return self.layout.is_comment(cells) or (self.columns[0] in ("id", "sentence") and is_note)


class TableWithHeader(TableFormat):
    """It is asked before the CoNLL formats, whose rows a table's may resemble."""

    def recognise(self, start: FileStart) -> Format | None:
        return self.adapted_to(start, None) if Layout.with_header(start) else None


def _given_columns(names: Sequence[str], rows: roles.Rows, start: FileStart) -> list[str]:
    given = roles.named_by_user(names)
    if rows and set(given[max(map(len, rows)) :]) - {"_"}:
        raise InputError(f"{start.path}: --columns names more columns than the file has. {start.excerpt()}")
    return given


def _found_columns(layout: Layout, rows: roles.Rows, start: FileStart) -> list[str]:
    if layout.header:
        found: Sequence[str] | None = [roles.role_of(cell) for cell in layout.header]
    elif not rows:
        found = ["form"]
    elif all(len(row) == len(_CONLLU_ROLES) and row[0][:1].isdigit() for row in rows):
        found = _CONLLU_ROLES
    else:
        found = roles.by_content(rows)
    forms = roles.cells_of("form", found or (), rows)
    if 2 * sum(len(form.split()) > 2 for form in forms) > len(forms):
        raise NotACorpus(
            f"{start.path}: its rows hold phrases or sentences, not words. {start.excerpt()}\n"
            "For running text give --format text. If these are words, name the columns with --columns."
        )
    if not found:
        raise InputError(
            f"{start.path}: cannot tell what its columns hold. {start.excerpt()}\n"
            "Name them in order, with _ for those to skip, as in --columns form,xpos,_,lemma. "
            "The names are form, lemma, upos, xpos, feats, id, sentence, document. For running text give --format text."
        )
    found = roles.corrected_by_content(found, rows)
    if not roles.is_usable(found):
        cause = "the header has no column called form, word or token, or two columns for the same thing"
        raise MalformedLine(start.path, layout.skip, cause, "Rename them, or name them all with --columns")
    return found


def _has_spaced_columns(start: FileStart) -> bool:
    """Whether a file without tabs is a table. Short lines of text can be as regular, but not for long, and their
    later words are not in capitals."""
    rows = [tokens_of(line) for line in start.text_lines if not line.startswith("# ")]
    width = usual_width(rows)
    if len(rows) < 2 or width > _MOST_SPACED_COLUMNS:
        return False
    is_regular = sum(len(row) == width for row in rows) >= 0.9 * len(rows)
    in_capitals = [
        2 * sum(len(row) > column and len(row[column]) > 1 and row[column][:2].isupper() for row in rows) > len(rows)
        for column in range(width)
    ]
    has_tags = not in_capitals[0] and any(in_capitals[1:] if is_regular else in_capitals[1:2])
    has_ids = width > 1 and "id" in (roles.by_content(rows) or ())
    return has_tags or (is_regular and (width == 1 or has_ids or len(rows) >= _SURELY_REGULAR))


def _unescape(entity: re.Match[str]) -> str:
    return html.unescape(entity[0])


TABLE = TableWithHeader("table", ("table", "csv", "tsv"))
VERTICAL = TableFormat("vertical", ("vertical",))
LEMMATAG = replace(TABLE, aliases=("lemmatag",), columns=("form", "lemma", "xpos"))
