"""From what a tokenizer found in a text to sentences and words, which remember where they stand."""

import re
from functools import cache
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from evalkit.corpora.sentence import Sentence, Token, bare_word
from evalkit.support.arrays import offsets_of

if TYPE_CHECKING:
    from evalkit.tokenizer import Segmentation

_LINE_END = re.compile(r"\r\n?|\n")


def sentences_of(text: str, found: "Segmentation", first_line: int = 1, opens_paragraph: bool = True) -> list[Sentence]:
    """The sentences that a tokenizer found in a text, with all that stands between their tokens."""
    line_starts = np.array([line_end.end() for line_end in _LINE_END.finditer(text)], np.int64)
    multiwords, sizes = found.multiwords, np.ones(len(found.forms), np.int64)
    sizes[list(multiwords)] = [len(parts) for parts in multiwords.values()]
    lines = np.repeat(first_line + np.searchsorted(line_starts, found.starts, "right"), sizes).tolist()
    forms = found.forms
    if multiwords:
        forms = [part for token, form in enumerate(forms) for part in multiwords.get(token) or (form,)]
    words = list(map(cache(bare_word), forms))
    first_words = offsets_of(sizes)
    bounds = first_words[found.sentences]
    sentences = [
        Sentence(words[start:end], lines[start:end], opens_paragraph=opens)
        for (start, end), opens in zip(pairwise(bounds.tolist()), found.opens_paragraph.tolist(), strict=True)
    ]

    sentence_of = np.repeat(np.arange(len(sentences)), np.diff(found.sentences))
    owners = sentence_of.tolist()
    places = (first_words[:-1] - bounds[sentence_of]).tolist()  # each token's first word, counted in its sentence
    for token, gap in _unusual_gaps(text, found).items():
        sentences[owners[token]].spaces_after[places[token]] = gap
    for token in found.respelled:
        sentences[owners[token]].spellings[places[token]] = text[found.starts[token] : found.ends[token]]
    for token, parts in multiwords.items():
        if len(parts) > 1:
            sentences[owners[token]].multiwords[places[token]] = Token(found.forms[token], places[token], len(parts))
    if sentences:
        sentences[0].spaces_before, sentences[0].opens_paragraph = text[: found.starts[0]], opens_paragraph
    return sentences


def _unusual_gaps(text: str, found: "Segmentation") -> dict[int, str]:
    """What follows each token, where that is not one space."""
    starts, ends = found.ends, np.append(found.starts, len(text))[1:]
    characters = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)
    tokens = np.flatnonzero((ends - starts != 1) | (characters.take(starts, mode="clip") != ord(" ")))
    gaps = (text[start:end] for start, end in zip(starts[tokens].tolist(), ends[tokens].tolist(), strict=True))
    return dict(zip(tokens.tolist(), gaps, strict=True))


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
