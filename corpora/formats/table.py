"""One word a row: TSV and CSV, vertical and CWB files, and LemmaTag's three columns."""

import csv
import html
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from evalkit.corpora.files import LONGEST_LINE
from evalkit.corpora.formats.conll import NEWDOC, NOT_A_WORD
from evalkit.corpora.formats.sentence import FIELDS, Sentence
from evalkit.support.errors import MalformedLine

ROLES = (*FIELDS, "id", "sentence", "document", "_")
"""What a column can hold. A name that ends in `=`, such as `Case=`, is one feature category."""
STRUCTURE = re.compile(r"<(/?)([A-Za-z_?!][^\s>/]*)[^\t]*>")
_FIRST_WORD = re.compile(r"(\w+_)?1")

csv.field_size_limit(LONGEST_LINE)


@dataclass(frozen=True)
class TableFormat:
    name: str
    columns: tuple[str, ...]
    delimiter: str = "\t"
    """A space stands for any run of spaces."""
    quoted: bool = False
    header: tuple[str, ...] = ()
    """The header's cells. Joined files repeat it."""
    skip: int = 0
    """How many lines come before the rows."""
    has_structure: bool = False
    """CWB's XML lines mark sentences and texts, and its cells have entities."""

    def read(self, lines: Iterable[str], path: Path) -> Iterator[Sentence]:
        sentence, labels = Sentence(), {"sentence": "", "document": ""}
        is_numbered = "sentence" in self.columns
        for number, cells in self.rows(lines, path):
            row = dict(zip(self.columns, cells, strict=False))
            markup = STRUCTURE.fullmatch(cells[0].strip()) if self.has_structure and len(cells) == 1 else None
            is_word = ends = opens_document = False
            if markup:
                ends = markup[2].lower() in ("s", "sentence", "p", "text", "doc", "posting")
                opens_document = markup[2].lower() in ("text", "doc") and not markup[1]
            elif not "".join(cells).strip(" \t"):
                ends = not is_numbered  # where sentences have numbers, an empty row is just an empty row
            elif self._is_comment(cells):
                ends = opens_document = bool(NEWDOC.match(cells[0]))
            elif tuple(cells) != self.header and not NOT_A_WORD.fullmatch(row.get("id", "").strip()):
                new = {role: row[role].strip() for role in labels if row.get(role, "").strip()}
                changed = [role for role in new if new[role] != labels[role]]
                labels |= new
                is_word, opens_document = True, "document" in changed
                ends = bool(changed) or bool(_FIRST_WORD.fullmatch(row.get("id", "").strip()))
            if ends and sentence.words:
                yield sentence
                sentence = Sentence()
            sentence.opens_document |= opens_document
            if is_word:
                sentence.add(self.word(cells, path, number), path, number)
        if sentence.words:
            yield sentence

    def rows(self, lines: Iterable[str], path: Path) -> Iterator[tuple[int, list[str]]]:
        text = (line.lstrip("\ufeff") for line in islice(lines, self.skip, None))
        if not self.quoted:
            for number, line in enumerate(text, self.skip + 1):
                row = line.rstrip("\r\n")
                yield (
                    number,
                    re.split(r"[ \t]+", row.strip(" \t")) if self.delimiter == " " else row.split(self.delimiter),
                )
            return
        reader, number = csv.reader(text, delimiter=self.delimiter, strict=True), self.skip + 1
        try:
            for cells in reader:
                yield number, cells or [""]
                number = self.skip + reader.line_num + 1
        except csv.Error:
            raise _open_quote(path, number) from None

    def _is_comment(self, cells: list[str]) -> bool:
        """`#` is a word too, but then it has a tag, or an ID before it."""
        if not cells[0].startswith("#"):
            return False
        is_alone = not "".join(cells[1:]).strip()
        return self.columns[0] in ("id", "sentence") or (is_alone and cells[0].startswith("# "))

    def word(self, cells: list[str], path: Path, number: int) -> tuple[str, ...]:
        row = dict(zip(self.columns, cells, strict=False))
        if self.header and "".join(cells[len(self.header) :]).strip():
            cause = f"{len(cells)} cells under a header of {len(self.header)}"
            raise MalformedLine(path, number, cause, f"Put quotes around a cell that holds {self.delimiter!r}")
        # Editors strip the tabs after a word without annotation, but such a row could also be a title.
        could_be_text = re.search(r"\S[ \t,;]+\S|```", cells[0]) or (number == 1 and not self.header)
        if "form" not in row or (len(cells) == 1 < len(self.columns) and could_be_text):
            cause = (
                f"{cells[0][:40]!r} stands in a row of {len(cells)} where the others have {len(self.columns)} columns"
            )
            raise MalformedLine(path, number, cause, f"Delete the row, or separate its columns with {self.delimiter!r}")
        word = [row.get(name) or "_" * (name != "form") for name in FIELDS]
        features = [name + row[name].strip() for name in row if name.endswith("=") and row[name].strip(" _")]
        if features:
            word[-1] = "|".join([word[-1], *features]).removeprefix("_|")
        if self.has_structure:
            word = [re.sub(r"&(amp|lt|gt|quot|apos|#\d{2,});", _unescape, cell) for cell in word]
        if re.search(r"[\t\r\n]", "".join(word)):
            raise _open_quote(path, number)
        return tuple(word)


def _unescape(entity: re.Match[str]) -> str:
    return html.unescape(entity[0])


def _open_quote(path: Path, line: int) -> MalformedLine:
    cause = "a quote that is not closed, or a tab or line break inside a cell"
    return MalformedLine(path, line, cause, 'Write the word " as """", and keep each word on one line')
