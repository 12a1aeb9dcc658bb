"""The corpus: immutable columns of integer codes, and sentence offsets."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, compress, count, pairwise

import numpy as np

from evalkit.support.arrays import Array, offsets_of, ranges
from evalkit.support.digests import digest

MISSING = ""
"""The value of a word that is not annotated in a column."""
_FEW_WORDS = 100  # up to here, NumPy's calls cost more than they save


@dataclass(frozen=True, eq=False)
class Column:
    """One string per word. The vocabulary holds the values that occur, in order of first occurrence,
    so columns with equal content have equal codes."""

    codes: Array
    vocabulary: tuple[str, ...]

    def __post_init__(self) -> None:
        self.codes.setflags(write=False)

    @classmethod
    def of(cls, values: Iterable[str]) -> "Column":
        """The column of these values, one for each word."""
        return cls(*_encode(values))

    @classmethod
    def coded(cls, codes: Array, values: Sequence[str]) -> "Column":
        """The column `values[codes]`, where `values` may hold repeats and unused entries."""
        if len(codes) <= _FEW_WORDS:
            return cls.of(map(values.__getitem__, codes.tolist()))
        used = _in_order_of_occurrence(codes, len(values))
        recoded = np.empty(len(values), np.int32)
        recoded[used], vocabulary = _encode([values[code] for code in used.tolist()])
        return cls(recoded.take(codes), vocabulary)

    @classmethod
    def picked(cls, codes: Array, distinct: Sequence[str]) -> "Column":
        """The same as `coded`, and quicker, if no two of the codes stand for the same value."""
        used = _in_order_of_occurrence(codes, len(distinct))
        recoded = np.empty(len(distinct), np.int32)
        recoded[used] = np.arange(len(used))
        return cls(recoded.take(codes), tuple([distinct[code] for code in used.tolist()]))

    @classmethod
    def join(cls, columns: Sequence["Column"]) -> "Column":
        """The columns end to end."""
        if len(columns) == 1:
            return columns[0]
        starts = offsets_of([len(column.vocabulary) for column in columns])
        codes = np.concatenate([c.codes + start for c, start in zip(columns, starts, strict=False)])
        return cls.coded(codes, [value for column in columns for value in column.vocabulary])

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, word: int) -> str:
        return self.vocabulary[self.codes[word]]

    def strings(self) -> list[str]:
        """The value of each word."""
        if len(self.codes) <= _FEW_WORDS:
            return [self.vocabulary[code] for code in self.codes.tolist()]
        return np.array(self.vocabulary, object).take(self.codes).tolist()

    def take(self, words: Array | slice) -> "Column":
        """The column of the words at these indices."""
        return Column.picked(self.codes[words], self.vocabulary)

    def map(self, function: Callable[[str], str]) -> "Column":
        """Apply a function once per type."""
        codes, vocabulary = _encode(map(function, self.vocabulary))
        return Column(codes.take(self.codes), vocabulary)

    def map_where(self, words: Array, function: Callable[[str], str]) -> "Column":
        """Apply a function to the words of this mask, once per type."""
        indices = np.flatnonzero(words)
        return self.put(indices, self.take(indices).map(function)) if len(indices) else self

    def put(self, words: Array, values: "Column") -> "Column":
        """With other values for the words at these indices."""
        # Each of the values gets a new code, unless the vocabulary has it.
        index = dict(zip(values.vocabulary, count(len(self.vocabulary))))
        shared = compress(count(), map(index.__contains__, self.vocabulary))
        index |= {self.vocabulary[code]: code for code in shared}
        codes = self.codes.copy()
        codes[words] = np.fromiter(index.values(), np.int32).take(values.codes)
        return Column.picked(codes, self.vocabulary + values.vocabulary)

    def zip(self, other: "Column", function: Callable[[str, str], str]) -> "Column":
        """Apply a function once per distinct pair of values."""
        width = len(other.vocabulary)
        pairs, codes = np.unique(self.codes.astype(np.int64) * width + other.codes, return_inverse=True)
        mine, theirs = self.vocabulary, other.vocabulary
        return Column.coded(codes, [function(mine[p // width], theirs[p % width]) for p in pairs.tolist()])

    def blanked(self, words: Array, blank: str = MISSING) -> "Column":
        """With the words of this mask not annotated, or with another value for them all."""
        return Column.coded(np.where(words, len(self.vocabulary), self.codes), [*self.vocabulary, blank])

    def where(self, test: Callable[[str], object]) -> Array:
        """For each word, whether its value passes the test."""
        return np.fromiter(map(test, self.vocabulary), bool, len(self.vocabulary)).take(self.codes)

    def types_in(self, vocabulary: Sequence[str]) -> Array:
        """Each type's code in another vocabulary. Unknown is `len(vocabulary)`: Numba would wrap -1."""
        index = {value: code for code, value in enumerate(vocabulary)}
        return np.fromiter((index.get(value, len(vocabulary)) for value in self.vocabulary), np.int32)

    def codes_in(self, vocabulary: Sequence[str]) -> Array:
        """Each word's code in another vocabulary, as `types_in` gives it."""
        return self.types_in(vocabulary)[self.codes]

    def occurs_in(self, other: "Column") -> Array:
        """For each word, whether the other column has its value anywhere."""
        return self.codes_in(other.vocabulary) < len(other.vocabulary)

    def equals(self, other: "Column") -> Array:
        """For each word, whether another column of the same length has the same value."""
        return other.codes_in(self.vocabulary) == self.codes

    @cached_property
    def counts(self) -> Array:
        return np.bincount(self.codes, minlength=len(self.vocabulary))

    @cached_property
    def annotated(self) -> Array:
        return self.codes != (self.vocabulary.index(MISSING) if MISSING in self.vocabulary else -1)

    @cached_property
    def digest(self) -> str:
        return digest(self.vocabulary, self.codes.astype("<i4").tobytes())


@dataclass(frozen=True, eq=False)
class Corpus:
    """Sentences of words. `columns` always has `form`; a layer with no annotation has no column."""

    columns: Mapping[str, Column]
    offsets: Array
    """Sentence `i` holds the words from `offsets[i]` up to `offsets[i + 1]`."""
    development: "Corpus | None" = field(default=None, kw_only=True)
    """Development data that the scenario names, for the systems that want any."""
    origins: Array | None = field(default=None, kw_only=True)
    """In training data of several corpora, a number for each sentence's corpus: 0 for the user's own, whose conventions
    a model answers in, and below 0 for one that had other conventions. None if all the sentences are the user's own."""

    def __post_init__(self) -> None:
        if self.origins is not None and not self.origins.any():  # so that equal content has an equal hash
            object.__setattr__(self, "origins", None)

    @classmethod
    def of(cls, forms: Sequence[Sequence[str]], **layers: Sequence[Sequence[str]]) -> "Corpus":
        """Build a corpus from lists of sentences, one list per column."""
        columns = {name: Column.of(chain.from_iterable(values)) for name, values in {"form": forms, **layers}.items()}
        return cls(columns, offsets_of([len(sentence) for sentence in forms]))

    @classmethod
    def join(cls, corpora: Sequence["Corpus"]) -> "Corpus":
        """The corpora end to end. Where one lacks a column, its words are not annotated there."""
        if len(corpora) == 1:
            return corpora[0]
        names = dict.fromkeys(name for corpus in corpora for name in corpus.columns)
        columns = {name: Column.join([corpus.get(name) for corpus in corpora]) for name in names}
        origins = [np.zeros(one.n_sentences, int) if one.origins is None else one.origins for one in corpora]
        offsets = offsets_of(np.concatenate([corpus.lengths for corpus in corpora]))
        return cls(columns, offsets, origins=np.concatenate(origins))

    def __len__(self) -> int:
        return int(self.offsets[-1])

    def __getitem__(self, name: str) -> Column:
        return self.columns[name]

    def __contains__(self, name: str) -> bool:
        return name in self.columns

    def get(self, name: str) -> Column:
        """A column, all missing if the corpus lacks it."""
        return self[name] if name in self else Column.coded(np.zeros(len(self), np.int32), [MISSING])

    @property
    def forms(self) -> Column:
        return self["form"]

    @property
    def lengths(self) -> Array:
        return self.offsets[1:] - self.offsets[:-1]

    @property
    def n_sentences(self) -> int:
        return len(self.offsets) - 1

    @cached_property
    def sentence_of(self) -> Array:
        return np.repeat(np.arange(self.n_sentences, dtype=np.int32), self.lengths)

    @property
    def annotated(self) -> Array:
        """For each word, whether it has annotation in any layer."""
        words = np.zeros(len(self), bool)
        for name in self.columns.keys() - {"form"}:
            words |= self[name].annotated
        return words

    @property
    def is_own(self) -> Array:
        """For each sentence, whether it is of the user's own corpus."""
        return np.ones(self.n_sentences, bool) if self.origins is None else self.origins == 0

    @property
    def is_relabelled(self) -> Array:
        """For each sentence, whether its annotation was translated from other conventions, and so is less reliable."""
        return np.zeros(self.n_sentences, bool) if self.origins is None else self.origins < 0

    def sentences(self, name: str = "form") -> list[list[str]]:
        """One column's values, as a list for each sentence."""
        values = self[name].strings()
        return [values[start:end] for start, end in pairwise(self.offsets.tolist())]

    def shifted(self, values: Array, step: int, outside: int = 1) -> Array:
        """For each word, the value of the word `step` places on, or `outside` past its sentence's ends."""
        other = np.arange(len(self)) + step
        is_inside = (other >= self.offsets[self.sentence_of]) & (other < self.offsets[self.sentence_of + 1])
        return np.where(is_inside, values[np.where(is_inside, other, 0)], outside)

    def context(self, word: int, reach: int = 7) -> tuple[str, str, str]:
        """The words before, the word, and the words after."""
        start, end = self.offsets[self.sentence_of[word] :][:2]
        first, last = max(start, word - reach), min(end, word + reach + 1)
        before = [self.forms[i][:40] for i in range(first, word)]
        after = [self.forms[i][:40] for i in range(word + 1, last)]
        if first > start:
            before.insert(0, "…")
        if last < end:
            after.append("…")
        return " ".join(before), self.forms[word][:200], " ".join(after)

    def words_of(self, sentences: Array) -> Array:
        """The indices of the words of these sentences."""
        return ranges(self.offsets[sentences], self.lengths[sentences])

    def take(self, sentences: Array) -> "Corpus":
        """These sentences, with their own compacted vocabularies."""
        return self._of_words(self.words_of(sentences), offsets_of(self.lengths[sentences]), sentences)

    def own_part(self) -> "Corpus":
        """The sentences of the user's own corpus."""
        return self.take(np.flatnonzero(self.is_own))

    def without_gaps(self, name: str) -> "Corpus":
        """Drop the words that a column does not annotate, and break the sentence at each."""
        annotated = self[name].annotated
        if annotated.all():
            return self
        words = np.flatnonzero(annotated)
        opens = (np.diff(words, prepend=-2) > 1) | np.isin(words, self.offsets)
        return self._of_words(words, np.append(np.flatnonzero(opens), len(words)), self.sentence_of[words[opens]])

    def has_same_words(self, other: "Corpus") -> bool:
        """Whether the two have the same forms in the same sentences."""
        return (
            self.forms.vocabulary == other.forms.vocabulary
            and np.array_equal(self.forms.codes, other.forms.codes)
            and np.array_equal(self.offsets, other.offsets)
        )

    def only(self, *layers: str) -> "Corpus":
        """The forms and these layers."""
        if len(self.columns) == 1 and self.development is None:
            return self
        columns = {name: self[name] for name in ("form", *layers) if name in self}
        return Corpus(columns, self.offsets, origins=self.origins)

    def blanked(self, name: str, words: Array) -> "Corpus":
        """With the words of this mask not annotated in a column."""
        return replace(self, columns=annotated_only({**self.columns, name: self[name].blanked(words)}))

    def with_columns(self, **columns: Column) -> "Corpus":
        """A corpus with these columns added or replaced."""
        return replace(self, columns={**self.columns, **columns})

    @cached_property
    def digest(self) -> str:
        columns = {name: column.digest for name, column in self.columns.items()}
        development = self.development.digest if self.development else None
        origins = [] if self.origins is None else [self.origins.tolist()]
        return digest([columns, development, *origins], self.offsets.astype("<i8").tobytes())

    def _of_words(self, words: Array, offsets: Array, sentences: Array) -> "Corpus":
        """`sentences` has the sentence that each new one is taken from."""
        columns = {name: column.take(words) for name, column in self.columns.items()}
        origins = None if self.origins is None else self.origins[sentences]
        return Corpus(annotated_only(columns), offsets, origins=origins)


def _encode(values: Iterable[str]) -> tuple[Array, tuple[str, ...]]:
    """Each value's code, and the distinct values in order of first occurrence."""
    index: dict[str, int] = defaultdict(count().__next__)  # a new value gets the next code
    return np.fromiter(map(index.__getitem__, values), np.int32), tuple(index)


def _in_order_of_occurrence(codes: Array, n_codes: int) -> Array:
    """The distinct codes."""
    first = np.zeros(n_codes, np.int64)  # counted from 1, so that 0 is for a code that does not occur
    first.put(codes[::-1], np.arange(len(codes), 0, -1))  # backwards, since the last value stays
    first = first[first.nonzero()]
    first.sort()
    return codes.take(first - 1)


def distinct_rows(columns: Sequence[Column]) -> tuple[Array, Array, Array]:
    """For the combinations of values that words have in these columns: the first word with each, the number of each
    word's combination, and how often each occurs."""
    rows = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        combined = rows * len(column.vocabulary) + column.codes
        _, words, rows, counts = np.unique(combined, return_index=True, return_inverse=True, return_counts=True)
    return words, rows, counts


def annotated_only(columns: Mapping[str, Column]) -> dict[str, Column]:
    """Without the columns that annotate no word."""
    return {name: column for name, column in columns.items() if column.vocabulary != (MISSING,)}
