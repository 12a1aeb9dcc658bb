"""The CoNLL family: one numbered word a line, in columns."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from operator import itemgetter
from pathlib import Path
from statistics import mode
from typing import IO

from evalkit.corpora.formats.base import Annotated, Fields, FileStart, Format, as_text, with_attributes
from evalkit.corpora.formats.conllu_writer import as_conllu_sentence
from evalkit.corpora.sentence import FIELDS, NO_SPACE, Sentence
from evalkit.corpora.tags import is_upos
from evalkit.support.errors import MalformedLine
from evalkit.support.wording import counted

NOT_A_WORD = re.compile(r"\d+[-.]\d+")  # a multiword range or an empty node
WORD_ID = re.compile(r"(?:\w+_)?(\d+)")  # TIGER numbers its words 12_1, 12_2, ...
_RANGE = re.compile(r"(\d{1,9})-(\d{1,9})")
_COMMENT = re.compile(r"#\s*(?:(newdoc|newpar)\b|text\s*=(.*))")
_DECLARATION = re.compile(r"#\s*global\.columns")
_STANDARD = ["id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc"]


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

    def read(self, lines: Iterable[str], path: Path) -> Iterator[Sentence]:
        """Sentences with all their lines. Only the last can be without words."""
        pick = itemgetter(*(self.columns.get(name, -1) for name in FIELDS))
        widths = range(self.fewest, (self.most or 10_000) + 1)
        sentence, ended = Sentence(), False
        for number, line in enumerate(lines, 1):
            cells = line.rstrip("\r\n").split("\t")
            identifier = cells[0]
            if not identifier.isdigit() or identifier == "1" or ended:  # all but the plain rows
                identifier = identifier.lstrip("\ufeff").strip()
                if not identifier and not line.replace("\ufeff", "").strip():
                    ended = bool(sentence.words)
                    sentence.source.append(line)
                    continue
                if ended or (sentence.words and _opens_sentence(identifier)):
                    yield sentence
                    sentence, ended = Sentence(first_line=number), False
                if identifier.startswith("#") or NOT_A_WORD.fullmatch(identifier):
                    take_comment(identifier, sentence)
                    if len(cells) > self.columns["form"] and (size := words_in_range(identifier)):
                        if NO_SPACE in line:
                            sentence.spaces_after[len(sentence.words)] = ""
                        sentence.open_multiword(cells[self.columns["form"]], size)
                    sentence.source.append(line)
                    continue
                if not WORD_ID.fullmatch(identifier):
                    raise self._malformed(path, number, cells)
            if len(cells) not in widths and not self._is_padded(cells):
                raise self._malformed(path, number, cells)
            if NO_SPACE in line:
                sentence.spaces_after[len(sentence.words)] = ""
            cells.append("_")  # what `pick` takes for a field that the format lacks
            sentence.add(pick(cells), path, number)
            sentence.source.append(line)
        if sentence.source:
            yield sentence

    def can_write_back(self, fields: Collection[str]) -> bool:
        return set(fields) <= self.columns.keys()

    def write_back(self, annotated: Annotated, stream: IO[bytes]) -> None:
        with as_text(stream, annotated.encoding) as text:
            text.writelines(self.with_fields(sentence, fields) for sentence, fields in annotated.sentences)

    def other_columns(self, sentence: Sentence) -> dict[str, list[str]]:
        rows = [sentence.source[line - sentence.first_line].rstrip("\r\n").split("\t") for line in sentence.lines]
        others = {name: column for name, column in self.columns.items() if name not in FIELDS}
        return {name: [row[at] or "_" if at < len(row) else "_" for row in rows] for name, at in others.items()}

    def with_fields(self, sentence: Sentence, fields: Fields) -> str:
        """The sentence's lines with these fields. Every other byte stays as it was."""
        lines = list(sentence.source)
        replaced = [
            (columns[name], values)
            for columns in (self.columns, self.predicted)
            for name, values in fields.items()
            if name in columns and name != "misc"
        ]
        for word, number in enumerate(sentence.lines):
            line = lines[number - sentence.first_line]
            row = line.rstrip("\r\n")
            cells = row.split("\t")
            for column, values in replaced:
                cells[column] = values[word] or cells[column]
            if "misc" in fields and (attributes := fields["misc"][word]):
                misc = self.columns["misc"]
                cells += ["_"] * (misc + 1 - len(cells))
                cells[misc] = with_attributes(cells[misc], attributes)
            lines[number - sentence.first_line] = "\t".join(cells) + line[len(row) :]
        return "".join(lines)

    def as_output(self) -> "Conll":
        """Reads the columns of a tool's output, where the format has such."""
        return replace(self, columns={**self.columns, **self.predicted}) if self.predicted else self

    def _is_padded(self, cells: list[str]) -> bool:
        """Spreadsheets fill rows up with empty cells."""
        return len(cells) > self.fewest and not "".join(cells[self.most :]).strip()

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

    def read(self, lines: Iterable[str], path: Path) -> Iterator[Sentence]:
        pick = itemgetter(*(self.columns.get(name, -1) for name in FIELDS))
        id_column = self.names.index("id") if "id" in self.names else None
        sentence, ended = Sentence(), False
        for number, line in enumerate(lines, 1):
            cells = line.lstrip("\ufeff").rstrip("\r\n").split("\t")
            is_empty = not "".join(cells).strip(" ")
            if ended and not is_empty:
                yield sentence
                sentence, ended = Sentence(first_line=number), False
            sentence.source.append(line)
            if is_empty:
                ended = bool(sentence.words)
                continue
            if self._is_comment(cells):
                take_comment(cells[0], sentence)
                continue
            if len(cells) < self.fewest:
                cause = f"{counted(len(cells), 'column')} where # global.columns names {len(self.names)}"
                raise MalformedLine(path, number, cause, "Write _ in empty columns, with one tab between columns")
            identifier = cells[id_column] if id_column is not None and id_column < len(cells) else ""
            if NO_SPACE in line:
                sentence.spaces_after[len(sentence.words)] = ""
            if NOT_A_WORD.fullmatch(identifier):
                sentence.open_multiword(cells[self.columns["form"]], words_in_range(identifier))
            else:
                sentence.add(pick([*cells, "_"]), path, number)
        if sentence.source:
            yield sentence

    def can_write_back(self, fields: Collection[str]) -> bool:
        """The columns that it lacks are added."""
        return True

    def write_back(self, annotated: Annotated, stream: IO[bytes]) -> None:
        added = [name for name in annotated.fields if name not in self.columns]
        places = {name: column for column, name in enumerate(added, len(self.names))}
        wider = replace(self, columns={**self.columns, **places})
        with as_text(stream, annotated.encoding) as text:
            for sentence, fields in annotated.sentences:
                source = [self._widened(line, added) for line in sentence.source] if added else sentence.source
                text.write(wider.with_fields(replace(sentence, source=source), fields))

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


def take_comment(comment: str, sentence: Sentence) -> None:
    """Note what a comment of CoNLL-U says of the sentence that follows it."""
    if found := _COMMENT.match(comment):
        mark, text = found.groups()
        sentence.opens_document |= mark == "newdoc"
        sentence.opens_paragraph |= mark is not None
        sentence.text = text.strip() if text else sentence.text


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
    return mode(map(len, rows)) if rows else 0


def _body(start: FileStart) -> list[list[str]]:
    rows = [line.rstrip("\t ").split("\t") for line in start.lines if line.strip() and not line.startswith("#")]
    return [row for row in rows if not NOT_A_WORD.fullmatch(row[0])]


def _is_delimited_otherwise(start: FileStart) -> bool:
    """As when a spreadsheet has saved it with commas."""
    body = _body(start)
    return any(2 * sum(row[0].count(delimiter) >= 9 for row in body) > len(body) for delimiter in ",; ")


def _opens_sentence(identifier: str) -> bool:
    """Whether a line starts a new sentence although the empty line before it is missing."""
    if identifier.startswith("#"):
        return bool(re.match(r"#\s*(sent_id|newdoc|newpar|text)\b", identifier))
    return bool(re.fullmatch(r"(\w+_)?1(-\d+)?", identifier))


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
