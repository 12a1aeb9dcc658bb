"""What a text shows of the words that the training data lacks. It depends on no teacher, so all students share it."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from evalkit.adapters.self_training.variants import Variants
from evalkit.contract import Trainer
from evalkit.corpora.corpus import MISSING, Column, Corpus
from evalkit.corpora.normalization import Normalizer, annotated_words
from evalkit.corpora.tags import POS, components_of, pos_of
from evalkit.resources import Resources
from evalkit.support import serialization
from evalkit.support.arrays import Array

_EXAMPLES = 2  # of a new word
_MOST_CLASSES = 100


@dataclass(frozen=True)
class NewWords:
    """The sentences of a text that are worth labelling, and a guess at the word class of each new word in them."""

    variants: Variants
    forms: Column
    offsets: Array
    """These two make up `text`."""
    class_of: dict[str, int]
    """For each POS tag, the number of its class."""
    words: list[str]
    """In lower case."""
    guesses: Array
    """For each of `words`, the probability of each class."""

    @property
    def text(self) -> Corpus:
        """The sentences, spelled as a model of the training data would get them."""
        return Corpus({"form": self.forms}, self.offsets)

    @classmethod
    def kept(cls, corpus: Corpus, text: Corpus, resources: Resources, trainer: Trainer) -> "NewWords":
        """From the trainer's store, if it is there."""
        tags = corpus["pos"] if "pos" in corpus else corpus.get("joint").map(pos_of)
        known, tagged = annotated_words(corpus), corpus.only().with_columns(pos=tags)

        def build(folder: Path) -> None:
            serialization.save(cls._of(known, tagged, text, resources, trainer), folder)

        key = trainer.keep(["new words", known.digest, tagged.digest, text.digest, resources], build)
        return trainer.kept(key, partial(serialization.load, cls))

    @classmethod
    def _of(cls, known: Corpus, tagged: Corpus, text: Corpus, resources: Resources, trainer: Trainer) -> "NewWords":
        from evalkit.adapters.self_training.guesser import guess_classes  # tagging does without SciPy

        text = Normalizer.of(known).apply(text).seen
        variants = Variants.learn(known.forms, text.forms)
        text, known_words = variants.apply(text), known.forms.map(str.lower)
        chosen = text.take(_worth_labelling(text, known_words, most_labelled_words(len(known))))
        words = sorted(set(chosen.forms.map(str.lower).vocabulary) - set(known_words.vocabulary))
        class_of = _classes(tagged)
        n_classes = len(set(class_of.values()))
        guesses = np.zeros((len(words), n_classes))
        if words and n_classes:
            classes = np.array([class_of.get(tag, n_classes) for tag in tagged["pos"].vocabulary])[tagged["pos"].codes]
            listed = resources.lexicon(trainer), resources.vectors(trainer)
            guesses = guess_classes(tagged, classes, n_classes, text, words, *listed)
        return cls(variants, chosen.forms, chosen.offsets, class_of, words, guesses.astype(np.float32))


def most_labelled_words(training_words: int) -> int:
    """The most words of a text that join training data of this size."""
    return min(max(2 * training_words, 30_000), 150_000)


def _worth_labelling(text: Corpus, known: Column, most_words: int) -> Array:
    """Sentences that give each new word a few examples. Those of the frequent words come first, if not all fit."""
    words = text.forms.map(str.lower)
    new = np.random.default_rng(0).permutation(np.flatnonzero(~words.occurs_in(known)))
    new = new[np.argsort(words.codes[new], kind="stable")]
    codes = words.codes[new]
    earlier = np.arange(len(new)) - np.searchsorted(codes, codes)  # examples of the same word
    worth = words.counts[codes] * 0.25**earlier * (earlier < _EXAMPLES)
    worth_per_word = np.bincount(text.sentence_of[new], worth, text.n_sentences) / text.lengths
    ranked = np.argsort(-worth_per_word, kind="stable")
    ranked = ranked[(worth_per_word[ranked] > 0) & (text.lengths[ranked] <= most_words)]
    return np.sort(ranked[np.cumsum(text.lengths[ranked]) <= most_words])


def _classes(corpus: Corpus) -> dict[str, int]:
    """A number for each POS tag of the user's own corpus. In a positional tagset, the first position decides it.
    The rarest tags of a huge tagset share the last number."""
    own = corpus["pos"].take(np.flatnonzero(corpus.is_own[corpus.sentence_of]))
    tags = [own.vocabulary[code] for code in np.argsort(-own.counts, kind="stable").tolist()]
    tags = [tag for tag in tags if tag != MISSING]
    classes = Column.of(parts.get("|1", parts[POS]) for parts in components_of(tags))
    return dict(zip(tags, np.minimum(classes.codes, _MOST_CLASSES - 1).tolist(), strict=True))
