"""Finds what nobody has corrected in a file of `evalkit select`. That is a model's output, and would score as right."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from evalkit.corpora.folders import NOT_CORRECTED
from evalkit.corpora.reading import Reading
from evalkit.corpora.uncorrected.comparison import Comparison
from evalkit.corpora.uncorrected.samples import Sample
from evalkit.support.wording import counted, first_few, listing

_LEAST_FOUND = 0.9  # of a file's words, in the sample; mended tokens are the rest


def without_uncorrected(reading: Reading) -> Reading:
    """With the uncorrected parts not annotated, and notes that name them."""
    corpus, comparisons = reading.corpus, _comparisons(reading)
    notes: list[str] = []
    for (start, end), comparison in comparisons.items():
        for name, stop in comparison.stops.items():
            words = np.zeros(len(corpus), bool)
            words[start + stop : end] = True
            corpus = corpus.blanked(name, words) if name in corpus else corpus
        notes += _notes_on(comparison, reading, start, end)
    if notes and len(corpus.columns) == 1:  # there is nothing else, so the user means these files
        is_said = any(note.startswith(NOT_CORRECTED) for note in reading.notes)
        files = [str(reading.path_of(start)) for start, _ in comparisons]
        return reading if is_said else reading.with_note(f"{NOT_CORRECTED}: {first_few(files)}.")
    return replace(reading, corpus=corpus, notes=(*reading.notes, *notes))


def _notes_on(comparison: Comparison, reading: Reading, start: int, end: int) -> Iterator[str]:
    stops, path = comparison.stops, reading.path_of(start)
    for stop in sorted(set(stops.values())):
        fields = listing([name for name in stops if stops[name] == stop])
        place = f"from {reading.location(start + stop)} on" if stop else f"in {path}"
        yield (
            f"Taken as not annotated, since every value is still as evalkit select wrote it: the {fields} "
            f"of {counted(end - start - stop, 'word')} {place}."
        )
    if doubtful := comparison.hardly_corrected():
        yield (
            f"{path} has far fewer corrections of the {listing(doubtful)} than its model expected errors. What is left "
            "counts as right, and inflates scores. Check every word, also those not marked, or delete what you skip."
        )


def _comparisons(reading: Reading) -> dict[tuple[int, int], Comparison]:
    """For each file that began as a sample, by the span of its words. Of several such samples, the nearest counts."""
    corpus, found = reading.corpus, defaultdict(list)
    sizes = np.bincount(reading.source_of, corpus.lengths)
    for sample in Sample.remembered():
        if len(sample.corpus) < _LEAST_FOUND * sizes.min():
            continue
        # Few files have nearly only the sample's forms, and that is quick to tell.
        known = np.bincount(reading.source_of[corpus.sentence_of], corpus.forms.occurs_in(sample.corpus.forms))
        for file in np.flatnonzero(np.minimum(known, len(sample.corpus)) > _LEAST_FOUND * sizes):
            sentences = np.flatnonzero(reading.source_of == file)
            comparison = Comparison(corpus.take(sentences), sample)
            if comparison.is_found.mean() > _LEAST_FOUND:
                found[int(corpus.offsets[sentences[0]]), int(corpus.offsets[sentences[-1] + 1])].append(comparison)
    return {span: min(found[span], key=lambda one: one.n_changed) for span in sorted(found)}
