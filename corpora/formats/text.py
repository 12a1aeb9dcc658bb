"""Text without annotation: running, or tokenized with a sentence on each line."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import regex

from evalkit.corpora.formats.base import FileStart, Format
from evalkit.corpora.running_text import sentences_of
from evalkit.corpora.sentence import Sentence, bare_word

if TYPE_CHECKING:
    from evalkit.tokenizer import Tokenizer

_FINAL_MARK = regex.compile(r" [^\w\s]+\s*$")
_SET_OFF_MARK = regex.compile(r" [.,。，،۔](?!\S)")  # no typography puts a space before these
_ATTACHED_STOP = regex.compile(r"\w\w\. +\p{Lu}")
_ATTACHED_COMMA = regex.compile(r"\w, ")
_TOKEN = re.compile(r"([^ \t\r\n\ufeff][^ \t\r\n]*)")
_BLOCK = 200_000  # characters that are tokenized at once
_UNSETTLED = 2  # the sentences at a block's end, which the text after it could still change


@dataclass(frozen=True)
class Tokenized(Format):
    """A sentence on each line, with spaces between the words."""

    name = "tokenized text"
    aliases = ("tokens",)
    is_annotated = False

    def recognise(self, start: FileStart) -> Format | None:
        """Most lines end in punctuation that is set off. That alone could be typography, as in French or Hindi."""
        lines, text = start.text_lines, "\n".join(start.text_lines)
        ends_set_off = 2 * sum(bool(_FINAL_MARK.search(line)) for line in lines) > len(lines)
        set_off, attached = len(_SET_OFF_MARK.findall(text)), len(_ATTACHED_STOP.findall(text))
        return self if ends_set_off and set_off >= max(attached, 1) and not _ATTACHED_COMMA.search(text) else None

    def read(self, lines: Iterable[str], path: Path) -> Iterator[Sentence]:
        previous: Sentence | None = None
        pending: list[str] = []  # the white space since the last token
        for number, line in enumerate(lines, 1):
            before, *parts = _TOKEN.split(line)
            pending.append(before)
            if not parts:
                continue
            sentence = Sentence(opens_paragraph=len(pending) > 2)
            if previous:
                previous.spaces_after[len(previous.words) - 1] = "".join(pending)
                yield previous
            else:
                sentence.spaces_before = "".join(pending)
            for token in parts[::2]:
                sentence.add(bare_word(token), path, number)
            sentence.spaces_after = {word: spaces for word, spaces in enumerate(parts[1::2]) if spaces != " "}
            previous, pending = sentence, [parts[-1]]
        if previous:
            previous.spaces_after[len(previous.words) - 1] = "".join(pending)
            yield previous


@dataclass(frozen=True)
class RunningText(Format):
    """Text as people write it."""

    name = "running text"
    aliases = ("text",)
    is_annotated = False

    tokenizer: "Tokenizer | None" = field(default=None, compare=False)
    """A model's. Without one, the general rules split the text."""

    def with_tokenizer(self, tokenizer: "Callable[[], Tokenizer]") -> Format:
        return RunningText(tokenizer())

    def recognise(self, start: FileStart) -> Format | None:
        """It is asked last: whatever is nothing else is text."""
        return self

    def read(self, lines: Iterable[str], path: Path) -> Iterator[Sentence]:
        """The text is tokenized in blocks. The last sentences of each are tokenized again with the next."""
        from evalkit.tokenizer import Tokenizer  # Numba is slow to import

        tokenizer = self.tokenizer or Tokenizer.default()
        block: list[str] = []
        size, limit, first_line, opens_paragraph = 0, _BLOCK, 1, True
        for line in lines:
            block.append(line)
            if (size := size + len(line)) < limit:
                continue
            text = "".join(block)
            found = tokenizer.split(text)
            sentences = sentences_of(text, found, first_line, opens_paragraph)
            if len(sentences) > _UNSETTLED:
                yield from sentences[:-_UNSETTLED]
                held = sentences[-_UNSETTLED]
                text = text[found.starts[found.sentences[-_UNSETTLED - 1]] :]
                first_line, opens_paragraph = held.lines[0], held.opens_paragraph
            block, size, limit = [text], len(text), max(_BLOCK, 2 * len(text))
        text = "".join(block)
        yield from sentences_of(text, tokenizer.split(text), first_line, opens_paragraph)
