"""Two Python libraries to measure against. Like evalkit's systems, they are timed from data in memory."""

from collections.abc import Callable
from tempfile import NamedTemporaryFile
from typing import NamedTuple

from evalkit.corpora.corpus import Column, Corpus
from evalkit.corpora.shapes import shape
from evalkit.training.meter import Cost, measure


class Measurement(NamedTuple):
    answers: Column
    train_seconds: float
    tag_seconds: float
    peak_bytes: int


def nltk(train: Corpus, tests: list[Corpus], layer: str) -> list[Measurement]:
    from nltk.tag.tnt import TnT

    sentences = [list(zip(*both, strict=True)) for both in zip(train.sentences(), train.sentences(layer), strict=True)]
    with measure() as training:
        tagger = TnT(C=True)
        tagger.train(sentences)
    return [_tagged(lambda words: [tag for _, tag in tagger.tag(words)], test, training) for test in tests]


def crfsuite(train: Corpus, tests: list[Corpus], layer: str) -> list[Measurement]:
    """Its averaged perceptron, ten passes, over word, affix and shape features."""
    import pycrfsuite

    pairs = list(zip(train.sentences(), train.sentences(layer), strict=True))
    with NamedTemporaryFile() as model:
        with measure() as training:
            trainer = pycrfsuite.Trainer("ap", {"max_iterations": 10}, verbose=False)
            for words, tags in pairs:
                trainer.append(_features(words), tags)
            trainer.train(model.name)
        tagger = pycrfsuite.Tagger()
        tagger.open(model.name)
        return [_tagged(lambda words: tagger.tag(_features(words)), test, training) for test in tests]


def _features(words: list[str]) -> list[list[str]]:
    lower = ["", "", *(word.lower() for word in words), "", ""]
    return [
        [f"form={word}", f"shape={shape(word)}"]
        + [f"word{offset}={lower[i + offset]}" for offset in range(5)]
        + [f"suffix{n}={lower[i + 2][-n:]}" for n in range(1, 6)]
        + [f"prefix{n}={lower[i + 2][:n]}" for n in range(1, 4)]
        for i, word in enumerate(words)
    ]


def _tagged(tag: Callable[[list[str]], list[str]], test: Corpus, training: Cost) -> Measurement:
    sentences = test.sentences()
    with measure() as tagging:
        tags = [tag(words) for words in sentences]
    return Measurement(
        Column.of(tag for sentence in tags for tag in sentence), training.seconds, tagging.seconds, training.peak_bytes
    )


PEERS = {"nltk": nltk, "crfsuite": crfsuite}
