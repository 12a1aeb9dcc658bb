"""Fills what a word lacks, in agreement with what it has.

The model's answer stands wherever it agrees. Where it does not, the training data's analyses of that form, or of forms
that end alike, give the likeliest answer that does. So this works with every system.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from evalkit.candidates.edits import Edit, best_casing, casings, edit_tree
from evalkit.completion.analyses import Analyses
from evalkit.corpora.corpus import MISSING, Column
from evalkit.corpora.tags import NO_FEATURES, split_features
from evalkit.support.arrays import Array

Values = Mapping[str, str]
"""A word's annotation by field, without the fields that it lacks."""
_POS_FIELDS = ("upos", "xpos")
_TAG_FIELDS = (*_POS_FIELDS, "feats")
_LONGEST_SUFFIX = 6
_SHARED_FEATURE = 2.0  # how much likelier a tag is for each feature that the model, which saw the context, gave too


class Completed(NamedTuple):
    """What to add to a word."""

    values: dict[str, str]
    probabilities: dict[str, float]
    """Of the `tag` and the `lemma`, where they are not the model's own answers."""


class _Entry(NamedTuple):
    form: str
    lemma: str
    tag: int
    frequency: int


class Completer:
    """Completes words for one model. Without analyses, as for a model of format 1, it leaves empty what disagrees."""

    def __init__(self, analyses: Analyses | None) -> None:
        columns = {name: column.strings() for name, column in analyses.columns.items()} if analyses else {}
        counts = analyses.counts.tolist() if analyses else []
        self._fields = [name for name in _TAG_FIELDS if name in columns]
        numbers: dict[tuple[str, ...], int] = {}
        self._entries = [
            _Entry(
                columns["form"][row],
                columns["lemma"][row] if "lemma" in columns else MISSING,
                numbers.setdefault(tuple(columns[name][row] for name in self._fields), len(numbers)),
                count,
            )
            for row, count in enumerate(counts)
        ]
        self._tags = [dict(zip(self._fields, tag, strict=True)) for tag in numbers]
        self._agreeing, self._edits = cache(self._find_agreeing), cache(self._count_edits)
        self._having, self._with_feature = cache(self._find_having), cache(self._find_with_feature)

    def complete(self, form: str, given: Values, predicted: Values) -> Completed:
        """The fields of `predicted` that the word lacks."""
        wanted = {name: value for name, value in predicted.items() if name not in given}
        given_tag = {name: given[name] for name in _TAG_FIELDS if name in given}
        probabilities: dict[str, float] = {}
        is_overruled = not _agrees(predicted, given_tag) or not self._fits_lemma(form, given.get("lemma"), predicted)
        if is_overruled and wanted.keys() - {"lemma"}:
            tag, probabilities["tag"] = self._best_tag(form, given.get("lemma"), given_tag, predicted, wanted)
            wanted = {name: tag.get(name, MISSING) if name in _TAG_FIELDS else value for name, value in wanted.items()}
        if given_tag and "lemma" in wanted:
            lemma, probability = self._best_lemma(form, given_tag, wanted["lemma"], is_overruled)
            if lemma != wanted["lemma"]:
                wanted["lemma"], probabilities["lemma"] = lemma, probability
        return Completed({name: value for name, value in wanted.items() if value != MISSING}, probabilities)

    def can_lack_features(self, given: Values) -> bool:
        """Whether training has words of this POS without any features."""
        return bool((self._agreeing(_pos_of(given)) & self._featureless).any())

    def _fits_lemma(self, form: str, lemma: str | None, predicted: Values) -> bool:
        """Whether the predicted POS is one that training has with the word's lemma, if it has that lemma."""
        entries, has_pos = self._with_lemma(form, lemma), self._agreeing(_pos_of(predicted))
        return not entries or any(has_pos[entry.tag] for entry in entries)

    def _with_lemma(self, form: str, lemma: str | None) -> list[_Entry]:
        """The analyses of this form with this lemma, or failing those, of any form with it."""
        entries = self._by_lemma.get(lemma, []) if lemma else []
        return [entry for entry in entries if entry.form.lower() == form.lower()] or entries

    def _best_tag(
        self, form: str, lemma: str | None, given: Values, predicted: Values, wanted: Values
    ) -> tuple[Values, float]:
        """The likeliest tag that agrees with the given fields, and its probability. It is empty if there is none."""
        is_allowed = self._agreeing(tuple(given.items())) & self._having(tuple(wanted))
        if entries := self._with_lemma(form, lemma):
            narrower = is_allowed & np.isin(self._classes, self._classes[[entry.tag for entry in entries]])
            is_allowed = narrower if narrower.any() else is_allowed
        if not is_allowed.any():
            return {}, 0.0
        of_form = Counter[int]()
        for entry in self._by_form.get(form.lower(), ()):
            of_form[entry.tag] += entry.frequency if lemma in (None, entry.lemma) else 0
        # As in TnT, each estimate is smoothed with that from the next shorter suffix.
        scores = is_allowed / is_allowed.sum()
        for counts in (*(self._tags_by_suffix.get(suffix, Counter()) for suffix in _suffixes(form)), of_form):
            found = np.bincount(list(counts), list(counts.values()), len(scores)) * is_allowed if counts else 0 * scores
            scores = (found + scores) / (found.sum() + 1)
        for feature in split_features(predicted.get("feats", MISSING)):
            scores[self._with_feature(feature)] *= _SHARED_FEATURE
        return self._tags[scores.argmax()], float(scores.max() / scores.sum())

    def _best_lemma(self, form: str, given: Values, predicted: str, is_overruled: bool) -> tuple[str, float]:
        """The lemma for the given tag, and its probability. It is missing if none can be found."""
        pos = _pos_of(given)
        has_pos = self._agreeing(pos)
        if not has_pos.any():  # a tag that training lacks says nothing about the lemma
            return MISSING if is_overruled and not self._entries else predicted, 0.0

        def is_attested(lemma: str) -> bool:
            return any(has_pos[entry.tag] for entry in self._by_lemma.get(lemma, ()))

        for is_allowed in (self._agreeing(tuple(given.items())), has_pos):
            seen = Counter[str]()
            for entry in self._by_form.get(form.lower(), ()):
                if is_allowed[entry.tag] and entry.lemma != MISSING:
                    seen[entry.lemma] += entry.frequency
            if seen:
                return (predicted, 1.0) if predicted in seen else _likeliest(seen)
        if is_attested(predicted) or not (is_overruled or predicted in self._by_lemma):
            return predicted, 1.0
        by_suffix = [_applied(self._edits(pos).get(suffix, Counter()), form) for suffix in reversed(_suffixes(form))]
        attested = [Counter({lemma: n for lemma, n in one.items() if is_attested(lemma)}) for one in by_suffix]
        choices = (*attested, *by_suffix) if is_overruled else attested
        return next((_likeliest(lemmas) for lemmas in choices if lemmas), (predicted, 1.0))

    def _find_agreeing(self, given: tuple[tuple[str, str], ...]) -> Array:
        """For each tag, whether it agrees. If none does, only the POS counts: the features may be rare."""
        agrees = np.array([_agrees(tag, dict(given)) for tag in self._tags], bool)
        pos = _pos_of(dict(given))
        return self._agreeing(pos) if not agrees.any() and 0 < len(pos) < len(given) else agrees

    def _count_edits(self, pos: tuple[tuple[str, str], ...]) -> dict[str, Counter[tuple[int, Edit]]]:
        """For the forms with this POS, by suffix: the casings and edits that make their lemmas."""
        has_pos = self._agreeing(pos)
        edits: dict[str, Counter[tuple[int, Edit]]] = defaultdict(Counter)
        for form, lemma in dict.fromkeys(entry[:2] for entry in self._entries if has_pos[entry.tag] and entry.lemma):
            casing = best_casing(form, lemma)
            edit = edit_tree(casings(form)[casing], lemma)
            for suffix in _suffixes(form):
                edits[suffix][casing, edit] += 1
        return edits

    def _find_having(self, fields: tuple[str, ...]) -> Array:
        """For each tag, whether it is annotated in these fields."""
        return np.array([MISSING not in map(tag.get, fields) for tag in self._tags], bool)

    def _find_with_feature(self, feature: str) -> Array:
        return np.array([feature in split_features(tag.get("feats", MISSING)) for tag in self._tags], bool)

    @cached_property
    def _featureless(self) -> Array:
        return np.array([tag.get("feats") == NO_FEATURES for tag in self._tags], bool)

    @cached_property
    def _classes(self) -> Array:
        """Each tag's word class, as a number."""
        return Column.of(tag[self._fields[0]] for tag in self._tags).codes

    @cached_property
    def _by_form(self) -> dict[str, list[_Entry]]:
        entries = defaultdict(list)
        for entry in self._entries:
            entries[entry.form.lower()].append(entry)
        return entries

    @cached_property
    def _by_lemma(self) -> dict[str, list[_Entry]]:
        entries = defaultdict(list)
        for entry in self._entries:
            entries[entry.lemma].append(entry)
        return entries

    @cached_property
    def _tags_by_suffix(self) -> dict[str, Counter[int]]:
        counts: dict[str, Counter[int]] = defaultdict(Counter)
        for entry in self._entries:
            for suffix in _suffixes(entry.form):
                counts[suffix][entry.tag] += 1
        return counts


def _agrees(tag: Values, given: Values) -> bool:
    """Whether a tag has the given POS and all the given features, as far as it has those fields."""
    if any(tag[name] != given[name] for name in _POS_FIELDS if name in tag and name in given):
        return False
    return "feats" not in tag or set(split_features(given.get("feats", MISSING))) <= set(split_features(tag["feats"]))


def _pos_of(values: Values) -> tuple[tuple[str, str], ...]:
    return tuple((name, values[name]) for name in _POS_FIELDS if name in values)


def _suffixes(form: str) -> list[str]:
    """From the empty one up."""
    return [form[len(form) - length :].lower() for length in range(min(len(form), _LONGEST_SUFFIX) + 1)]


def _applied(edits: Counter[tuple[int, Edit]], form: str) -> Counter[str]:
    lemmas = Counter[str]()
    for (casing, edit), count in edits.items():
        if lemma := edit.apply(casings(form)[casing]):
            lemmas[lemma] += count
    return lemmas


def _likeliest(counts: Counter[str]) -> tuple[str, float]:
    ((lemma, count),) = counts.most_common(1)
    return lemma, count / (counts.total() + 1)
