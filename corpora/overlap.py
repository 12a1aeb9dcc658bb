"""What two texts have in common, even as different editions: letter case, u and v, i and j, and punctuation do not
count."""

from collections.abc import Sequence

import numpy as np

from evalkit.corpora.copies import LONG_TEXT
from evalkit.corpora.corpus import Column, Corpus
from evalkit.corpora.spelling import respell_all
from evalkit.support.arrays import Array, offsets_of
from evalkit.support.hashing import combine, keys_of

_RUN = 8  # so many words in a row mark a text as the same, wherever the two editions end their sentences
_NEIGHBOURS = 16  # of the documents that have one sentence, each is compared with so many, which keeps the time linear


def touched_sentences(text: Corpus, others: Sequence[Corpus]) -> Array:
    """For each sentence of the text, whether one of the others has it, or any long stretch of it."""
    fingerprints, is_shared = _Fingerprints(text), np.zeros(text.n_sentences, bool)
    for other in map(_Fingerprints, others):
        is_shared |= fingerprints.has_sentence(other) | (fingerprints.words_in_runs_of(other) > 0)
    return is_shared


def repeated_sentences(text: Corpus, others: Sequence[Corpus]) -> Array:
    """For each sentence of the text, whether one of the others has all of it: as a sentence, or inside a longer one."""
    fingerprints, is_shared = _Fingerprints(text), np.zeros(text.n_sentences, bool)
    for other in map(_Fingerprints, others):
        is_shared |= fingerprints.has_sentence(other) | fingerprints.has_all_runs(other)
    return is_shared


def mostly_repeated_sentences(text: Corpus, other: Corpus) -> Array:
    """For each sentence of the text, whether most of its words stand in long stretches that the other text has."""
    fingerprints = _Fingerprints(text)
    return 2 * fingerprints.words_in_runs_of(_Fingerprints(other)) > fingerprints.lengths


def letter_keys(text: Corpus) -> Array:
    """For each sentence, a key of its letters and digits, which does not depend on where its words are split."""
    spelled = respell_all(text.forms.vocabulary, ("case", "uv-ij"))
    letters = Column.coded(text.forms.codes, ["".join(filter(str.isalnum, form)) for form in spelled])
    return keys_of(["".join(words) for words in text.with_columns(form=letters).sentences()])


def related_documents(text: Corpus, document_of: Array) -> Array:
    """For each document, the number of its group. Two documents are in one group if they share most of the sentences
    of both, or most of a long one's. Sentences count by their words."""
    from scipy.sparse import coo_array  # slow to import, and only folds of documents need it
    from scipy.sparse.csgraph import connected_components

    fingerprints, n_documents = _Fingerprints(text), int(document_of.max()) + 1
    pairs, first = np.unique(np.column_stack([fingerprints.sentences, document_of]), axis=0, return_index=True)
    keys, documents, words = pairs[:, 0], pairs[:, 1], fingerprints.lengths[first]
    sizes = np.bincount(documents, words, n_documents)
    steps = range(1, _NEIGHBOURS + 1)
    rows = [np.flatnonzero(keys[step:] == keys[: len(keys[step:])]) for step in steps]
    ones, others = np.concatenate(rows), np.concatenate([row + step for row, step in zip(rows, steps, strict=True)])
    shared = coo_array((words[ones], (documents[ones], documents[others])), shape=(n_documents, n_documents))
    shared.sum_duplicates()
    smaller, larger = np.sort([sizes[shared.row], sizes[shared.col]], axis=0)
    shared.data = 2 * shared.data > np.where(smaller >= LONG_TEXT, smaller, larger)
    shared.eliminate_zeros()
    return connected_components(shared, directed=False)[1]


class _Fingerprints:
    """Keys of a text's sentences, and of its runs of words."""

    def __init__(self, text: Corpus) -> None:
        is_word = text.forms.where(lambda form: any(map(str.isalnum, form)))
        keys = keys_of(respell_all(text.forms.vocabulary, ("case", "uv-ij")))[text.forms.codes[is_word]]
        self.sentence_of = text.sentence_of[is_word]
        self.lengths = np.bincount(self.sentence_of, minlength=text.n_sentences)
        self.runs = combine(*(keys[start : max(len(keys) - _RUN + 1, 0) + start] for start in range(_RUN)))
        positions = np.arange(len(keys)) - offsets_of(self.lengths)[self.sentence_of]
        self.sentences = np.zeros(text.n_sentences, np.int64)
        np.add.at(self.sentences, self.sentence_of, combine(keys, positions))

    def has_sentence(self, other: "_Fingerprints") -> Array:
        """For each sentence, whether the other text has it as a sentence."""
        return np.isin(self.sentences, other.sentences) & (self.lengths > 0)

    def words_in_runs_of(self, other: "_Fingerprints") -> Array:
        """For each sentence, how many of its words have a part in a run that the other text has."""
        starts, is_shared = np.flatnonzero(np.isin(self.runs, other.runs)), np.zeros(len(self.sentence_of), bool)
        is_shared[starts[:, None] + np.arange(_RUN)] = True
        return np.bincount(self.sentence_of[is_shared], minlength=len(self.lengths))

    def has_all_runs(self, other: "_Fingerprints") -> Array:
        """For each sentence that is as long as a run, whether the other text has all of its runs."""
        first, last = self.sentence_of[: len(self.runs)], self.sentence_of[_RUN - 1 :]
        found = np.bincount(first, np.isin(self.runs, other.runs) & (first == last), len(self.lengths))
        return (found == self.lengths - _RUN + 1) & (self.lengths >= _RUN)
