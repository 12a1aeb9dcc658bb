"""Finds what nobody has corrected in a file of `evalkit select`: a column, the last sentences, or all of it.

That is a model's output, and would score as right. So `select` remembers its predictions, and a file is compared with
them. A part without any change counts as uncorrected only if the model itself expected many errors there.
"""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from evalkit.corpora.corpus import Corpus
from evalkit.corpora.folders import NOT_CORRECTED
from evalkit.corpora.passages import NOWHERE, Passages
from evalkit.corpora.reading import Reading
from evalkit.corpora.sentence import FIELDS
from evalkit.support.arrays import Array
from evalkit.support.atomic import replacing
from evalkit.support.paths import cache_folder
from evalkit.support.wording import counted, first_few, listing

_LEAST_FOUND = 0.9  # of a file's words, in the sample; mended tokens are the rest
_LEAST_CHANGES = 30  # words; fewer do not show how someone works
_LEAST_ERRORS = 30  # expected ones; so many, since a model can be much better than it thinks
_POS_SHARE = 1 / 4  # of the errors in joint tags; the others are only in the features


@dataclass(frozen=True)
class Sample:
    """The sentences that `select` wrote, with the model's annotation."""

    corpus: Corpus
    confidence: Mapping[str, Array]
    """For each word, in its `tag` and its `lemma`."""

    def remember(self) -> None:
        """Keep it in evalkit's own folder."""
        record = {
            "columns": {name: self.corpus.sentences(name) for name in self.corpus.columns},
            "confidence": {layer: values.tolist() for layer, values in self.confidence.items()},
        }
        # It is only a safeguard, so the command must not fail for it.
        with suppress(OSError), replacing(_folder() / f"{self.corpus.digest}.json") as file:
            file.write_text(json.dumps(record), "utf-8")

    @classmethod
    def remembered(cls) -> Iterator["Sample"]:
        """All that `select` has written on this machine."""
        for file in sorted(_folder().glob("*.json")):
            with suppress(OSError, ValueError):  # a damaged record must not stop all reading
                record = json.loads(file.read_bytes())
                corpus = Corpus.of(record["columns"].pop("form"), **record["columns"])
                yield cls(corpus, {layer: np.array(values) for layer, values in record["confidence"].items()})


class _Part(NamedTuple):
    """Some fields of a stretch of words."""

    fields: list[str]
    start: int
    end: int


class _Comparison:
    """A file beside the sample that it began as."""

    def __init__(self, file: Corpus, sample: Sample) -> None:
        origins = Passages(sample.corpus).origins(file)
        self._file, self.is_found = file, origins != NOWHERE
        self._is_changed: dict[str, Array] = {}
        self._doubts: dict[str, Array] = {}
        for name in FIELDS[1:]:
            confidence = sample.confidence.get("lemma" if name == "lemma" else "tag")
            if name in file and name in sample.corpus and confidence is not None:
                self._is_changed[name] = self.is_found & ~file[name].equals(sample.corpus[name].take(origins))
                self._doubts[name] = self.is_found * (1 - confidence[origins])
        pos = "upos" if "upos" in self._doubts else "xpos"
        if pos in self._doubts and np.any(self._is_changed.get("feats", False)):  # those changes explain most doubts
            self._doubts[pos] *= _POS_SHARE
        self.changed_words = np.flatnonzero(np.any(list(self._is_changed.values()), axis=0))

    def uncorrected_parts(self) -> Iterator[_Part]:
        """The columns that the corrector has skipped, and the sentences that they have not reached."""
        if 0 < len(self.changed_words) < _LEAST_CHANGES:
            return
        file, reached = self._file, 0
        if len(self.changed_words):
            reached = int(file.offsets[file.sentence_of[self.changed_words[-1]] + 1])
        if skipped := [name for name in self._doubted(slice(reached)) if not self._is_changed[name].any()]:
            yield _Part(skipped, 0, len(file))
        if self._doubted(slice(reached, None)):
            yield _Part(list(self._doubts), reached, len(file))

    def _doubted(self, words: slice) -> list[str]:
        """The fields in which the model expected many errors among these words."""
        return [name for name, doubts in self._doubts.items() if doubts[words].sum() >= _LEAST_ERRORS]


def without_uncorrected(reading: Reading) -> Reading:
    """With the uncorrected parts not annotated, and a note for each."""
    corpus, notes, files = reading.corpus, [], []
    for first, comparison in _comparisons(reading).items():
        for fields, start, end in comparison.uncorrected_parts():
            words = np.zeros(len(corpus), bool)
            words[first + start : first + end] = True
            for name in fields:
                corpus = corpus.blanked(name, words) if name in corpus else corpus
            files.append(str(reading.path_of(first)))
            place = f"from {reading.location(first + start)} on" if start else f"in {files[-1]}"
            notes.append(
                f"Taken as not annotated, since every value is still as evalkit select wrote it: the {listing(fields)} "
                f"of {counted(end - start, 'word')} {place}."
            )
    if notes and len(corpus.columns) == 1:  # there is nothing else, so the user means these files
        is_said = any(note.startswith(NOT_CORRECTED) for note in reading.notes)
        return reading if is_said else reading.with_note(f"{NOT_CORRECTED}: {first_few(files)}.")
    return replace(reading, corpus=corpus, notes=(*reading.notes, *notes))


def _comparisons(reading: Reading) -> dict[int, _Comparison]:
    """For each file that began as a sample, by its first word. Of several such samples, the nearest counts."""
    corpus, found = reading.corpus, defaultdict(list)
    sizes = np.bincount(reading.source_of, corpus.lengths)
    for sample in Sample.remembered():
        if len(sample.corpus) < _LEAST_FOUND * sizes.min():
            continue
        # Few files have nearly only the sample's forms, and that is quick to tell.
        known = np.bincount(reading.source_of[corpus.sentence_of], corpus.forms.occurs_in(sample.corpus.forms))
        for file in np.flatnonzero(np.minimum(known, len(sample.corpus)) > _LEAST_FOUND * sizes):
            sentences = np.flatnonzero(reading.source_of == file)
            comparison = _Comparison(corpus.take(sentences), sample)
            if comparison.is_found.mean() > _LEAST_FOUND:
                found[int(corpus.offsets[sentences[0]])].append(comparison)
    return {first: min(found[first], key=lambda one: len(one.changed_words)) for first in sorted(found)}


def _folder() -> Path:
    return cache_folder() / "written" / "samples"
