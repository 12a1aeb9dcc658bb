"""What the user is told about training data that is not like their own texts."""

import numpy as np

from evalkit.corpora.corpus import Corpus
from evalkit.corpora.relabelling import conventions_differ, describe_changes
from evalkit.scenario.datasets import Dataset
from evalkit.support import shell

_OOV_RATIO = 1.3  # to the share of unknown words that Good and Turing's estimate expects of more such text


def relabelling_notes(data: Dataset, as_read: Corpus, relabelled: Corpus) -> list[str]:
    """For each of the other corpora, what was changed in it."""
    changes = {other.name: describe_changes(as_read, relabelled, other.origin) for other in data.others.corpora}
    notes = [
        f"Relabelled for training, since {name} has other conventions than {data.own.name}: {change}."
        for name, change in changes.items()
        if change
    ]
    # The user's own corpus is mostly the small one, so this is likely to be the wrong order.
    own_words = sum(len(corpus.reading.corpus) for corpus in data.own.corpora)
    return notes + [
        f"If {other.name} is your own corpus, give it as --corpus or as the last --train, to keep its conventions."
        for other in data.others.corpora
        if changes[other.name] and 2 * len(other.reading.corpus) < own_words
    ]


def development_notes(data: Dataset, development: Dataset, train: Corpus) -> list[str]:
    """If the development data seems to be from another domain, a note that training on it would do much more."""
    sample = train.development
    if not sample or development.paths == data.own.paths:
        return []
    unknown, expected = np.mean(~sample.forms.occurs_in(train.forms)), np.sum(train.forms.counts == 1) / len(train)
    if unknown <= _OOV_RATIO * expected and not any(conventions_differ(train, sample, name) for name in train.columns):
        return []
    options = [("--corpus", path) for path in development.paths] + [("--train", path) for path in data.paths]
    command = shell.command(["evalkit", "run", *(word for option in options for word in option)])
    return [
        "The development data is unlike the training data, and no system learns from it. If it is a sample of your "
        f"texts, training on it often gains many points: {command}"
    ]
