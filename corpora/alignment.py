"""Aligns two tokenizations of one text, as the scorer of the CoNLL 2018 shared task defines it."""

import unicodedata
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import regex

from evalkit.corpora.reading import CONTINUED, Reading
from evalkit.support.arrays import Array, common_prefix_length, offsets_of
from evalkit.support.errors import InputError

_UNSEEN = regex.compile(r"[\s\p{Cc}\p{Cf}]+")
_LARGEST_SPAN = 2000  # words; aligning within a span is quadratic


class Alignment(NamedTuple):
    """Two tokenizations of one text."""

    in_gold: Array
    in_predicted: Array
    """The indices of the words that correspond."""
    tokens: tuple[Array, Array]
    sentences: tuple[Array, Array]
    """For the gold and for the prediction, the places in the text where these begin, and its end."""


@dataclass(frozen=True)
class _Spans:
    """For each word, the characters of its token, in the text without spaces."""

    text: str
    starts: list[int]
    ends: list[int]
    in_multiword: list[bool]
    forms: list[str]


def align(gold: Reading, predicted: Reading) -> Alignment:
    """Find what corresponds. Texts that differ in more than white space are refused."""
    readings = gold, predicted
    if gold.corpus.forms.digest == predicted.corpus.forms.digest:  # then a word's index is its place
        places = [np.arange(len(gold.corpus) + 1)] * 2
        in_gold = in_predicted = places[0][:-1]
    else:
        texts = _spans(gold), _spans(predicted)
        _require_same_text(texts, readings)
        places = [np.array([*spans.starts, len(spans.text)]) for spans in texts]
        in_gold, in_predicted = _aligned_words(*texts)
    tokens = [at[np.append(_opens_token(reading), True)] for reading, at in zip(readings, places, strict=True)]
    sentences = [at[reading.corpus.offsets] for reading, at in zip(readings, places, strict=True)]
    return Alignment(in_gold, in_predicted, (tokens[0], tokens[1]), (sentences[0], sentences[1]))


def _aligned_words(a: _Spans, b: _Spans) -> tuple[Array, Array]:
    pairs, i, j = [], 0, 0
    while i < len(a.starts) and j < len(b.starts):
        if a.in_multiword[i] or b.in_multiword[j]:
            left, right = _multiword_span(a, b, i, j)
            pairs += [
                (left[x], right[y])
                for x, y in _common_subsequence(a.forms[left.start : left.stop], b.forms[right.start : right.stop])
            ]
            i, j = left.stop, right.stop
        elif (a.starts[i], a.ends[i]) == (b.starts[j], b.ends[j]):
            pairs.append((i, j))
            i, j = i + 1, j + 1
        elif a.starts[i] <= b.starts[j]:
            i += 1
        else:
            j += 1
    aligned = np.array(pairs, np.int64).reshape(-1, 2)
    return aligned[:, 0], aligned[:, 1]


def _opens_token(reading: Reading) -> Array:
    return reading.multiwords.where(CONTINUED.__ne__)


def _spans(reading: Reading) -> _Spans:
    opens, forms = _opens_token(reading), reading.corpus.forms
    written = reading.multiwords.zip(forms, lambda multiword, form: multiword or form).take(np.flatnonzero(opens))
    tokens = written.map(lambda form: _UNSEEN.sub("", unicodedata.normalize("NFD", form))).strings()
    offsets, token_of = offsets_of([len(token) for token in tokens]), np.cumsum(opens) - 1
    starts, ends = offsets[token_of].tolist(), offsets[token_of + 1].tolist()
    return _Spans("".join(tokens), starts, ends, reading.multiwords.annotated.tolist(), forms.map(str.lower).strings())


def _require_same_text(texts: tuple[_Spans, _Spans], readings: tuple[Reading, Reading]) -> None:
    if texts[0].text == texts[1].text:
        return
    at, locations = common_prefix_length(texts[0].text, texts[1].text), []
    for spans, reading in zip(texts, readings, strict=True):
        word = min(int(np.searchsorted(spans.ends, at, "right")), len(spans.ends) - 1)
        found = f"has {spans.text[at : at + 20]!r}" if at < len(spans.text) else "ends"
        locations.append(f"{reading.location(word)} {found}")
    raise InputError(
        f"the files do not hold the same text: {locations[0]} where {locations[1]}. "
        "Score a tool's output for this gold file."
    )


def _multiword_span(a: _Spans, b: _Spans, i: int, j: int) -> tuple[range, range]:
    """The words of both texts that overlapping multiword tokens cover."""

    def is_beyond(spans: _Spans, word: int) -> bool:
        if word == len(spans.starts):
            return True
        return spans.starts[word] >= end if spans.in_multiword[word] else spans.ends[word] > end

    if a.in_multiword[i]:
        end = a.ends[i]
        if not b.in_multiword[j] and b.starts[j] < a.starts[i]:
            j += 1
    else:
        end = b.ends[j]
        if a.starts[i] < b.starts[j]:
            i += 1
    first_i, first_j = i, j
    while not (is_beyond(a, i) and is_beyond(b, j)):
        if i < len(a.starts) and (j == len(b.starts) or a.starts[i] <= b.starts[j]):
            end, i = max(end, a.ends[i]) if a.in_multiword[i] else end, i + 1
        else:
            end, j = max(end, b.ends[j]) if b.in_multiword[j] else end, j + 1
    return range(first_i, i), range(first_j, j)


def _common_subsequence(a: list[str], b: list[str]) -> list[tuple[int, int]]:
    if max(len(a), len(b)) > _LARGEST_SPAN:
        raise InputError(f"multiword tokens overlap across more than {_LARGEST_SPAN:,} words. Check their ranges.")
    longest = [[0] * (len(b) + 1) for _ in range(len(a) + 1)]
    for x in reversed(range(len(a))):
        for y in reversed(range(len(b))):
            longest[x][y] = longest[x + 1][y + 1] + 1 if a[x] == b[y] else max(longest[x + 1][y], longest[x][y + 1])
    pairs, x, y = [], 0, 0
    while x < len(a) and y < len(b):
        if a[x] == b[y]:
            pairs.append((x, y))
            x, y = x + 1, y + 1
        elif longest[x][y] == longest[x + 1][y]:
            x += 1
        else:
            y += 1
    return pairs
