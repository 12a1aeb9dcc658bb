"""From what a tokenizer found in a text to sentences and words, which remember where they stand."""

import re
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from evalkit.corpora.sentence import Sentence, bare_word

if TYPE_CHECKING:
    from evalkit.tokenizer import Segmentation

_LINE_END = re.compile(r"\r\n?|\n")


def sentences_of(text: str, found: "Segmentation", first_line: int = 1, opens_paragraph: bool = True) -> list[Sentence]:
    """The sentences that a tokenizer found in a text, with all that stands between their tokens."""
    starts, ends = found.starts.tolist(), found.ends.tolist()
    line_starts = np.array([line_end.end() for line_end in _LINE_END.finditer(text)], np.int64)
    lines = (first_line + np.searchsorted(line_starts, found.starts, "right")).tolist()
    gaps = [text[end:start] for end, start in zip(ends, [*starts[1:], len(text)], strict=False)]
    sentences = []
    for (first, last), opens in zip(pairwise(found.sentences.tolist()), found.opens_paragraph.tolist(), strict=True):
        sentence = Sentence(opens_paragraph=opens)
        for token in range(first, last):
            form, word = found.forms[token], len(sentence.words)
            if gaps[token] != " ":
                sentence.spaces_after[word] = gaps[token]
            if form != text[starts[token] : ends[token]]:
                sentence.spellings[word] = text[starts[token] : ends[token]]
            if token in found.multiwords:
                sentence.open_multiword(form, len(found.multiwords[token]))
            for part in found.multiwords.get(token) or (form,):
                sentence.words.append(bare_word(part))
                sentence.lines.append(lines[token])
        sentences.append(sentence)
    if sentences:
        sentences[0].spaces_before, sentences[0].opens_paragraph = text[: starts[0]], opens_paragraph
    return sentences


def words_in(text: str, found: "Segmentation") -> tuple[list[list[str]], dict[str, list[Any]]]:
    """The words of each sentence; and for each word its `token`, its `start` and its `end`.

    A word of a multiword token has the offsets of the whole token, unless the words just cut it into pieces.
    """
    sentences, spans = [], list(zip(found.starts.tolist(), found.ends.tolist(), strict=True))
    places: dict[str, list[Any]] = {"token": [], "start": [], "end": []}
    for first, last in pairwise(found.sentences.tolist()):
        sentence: list[str] = []
        for token in range(first, last):
            (start, end), words = spans[token], found.multiwords.get(token) or [found.forms[token]]
            are_pieces = "".join(words) == text[start:end]
            borders = list(accumulate(map(len, words), initial=start))
            sentence += words
            places["token"] += [found.forms[token]] * len(words)
            places["start"] += borders[:-1] if are_pieces else [start] * len(words)
            places["end"] += borders[1:] if are_pieces else [end] * len(words)
        sentences.append(sentence)
    return sentences, places
