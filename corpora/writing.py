"""Writes predictions as CoNLL-U, into the lines of the files that the text came from."""

from collections.abc import Mapping
from itertools import chain, zip_longest

from evalkit.corpora.corpus import Column, Corpus
from evalkit.corpora.formats.base import Format
from evalkit.corpora.formats.conll import CONLLU
from evalkit.corpora.formats.conllu_writer import as_conllu_sentence, word_rows
from evalkit.corpora.reading import Reading
from evalkit.corpora.sentence import FIELDS, Sentence
from evalkit.support.arrays import Array

_LAYERS = FIELDS[1:]
_GAP = "\t".join("\0" for _ in _LAYERS)  # these columns stand side by side, and no corpus holds a NUL


def blank_sentences(reading: Reading) -> list[str]:
    """Each sentence as CoNLL-U, with a gap for its lemmas, tags and features."""
    return [
        _blank(sentence, source.format, number)
        for number, (source, sentence) in enumerate(reading.sentences_in_files(), 1)
    ]


def _blank(sentence: Sentence, format: Format, number: int) -> str:
    if not CONLLU.includes(format):
        gaps = dict.fromkeys(_LAYERS, ["\0"] * len(sentence.words))
        return as_conllu_sentence(sentence, {"form": [word[0] for word in sentence.words], **gaps}, number)
    rows = [line.lstrip("\ufeff").rstrip("\r\n") for line in sentence.source]
    for line in sentence.lines:
        identifier, form, *cells = rows[line - sentence.first_line].split("\t")
        rows[line - sentence.first_line] = "\t".join([identifier, form, _GAP, *cells[len(_LAYERS) :]])
    return "".join(row + "\n" for row in rows if row.strip()) + "\n"


def fill(blanks: list[str], sentences: Array, fields: Mapping[str, Column]) -> str:
    """These sentences with these fields, and `_` in the others."""
    size = len(next(iter(fields.values())))
    columns = [fields[name].strings() if name in fields else ["_"] * size for name in _LAYERS]
    between = "".join(blanks[sentence] for sentence in sentences.tolist()).split(_GAP)
    return "".join(chain.from_iterable(zip_longest(between, map("\t".join, zip(*columns, strict=True)), fillvalue="")))


def as_conllu(corpus: Corpus) -> str:
    """A corpus whose columns are fields."""
    sentences = zip(*map(corpus.sentences, corpus.columns), strict=True)
    return "".join(
        "\n".join([*word_rows(dict(zip(corpus.columns, sentence, strict=True))), "\n"]) for sentence in sentences
    )
