"""Reads annotation that is to be learned from or scored against."""

from dataclasses import replace

import numpy as np

from evalkit.corpora import placeholders
from evalkit.corpora.copies import without_copies
from evalkit.corpora.folders import Listing
from evalkit.corpora.reading import Reading, read, read_output
from evalkit.corpora.unfinished import without_unfinished_features
from evalkit.support.wording import counted


def read_gold(listing: Listing) -> Reading:
    """The corpus with each text once, and with unfinished features not annotated. Its notes say what was done."""
    reading = read(listing.sources)
    reading = replace(reading, notes=(*listing.notes, *reading.notes))
    return without_copies(without_unfinished_features(_without_withheld_text(reading)))


def read_predicted(listing: Listing) -> Reading:
    """A tool's output for a gold corpus, with the same sentences left out."""
    reading = read_output(listing.sources)
    return without_copies(_without_withheld_text(replace(reading, notes=(*listing.notes, *reading.notes))))


def _without_withheld_text(reading: Reading) -> Reading:
    is_withheld = placeholders.withheld_sentences(reading.corpus)
    if not is_withheld.any():
        return reading
    placeholders.refuse_spoiled(reading, placeholders.findings(reading.corpus.only()), ())
    first = reading.location(int(reading.corpus.offsets[is_withheld.argmax()]))
    note = (
        f"Left out, since all their forms are _: {counted(int(is_withheld.sum()), 'sentence')}, the first at {first}."
    )
    return reading.take(np.flatnonzero(~is_withheld)).with_note(note)
