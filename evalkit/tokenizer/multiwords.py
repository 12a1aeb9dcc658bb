"""Splits multiword tokens, such as *zum* into *zu dem*: known ones as the corpus does, and new ones by analogy."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from evalkit.support.arrays import Array
from evalkit.support.hashing import Counts
from evalkit.tokenizer.analogy import Analogy
from evalkit.tokenizer.classifier import Classifier, Decisions
from evalkit.tokenizer.multiword_rules import Rule, learn_rules, plain
from evalkit.tokenizer.spans import ATTRIBUTES, FORM

_TEMPLATES = (
    "form", "form first", "form form@-1", "form form@1", "form form@-2", "form form@2",
    "form suffix1@-1", "form suffix2@-1", "form suffix3@-1", "form suffix1@1", "form suffix2@1",
    "form shape@1", "form shape@-1", "form@1", "shape@1",
)  # fmt: skip


@dataclass(frozen=True)
class Multiwords:
    known: dict[str, list[str]]
    """The rule of each multiword token of the corpus."""
    splits: Counts
    wholes: Counts
    """By a token's key: how often the corpus splits it, and how often not."""
    context: Classifier
    """For tokens that are sometimes split and sometimes not, like French *des*."""
    analogy: Analogy

    @classmethod
    def train(cls, forms: Sequence[str], words: Mapping[int, Sequence[str]], table: Array) -> "Multiwords":
        """From the forms of all tokens, the words of those that have several, and their table of attributes."""
        tokens, is_split = plain(forms), np.zeros(len(forms), bool)
        is_split[list(words)] = True
        analyses = Counter((tokens[row], tuple(plain(its_words))) for row, its_words in words.items())
        usual = {  # a token with several analyses keeps its most frequent one, which comes last
            token: its_words
            for (token, its_words), _ in reversed(analyses.most_common())
            if all(word and word == word.strip() for word in its_words)
        }
        rules = learn_rules(usual)
        splits, wholes = Counts.of(table[is_split, FORM]), Counts.of(table[~is_split, FORM])
        doubtful = _doubtful(table, splits.get(table[:, FORM]), wholes.get(table[:, FORM]))
        return cls(
            {token: list(rule) for token, rule in rules.items()},
            splits,
            wholes,
            Classifier.train(ATTRIBUTES, _TEMPLATES, doubtful, is_split[doubtful.rows]),
            Analogy.train(tokens, is_split, rules, table),
        )

    def split(self, forms: Sequence[str], table: Array) -> dict[int, list[str]]:
        """The words of each token that has several, by its index."""
        splits, wholes = self.splits.get(table[:, FORM]), self.wholes.get(table[:, FORM])
        may_split, doubtful = wholes == 0, _doubtful(table, splits, wholes)
        may_split[doubtful.rows] = self.context.scores(doubtful) > 0
        rows = may_split.nonzero()[0].tolist()
        tokens = dict(zip(rows, plain([forms[row] for row in rows]), strict=True))
        rules = {row: self._rules[token] for row, token in tokens.items() if token in self._rules}
        new = {row: token for row, token in tokens.items() if row not in rules and " " not in token}
        if new:
            rules |= self.analogy.best_rules(new, table)
        return {row: rules[row].spelled(forms[row], tokens[row]) for row in sorted(rules)}

    @cached_property
    def _rules(self) -> dict[str, Rule]:
        return {token: Rule(*rule) for token, rule in self.known.items()}


def _doubtful(table: Array, splits: Array, wholes: Array) -> Decisions:
    """A decision for each token that the corpus has both split and whole. The prior is the odds there."""
    rows = np.flatnonzero((splits > 0) & (wholes > 0))
    return Decisions(table, rows, np.zeros_like(rows), np.log(splits[rows] / wholes[rows]))
