"""Ripple-down suffix rules after Juršič et al. 2010.

A rule says: if the form ends so, replace this ending by that one, except where a rule with a longer
suffix holds. The longest suffix is the whole form.

Words whose lemma has a capital, such as names and German nouns, inflect unlike others, and have rules of their own.
"""

from dataclasses import dataclass

import numpy as np

from evalkit.candidates.edits import N_CAPITALISATIONS, N_CASINGS, best_casing, casings
from evalkit.contract import Adapter, Capabilities, Model, Task, Trainer, require
from evalkit.corpora.casing import CapitalGuesser, first_words
from evalkit.corpora.corpus import Column, Corpus
from evalkit.corpora.shapes import capitalisation
from evalkit.support.arrays import Array, common_prefix_length
from evalkit.support.counting import Distributions
from evalkit.support.hashing import HashTable, Strings, affix_keys, number

_START = "\n"  # marks the start of a form, so that a suffix can be the whole of it
_NO_CHANGE = "0 "  # the transformation of the root rule
_INHERITED_BONUS = 0.1  # so that a tie makes no new rule
_FIRST_WORD_WEIGHT = 1e-6  # first words decide the casing only where no other word has capitals


@dataclass(frozen=True)
class LemmaGenModel(Model):
    """The tree of rules, as a table from suffixes to transformations. The longest matching suffix wins."""

    conditions: HashTable
    """The suffixes that have a rule."""
    consequents: Array
    """Each rule's transformation."""
    transformations: tuple[str, ...]
    """How many characters to cut, a space, and what to add."""
    longest_suffix: int
    usual_casing: list[int]
    """For each kind of capitalisation, the casing that the rules work on."""
    exceptions: dict[str, str]
    """The forms of the training data that the rules get wrong, mostly by letter case."""
    capitals: CapitalGuesser | None = None
    """Whether a sentence's first word keeps its capital. Models of format 1 have none, and one tree for all words."""

    def predict(self, text: Corpus, trainer: Trainer) -> Column:
        forms = self.capitals.without_first_capitals(text, self.exceptions) if self.capitals else text.forms
        return Column.coded(forms.codes, self.lemmas(forms.vocabulary))

    def lemmas(self, forms: tuple[str, ...]) -> list[str]:
        """The lemma of each of these forms."""
        stems = [casings(form)[self.usual_casing[capitalisation(form)]] for form in forms]
        has_capital = [self.capitals is not None and stem[0].isupper() for stem in stems]
        rules = self.conditions.rows(_suffixes(forms, has_capital, self.longest_suffix))
        deepest = np.where(rules < self.conditions.size, np.arange(rules.shape[1]), 0).argmax(1)
        fired = self.consequents[rules[np.arange(len(forms)), deepest]]
        lemmas = []
        for form, stem, transformation in zip(forms, stems, fired.tolist(), strict=True):
            cut, _, ending = self.transformations[transformation].partition(" ")
            lemmas.append(self.exceptions.get(form) or stem[: len(stem) - int(cut)] + ending or form)
        return lemmas


@dataclass(frozen=True)
class LemmaGen(Adapter):
    """Ripple-down suffix rules, after LemmaGen."""

    name = "lemmagen"
    capabilities = Capabilities(strength=2)
    tasks = ("lemma",)
    pace = 1.0

    longest_suffix: int = 16

    def __post_init__(self) -> None:
        require(0 < self.longest_suffix <= 100, "longest_suffix must be from 1 to 100")

    @classmethod
    def model_type(cls) -> type[Model]:
        return LemmaGenModel

    def fit(self, corpus: Corpus, task: Task, trainer: Trainer) -> Model:
        corpus = corpus.without_gaps("lemma")
        forms = corpus.forms.vocabulary
        best = Distributions.of(corpus.forms.codes, corpus["lemma"].codes).most_frequent(np.arange(len(forms)), 0)
        lemmas = [corpus["lemma"].vocabulary[code] for code in best.tolist()]
        transformations = Column.of([_NO_CHANGE, *map(_transformation, forms, lemmas)])
        cuts = np.array([int(text.partition(" ")[0]) for text in transformations.vocabulary])
        usual_casing = _usual_casing(corpus, lemmas)
        has_capital = [
            lemma[0].isupper() and casings(form)[usual_casing[capitalisation(form)]][0].isupper()
            for form, lemma in zip(forms, lemmas, strict=True)
        ]
        suffixes = _suffixes(forms, has_capital, self.longest_suffix)
        conditions, consequents = _learn_rules(suffixes, transformations.codes[1:], cuts, corpus.forms.counts)
        capitals = CapitalGuesser.for_lemmas(corpus, lemmas)
        model = LemmaGenModel(
            conditions, consequents, transformations.vocabulary, self.longest_suffix, usual_casing, {}, capitals
        )
        # A known form must get its lemma both inside a sentence and at the start of one.
        at_start = capitals.without_first_capitals(Corpus({"form": Column.of(forms)}, np.arange(len(forms) + 1)), ())
        for spellings in (forms, tuple(at_start.strings())):
            by_rule = zip(forms, lemmas, model.lemmas(spellings), strict=True)
            model.exceptions.update({form: lemma for form, lemma, given in by_rule if given != lemma})
        return model


def _transformation(form: str, lemma: str) -> str:
    form, lemma = form.lower(), lemma.lower()
    stem = common_prefix_length(form, lemma)
    return f"{len(form) - stem} {lemma[stem:]}"


def _usual_casing(corpus: Corpus, lemmas: list[str]) -> list[int]:
    forms = corpus.forms
    is_inner = np.bincount(forms.codes[~first_words(corpus)], minlength=len(lemmas)) > 0
    counts = np.zeros((N_CAPITALISATIONS, N_CASINGS))
    for form, lemma, inner in zip(forms.vocabulary, lemmas, is_inner.tolist(), strict=True):
        counts[capitalisation(form), best_casing(form, lemma)] += 1 if inner else _FIRST_WORD_WEIGHT
    return counts.argmax(1).tolist()


def _suffixes(forms: tuple[str, ...], has_capital: list[bool], longest: int) -> Array:
    """The keys of each form's suffixes, from the empty one up; 0 past its start."""
    keys = affix_keys(Strings.of([_START + form.lower() for form in forms]), longest, True)
    if any(has_capital):
        keys[has_capital] = -keys[has_capital]  # other keys, and so other rules
    return np.column_stack([np.ones(len(forms), np.int64), keys])


def _learn_rules(suffixes: Array, gold: Array, cuts: Array, counts: Array) -> tuple[HashTable, Array]:
    """Level by level, give each suffix its forms' commonest transformation among those that stay
    within it. It gets a rule of its own only where that beats the rule which it inherits."""
    inherited = np.zeros(len(gold), np.int64)
    weights = 1 + 1e-3 * np.log(counts)  # forms vote, and frequency breaks ties
    conditions, consequents = [suffixes[:1, 0]], [inherited[:1].copy()]
    for length in range(1, suffixes.shape[1]):
        voters = np.flatnonzero((suffixes[:, length] != 0) & (cuts[gold] <= length))
        keys, votes = suffixes[voters, length], gold[voters]
        by_suffix = Distributions.of(
            keys, votes, weights[voters] + np.where(votes == inherited[voters], _INHERITED_BONUS, 0)
        )
        winners = by_suffix.most_frequent(suffixes[:, length], inherited)
        changed = np.flatnonzero(winners != inherited)
        table, rows = number(suffixes[changed, length])
        consequent = np.zeros(table.size, np.int64)
        consequent[rows] = winners[changed]
        conditions.append(table.keys)
        consequents.append(consequent)
        inherited = winners
    return HashTable.of(np.concatenate(conditions)), np.concatenate(consequents)
