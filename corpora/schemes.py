"""Whether two corpora are annotated alike enough for a score across them to measure the tagger."""

from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass

import numpy as np

from evalkit.corpora.corpus import MISSING, Column, Corpus
from evalkit.corpora.shapes import is_punctuation
from evalkit.corpora.tags import NO_FEATURES, POS, categories_in, features_of, keep_categories, parts_of
from evalkit.support.wording import counted, tally

_COMMON_CATEGORY, _COMMON_CLASS = 0.005, 0.02  # shares of the words
_ENOUGH_EVIDENCE = 3  # occurrences that would have been expected on the side that has none
PUNCTUATION, CAPITALISED = "punctuation", "capitalised words"
_CLASSES: dict[str, Callable[[str], bool]] = {
    PUNCTUATION: is_punctuation,
    "numbers in digits": lambda form: form[0].isdigit(),
    CAPITALISED: lambda form: form[0].isupper(),
}


@dataclass(frozen=True)
class FeatureComparison:
    """Which feature categories can be scored across two corpora."""

    categories: list[str]
    """Those that can be scored."""
    left_out: dict[str, str]
    """The others, with the reason."""
    obstacle: str | None
    """Why features cannot be scored at all."""


def compare_features(train: Column, test: Column, train_classes: Column, test_classes: Column) -> FeatureComparison:
    """Compare two columns of joint tags, whose words fall into these word classes."""
    sides = {"training": train, "test": test}
    features = {side: _feature_counts(tags) for side, tags in sides.items()}
    sizes = {side: int(tags.annotated.sum()) for side, tags in sides.items()}
    everything = categories_in([*train.vocabulary, *test.vocabulary])
    reasons = {category: _difference(category, features, sizes) for category in everything}
    left_out = {category: reason for category, reason in reasons.items() if reason}
    kept = [category for category in everything if category not in left_out]
    if not any(category in features["training"] and category in features["test"] for category in kept):
        return FeatureComparison(kept, left_out, "the two sides have no feature category in common")
    shares = _featured(train, train_classes, kept), _featured(test, test_classes, kept)
    for word_class in sorted(shares[0].keys() & shares[1].keys()):
        in_train, in_test = shares[0][word_class], shares[1][word_class]
        if max(in_train, in_test) >= 0.5 and min(in_train, in_test) <= 0.05:
            obstacle = (
                f"{word_class} has features on {in_train:.1%} of its words in the training data "
                f"and on {in_test:.1%} in the test data"
            )
            return FeatureComparison(kept, left_out, obstacle)
    return FeatureComparison(kept, left_out, None)


def share_of_known_tags(train: Column, test: Column) -> float:
    """The share of the annotated test words whose tag the training data has."""
    return float(test.occurs_in(train)[test.annotated].mean())


def lacks(train: Corpus, test: Corpus) -> list[str]:
    """The classes of word, and the tags, that the test data has and the training data has not."""
    found = [
        f"{name} ({counted(count, 'word')})"
        for name, count in count_classes(unseen_classes(train.forms.vocabulary), test.forms).items()
    ]
    for layer in ("pos", "upos", "xpos"):
        if layer in train and layer in test:
            counts = Counter(dict(zip(test[layer].vocabulary, test[layer].counts.tolist(), strict=True)))
            new = Counter({tag: counts[tag] for tag in sorted(counts.keys() - {MISSING, *train[layer].vocabulary})})
            if new:
                found.append(f"{counted(len(new), layer.upper() + ' tag')}: {tally(new)}")
    return found


def unseen_classes(known: Collection[str]) -> list[str]:
    """The classes of word that no known form is of."""
    return [name for name, test in _CLASSES.items() if not any(map(test, known))]


def count_classes(classes: Collection[str], forms: Column) -> Counter[str]:
    """How many of the words are of each of these classes."""
    return +Counter({name: int(forms.where(_CLASSES[name]).sum()) for name in classes})


def _feature_counts(tags: Column) -> dict[str, Counter[str]]:
    counts: dict[str, Counter[str]] = {}
    for tag, count in zip(tags.vocabulary, tags.counts.tolist(), strict=True):
        for category, feature in parts_of(tag).items():
            if category != POS:
                counts.setdefault(category, Counter())[feature] += count
    return counts


def _difference(category: str, features: dict[str, dict[str, Counter[str]]], sizes: dict[str, int]) -> str | None:
    counts = {side: features[side].get(category, Counter()) for side in sizes}
    rates = {side: counts[side].total() / sizes[side] for side in sizes}
    rich, poor = sorted(sizes, key=lambda side: -rates[side])
    if rates[rich] < _COMMON_CATEGORY or rates[rich] * sizes[poor] < _ENOUGH_EVIDENCE:
        return None
    if rates[poor] < rates[rich] / 100:
        return f"on {rates[rich]:.1%} of the {rich} words and {rates[poor]:.1%} of the {poor} words"
    if counts["training"].keys().isdisjoint(counts["test"]) and counts[poor].total() >= _ENOUGH_EVIDENCE:
        return "its values are spelled differently on the two sides"
    return None


def _featured(tags: Column, classes: Column, categories: list[str]) -> dict[str, float]:
    """For each common word class, the share of its words that have any of these categories."""
    has_any = tags.where(lambda tag: features_of(keep_categories(tag, categories)) != NO_FEATURES)
    sizes = np.bincount(classes.codes, tags.annotated)
    featured = np.bincount(classes.codes, has_any & tags.annotated)
    common = np.flatnonzero(sizes >= max(_COMMON_CLASS * sizes.sum(), _ENOUGH_EVIDENCE))
    return {classes.vocabulary[code]: featured[code] / sizes[code] for code in common}
