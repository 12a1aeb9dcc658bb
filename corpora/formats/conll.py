"""The CoNLL family: one numbered word a line, in columns."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from operator import itemgetter
from pathlib import Path

from evalkit.corpora.formats.sentence import FIELDS, Sentence
from evalkit.support.errors import MalformedLine

NOT_A_WORD = re.compile(r"\d+[-.]\d+")  # a multiword range or an empty node
WORD_ID = re.compile(r"(?:\w+_)?(\d+)")  # TIGER numbers its words 12_1, 12_2, ...
NEWDOC = re.compile(r"#\s*newdoc\b")
_MISC = 9


@dataclass(frozen=True)
class Conll:
    name: str
    columns: Mapping[str, int] = field(hash=False)
    """Where each field stands, counting from 0. The ID comes first."""
    fewest: int
    most: int | None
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
                    sentence.opens_document |= bool(NEWDOC.match(identifier))
                    sentence.source.append(line)
                    continue
                if not WORD_ID.fullmatch(identifier):
                    raise self._malformed(path, number, cells)
            if len(cells) not in widths and not self._is_padded(cells):
                raise self._malformed(path, number, cells)
            cells.append("_")  # what `pick` takes for a field that the format lacks
            sentence.add(pick(cells), path, number)
            sentence.source.append(line)
        if sentence.source:
            yield sentence

    def merge(self, sentence: Sentence, layers: Mapping[str, Sequence[str]]) -> str:
        """The sentence's lines with these fields replaced, and every other byte as it was. In CoNLL-U, `misc` is
        added to what that column has."""
        lines = list(sentence.source)
        places = [
            (columns[name], values)
            for columns in (self.columns, self.predicted)
            for name, values in layers.items()
            if name in columns
        ]
        for word, number in enumerate(sentence.lines):
            line = lines[number - sentence.first_line]
            row = line.rstrip("\r\n")
            cells = row.split("\t")
            for column, values in places:
                cells[column] = values[word]
            if "misc" in layers:
                cells[_MISC] = _with_attributes(cells[_MISC], layers["misc"][word])
            lines[number - sentence.first_line] = "\t".join(cells) + line[len(row) :]
        return "".join(lines)

    def write(self, layers: Mapping[str, Sequence[str]]) -> str:
        """A new sentence, with `_` in the fields that are not given."""
        rows = [[str(word + 1)] + ["_"] * (self.fewest - 1) for word in range(len(layers["form"]))]
        for name, column in {**self.columns, "misc": _MISC}.items():
            for row, value in zip(rows, layers.get(name, ()), strict=False):
                row[column] = value or "_"
        return "".join("\t".join(row) + "\n" for row in rows) + "\n"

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


def conllu_plus(declaration: str, path: Path) -> Conll:
    """The format that a `# global.columns` line declares. Rows may be longer than it says."""
    names = declaration.partition("=")[2].lower().split()
    if names[:1] != ["id"] or "form" not in names:
        raise MalformedLine(path, 1, "the columns do not start with ID and hold FORM", "Name them with --columns")
    columns = {name: names.index(name) for name in FIELDS if name in names}
    return Conll("CoNLL-U Plus", columns, max(columns.values()) + 1, None)


def _with_attributes(misc: str, new: str) -> str:
    replaced = {attribute.partition("=")[0] for attribute in new.split("|")} | {"_", ""}
    return "|".join([*(old for old in misc.split("|") if old.partition("=")[0] not in replaced), new])


def _opens_sentence(identifier: str) -> bool:
    """Whether a line starts a new sentence although the empty line before it is missing."""
    if identifier.startswith("#"):
        return bool(re.match(r"#\s*(sent_id|newdoc|newpar|text)\b", identifier))
    return bool(re.fullmatch(r"(\w+_)?1(-\d+)?", identifier))


CONLLU = Conll("CoNLL-U", {"form": 1, "lemma": 2, "upos": 3, "xpos": 4, "feats": 5}, 10, 10)
CONLLX = Conll("CoNLL-X", {"form": 1, "lemma": 2, "xpos": 4, "feats": 5}, 8, 10)
CONLL09 = Conll(
    "CoNLL-2009",
    {"form": 1, "lemma": 2, "xpos": 4, "feats": 6},
    12,
    None,
    {"lemma": 3, "xpos": 5, "feats": 7},
)
