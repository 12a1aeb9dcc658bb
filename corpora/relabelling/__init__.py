"""Rewrites other people's annotation in the user's conventions, so that any system can learn from both.

The forms that two corpora share serve as a parallel corpus: they show how one's tags and lemmas translate into the
other's.
"""

from collections import Counter
from dataclasses import replace

import numpy as np

from evalkit.corpora.corpus import Column, Corpus, annotated_only
from evalkit.corpora.relabelling.lemmas import relabel_lemmas
from evalkit.corpora.relabelling.tags import relabel_tags
from evalkit.support.wording import listing

_LAYERS = {"pos": "POS tags", "joint": "joint tags", "lemma": "lemmas"}
_FREQUENT = 3  # occurrences of a form, which are needed to say what is new for it
# Parts of one treebank have up to about three times the conflicts that are expected, and two treebanks six or more.
_CONFLICT_RATIO, _CHANCE_CONFLICTS = 4, 5


def in_own_conventions(corpus: Corpus) -> Corpus:
    """Training data, with those of its corpora relabelled that are not annotated like the user's own. Their `origins`
    become negative."""
    if corpus.origins is None or not corpus.is_own.any():
        return corpus
    own, origins = corpus.own_part(), corpus.origins.copy()
    for origin in np.unique(origins[origins > 0]):
        other = corpus.take(np.flatnonzero(origins == origin))
        if any(conventions_differ(other, own, layer) for layer in _LAYERS):
            origins[origins == origin] = -origin
    columns, alike = dict(corpus.columns), corpus.take(np.flatnonzero(origins >= 0))
    for origin in np.unique(origins[origins < 0]):
        sentences = np.flatnonzero(origins == origin)
        other, words = corpus.take(sentences), corpus.words_of(sentences)
        relabelled = relabel_lemmas(relabel_tags(other, alike), alike)
        columns |= {layer: columns[layer].put(words, relabelled[layer]) for layer in _LAYERS if layer in other}
    return replace(corpus, columns=annotated_only(columns), origins=origins)


def conventions_differ(other: Corpus, own: Corpus, layer: str) -> bool:
    """Whether far more of the user's words have a value that the other corpus never gives their form than more text of
    that corpus would have. Good and Turing's estimate of that is the share of the form's values that occur once."""
    if layer not in other or layer not in own:
        return False
    both = Corpus.join([other.only(layer), own.only(layer)])
    forms, values = both.forms.map(str.lower).codes, both[layer]
    pairs, pair_of = np.unique(forms.astype(np.int64) * len(values.vocabulary) + values.codes, return_inverse=True)
    is_other = np.arange(len(both)) < len(other)
    pair_counts = np.bincount(pair_of, is_other & values.annotated)
    form_counts = np.bincount(pairs // len(values.vocabulary), pair_counts)
    singletons = np.bincount(pairs // len(values.vocabulary), pair_counts == 1)
    tested = ~is_other & values.annotated & (form_counts[forms] >= _FREQUENT)
    conflicts = np.count_nonzero(pair_counts[pair_of[tested]] == 0)
    expected = np.sum(singletons[forms[tested]] / form_counts[forms[tested]])
    return bool(conflicts > _CONFLICT_RATIO * expected + _CHANCE_CONFLICTS)


def describe_changes(before: Corpus, after: Corpus, origin: int) -> str | None:
    """What `in_own_conventions` changed in one corpus, or None if that is annotated like the user's own."""
    if after.origins is None or -origin not in after.origins:
        return None
    words, changes = after.words_of(np.flatnonzero(after.origins == -origin)), []
    for layer, name in _LAYERS.items():
        old, new = before.get(layer).take(words), after.get(layer).take(words)
        if len(changed := np.flatnonzero(~old.equals(new))):
            examples = "" if layer == "joint" else f", mostly {_most_frequent(old.take(changed), new.take(changed))}"
            changes.append(f"{len(changed) / old.annotated.sum():.1%} of its {name}{examples}")
    return "; ".join(changes) or None


def _most_frequent(old: Column, new: Column) -> str:
    changes = Counter(old.zip(new, "{} → {}".format).strings())
    return listing([change for change, _ in changes.most_common(3)])
