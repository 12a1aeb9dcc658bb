"""Trains a corpus's tokenizer, and keeps it in the store like any other part of a model."""

import unicodedata
from pathlib import Path

from evalkit.contract import Trainer
from evalkit.corpora.reading import Reading
from evalkit.corpora.sentence import Sentence
from evalkit.support import serialization
from evalkit.support.digests import content_digest, digest
from evalkit.tokenizer import Example, Tokenizer


def fit_tokenizer(reading: Reading, trainer: Trainer) -> str:
    """Train a tokenizer on these sentences unless the store has it, and return its key."""

    def build(folder: Path) -> None:
        serialization.save(train_tokenizer(reading), folder)

    files = [content_digest(source.path) for source in reading.sources]  # the spacing is only in the files
    return trainer.keep(
        ["tokenizer", digest([files, reading.corpus.only().digest], reading.positions.tobytes())], build
    )


def train_tokenizer(reading: Reading) -> Tokenizer:
    """A tokenizer that splits text as these sentences are split."""
    return Tokenizer.train([example_of(sentence) for _, sentence in reading.sentences_in_files()])


def load_tokenizer(key: str, trainer: Trainer) -> Tokenizer:
    """The tokenizer that `fit_tokenizer` gave this key."""
    return trainer.kept(key, lambda folder: serialization.load(Tokenizer, folder))


def example_of(sentence: Sentence) -> Example:
    """What a tokenizer learns from a sentence of a corpus."""
    tokens = sentence.tokens()
    multiwords = {
        index: [_clean(word[0]) for word in sentence.words[first : first + n_words]]
        for index, (_, first, n_words) in enumerate(tokens)
        if n_words > 1
    }
    text = sentence.text or (sentence.joined() if sentence.spaces_after else None)
    opens_paragraph = sentence.opens_paragraph or sentence.opens_document
    return Example([_clean(token.form) for token in tokens], multiwords, text, opens_paragraph)


def _clean(form: str) -> str:
    return unicodedata.normalize("NFC", form.strip(" "))
