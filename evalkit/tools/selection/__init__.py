"""Chooses the sentences to annotate next, and writes them with a model's annotation for someone to correct."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO

import numpy as np

from evalkit.artifacts.saved_model import Annotation, SavedModel
from evalkit.corpora.corpus import Corpus
from evalkit.corpora.files import open_output
from evalkit.corpora.folders import Listing
from evalkit.corpora.formats import Source
from evalkit.corpora.formats.base import Format
from evalkit.corpora.overlap import letter_keys, mostly_repeated_sentences
from evalkit.corpora.reading import read
from evalkit.corpora.uncorrected.samples import Sample
from evalkit.support.arrays import Array
from evalkit.support.errors import InputError
from evalkit.support.garbage import collecting_rarely
from evalkit.support.ledger import note_as_uncorrected
from evalkit.support.output import Output
from evalkit.support.wording import counted
from evalkit.tools.destinations import Destination, Destinations
from evalkit.tools.selection.pool import Candidate, Pool, text_of
from evalkit.tools.selection.strategies import first_sentences, most_instructive
from evalkit.tools.selection.todo import as_annotated, doubtful_layers

_POOL_WORDS = 200_000
_LEAST_CHOICE = 5  # the pool has room for so many times the words to choose
_LEMMA_WEIGHT = 0.25  # of a doubt about a lemma, beside one about a tag
_UNKNOWN = 0.1  # the doubt that an unknown word adds: the model learns from it even if it has guessed right


@dataclass(frozen=True)
class Selection:
    """What `evalkit.select` has written."""

    places: list[str]
    """Where each sentence stands in the texts."""
    words: int
    words_to_check: int
    words_read: int
    notes: list[str]
    """How the texts were read, and what was left out."""


@collecting_rarely()
def select(
    model: SavedModel, texts: Listing, skipped: Listing, output: Path | IO[bytes], format: Format, writer: Output,
    *, words: int, random: bool, seed: int,
) -> Selection:  # fmt: skip
    """Choose at most so many words of `texts`, in sentences that neither the model nor the files `skipped` have."""
    if not random and not model.is_calibrated:
        raise InputError(f"{model.path} has no calibrated confidence to choose by. Train it again, or give --random.")
    files = Destinations(writer)
    if isinstance(output, Path):
        # Like a name that evalkit derives: the file of the last round may hold days of corrections.
        files.check([destination := Destination(output, is_derived=True)], None)
    else:
        writer.check_stream(output)
    pool = _read_pool(model, texts.sources, skipped.sources, words, seed)
    notes, candidates = [*texts.notes, *skipped.notes, *_notes_on(pool, random)], pool.candidates()
    if not candidates:
        remedy = "Name other texts, or give more --words."
        raise InputError(" ".join([f"{texts.sources[0].path}: no sentence to choose.", *notes, remedy]))
    chosen, annotation = _choose(model, candidates, words, random)
    todo = as_annotated(chosen, annotation, texts.sources[0].path)
    if isinstance(output, Path):
        with files.writing(destination) as file, open_output(file, output, format.suffixes[0]) as stream:
            format.write(todo, stream)
        if output.is_file():  # not a pipe
            note_as_uncorrected(output)
    else:
        format.write(todo, output)
    to_check = 0
    if annotation.confidence:
        is_marked = doubtful_layers(annotation.confidence).annotated
        Sample(text_of(chosen).with_columns(**annotation.fields), annotation.confidence, is_marked).remember()
        to_check = int(is_marked.sum())
    n_words = sum(len(candidate.sentence.words) for candidate in chosen)
    return Selection([candidate.place for candidate in chosen], n_words, to_check, pool.words_read, notes)


def _read_pool(model: SavedModel, texts: Sequence[Source], skipped: Sequence[Source], words: int, seed: int) -> Pool:
    def tokenized(source: Source) -> Source:
        return replace(source, format=source.format.with_tokenizer(lambda: model.tokenizer))

    annotated = read(list(map(tokenized, skipped))).corpus.only() if skipped else None
    keys = np.append(model.sentences, letter_keys(annotated)) if annotated else model.sentences

    def is_annotated(text: Corpus) -> Array:
        """A model that was trained again may end the sentences of running text elsewhere."""
        is_known = np.isin(letter_keys(text), keys)
        return is_known | mostly_repeated_sentences(text, annotated) if annotated else is_known

    pool = Pool(max(_POOL_WORDS, _LEAST_CHOICE * words), words, is_annotated, np.random.default_rng(seed))
    for source in texts:
        pool.read(tokenized(source))
    return pool


def _choose(
    model: SavedModel, candidates: Sequence[Candidate], words: int, random: bool
) -> tuple[list[Candidate], Annotation]:
    """The sentences in the order of the texts, and the model's annotation of them."""
    text = text_of(candidates)
    if random:
        candidates = [candidates[index] for index in first_sentences(text, words)]
        text = text_of(candidates)
    fields, confidence = model.annotate(text, with_confidence=model.is_calibrated)
    if random:
        indices = list(range(len(candidates)))
    else:
        doubts = sum((_LEMMA_WEIGHT if layer == "lemma" else 1) * (1 - values) for layer, values in confidence.items())
        indices = most_instructive(text, doubts + _UNKNOWN * ~model.knows(text), words)
    indices.sort(key=lambda index: candidates[index].position)
    kept = text.words_of(np.array(indices))
    annotation = Annotation(
        {name: column.take(kept) for name, column in fields.items()},
        {layer: values[kept] for layer, values in confidence.items()},
    )
    return [candidates[index] for index in indices], annotation


def _notes_on(pool: Pool, random: bool) -> list[str]:
    notes = []
    if not pool.is_whole and not random:
        notes.append(f"The choice was made among {pool.capacity:,} words of random sentences.")
    if pool.annotated:
        at_least = "" if pool.is_whole else "at least "
        notes.append(f"Left out, as annotated already: {at_least}{counted(pool.annotated, 'sentence')}.")
    if pool.too_long:
        notes.append(f"Left out, as longer than --words: {counted(pool.too_long, 'sentence')}.")
    return notes
