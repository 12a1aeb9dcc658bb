"""File formats, and how each is recognised."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from evalkit.corpora.files import read_lines, suffix_of
from evalkit.corpora.formats.conll import CONLL09, CONLLU, Conll
from evalkit.corpora.formats.sentence import Sentence


@dataclass(frozen=True)
class Source:
    """A file, and how to read it."""

    path: Path
    format: Conll

    @classmethod
    def of(cls, path: Path) -> "Source":
        rows = [line.rstrip().count("\t") + 1 for line in islice(read_lines(path), 200) if line[:1].isdigit()]
        is_wide = bool(rows) and max(set(rows), key=rows.count) >= CONLL09.fewest
        return cls(path, CONLL09 if is_wide and suffix_of(path) != ".conllu" else CONLLU)

    def sentences(self) -> Iterator[Sentence]:
        return self.format.read(read_lines(self.path), self.path)
