"""Splits multiword tokens, such as *zum* into *zu dem*: known ones as the corpus does, and new ones by analogy."""

import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from functools import cached_property
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from evalkit.support import typography
from evalkit.support.arrays import Array
from evalkit.support.hashing import Counts, keys_of
from evalkit.tokenizer import spans
from evalkit.tokenizer.classifier import Classifier, Decisions
from evalkit.tokenizer.spans import FORM, attributes_of_forms, keys_of_forms

# A candidate is a rule that fits a token. Its attributes are those of the host that the rule would leave, and these.
_ATTRIBUTES = (
    *spans.ATTRIBUTES,
    "rule",
    "clitics",
    "support",
    "host_count",
    "as_host",
    "stem_count",
    "is_longest",
    "is_capitalised",
)
_ANALOGY = (
    "", "rule", "clitics", "rule suffix1", "rule suffix2", "rule suffix3", "clitics suffix2", "clitics suffix3", "clitics suffix4",
    "suffix3", "suffix4", "clitics prefix1", "clitics prefix2", "clitics prefix3", "form", "clitics length", "support is_longest",
    "host_count", "host_count clitics", "host_count rule", "as_host", "as_host clitics", "stem_count clitics", "host_count length",
    "is_capitalised clitics", "is_capitalised host_count", "is_longest rule",
)  # fmt: skip
_CONTEXT = (
    "form", "form first", "form form@-1", "form form@1", "form suffix1@-1", "form suffix2@-1", "form suffix3@-1", "form suffix1@1",
    "form suffix2@1", "form shape@1", "form shape@-1", "form form@-2", "form form@2", "form@1", "shape@1",
)  # fmt: skip
_SHORTEST_STEM = 2
_WHOLE = -1  # in place of a rule
_LONGEST_TOKEN = 60
_PLAIN = str.maketrans(
    {"İ": "i", **dict.fromkeys(typography.APOSTROPHES, "'"), **dict.fromkeys(typography.HYPHENS, "-")}
)


class Rule(NamedTuple):
    """A token is `prefix`, a stem and `suffix`. Its words are `before`, the stem and `after`, with tabs between them.
    The word that has the stem is the host, and the others are clitics."""

    prefix: str
    suffix: str
    before: str
    after: str

    @classmethod
    def between(cls, token: str, words: Sequence[str]) -> list["Rule"]:
        """A rule for each word as the host. Its stem is the longest stretch that it shares with the token."""
        joined, rules = "\t".join(words), []
        matcher = SequenceMatcher(None, token, joined, autojunk=False)
        for word, offset in zip(words, accumulate((len(word) + 1 for word in words), initial=0)):
            start, at, size = matcher.find_longest_match(0, len(token), offset, offset + len(word))
            rules.append(cls(token[:start], token[start + size :], joined[:at], joined[at + size :]))
        return rules

    def words(self, token: str) -> list[str]:
        """The words of a token that the rule fits. The stem keeps its spelling."""
        return (self.before + token[len(self.prefix) : len(token) - len(self.suffix)] + self.after).split("\t")


@dataclass(frozen=True)
class Multiwords:
    rules: list[list[str]]
    support: list[int]
    """For each rule, how many different tokens had it."""
    known: dict[str, int]
    """The rule of each multiword token of the corpus."""
    splits: Counts
    wholes: Counts
    """By a token's key: how often the corpus splits it, and how often not."""
    words: Counts
    hosts: Counts
    """By a word's key: in how many different tokens it occurs at all, and as a host."""
    analogy: Classifier
    context: Classifier
    """For tokens that are sometimes split and sometimes not, like French *des*."""

    @classmethod
    def train(cls, forms: Sequence[str], words: Mapping[int, Sequence[str]], table: Array) -> "Multiwords":
        """From the forms of all tokens, the words of those that have several, and their table of attributes."""
        is_split = np.zeros(len(forms), bool)
        is_split[list(words)] = True
        seen = Counter((_plain(forms[token]), tuple(map(_plain, its_words))) for token, its_words in words.items())
        usual = {token: Rule.between(token, its_words) for (token, its_words), _ in reversed(seen.most_common())}
        votes = Counter(rule for rules in usual.values() for rule in rules)
        usual = {token: max(rules, key=lambda rule: (votes[rule], -len(rule.prefix + rule.suffix))) for token, rules in usual.items()}
        support = Counter(usual.values())
        numbers = {rule: number for number, rule in enumerate(support)}
        whole = dict.fromkeys(form for form, split in zip(forms, is_split.tolist(), strict=True) if not split)
        by_plain = {_plain(form): form for form in (*whole, *(forms[token] for token in words))}
        hosts = [_host(rule, token) for token, rule in usual.items()]
        keys, untrained = table[:, FORM], Classifier.untrained()
        model = cls(
            [list(rule) for rule in support],
            list(support.values()),
            {token: numbers[rule] for token, rule in usual.items()},
            Counts.of(keys[is_split]),
            Counts.of(keys[~is_split]),
            Counts.of(np.concatenate([np.unique(keys[~is_split]), keys_of_forms(hosts)])),
            Counts.of(keys_of_forms(hosts)),
            untrained,
            untrained,
        )
        tokens = list(by_plain.values())
        analogy, owners, rules = model._candidates(tokens, is_training=True)
        right = np.array([model.known.get(_plain(token), _WHOLE) for token in tokens])
        context = model._in_context(table)
        return replace(
            model,
            analogy=Classifier.train(_ATTRIBUTES, _ANALOGY, analogy, right[owners] == rules),
            context=Classifier.train(spans.ATTRIBUTES, _CONTEXT, context, is_split[context.rows]),
        )

    def split(self, forms: Sequence[str], table: Array) -> dict[int, list[str]]:
        """The words of each token that has several, by its index."""
        keys = table[:, FORM]
        is_split, is_new = self.splits.get(keys) > 0, self.wholes.get(keys) == 0
        context = self._in_context(table)
        is_split[context.rows] = self.context.scores(context) > 0
        doubtful = {token: forms[token] for token in np.flatnonzero(is_split | is_new).tolist()}
        plain = {form: _plain(form) for form in doubtful.values()}
        rule_of = {form: self.known[token] for form, token in plain.items() if token in self.known}
        rule_of |= self._by_analogy([form for form in plain if form not in rule_of])
        words = {form: _spelled(self._rules[rule], form) for form, rule in rule_of.items()}
        return {token: words[form] for token, form in doubtful.items() if form in words}

    @cached_property
    def _rules(self) -> list[Rule]:
        return [Rule(*rule) for rule in self.rules]

    @cached_property
    def _by_suffix(self) -> dict[str, dict[str, list[int]]]:
        """The rules by their suffix, and then by the first letter of their prefix. Every ending of a suffix is a key
        too, so that a search can stop early."""
        by_suffix: dict[str, dict[str, list[int]]] = {}
        for number, rule in enumerate(self._rules):
            for start in range(len(rule.suffix) + 1):
                by_suffix.setdefault(rule.suffix[start:], {})
            by_suffix[rule.suffix].setdefault(rule.prefix[:1], []).append(number)
        return by_suffix

    @cached_property
    def _rule_attributes(self) -> Array:
        """The columns `rule`, `clitics` and `support`."""
        clitics = keys_of(
            [rule.before.rpartition("\t")[0] + "|" + rule.after.partition("\t")[2] for rule in self._rules]
        )
        return np.column_stack([np.arange(len(self.rules)), clitics, self.support])

    def _fitting(self, token: str) -> Iterator[int]:
        """The rules that fit a token, those with the shortest suffix first."""
        for end in range(len(token), _SHORTEST_STEM - 1, -1):
            rules = self._by_suffix.get(token[end:])
            if rules is None:
                return
            yield from rules.get("", ())
            for number in rules.get(token[0], ()):
                prefix = self._rules[number].prefix
                if token.startswith(prefix) and end - len(prefix) >= _SHORTEST_STEM:
                    yield number

    def _candidates(self, forms: Sequence[str], *, is_training: bool) -> tuple[Decisions, Array, Array]:
        """A decision for each rule that fits a form, with the index of that form and the number of the rule. In
        training, nothing counts that only the form itself attests."""
        owners, rules, hosts, is_own = [], [], [], []
        tokens = [_plain(form) for form in forms]
        for index, token in enumerate(tokens):
            own = self.known.get(token) if is_training else None
            for number in self._fitting(token) if len(token) <= _LONGEST_TOKEN else ():
                if number != own or self.support[number] > 1:
                    owners.append(index)
                    rules.append(number)
                    hosts.append(_host(self._rules[number], token))
                    is_own.append(number == own)
        owner_of, numbers, discount = np.array(owners, np.int64), np.array(rules, np.int64), np.array(is_own, np.int64)
        of_hosts = attributes_of_forms(hosts)
        rule, clitics, support = self._rule_attributes[numbers].T
        table = np.column_stack([
            of_hosts, rule, clitics, _binned(support - discount),
            _binned(self.words.get(of_hosts[:, FORM]) - discount), _binned(self.hosts.get(of_hosts[:, FORM]) - discount),
            _binned(self.words.get(keys_of_forms([host[:-1] for host in hosts]))),
            np.diff(owner_of, append=-1) != 0, np.array([form[0].isupper() for form in forms], bool)[owner_of],
        ])  # fmt: skip
        rows = np.arange(len(table))
        return Decisions(table, rows, np.zeros_like(rows), np.zeros(len(rows), np.float32)), owner_of, numbers

    def _by_analogy(self, forms: Sequence[str]) -> dict[str, int]:
        """The best rule of each new form that should be split."""
        decisions, owners, rules = self._candidates(forms, is_training=False)
        scores = self.analogy.scores(decisions)
        rising = np.argsort(scores, kind="stable")
        return {forms[owners[row]]: int(rules[row]) for row in rising[scores[rising] > 0].tolist()}

    def _in_context(self, table: Array) -> Decisions:
        splits, wholes = self.splits.get(table[:, FORM]), self.wholes.get(table[:, FORM])
        rows = np.flatnonzero((splits > 0) & (wholes > 0))
        return Decisions(table, rows, np.zeros_like(rows), np.log(splits[rows] / wholes[rows]))


def _plain(form: str) -> str:
    """In lower case, with one kind of apostrophe and hyphen, and without soft hyphens."""
    return form.lower() if form.isascii() and form.isalpha() else _visible(form).translate(_PLAIN).lower()


def _visible(form: str) -> str:
    return unicodedata.normalize("NFC", form).replace(typography.SOFT_HYPHEN, "")


def _host(rule: Rule, token: str) -> str:
    stem = token[len(rule.prefix) : len(token) - len(rule.suffix)]
    return rule.before.rpartition("\t")[2] + stem + rule.after.partition("\t")[0]


def _spelled(rule: Rule, form: str) -> list[str]:
    """A form's words, spelled as nearly like it as the rule allows."""
    token, form = _plain(form), _visible(form)
    words = rule.words(token)
    if len(form) != len(token):
        return words
    if "".join(words) == token:
        offsets = list(accumulate(map(len, words), initial=0))
        return [form[start:end] for start, end in pairwise(offsets)]
    first, *rest = rule.words(form)
    if form.isupper() and len(form) > 1:
        return [word.upper() for word in (first, *rest)]
    return [first[:1].upper() + first[1:] if form[0].isupper() else first, *rest]


def _binned(counts: Array) -> Array:
    return np.minimum(np.log2(np.maximum(2 * counts, 1)), 4).astype(np.int64)
