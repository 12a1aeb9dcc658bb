"""Tagged text: `word/TAG`, one sentence a line, or as the Penn Treebank wraps it."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from evalkit.corpora.formats.base import FileStart, Format, tokens_of
from evalkit.corpora.sentence import Sentence, bare_word
from evalkit.support.errors import MalformedLine

_PENN_MARKUP = re.compile(r"[\[\]]|={5,}")
_TAGGED = re.compile(r"(.+)(?<!\\)/([^/]+)")
_SAMPLE_TOKENS = 20_000
_NOTICE = "*x*"  # starts each line of a copyright notice
_CLOSING_TAGS = ("''", ")", "-RRB-", ".")


@dataclass(frozen=True)
class Slash(Format):
    """Words with their tags after a slash."""

    suffixes = (".pos",)

    name: str
    aliases: tuple[str, ...]
    is_penn: bool
    """Penn text has chunk brackets, and its sentences span lines: they end at a full stop or a rule."""

    def recognise(self, start: FileStart) -> Format | None:
        if start.is_tabular:
            return None
        lines = (line for line in start.text_lines if not line.startswith(_NOTICE))
        tokens = list(islice(chain.from_iterable(map(tokens_of, lines)), _SAMPLE_TOKENS))
        words = [token for token in tokens if not _PENN_MARKUP.fullmatch(token)]
        is_tagged = 2 * sum(bool(_TAGGED.fullmatch(word)) for word in words) > len(words)
        has_markup = len(words) < len(tokens)
        return self if is_tagged and has_markup == self.is_penn else None

    def read(self, lines: Iterable[str], path: Path) -> Iterator[Sentence]:
        sentence, has_ended = Sentence(), False
        for number, line in enumerate(lines, 1):
            tokens = tokens_of(line)
            is_break = not self.is_penn or not tokens or tokens[0].startswith("=====")
            for token in [] if line.startswith(_NOTICE) else tokens:
                if self.is_penn and _PENN_MARKUP.fullmatch(token):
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


SLASH = Slash("slash-tagged text", ("slash",), is_penn=False)
PENN = Slash("Penn tagged text", ("penn",), is_penn=True)
