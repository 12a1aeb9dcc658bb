"""LAT as the survey has it: a rule is a label, and any tagger learns the labels."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from evalkit.adapters.composite import Composite
from evalkit.adapters.ensemble.development import DevelopmentSplit
from evalkit.candidates.edits import Edit, affix_edit, best_casing, casings, edit_tree
from evalkit.candidates.tags import suffix_keys
from evalkit.contract import Adapter, Model, Task, Trainer
from evalkit.corpora.corpus import MISSING, Column, Corpus
from evalkit.metrics.scoring import accuracy
from evalkit.resources import Resources, UsesLexicons
from evalkit.resources.lexicon import Lexicon
from evalkit.support.counting import Distributions

_LONGEST_SUFFIX = 5


@dataclass(frozen=True)
class LabelModel(Model):
    """The key of a tagger whose tags stand for rules, and those rules."""

    tagger: str
    rules: dict[str, str]
    """Each label's casing and edit. Labels are plain, so that no tagger reads a meaning into them."""
    by_suffix: Distributions
    """The rules seen with each suffix, for the words that the tagger's choice does not fit."""
    resources: Resources = field(default_factory=Resources)
    """The lexicon, if training found that it gives better lemmas for new forms than the rules do."""
    known: tuple[str, ...] = ()
    """With a lexicon, the forms of the training data. For those, the corpus's lemmas go first."""

    def predict(self, text: Corpus, trainer: Trainer) -> Column:
        in_order = list(self.rules.values())

        def lemma(form: str, label: str) -> str:
            return (label in self.rules and _apply(self.rules[label], form)) or self._best_fit(form, in_order)

        lemmas = text.forms.zip(trainer.predict(self.tagger, Task.POS, text), lemma)
        lexicon = self.resources.lexicon(trainer)
        return _listed_lemmas(text.forms, lemmas, lexicon, frozenset(self.known)) if lexicon else lemmas

    def parts(self) -> Sequence[str]:
        return (self.tagger, *self.resources.keys)

    def _best_fit(self, form: str, rules: list[str]) -> str:
        """The lemma by the most frequent rule that fits, from the longest suffix down; else the form."""
        offsets = self.by_suffix.offsets
        for row in self.by_suffix.table.rows(suffix_keys((form,), _LONGEST_SUFFIX)[0])[::-1]:
            for rule in self.by_suffix.labels[offsets[row] : offsets[row + 1]]:
                if lemma := _apply(rules[rule], form):
                    return lemma
        return form


@dataclass(frozen=True)
class Labels(UsesLexicons, Composite):
    """A lemmatizer made of a tagger. `lat` with the option `tagger` is trained as this."""

    name = "labels"
    tasks = ("lemma",)

    tagger: Adapter
    rules: str

    @classmethod
    def model_type(cls) -> type[Model]:
        return LabelModel

    def fit(self, corpus: Corpus, task: Task, trainer: Trainer) -> Model:
        model = _fit(corpus, self.tagger, self.rules, trainer)
        resources = self.resources(trainer)
        if not (lexicon := resources.lexicon(trainer)):
            return model
        if not self._gains_from(lexicon, corpus, trainer):
            trainer.progress(
                "The lexicon's lemmas are left aside: on held-out sentences they did worse than the rules."
            )
            return model
        return replace(model, resources=resources, known=corpus.without_gaps("lemma").forms.vocabulary)

    def _gains_from(self, lexicon: Lexicon, corpus: Corpus, trainer: Trainer) -> bool:
        """A lexicon may follow other conventions than the corpus, so it is tried on held-out sentences."""
        split = DevelopmentSplit.of(corpus, [], trainer.seed)
        text = split.development
        known = frozenset(split.train.without_gaps("lemma").forms.vocabulary)
        plain = _fit(split.train, self.tagger, self.rules, trainer).predict(text.only(), trainer)
        listed = _listed_lemmas(text.forms, plain, lexicon, known)
        return not accuracy(text.get("lemma"), listed) < accuracy(text.get("lemma"), plain)

    def members(self) -> Sequence[Adapter]:
        return (self.tagger,)


def _fit(corpus: Corpus, tagger: Adapter, kind: str, trainer: Trainer) -> LabelModel:
    def rule(form: str, lemma: str) -> str:
        if lemma == MISSING:
            return MISSING
        casing = best_casing(form, lemma)
        learn_edit = edit_tree if kind == "trees" else affix_edit
        return str(casing) + learn_edit(casings(form)[casing], lemma).label

    rules = corpus.forms.zip(corpus["lemma"], rule)
    labels = {rule: f"R{number}" for number, rule in enumerate(filter(None, rules.vocabulary))}
    labelled = corpus.only().with_columns(pos=rules.map(lambda rule: labels.get(rule, MISSING)))
    seen = labelled.without_gaps("pos")
    forms, codes = zip(*Counter(zip(seen.forms.strings(), seen["pos"].codes.tolist(), strict=True)), strict=True)
    keys = suffix_keys(forms, _LONGEST_SUFFIX)
    form_of = (keys != 0).nonzero()[0]
    by_suffix = Distributions.of(keys[keys != 0], np.array(codes)[form_of])
    rule_of = {label: rule for rule, label in labels.items()}
    return LabelModel(trainer.fit(tagger, Task.POS, labelled), rule_of, by_suffix)


def _listed_lemmas(forms: Column, lemmas: Column, lexicon: Lexicon, known: frozenset[str]) -> Column:
    """A new form keeps its predicted lemma if the lexicon lists that for it, and else gets the lexicon's first."""
    listed = dict(zip(forms.vocabulary, lexicon.lemmas_of(forms.vocabulary), strict=True))

    def choose(form: str, lemma: str) -> str:
        if form in known or not listed[form]:
            return lemma
        predicted, *entries = lexicon.as_headwords([lemma, *listed[form]])
        return lemma if predicted in entries else next(iter(listed[form]))

    return forms.zip(lemmas, choose)


def _apply(rule: str, form: str) -> str | None:
    casing, edit = int(rule[0]), Edit.from_label(rule[1:])
    return edit.apply(casings(form)[casing])
