"""Ripple-down rules that correct an initial tagger, after RDRPOSTagger (Nguyen et al. 2014 and 2016)."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np

from evalkit.adapters.composite import Composite
from evalkit.adapters.ensemble.jackknife import jackknife
from evalkit.adapters.lookup import Lookup
from evalkit.adapters.rdr.rules import ROOT, Rules, apply_rules, learn_rules
from evalkit.contract import EXPLANATION, Adapter, Capabilities, Model, Task, Trainer, require
from evalkit.corpora.corpus import Column, Corpus
from evalkit.corpora.tags import readable
from evalkit.support.arrays import Array
from evalkit.support.hashing import combine, keys_of

# Simple conditions come first, and so win ties.
_TEMPLATES = [
    [(term.partition("@")[0], int(term.partition("@")[2] or 0)) for term in template.split()]
    for template in (
        "tag", "word", "tag@-1", "tag@1", "word@-1", "word@1", "suffix2", "suffix3", "suffix4", "tag@-2", "tag@2",
        "word@-2", "word@2", "word tag@-1", "word tag@1", "tag@-1 tag@1", "tag@-2 tag@-1", "tag@1 tag@2",
        "word@-1 word", "word word@1", "word@-1 word@1", "word@-2 word", "word word@2", "tag@-1 word tag@1",
        "tag@-2 tag@-1 word", "word tag@1 tag@2", "word@-2 word@-1 word", "word@-1 word word@1", "word word@1 word@2",
    )
]  # fmt: skip


@dataclass(frozen=True)
class RdrModel(Model):
    """Rules that correct the tags of another model, whose key is `initial`."""

    initial: str
    task: Task
    tags: tuple[str, ...]
    rules: Rules
    text: str
    """The rules, to be read."""

    def predict(self, text: Corpus, trainer: Trainer) -> Column:
        initial = trainer.predict(self.initial, self.task, text)
        tags = initial.codes + np.int64(len(self.tags))  # the initial tags are numbered after the rules' tags
        apply_rules(self.rules, _conditions(text, _attributes(text, initial)), tags)
        return Column.coded(tags, [*self.tags, *initial.vocabulary])

    def parts(self) -> Sequence[str]:
        return (self.initial,)

    def save(self, folder: Path) -> None:
        super().save(folder)
        (folder / EXPLANATION).write_text(self.text, encoding="utf-8")


@dataclass(frozen=True)
class Rdr(Composite):
    """Ripple-down rules that correct a lexicon or any tagger, after RDRPOSTagger."""

    name = "rdr"
    capabilities = Capabilities(strength=5)
    pace = 10.0

    tagger: Adapter = field(default_factory=partial(Lookup, guess=True))
    """The initial tagger."""
    folds: int = 10
    """Of the jack-knifing that tags the training data."""
    least_gain: int = 3
    """How many more words an exception to an initial tag must mend than it breaks."""
    least_matches: int = 2
    """How many words a deeper exception must mend."""

    def __post_init__(self) -> None:
        require(self.tagger.can(Task.POS), f"{self.tagger.name} is no tagger")
        require(
            self.folds > 1 and min(self.least_gain, self.least_matches) > 0,
            "folds must be 2 or more, and the thresholds positive",
        )

    @classmethod
    def model_type(cls) -> type[Model]:
        return RdrModel

    def fit(self, corpus: Corpus, task: Task, trainer: Trainer) -> Model:
        gold = corpus[task.layer]
        initial = jackknife(self.tagger, task, corpus, self.folds, trainer)
        attributes = _attributes(corpus, initial)
        words = np.flatnonzero(gold.annotated)
        tags = Column.join([initial.take(words), gold.take(words)])
        conditions = _conditions(corpus, attributes)[words]
        initial_tags, gold_tags = np.split(tags.codes, 2)
        rules = learn_rules(conditions, initial_tags, gold_tags, self.least_gain, self.least_matches)
        lines = _lines(rules._replace(example=words[rules.example]), corpus, attributes, tags.vocabulary)
        return RdrModel(trainer.fit(self.tagger, task, corpus), task, tags.vocabulary, rules, "".join(lines))

    def layers(self, task: Task, available: Collection[str]) -> tuple[str, ...]:
        return self.tagger.layers(task, available)

    def in_run(self, task: Task, tasks: Sequence[Task], others: Sequence[Adapter]) -> Adapter:
        return replace(self, tagger=self.tagger.in_run(task, tasks, ()))

    def members(self) -> Sequence[Adapter]:
        return (self.tagger,)

    def effort(self, task: Task, words: int) -> float:
        return super().effort(task, words) + self.folds * self.tagger.effort(task, words)


def _attributes(text: Corpus, initial: Column) -> dict[str, Column]:
    def suffix(form: str, length: int) -> str:
        return form[-length:]

    suffixes = {f"suffix{length}": text.forms.map(partial(suffix, length=length)) for length in (2, 3, 4)}
    return {"word": text.forms, "tag": initial, **suffixes}


def _conditions(text: Corpus, attributes: dict[str, Column]) -> Array:
    """For each word and template, the key of the values that the template finds there."""
    keys = {name: keys_of(column.vocabulary)[column.codes] for name, column in attributes.items()}
    terms = {(name, offset): text.shifted(keys[name], offset) for name, offset in set().union(*_TEMPLATES)}
    return np.column_stack([combine(n, *(terms[term] for term in template)) for n, template in enumerate(_TEMPLATES)])


def _lines(rules: Rules, text: Corpus, attributes: dict[str, Column], tags: tuple[str, ...]) -> Iterator[str]:
    """The tree as indented lines. Conditions are hashed, so each is spelled out from its rule's example."""

    def term(word: int, name: str, offset: int) -> str:
        sentence = text.sentence_of[word]
        is_inside = text.offsets[sentence] <= word + offset < text.offsets[sentence + 1]
        value = repr(readable(attributes[name][word + offset])) if is_inside else "nothing"
        return f"{name}{f'[{offset:+}]' if offset else ''} is {value}"

    waiting = [(rules.first_exception[ROOT], 0)]
    while waiting:
        rule, depth = waiting.pop()
        if rule:
            condition = " and ".join(term(rules.example[rule], *one) for one in _TEMPLATES[rules.template[rule]])
            mends = f"  # mends {rules.corrected[rule]}" if depth else ""
            indent = "    " * depth
            keyword = "except if" if depth else "if"
            yield f"{indent}{keyword} {condition}: {readable(tags[rules.conclusion[rule]])}{mends}\n"
            waiting += [(rules.otherwise[rule], depth), (rules.first_exception[rule], depth + 1)]
