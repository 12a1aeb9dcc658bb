"""Keeps the test data out of the data that systems learn from and choose on."""

from collections.abc import Sequence

import numpy as np

from evalkit.corpora.copies import LONG_TEXT
from evalkit.corpora.corpus import Corpus
from evalkit.corpora.overlap import repeated_sentences, touched_sentences
from evalkit.corpora.reading import Reading
from evalkit.support.arrays import Array
from evalkit.support.errors import InputError
from evalkit.support.wording import counted, first_few


def without_test_documents(origin: Reading, test: Reading) -> tuple[Array, list[str]]:
    """The training sentences that are left without the long test documents which the training data holds most of,
    and a note if there are any.

    Single sentences, such as greetings and formulas, may well stand on both sides: they will recur in new texts too.
    """
    train, lengths = origin.corpus, test.corpus.lengths
    sizes = np.bincount(test.document_of, lengths)
    shared = np.bincount(test.document_of, lengths * repeated_sentences(test.corpus, [train]))
    copied = np.flatnonzero(((2 * shared > sizes) & (sizes >= LONG_TEXT))[test.document_of])
    if not len(copied):
        return np.arange(train.n_sentences), []
    copies = test.take(copied)
    is_leak = touched_sentences(train, [copies.corpus])  # another edition cuts or spells some sentences differently
    tested = first_few([str(source.path) for source in copies.sources])
    trained = first_few([str(origin.sources[index].path) for index in np.unique(origin.source_of[is_leak])])
    if 20 * train.lengths[~is_leak].sum() < len(train):
        raise InputError(
            f"{trained} and {tested} hold the same text, which would be both training and test data. "
            "Name distinct texts, or use --corpus for folds."
        )
    note = (
        f"Dropped from the training data: {counted(int(is_leak.sum()), 'sentence')} of {trained}, since they make "
        f"up most of {counted(copies.n_documents, 'test document')} in {tested}."
    )
    return np.flatnonzero(~is_leak), [note]


def without_test_sentences(development: Corpus, tests: Sequence[Corpus]) -> tuple[Corpus | None, int]:
    """The development data without the sentences that a test part has, or None if it has no others; and their
    number."""
    is_leak = repeated_sentences(development, tests)
    if not is_leak.any():
        return development, 0
    rest = development.take(np.flatnonzero(~is_leak))
    has_words = any(any(map(str.isalnum, form)) for form in rest.columns["form"].vocabulary)
    return rest if has_words else None, int(is_leak.sum())
