"""Tagged text: `word/TAG`, one sentence a line, or as the Penn Treebank wraps it."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from evalkit.corpora.formats.sentence import Sentence, bare_word
from evalkit.support.errors import MalformedLine

PENN_MARKUP = re.compile(r"[\[\]]|={5,}")
_TAGGED = re.compile(r"(.+)(?<!\\)/([^/]+)")
_CLOSING_TAGS = ("''", ")", "-RRB-", ".")


@dataclass(frozen=True)
class Slash:
    name: str
    is_penn: bool
    """Penn text has chunk brackets, and its sentences span lines: they end at a full stop or a rule."""

    def read(self, lines: Iterable[str], path: Path) -> Iterator[Sentence]:
        sentence, has_ended = Sentence(), False
        for number, line in enumerate(lines, 1):
            tokens = tokens_of(line)
            is_break = not self.is_penn or not tokens or tokens[0].startswith("=====")
            for token in [] if line.startswith("*x*") else tokens:  # those lines are a copyright notice
                if self.is_penn and PENN_MARKUP.fullmatch(token):
                    continue
                if not (tagged := _TAGGED.fullmatch(token)):
                    raise MalformedLine(path, number, f"{token[:60]!r} has no tag", "Write it as word/TAG")
                if has_ended and tagged[2] not in _CLOSING_TAGS and sentence.words:
                    yield sentence
                    sentence, has_ended = Sentence(), False
                sentence.add(bare_word(re.sub(r"\\([/*])", r"\1", tagged[1]), tagged[2]), path, number)
                has_ended |= self.is_penn and tagged[2] == "."
            if is_break and sentence.words:
                yield sentence
                sentence, has_ended = Sentence(), False
        if sentence.words:
            yield sentence


def tokens_of(line: str) -> list[str]:
    """Split at spaces and tabs only: `str.split` would also cut words at U+2028 and no-break spaces."""
    return re.findall(r"[^ \t\r\n]+", line.lstrip("\ufeff"))


def is_tagged(token: str) -> bool:
    return bool(_TAGGED.fullmatch(token))


SLASH, PENN = Slash("slash-tagged text", False), Slash("Penn tagged text", True)
