"""What a corpus holds, and what is wrong with it."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import permutations, product
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from evalkit.corpora import placeholders, schemes, splits
from evalkit.corpora.copies import find_copies
from evalkit.corpora.corpus import MISSING, Column, Corpus
from evalkit.corpora.drafts import conflicting_drafts
from evalkit.corpora.folders import Listing
from evalkit.corpora.formats import Source
from evalkit.corpora.gold import SORTED, sorted_tables
from evalkit.corpora.reading import Reading, read
from evalkit.corpora.shapes import is_numeral
from evalkit.corpora.tags import UPOS, category_of, split_features
from evalkit.corpora.uncorrected import without_uncorrected
from evalkit.corpora.unfinished import without_unfinished_features
from evalkit.support.errors import InputError, MalformedLine, PastLimit
from evalkit.support.garbage import collecting_rarely

if TYPE_CHECKING:
    import pandas as pd

    from evalkit.resources.lexicon import Lexicon

MALFORMED = "malformed row"
_MOST_MALFORMED = 20  # a file is read again after each
_SMALL_TAGSET = 100
_Problem = tuple[str, int, str, str]


class Table(NamedTuple):
    """Plain rows. Importing pandas takes as long as checking a large corpus."""

    header: tuple[str, ...]
    rows: Sequence[tuple[Any, ...]]

    def frame(self) -> "pd.DataFrame":
        """The same as a DataFrame."""
        import pandas as pd

        return pd.DataFrame(self.rows, columns=list(self.header))


@dataclass(frozen=True)
class Checked:
    """What `evalkit check` found, as DataFrames."""

    tables: Mapping[str, Table]
    """The rows of each DataFrame, by its name."""
    notes: list[str]
    """The files that were passed over, and the words that were taken as not annotated."""

    @cached_property
    def files(self) -> "pd.DataFrame":
        return self.tables["files"].frame()

    @cached_property
    def layers(self) -> "pd.DataFrame":
        """For each corpus and layer: the share of words annotated, and the distinct values."""
        return self.tables["layers"].frame()

    @cached_property
    def problems(self) -> "pd.DataFrame":
        return self.tables["problems"].frame()

    @cached_property
    def comparisons(self) -> "pd.DataFrame":
        """For each pair of corpora, what a model trained on one would meet in the other."""
        return self.tables["comparisons"].frame()

    @cached_property
    def coverage(self) -> "pd.DataFrame":
        """For each corpus and lexicon, the shares of words and of distinct forms that it lists."""
        return self.tables["coverage"].frame()

    @property
    def is_readable(self) -> bool:
        return all(kind != MALFORMED for _, _, kind, _ in self.tables["problems"].rows)


@collecting_rarely()
def check(corpora: Mapping[str, Listing], lexicons: Mapping[str, "Lexicon"]) -> Checked:
    """Read each corpus as far as that is possible, and compare it with the others and with the lexicons."""
    problems: list[_Problem] = []
    readings = {}
    for name, listing in corpora.items():
        reading = _read_all_that_can_be(listing.sources, problems).after_notes(listing.notes)
        reading = readings[name] = without_uncorrected(without_unfinished_features(reading))
        problems += [(str(path), row, "sorted table", SORTED) for path, row in sorted_tables(listing.sources)]
        problems += [*_suspect_columns(reading), *_copies(reading), *_strays(reading)]
        problems += [*_stray_features(reading), *_repeats(reading)]
    notes = [note for reading in readings.values() for note in reading.notes]
    files = [(name, *row) for name, reading in readings.items() for row in _files(reading)]
    layers = [
        (name, *_layer(layer, column)) for name, r in readings.items() for layer, column in r.corpus.columns.items()
    ]
    pairs = [(a, b, *_compare(readings[a].corpus, readings[b].corpus)) for a, b in permutations(readings, 2)]
    covered = [(a, b, *_coverage(readings[a].corpus, lexicons[b])) for a, b in product(readings, lexicons)]
    tables = {
        "files": Table(("corpus", "file", "format", "documents", "sentences", "words"), files),
        "layers": Table(("corpus", "layer", "coverage", "values", "most_frequent"), layers),
        "problems": Table(("file", "line", "kind", "problem"), problems),
        "comparisons": Table(("train", "test", "oov_rate", "shared_sentences", "train_lacks"), pairs),
        "coverage": Table(("corpus", "lexicon", "words", "of_words", "of_forms", "most_missed"), covered),
    }
    return Checked(tables, notes)


def _read_all_that_can_be(sources: list[Source], problems: list[_Problem]) -> Reading:
    for _ in range(_MOST_MALFORMED):
        try:
            return read(sources)
        except PastLimit:
            raise
        except MalformedLine as error:
            problem = (str(error.path), error.line, MALFORMED, error.problem)
            if problem in problems:  # XML is not read by the line
                raise
            problems.append(problem)
            sources = [replace(s, ignored=s.ignored | {error.line}) if s.path == error.path else s for s in sources]
        except InputError:
            if not problems:
                raise
            break
    listing = "\n".join(f"{file}:{line}: {text}" for file, line, _, text in problems)
    raise InputError(f"too many rows are malformed to go on. Is --format or --columns needed?\n{listing}")


def _files(reading: Reading) -> Iterator[tuple[str, str, int, int, int]]:
    """Each file with its format, and its numbers of documents, sentences and words."""
    opens_document = np.diff(reading.document_of, prepend=-1)
    counts = [
        np.bincount(reading.source_of, weights, len(reading.sources))
        for weights in (opens_document, None, reading.corpus.lengths)
    ]
    for source, documents, sentences, words in zip(reading.sources, *counts, strict=True):
        yield str(source.path), source.format.name, int(documents), int(sentences), int(words)


def _layer(layer: str, column: Column) -> tuple[str, float, int, str]:
    values = list(filter(None, np.array(column.vocabulary, object)[np.argsort(-column.counts, kind="stable")]))
    shown = values
    if layer == "feats":
        shown = sorted({category_of(feature) for cell in values for feature in split_features(cell)})
    most = 8 if layer in ("form", "lemma") or len(shown) > _SMALL_TAGSET else _SMALL_TAGSET
    examples = [*shown[:most], "…"] if len(shown) > most else shown
    return layer, 100 * float(column.annotated.mean()), len(values), " ".join(examples)


def _problem(reading: Reading, word: int, kind: str, text: str) -> _Problem:
    return str(reading.path_of(word)), int(reading.lines[word]), kind, text


def _suspect_columns(reading: Reading) -> Iterator[_Problem]:
    for finding in placeholders.findings(reading.corpus):
        yield _problem(reading, finding.word, finding.kind, finding.message)


def _copies(reading: Reading) -> Iterator[_Problem]:
    copies = list(find_copies(reading, by_file=True))
    for copy in copies:
        same = f"It has the text of {reading.path_of(copy.original.start)}, so training and evaluating read that once."
        yield _problem(reading, copy.copy.start, "copied text", copy.disagreement or same)
    named = {reading.path_of(text.start) for copy in copies for text in (copy.original, copy.copy)}
    for word, conflict in conflicting_drafts(reading):
        if reading.path_of(word) not in named:
            yield _problem(reading, word, "copied text", conflict)


def _strays(reading: Reading) -> Iterator[_Problem]:
    for layer in ("upos", "xpos"):
        tags = reading.corpus.get(layer)
        first_words = np.flatnonzero(np.diff(np.maximum.accumulate(tags.codes), prepend=-1))  # codes go by occurrence
        for code, reason in _stray_reasons(layer, tags):
            text = f"{layer.upper()} {tags.vocabulary[code]} ({tags.counts[code]:,} in all) {reason}."
            yield _problem(reading, int(first_words[code]), "stray tag", text)


def _stray_reasons(layer: str, tags: Column) -> Iterator[tuple[int, str]]:
    """The code of each tag that is probably a slip, and why."""
    counts = {tag: count for tag, count in zip(tags.vocabulary, tags.counts.tolist(), strict=True) if tag != MISSING}
    if not counts:
        return
    words, is_small = sum(counts.values()), len(counts) <= _SMALL_TAGSET
    by_length = np.bincount([len(tag) for tag in counts], list(counts.values()))
    positions = int(by_length.argmax())
    is_positional = positions > 4 and by_length.max() >= 0.99 * words
    commonest = {tag.lower(): tag for tag in sorted(counts, key=counts.__getitem__)}
    rare = max(words / 20_000, 1) if words >= 1000 else 0
    for code, tag in enumerate(tags.vocabulary):
        if tag == MISSING:
            continue
        if layer == "upos":
            if tag not in UPOS:
                yield code, "is no universal POS tag"
        elif is_positional:
            if len(tag) != positions:
                yield code, f"does not have {positions} positions like the others"
        elif is_small and commonest[tag.lower()] != tag:
            yield code, f"differs from {commonest[tag.lower()]} only in letter case"
        elif is_small and counts[tag] <= rare:
            yield code, "is very rare"


def _stray_features(reading: Reading) -> Iterator[_Problem]:
    """Features that are a commoner one in other letter case, such as `Case=acc`."""
    cells = reading.corpus.get("feats")
    counts: Counter[str] = Counter()
    for cell, count in zip(cells.vocabulary, cells.counts.tolist(), strict=True):
        counts.update(dict.fromkeys(split_features(cell), count))
    commonest = {feature.lower(): feature for feature in sorted(counts, key=counts.__getitem__)}
    for feature, count in counts.items():
        if "=" in feature and (usual := commonest[feature.lower()]) != feature:
            has_it = np.array([feature in split_features(cell) for cell in cells.vocabulary])[cells.codes]
            text = f"The feature {feature} ({count:,} in all) differs from {usual} only in letter case."
            yield _problem(reading, int(has_it.argmax()), "stray tag", text)


def _repeats(reading: Reading) -> Iterator[_Problem]:
    files, starts = reading.files(), reading.corpus.offsets
    types = splits.sentence_types(reading.corpus)
    first = np.unique(types, return_index=True)[1][types]
    repeated = np.flatnonzero(first != np.arange(len(types)))
    for sentence in repeated[np.argsort(-reading.corpus.lengths[repeated], kind="stable")]:
        word, earlier = starts[sentence], starts[first[sentence]]
        text = f"Its {starts[sentence + 1] - word:,} words are those of {files[earlier]}:{reading.lines[earlier]}."
        yield files[word], int(reading.lines[word]), "repeated sentence", text


def _compare(train: Corpus, test: Corpus) -> tuple[float, int, str]:
    oov = ~test.forms.occurs_in(train.forms)
    return (
        100 * float(oov.mean()),
        int(splits.repeated_in(test, train).sum()),
        "; ".join(schemes.lacks(train, test)),
    )


def _coverage(corpus: Corpus, lexicon: "Lexicon") -> tuple[int, float, float, str]:
    """Without numerals and punctuation, as in Table 10 of the survey."""
    is_word = corpus.forms.where(lambda form: any(map(str.isalpha, form)) and not is_numeral(form))
    forms = corpus.forms.take(np.flatnonzero(is_word))
    if not len(forms):
        return 0, np.nan, np.nan, ""
    is_listed = lexicon.covers(forms.vocabulary)
    missed = [forms.vocabulary[code] for code in np.argsort(-forms.counts, kind="stable") if not is_listed[code]]
    return len(forms), 100 * float(is_listed[forms.codes].mean()), 100 * float(is_listed.mean()), " ".join(missed[:8])
