"""What a corpus holds, and what is wrong with it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import permutations, product
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from evalkit.corpora import schemes, splits
from evalkit.corpora.corpus import MISSING, Column, Corpus
from evalkit.corpora.formats import Source
from evalkit.corpora.formats.columns import UPOS
from evalkit.corpora.reading import Reading, read
from evalkit.corpora.shapes import is_numeral
from evalkit.corpora.tags import categories_in, joint_tag
from evalkit.support.errors import InputError, MalformedLine, PastLimit

if TYPE_CHECKING:
    from evalkit.resources.lexicon import Lexicon

MALFORMED = "malformed row"
_MOST_MALFORMED = 20  # a file is read again after each
_SMALL_TAGSET = 100
_Problem = tuple[str, int, str, str]


@dataclass(frozen=True)
class Checked:
    files: pd.DataFrame
    layers: pd.DataFrame
    """For each corpus and layer: the share of words annotated, and the distinct values."""
    problems: pd.DataFrame
    comparisons: pd.DataFrame
    """For each pair of corpora, what a model trained on one would meet in the other."""
    coverage: pd.DataFrame
    """For each corpus and lexicon, the shares of words and of distinct forms that it lists."""

    @property
    def is_readable(self) -> bool:
        return MALFORMED not in set(self.problems["kind"])


def check(corpora: Mapping[str, list[Source]], lexicons: Mapping[str, "Lexicon"]) -> Checked:
    problems: list[_Problem] = []
    readings = {name: _read_all_that_can_be(sources, problems) for name, sources in corpora.items()}
    for reading in readings.values():
        problems += [*_strays(reading), *_repeats(reading)]
    files = [
        (
            name,
            str(source.path),
            source.format.name,
            len(set(r.document_of[own])),
            int(own.sum()),
            int(r.corpus.lengths[own].sum()),
        )
        for name, r in readings.items()
        for index, source in enumerate(r.sources)
        for own in [r.source_of == index]
    ]
    layers = [
        (name, *_layer(layer, column)) for name, r in readings.items() for layer, column in r.corpus.columns.items()
    ]
    pairs = [(a, b, *_compare(readings[a].corpus, readings[b].corpus)) for a, b in permutations(readings, 2)]
    covered = [(a, b, *_coverage(readings[a].corpus, lexicons[b])) for a, b in product(readings, lexicons)]
    return Checked(
        pd.DataFrame(files, columns=["corpus", "file", "format", "documents", "sentences", "words"]),
        pd.DataFrame(layers, columns=["corpus", "layer", "coverage", "values", "most_frequent"]),
        pd.DataFrame(problems, columns=["file", "line", "kind", "problem"]),
        pd.DataFrame(pairs, columns=["train", "test", "oov_rate", "shared_sentences", "train_lacks"]),
        pd.DataFrame(covered, columns=["corpus", "lexicon", "words", "of_words", "of_forms", "most_missed"]),
    )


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


def _layer(layer: str, column: Column) -> tuple[str, float, int, str]:
    values = [column.vocabulary[code] for code in np.argsort(-column.counts, kind="stable")]
    values = [value for value in values if value != MISSING]
    shown = categories_in(joint_tag("-", features) for features in values) if layer == "feats" else values
    most = 8 if layer in ("form", "lemma") or len(shown) > _SMALL_TAGSET else _SMALL_TAGSET
    return (
        layer,
        100 * float(column.annotated.mean()),
        len(values),
        " ".join(shown[:most]) + " …" * (len(shown) > most),
    )


def _strays(reading: Reading) -> Iterator[_Problem]:
    files = reading.files()
    for layer in ("upos", "xpos"):
        tags = reading.corpus.get(layer)
        lengths = np.bincount([len(tag) for tag in tags.vocabulary], tags.counts)
        commonest = {tags.vocabulary[code].lower(): tags.vocabulary[code] for code in np.argsort(tags.counts)}
        for tag, count, word in zip(
            tags.vocabulary, tags.counts, np.unique(tags.codes, return_index=True)[1], strict=True
        ):
            if tag == MISSING:
                continue
            if layer == "upos":
                reason = "is no universal POS tag" * (tag not in UPOS)
            elif lengths.max() >= 0.99 * len(tags) and lengths.argmax() > 4:
                reason = f"does not have {lengths.argmax()} positions like the others" * (len(tag) != lengths.argmax())
            elif commonest[tag.lower()] != tag and len(tags.vocabulary) <= _SMALL_TAGSET:
                reason = f"differs from {commonest[tag.lower()]} only in letter case"
            else:
                reason = "is very rare" * bool(
                    count <= max(len(tags) / 20_000, len(tags) >= 1000) and len(tags.vocabulary) <= _SMALL_TAGSET
                )
            if reason:
                yield (
                    files[word],
                    int(reading.lines[word]),
                    "stray tag",
                    f"{layer.upper()} {tag} ({count:,} in all) {reason}.",
                )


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
