"""The CoNLL family: one numbered word a line, in columns."""

import codecs
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import IO

import numpy as np

from evalkit.corpora.batch import Batch
from evalkit.corpora.corpus import MISSING, Column
from evalkit.corpora.files import Lines
from evalkit.corpora.formats.base import Annotated, FileStart, Format, as_text, with_attributes
from evalkit.corpora.formats.conll_batch import ConllBatch, LineKinds
from evalkit.corpora.formats.conllu_writer import as_conllu_sentence
from evalkit.corpora.formats.grid import Grid
from evalkit.corpora.sentence import FIELDS, LONGEST_SENTENCE, Sentence, empty_form, too_long
from evalkit.corpora.tags import is_upos
from evalkit.support.arrays import Array
from evalkit.support.errors import MalformedLine
from evalkit.support.memory import reuse_large_blocks
from evalkit.support.wording import counted

NOT_A_WORD = re.compile(r"\d+[-.]\d+")  # a multiword range or an empty node
WORD_ID = re.compile(r"(?:\w+_)?(\d+)")  # TIGER numbers its words 12_1, 12_2, ...
_RANGE = re.compile(r"(\d{1,9})-(\d{1,9})")
_OPENS_SENTENCE = re.compile(r"#\s*(sent_id|newdoc|newpar|text)\b|(\w+_)?1(-\d+)?\Z")
_DECLARATION = re.compile(r"#\s*global\.columns")
_STANDARD = ["id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc"]
_BATCH_BYTES = 1 << 22
_MOST_DIGITS = 3


@dataclass(frozen=True)
class Conll(Format):
    """Reads and writes any member of the family. The subclasses say how each is recognised."""

    name: str
    aliases: tuple[str, ...]
    columns: Mapping[str, int] = field(hash=False)
    """Where each field stands, counting from 0."""
    fewest: int
    most: int | None
    """A row has from `fewest` to `most` columns."""
    predicted: Mapping[str, int] = field(default_factory=dict, hash=False)
    """CoNLL-2009 has a second column for each layer, for a tool's output."""

    def read(self, lines: Lines, path: Path) -> Iterator[Sentence]:
        """Sentences with all their lines. Only the last can be without words."""
        for batch in self.batches(lines, path):
            yield from batch.sentences

    def batches(self, lines: Lines, path: Path) -> Iterator[Batch]:
        """The last sentence of each stretch of the file may go on, so it is read again with the next."""
        reuse_large_blocks()
        rest, first_line = b"", 1
        for stretch, is_last in _stretches(lines):
            grid = Grid.of(b"".join([rest, *stretch]))
            kinds = self._kinds(grid)
            starts = kinds.sentence_starts()
            if errors := list(self._errors(grid, kinds, starts, path, first_line)):
                raise min(errors, key=lambda error: error.line)
            if not is_last:
                rest, grid, starts = grid.data[grid.starts[starts[-1]] :], grid.head(starts[-1]), starts[:-1]
            if len(starts):
                yield ConllBatch(grid, kinds, starts, first_line, self.columns)
            first_line += grid.n_lines

    def can_write_back(self, fields: Collection[str]) -> bool:
        return set(fields) <= self.columns.keys()

    def write_back(self, annotated: Annotated, stream: IO[bytes]) -> None:
        encoder = codecs.getincrementalencoder(annotated.encoding)()
        is_utf8 = codecs.lookup(annotated.encoding).name == "utf-8"
        for batch, fields in annotated.batches:
            assert isinstance(batch, ConllBatch)
            data = self._with_fields(batch.grid, batch.word_lines, fields, annotated.fields)
            stream.write(data if is_utf8 else encoder.encode(str(data, "utf-8")))

    def other_columns(self, sentence: Sentence) -> dict[str, list[str]]:
        rows = [sentence.source[line - sentence.first_line].rstrip("\r\n").split("\t") for line in sentence.lines]
        others = {name: column for name, column in self.columns.items() if name not in FIELDS}
        return {name: [row[at] or "_" if at < len(row) else "_" for row in rows] for name, at in others.items()}

    def as_output(self) -> "Conll":
        """Reads the columns of a tool's output, where the format has such."""
        return replace(self, columns={**self.columns, **self.predicted}) if self.predicted else self

    def _kinds(self, grid: Grid) -> LineKinds:
        """Most lines are empty or start with a small number. Only the others are looked at one by one."""
        starts, ends = grid.spans(np.arange(grid.n_lines), 0)
        is_empty, is_number = (starts == ends) & (grid.widths == 1), _are_numbers(grid, starts, ends)
        kinds = LineKinds(~is_empty, is_empty, (ends - starts == 1) & (grid.bytes_at(starts) == ord("1")))
        others = np.flatnonzero(~is_empty & ~is_number)
        for line, cell in zip(others.tolist(), grid.cut(others, 0), strict=True):
            identifier = cell.decode().lstrip("\ufeff").strip()
            if identifier.startswith("#"):
                kinds.comments[line], kinds.is_word[line] = identifier, False
            elif NOT_A_WORD.fullmatch(identifier):
                kinds.is_word[line], cells = False, grid.cells(line)
                if len(cells) > self.columns["form"] and (size := words_in_range(identifier)):
                    kinds.ranges[line] = cells[self.columns["form"]], size
            elif not identifier and not "".join(grid.cells(line)).replace("\ufeff", "").strip():
                kinds.is_empty[line], kinds.is_word[line] = True, False
            elif not WORD_ID.fullmatch(identifier):
                kinds.malformed.append(line)
            kinds.opens_sentence[line] = bool(_OPENS_SENTENCE.match(identifier))
        return kinds

    def _errors(
        self, grid: Grid, kinds: LineKinds, starts: Array, path: Path, first_line: int
    ) -> Iterator[MalformedLine]:
        """The first of each kind."""
        words = np.flatnonzero(kinds.is_word)
        widths = grid.widths[words]
        too_wide = (line for line in words[widths > (self.most or 10_000)].tolist() if not self._is_padded(grid, line))
        for line in (*kinds.malformed[:1], *words[widths < self.fewest][:1].tolist(), *islice(too_wide, 1)):
            yield self._malformed(path, first_line + line, grid.cells(line))
        form_starts, form_ends = grid.spans(words, self.columns["form"])
        suspects = words[(form_starts == form_ends) | (grid.bytes_at(form_starts) == ord(" "))]
        forms = zip(suspects.tolist(), grid.cut(suspects, self.columns["form"]), strict=True)
        for line in [line for line, form in forms if not form.strip(b" ")][:1]:
            yield empty_form(path, first_line + line)
        first_words = np.searchsorted(words, starts)
        for first in first_words[np.diff(first_words, append=len(words)) > LONGEST_SENTENCE][:1]:
            yield too_long(path, first_line + int(words[first + LONGEST_SENTENCE]))

    def _with_fields(self, grid: Grid, lines: Array, fields: Mapping[str, Column], names: Sequence[str]) -> memoryview:
        """The text with these fields in the lines of its words. Every other byte stays as it was.

        `names` are the fields of the whole file: a batch without words has none.
        """
        new = {
            columns[name]: column
            for columns in (self.columns, self.predicted)
            for name, column in fields.items()
            if name in columns
        }
        if "misc" in fields:
            old = Column.of(map(bytes.decode, grid.cut(lines, self.columns["misc"])))
            new[self.columns["misc"]] = old.zip(
                fields["misc"], lambda misc, added: with_attributes(misc, added) if added else MISSING
            )
        return grid.replaced(lines, new)

    def _is_padded(self, grid: Grid, line: int) -> bool:
        """Spreadsheets fill rows up with empty cells."""
        return not "".join(grid.cells(line)[self.most :]).strip()

    def _malformed(self, path: Path, number: int, cells: list[str]) -> MalformedLine:
        if len(cells) == 1:
            cause = f"{cells[0][:60]!r} is no {self.name} row"
            return MalformedLine(path, number, cause, "Separate its columns with tabs, or start a comment with #")
        if not WORD_ID.fullmatch(cells[0].lstrip("\ufeff").strip()):
            cause = f"{cells[0][:60]!r} is no word ID"
            return MalformedLine(path, number, cause, "Start the row with the word's number, or a comment with #")
        wanted = self.fewest if self.most == self.fewest else f"{self.fewest} or more"
        cause = f"{len(cells)} columns where {self.name} has {wanted}"
        return MalformedLine(path, number, cause, "Write _ in empty columns, with one tab between columns")


class Conllu(Conll):
    """CoNLL-U, and CoNLL-U Plus."""

    suffixes = (".conllu", ".conllup")
    can_write = True

    def write(self, annotated: Annotated, stream: IO[bytes]) -> None:
        with as_text(stream) as text:
            for number, (sentence, columns) in enumerate(annotated.in_full(), 1):
                text.write(as_conllu_sentence(sentence, columns, number))

    def recognise(self, start: FileStart) -> Format | None:
        if any(map(_DECLARATION.match, start.lines[:5])):
            return self.adapted_to(start, None)
        if start.suffix == ".conllu" and not _is_delimited_otherwise(start):
            return self
        rows = numbered_rows(start)
        coarse = [row[3] for row in rows if row[3] != "_"]
        return self if usual_width(rows) == self.fewest and (is_upos(coarse) or not coarse) else None

    def adapted_to(self, start: FileStart, columns: Sequence[str] | None) -> Format:
        """CoNLL-U Plus declares its columns, and its rows may be longer than that says."""
        declaration = next(filter(_DECLARATION.match, start.lines[:5]), None)
        if not declaration:
            return self
        names = declaration.partition("=")[2].lower().split()
        if "form" not in names:
            line = start.lines.index(declaration) + 1
            raise MalformedLine(start.path, line, "none of the columns is FORM", "Call the column of the words so")
        declared = {name: names.index(name) for name in self.columns if name in names}
        fewest = max(declared.get(name, 0) for name in FIELDS) + 1
        if names[0] != "id":
            return UnnumberedConlluPlus("CoNLL-U Plus", self.aliases, declared, fewest, None, names=tuple(names))
        return replace(
            self, name=self.name if names == _STANDARD else "CoNLL-U Plus", columns=declared, fewest=fewest, most=None
        )


@dataclass(frozen=True)
class UnnumberedConlluPlus(Conll):
    """CoNLL-U Plus whose rows do not start with an ID. Only empty lines end its sentences."""

    suffixes = (".conllup",)

    names: tuple[str, ...] = ()
    """All the columns that it declares."""

    def recognise(self, start: FileStart) -> Format | None:
        """`Conllu` does that."""
        return None

    def can_write_back(self, fields: Collection[str]) -> bool:
        """The columns that it lacks are added."""
        return True

    def _kinds(self, grid: Grid) -> LineKinds:
        id_column = self.names.index("id") if "id" in self.names else None
        kinds = LineKinds(*np.zeros((3, grid.n_lines), bool))
        for line, text in enumerate(grid.lines()):
            cells = text.lstrip("\ufeff").rstrip("\r\n").split("\t")
            identifier = cells[id_column] if id_column is not None and id_column < len(cells) else ""
            if not "".join(cells).strip(" "):
                kinds.is_empty[line] = True
            elif self._is_comment(cells):
                kinds.comments[line] = cells[0]
            elif NOT_A_WORD.fullmatch(identifier) and len(cells) >= self.fewest:
                kinds.ranges[line] = cells[self.columns["form"]], words_in_range(identifier)
            else:
                kinds.is_word[line] = True
        return kinds

    def _malformed(self, path: Path, number: int, cells: list[str]) -> MalformedLine:
        cause = f"{counted(len(cells), 'column')} where # global.columns names {len(self.names)}"
        return MalformedLine(path, number, cause, "Write _ in empty columns, with one tab between columns")

    def _with_fields(self, grid: Grid, lines: Array, fields: Mapping[str, Column], names: Sequence[str]) -> memoryview:
        added = [name for name in names if name not in self.columns]
        places = {name: column for column, name in enumerate(added, len(self.names))}
        if added:
            grid = Grid.of("".join(self._widened(line, added) for line in grid.lines()).encode())
        return Conll._with_fields(replace(self, columns={**self.columns, **places}), grid, lines, fields, names)

    def _widened(self, line: str, added: Sequence[str]) -> str:
        """A line with more columns after the declared ones."""
        row = line.rstrip("\r\n")
        cells, end = row.split("\t"), line[len(row) :]
        if _DECLARATION.match(row.lstrip("\ufeff")):
            return " ".join([row.rstrip(), *map(str.upper, added)]) + end
        if not row.strip("\ufeff \t") or self._is_comment(row.lstrip("\ufeff").split("\t")):
            return line
        declared = cells[: len(self.names)]
        blanks = ["_"] * (len(self.names) + len(added) - len(declared))
        return "\t".join([*declared, *blanks, *cells[len(self.names) :]]) + end

    def _is_comment(self, cells: list[str]) -> bool:
        """With the form first, `#` and `#hashtag` may be words. They have more cells, if any word has."""
        if not cells[0].startswith("#"):
            return False
        if len(self.names) == 1:
            return " " in cells[0].strip()
        return not "".join(cells[1:]).strip() or bool(re.match(r"#\s*[\w.]+ =", cells[0]))


class ConllX(Conll):
    """CoNLL-X. Its fine tag is the XPOS, or its coarse tag where it has no fine ones."""

    suffixes = (".conll", ".conllx")

    def recognise(self, start: FileStart) -> Format | None:
        rows = numbered_rows(start)
        if usual_width(rows) not in (self.fewest, self.most):
            return None
        has_fine_tags = any(row[self.columns["xpos"]] != "_" for row in rows)
        return self if has_fine_tags else replace(self, columns={**self.columns, "xpos": 3})


class Conll2009(Conll):
    """CoNLL-2009, as TIGER comes."""

    suffixes = (".conll09", ".conll2009")

    def recognise(self, start: FileStart) -> Format | None:
        return self if usual_width(numbered_rows(start)) >= self.fewest else None


def words_in_range(identifier: str) -> int:
    """How many words an ID such as `3-4` spans; 0 for any other ID."""
    found = _RANGE.fullmatch(identifier)
    return max(int(found[2]) - int(found[1]) + 1, 0) if found else 0


def numbered_rows(start: FileStart) -> list[list[str]]:
    """The file's first words as rows, if most of its lines are an ID and seven or more columns. Else none."""
    body = _body(start)
    rows = [row for row in body if len(row) >= 8 and WORD_ID.fullmatch(row[0].strip())]
    return rows if 2 * len(rows) > len(body) else []


def usual_width(rows: Sequence[Sequence[str]]) -> int:
    """The commonest number of cells in a row; 0 without rows."""
    return Counter(map(len, rows)).most_common(1)[0][0] if rows else 0


def _body(start: FileStart) -> list[list[str]]:
    rows = [line.rstrip("\t ").split("\t") for line in start.lines if line.strip() and not line.startswith("#")]
    return [row for row in rows if not NOT_A_WORD.fullmatch(row[0])]


def _is_delimited_otherwise(start: FileStart) -> bool:
    """As when a spreadsheet has saved it with commas."""
    body = _body(start)
    return any(2 * sum(row[0].count(delimiter) >= 9 for row in body) > len(body) for delimiter in ",; ")


def _stretches(lines: Lines) -> Iterator[tuple[list[bytes], bool]]:
    """The blocks of each batch in UTF-8, and whether it is the file's last."""
    blocks: list[bytes] = []
    size = 0
    for block in lines.blocks():
        if size >= _BATCH_BYTES:
            yield blocks, False
            blocks, size = [], 0
        blocks.append(block.encode())
        size += len(blocks[-1])
    if blocks:
        yield blocks, True


def _are_numbers(grid: Grid, starts: Array, ends: Array) -> Array:
    """Whether each of these cells is a few digits."""
    are_numbers = (starts < ends) & (ends - starts <= _MOST_DIGITS)
    for offset in range(_MOST_DIGITS):
        byte = grid.bytes_at(starts + offset)
        are_numbers &= (starts + offset >= ends) | ((ord("0") <= byte) & (byte <= ord("9")))
    return are_numbers


CONLLU = Conllu("CoNLL-U", ("conllu",), {name: _STANDARD.index(name) for name in _STANDARD[1:]}, 10, 10)
CONLLX = ConllX("CoNLL-X", ("conllx",), {"form": 1, "lemma": 2, "xpos": 4, "feats": 5, "head": 6, "deprel": 7}, 8, 10)
CONLL09 = Conll2009(
    "CoNLL-2009",
    ("conll09",),
    {"form": 1, "lemma": 2, "xpos": 4, "feats": 6, "head": 8, "deprel": 10},
    fewest=12,
    most=None,
    predicted={"lemma": 3, "xpos": 5, "feats": 7},
)
