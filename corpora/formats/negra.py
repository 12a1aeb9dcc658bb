"""The NEGRA export format (Brants 1997), in which NEGRA, TIGER and TüBa-D/Z come."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from evalkit.corpora.formats.base import FileStart, Format, tokens_of
from evalkit.corpora.formats.dotted_morphology import features_from
from evalkit.corpora.sentence import Sentence, Word
from evalkit.support.errors import MalformedLine, PastLimit

_OPENING = re.compile(r"#FORMAT\s+\d\b|#BOT\s+[A-Z]+\s*(%%|$)|#BOS\s+\S*\d")
_PHRASE = re.compile(r"#[5-9]\d\d")
_COLUMNS = {
    "3": ("word", "tag", "morphology", "edge", "parent"),
    "4": ("word", "lemma", "tag", "morphology", "edge", "parent"),
}
"""By the format's version. Pairs of a secondary edge and its parent may follow."""
_NONE = "--"


@dataclass(frozen=True)
class NegraExport(Format):
    """Tables stand between `#BOT` and `#EOT`. A sentence stands between `#BOS` and `#EOS`: its words, then its
    phrases."""

    name = "NEGRA export"
    aliases = ("negra", "export")
    suffixes = (".export", ".negra")

    def recognise(self, start: FileStart) -> Format | None:
        lines = (line.strip() for line in start.lines)
        first = next((line for line in lines if line and not line.startswith("%%")), "")
        return self if _OPENING.match(first) else None

    def read(self, lines: Iterable[str], path: Path) -> Iterator[Sentence]:
        sentence: Sentence | None = None
        version, is_in_table, opened = "", False, 0
        for number, line in enumerate(lines, 1):
            cells = _cells(line)
            if not cells:
                continue
            keyword = cells[0]
            if keyword in ("#BOT", "#BOS") and (is_in_table or sentence):
                raise _not_closed(path, opened, is_in_table)
            if is_in_table:
                is_in_table = keyword != "#EOT"
            elif sentence and keyword == "#EOS":
                if sentence.words:
                    yield _without_absent_lemmas(sentence)
                sentence = None
            elif sentence:
                if not _PHRASE.fullmatch(keyword):
                    version = version or ("3" if len(cells) % 2 else "4")
                    sentence.add(_word(cells, version, path, number), path, number)
            elif keyword == "#BOS":
                sentence, opened = Sentence(), number
            elif keyword == "#BOT":
                is_in_table, opened = True, number
            elif keyword == "#FORMAT":
                if (version := "".join(cells[1:])) not in _COLUMNS:
                    raise PastLimit(path, number, f"NEGRA's format {version} is not read", "Export it in format 3 or 4")
            else:
                cause = f"{line.strip()[:60]!r} stands outside any sentence"
                raise MalformedLine(path, number, cause, "Put it between #BOS and #EOS, or start a comment with %%")
        if is_in_table or sentence:
            raise _not_closed(path, opened, is_in_table)


def _cells(line: str) -> list[str]:
    cells = tokens_of(line)
    return list(takewhile(lambda cell: not cell.startswith("%%"), cells)) if "%%" in line else cells


def _word(cells: list[str], version: str, path: Path, number: int) -> Word:
    row = dict(zip(_COLUMNS[version], cells, strict=False))
    if not row.get("parent", "").isdigit():
        cause = f"the row of {cells[0][:40]!r} does not have format {version}'s columns: {', '.join(_COLUMNS[version])}"
        raise MalformedLine(path, number, cause, "Write -- in empty columns, and no space within a column")
    tag = "_" if row["tag"] == _NONE else row["tag"]
    return row["word"], row.get("lemma", "_"), "_", tag, features_from(row["morphology"])


def _without_absent_lemmas(sentence: Sentence) -> Sentence:
    """`--` means that there is no lemma. Only for the punctuation of a lemmatized sentence does it stay, since
    TIGER's other formats have it as the lemma there."""
    is_lemmatized = any(word[1] != _NONE for word in sentence.words)
    for index, (form, lemma, *others) in enumerate(sentence.words):
        if lemma == _NONE and (not is_lemmatized or any(map(str.isalnum, form))):
            sentence.words[index] = (form, "_", *others)
    return sentence


def _not_closed(path: Path, line: int, is_table: bool) -> PastLimit:
    what, keyword = ("table", "#EOT") if is_table else ("sentence", "#EOS")
    return PastLimit(path, line, f"this {what} has no {keyword}", "Add it, and check that the file is whole")


NEGRA_EXPORT = NegraExport()
