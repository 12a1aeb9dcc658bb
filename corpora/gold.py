"""Reads annotation that is to be learned from or scored against."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from evalkit.corpora import placeholders
from evalkit.corpora.copies import KEEP_ONE, without_copies
from evalkit.corpora.drafts import conflicting_drafts
from evalkit.corpora.folders import Listing
from evalkit.corpora.formats import Source
from evalkit.corpora.formats.table.converting import FileOfTables
from evalkit.corpora.reading import Reading, read, read_output
from evalkit.corpora.uncorrected import without_uncorrected
from evalkit.corpora.unfinished import without_unfinished_features
from evalkit.support.errors import InputError
from evalkit.support.wording import counted

SORTED = (
    "the words are out of order, as after sorting by a column. Sort the rows by document, sentence and id, as numbers. "
    "If it is meant as a list of words, delete its id column."
)


def read_gold(listing: Listing) -> Reading:
    """The corpus with each text once, and without what is unfinished or uncorrected. Its notes say what was done."""
    if torn := [f"{path}:{row}: {SORTED}" for path, row in sorted_tables(listing.sources)]:
        raise InputError("\n".join(torn))
    reading = read(listing.sources).after_notes(listing.notes)
    reading = without_copies(without_uncorrected(without_unfinished_features(_without_withheld_text(reading))))
    if conflicts := [message for _, message in conflicting_drafts(reading)]:
        raise InputError(f"{conflicts[0]} {KEEP_ONE}")
    return reading


def read_predicted(listing: Listing) -> Reading:
    """A tool's output for a gold corpus, with the same sentences left out."""
    reading = read_output(listing.sources).after_notes(listing.notes)
    return without_copies(_without_withheld_text(reading))


def sorted_tables(sources: Sequence[Source]) -> Iterator[tuple[Path, int]]:
    """The file and row of each table whose sentences are torn apart, so that no word has its context."""
    for source in sources:
        for table in source.format.tables if isinstance(source.format, FileOfTables) else ():
            if table.first_row_out_of_order:
                yield source.path, table.first_row_out_of_order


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
