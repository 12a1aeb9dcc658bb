"""Carries the annotation of corrected sentences over to the texts that they were taken from."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np

from evalkit.artifacts.saved_model import Annotation
from evalkit.completion.completer import Completer
from evalkit.corpora.corpus import MISSING, Column, Corpus
from evalkit.corpora.folders import Listing
from evalkit.corpora.passages import NOWHERE, Passages
from evalkit.support.arrays import Array
from evalkit.support.errors import InputError
from evalkit.support.wording import counted, first_few, listing


@dataclass(frozen=True)
class Corrections:
    """Sentences whose annotation overrules a model's."""

    corpus: Corpus
    passages: Passages
    places: list[str]
    """The file and line of each sentence."""
    notes: tuple[str, ...]
    """What was left out in reading them."""

    @classmethod
    def read(cls, files: Listing) -> "Corrections":
        """As any gold is read. Two files must also agree on each sentence that both have."""
        # Most tagging does without these.
        from evalkit.corpora.drafts import conflicting_sentences
        from evalkit.corpora.gold import read_gold

        reading = read_gold(files)
        if conflict := conflicting_sentences(reading):
            raise InputError(f"{conflict} Make them agree, or move the older file out.")
        if len(annotated := reading.corpus.sentence_of[reading.corpus.annotated]):
            reading = reading.take(np.unique(annotated))
        places = [reading.location(word) for word in reading.corpus.offsets[:-1].tolist()]
        return cls(reading.corpus, Passages(reading.corpus), places, reading.notes)

    def applied(self, text: Corpus, annotation: Annotation, completer: Completer) -> tuple[Annotation, Array]:
        """A model's annotation of the text with these corrections, and for each word that got any, its corrected
        sentence. A layer that was not corrected is made to agree with those that were."""
        origins = self.passages.origins(text)
        words = np.flatnonzero(origins != NOWHERE)
        fields = {name: column.strings() for name, column in annotation.fields.items()}
        confidence = {layer: values.copy() for layer, values in annotation.confidence.items()}
        corrected = {name: self.corpus.get(name) for name in fields}
        # An XPOS beside the UPOS follows from the rest, so it leaves no doubt.
        tag_fields = fields.keys() - ({"lemma", "xpos"} if "upos" in fields else {"lemma"})
        for word, origin in zip(words.tolist(), origins[words].tolist(), strict=True):
            given = {name: column[origin] for name, column in corrected.items() if column[origin] != MISSING}
            predicted = {name: values[word] for name, values in fields.items()}
            added, probabilities = completer.complete(text.forms[word], given, predicted)
            for name, value in {**added, **given}.items():
                fields[name][word] = value
            for layer, values in confidence.items():
                own = {"lemma"} if layer == "lemma" else tag_fields
                values[word] = 1 if own <= given.keys() else probabilities.get(layer, values[word])
        columns = {name: Column.of(values) for name, values in fields.items()}
        return Annotation(columns, confidence), self.corpus.sentence_of[origins[words]]

    def notes_on_missing(self, found: Collection[int]) -> Iterator[str]:
        """If some of the sentences are not among these, a note that names them."""
        if missing := [place for sentence, place in enumerate(self.places) if sentence not in found]:
            yield f"Not found in this input: {counted(len(missing), 'corrected sentence')}, at {first_few(missing)}."

    def notes_on_unwritten(self, predicted: Collection[str]) -> Iterator[str]:
        """If the output has no place for some of the corrected fields, a note that names them."""
        if fields := [name for name in self.corpus.columns if name != "form" and name not in predicted]:
            yield f"Not taken from the corrected files, since the model does not predict it: {listing(fields)}."
