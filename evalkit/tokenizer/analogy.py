"""Splits a token that the corpus lacks by the rule of one that it has.

Each rule that fits the token is a candidate. A classifier judges it by the clitics, by the host that would be left, and
by the neighbouring tokens. It learns from each token of the corpus as if that were new.
"""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from evalkit.support.arrays import Array
from evalkit.support.hashing import (
    Counts,
    HashTable,
    Key,
    Strings,
    count_of,
    find,
    key_of,
    keys_of,
    mix,
    string_at,
)
from evalkit.support.kernels import leaf_kernel
from evalkit.tokenizer import spans
from evalkit.tokenizer.characters import is_word
from evalkit.tokenizer.classifier import Classifier, Decisions
from evalkit.tokenizer.multiword_rules import Rule
from evalkit.tokenizer.spans import binned

_ATTRIBUTES = (
    # The rule.
    "rule",
    "clitics",
    "junction",  # the first letters of the clitics, seen from the host
    "support",  # how many different tokens have the rule
    "is_longest",  # whether no rule that takes more of the token fits
    # The host that it leaves.
    "host", "length", "prefix1", "prefix2", "prefix3", "suffix1", "suffix2", "suffix3", "suffix4",
    "as_word",  # in how many different tokens the corpus has it
    "as_host",  # and in how many with clitics
    # The corpus's other tokens that start with the same stem. Their endings hint at its part of speech.
    "relatives", "first_ending", "middle_ending", "last_ending",
    # The token in its sentence.
    "first", "next_mark", "next_suffix", "previous_suffix",
)  # fmt: skip
(
    _RULE, _CLITICS, _JUNCTION, _SUPPORT, _IS_LONGEST,
    _HOST, _LENGTH, _PREFIX1, _PREFIX2, _PREFIX3, _SUFFIX1, _SUFFIX2, _SUFFIX3, _SUFFIX4, _AS_WORD, _AS_HOST,
    _RELATIVES, _FIRST_ENDING, _MIDDLE_ENDING, _LAST_ENDING,
    _FIRST, _NEXT_MARK, _NEXT_SUFFIX, _PREVIOUS_SUFFIX,
) = range(len(_ATTRIBUTES))  # fmt: skip
_TEMPLATES = (
    "", "rule", "clitics", "junction", "support is_longest", "is_longest rule",
    "rule suffix1", "rule suffix2", "rule suffix3", "clitics suffix2", "clitics suffix3", "clitics suffix4",
    "junction suffix1", "junction suffix2", "suffix3", "suffix4",
    "clitics prefix1", "clitics prefix2", "clitics prefix3", "host", "clitics length",
    "as_word", "as_word clitics", "as_word rule", "as_word junction", "as_word length", "as_host", "as_host clitics",
    "relatives", "relatives junction", "first_ending junction", "middle_ending junction", "last_ending junction",
    "first clitics", "first as_word", "next_mark", "next_mark clitics", "next_mark junction",
    "next_suffix junction", "previous_suffix junction",
)  # fmt: skip

_THRESHOLD = -0.5  # log odds. Rival rules share a token's probability, so the best one needs less than half.
_NEVER = -50.0  # log odds
_SHORTEST_STEM, _LONGEST_TOKEN = 2, 60
_LONG_HOST = 8  # longer ones have this as their length
_AFFIX = 2  # letters of a junction, and of a relative's ending
_WHOLE = -1  # in place of a rule


class _Lexicon(NamedTuple):
    """What the corpus says of hosts and stems."""

    tokens: Strings
    """Its different tokens, sorted."""
    words: Counts
    hosts: Counts
    """By a word's key: in how many different tokens it occurs at all, and as a host."""


class _RuleTable(NamedTuple):
    """The rules for the kernels, sorted by their suffix."""

    suffixes: HashTable
    """Every ending of a suffix, read backwards, so that a search can stop at the first that is missing."""
    starts: Array
    ends: Array
    """The range of rules that have each of those as their suffix."""
    prefixes: Strings
    suffix_lengths: Array
    host_starts: Strings
    host_ends: Strings
    """What the host has before and after the stem."""
    attributes: Array
    """The columns from `rule` to `support`."""


class _Candidates(NamedTuple):
    owners: Array
    """The index of the token."""
    rules: Array


@dataclass(frozen=True)
class Analogy:
    rules: list[list[str]]
    """Sorted by their suffix."""
    support: list[int]
    lexicon: _Lexicon
    classifier: Classifier

    @classmethod
    def train(cls, tokens: Sequence[str], is_split: Array, rule_of: Mapping[str, Rule], table: Array) -> "Analogy":
        """From a corpus's tokens in their plain spelling, the rules of those that are split, and their attributes."""
        support = Counter(rule_of.values())
        rules = sorted(support, key=lambda rule: (rule.suffix, len(rule.prefix), rule))
        row_of = {token: row for row, token in enumerate(tokens)}
        wholes = dict.fromkeys(tokens[row] for row in np.flatnonzero(~is_split).tolist())
        hosts = [rule.host(token) for token, rule in rule_of.items()]
        lexicon = _Lexicon(Strings.of(sorted(row_of)), Counts.of(keys_of([*wholes, *hosts])), Counts.of(keys_of(hosts)))
        fields = [list(rule) for rule in rules], [support[rule] for rule in rules], lexicon

        numbers = {rule: number for number, rule in enumerate(rules)}
        own_rules = np.array([numbers[rule_of[token]] if token in rule_of else _WHOLE for token in row_of])
        own_hosts = keys_of([rule_of[token].host(token) if token in rule_of else "" for token in row_of])
        candidates, decisions = cls(*fields, Classifier.untrained())._decisions(
            list(row_of), np.array(list(row_of.values())), table, own_hosts
        )
        labels = own_rules[candidates.owners] == candidates.rules
        # If a token were new, a rule that only it has would not be there.
        is_fair = ~labels | (np.array(fields[1], np.int64)[candidates.rules] > 1)
        return cls(*fields, Classifier.train(_ATTRIBUTES, _TEMPLATES, decisions.only(is_fair), labels[is_fair]))

    def best_rules(self, tokens: Mapping[int, str], table: Array) -> dict[int, Rule]:
        """The rule of each token that should be split. Tokens go by their row in the table of attributes."""
        rows = np.fromiter(tokens, np.int64, len(tokens))
        candidates, decisions = self._decisions(list(tokens.values()), rows, table, np.zeros_like(rows))
        scores = self.classifier.scores(decisions)
        good = np.flatnonzero(scores > _THRESHOLD)
        rising = good[scores[good].argsort(kind="stable")]  # so that a token's best candidate overwrites the others
        chosen = zip(rows[candidates.owners[rising]].tolist(), candidates.rules[rising].tolist(), strict=True)
        return {row: self._rules[rule] for row, rule in chosen}

    def _decisions(
        self, tokens: Sequence[str], rows: Array, context: Array, own_hosts: Array
    ) -> tuple[_Candidates, Decisions]:
        """A decision for each rule that fits a token. In training, `own_hosts` has the key of each token's host, which
        the lexicon has from that token and must not count."""
        strings, rules = Strings.of(tokens), self._table
        count = _find_candidates(strings, rules, _Candidates(rows[:0], rows[:0]))
        candidates = _Candidates(np.empty(count, np.int64), np.empty(count, np.int64))
        _find_candidates(strings, rules, candidates)
        table = np.zeros((count, len(_ATTRIBUTES)), np.int64)
        table[:, : _SUPPORT + 1] = rules.attributes[candidates.rules]
        _describe(candidates, strings, rules, self.lexicon, own_hosts, table)
        _add_context(rows[candidates.owners], context, table)
        # A rule that only one token has, like *zum*, may be an exception. It must at least leave a known word.
        is_baseless = (table[:, _SUPPORT] <= 1) & (table[:, _AS_WORD] == 0)
        priors = np.where(is_baseless, _NEVER, 0).astype(np.float32)
        return candidates, Decisions(table, np.arange(count), np.zeros(count, np.int64), priors)

    @cached_property
    def _rules(self) -> list[Rule]:
        return [Rule(*rule) for rule in self.rules]

    @cached_property
    def _table(self) -> _RuleTable:
        rules = self._rules
        suffixes = [rule.suffix for rule in rules]
        endings = sorted({suffix[start:] for suffix in suffixes for start in range(len(suffix) + 1)})
        clitics = [(rule.before.rpartition("\t")[0], rule.after.partition("\t")[2]) for rule in rules]
        attributes = [
            np.arange(len(rules)),
            keys_of([f"{before}|{after}" for before, after in clitics]),
            keys_of([f"{before[-_AFFIX:]}|{after[:_AFFIX]}" for before, after in clitics]),
            np.array([binned(float(count)) for count in self.support], np.int64),
        ]
        return _RuleTable(
            HashTable.of(keys_of([ending[::-1] for ending in endings])),
            np.array([bisect_left(suffixes, ending) for ending in endings], np.int64),
            np.array([bisect_right(suffixes, ending) for ending in endings], np.int64),
            Strings.of([rule.prefix for rule in rules]),
            np.array([len(suffix) for suffix in suffixes], np.int64),
            Strings.of([rule.before.rpartition("\t")[2] for rule in rules]),
            Strings.of([rule.after.partition("\t")[0] for rule in rules]),
            np.column_stack(attributes),
        )


@leaf_kernel
def _find_candidates(tokens: Strings, rules: _RuleTable, found: _Candidates) -> int:
    """Count the rules that fit each token, shortest suffix first, and note as many as `found` has room for."""
    count = 0
    for owner in range(len(tokens.offsets) - 1):
        token, key = string_at(tokens, owner), np.int64(0)
        for end in range(len(token) if len(token) <= _LONGEST_TOKEN else 0, _SHORTEST_STEM - 1, -1):
            suffix = find(rules.suffixes, key)
            if suffix == len(rules.starts):
                break
            for rule in range(rules.starts[suffix], rules.ends[suffix]):
                prefix = string_at(rules.prefixes, rule)
                if end - len(prefix) >= _SHORTEST_STEM and _compare_start(token, prefix) == 0:
                    if count < len(found.rules):
                        found.owners[count], found.rules[count] = owner, rule
                    count += 1
            key = mix(key, token[end - 1])
    return count


@leaf_kernel
def _describe(
    candidates: _Candidates, tokens: Strings, rules: _RuleTable, lexicon: _Lexicon, own_hosts: Array, table: Array
) -> None:
    for index in range(len(table)):
        owner, rule, row = candidates.owners[index], candidates.rules[index], table[index]
        token = string_at(tokens, owner)
        stem = token[len(string_at(rules.prefixes, rule)) : len(token) - rules.suffix_lengths[rule]]
        row[_IS_LONGEST] = index + 1 == len(table) or candidates.owners[index + 1] != owner
        row[_LENGTH] = min(len(stem), _LONG_HOST)
        for length in range(1, min(_PREFIX3 - _PREFIX1 + 1, len(stem)) + 1):
            row[_PREFIX1 + length - 1] = key_of(stem[:length])
        for length in range(1, min(_SUFFIX4 - _SUFFIX1 + 1, len(stem)) + 1):
            row[_SUFFIX1 + length - 1] = key_of(stem[len(stem) - length :])
        host = _extended(_extended(key_of(string_at(rules.host_starts, rule)), stem), string_at(rules.host_ends, rule))
        itself = own_hosts[owner] == host
        row[_HOST] = host
        row[_AS_WORD] = binned(count_of(lexicon.words, host) - itself)
        row[_AS_HOST] = binned(count_of(lexicon.hosts, host) - itself)
        _add_relatives(token, stem, lexicon.tokens, row)


@leaf_kernel
def _add_relatives(token: Array, stem: Array, known: Strings, row: Array) -> None:
    start, end = _bisect(known, stem, 0), _bisect(known, stem, 1)
    itself = _bisect(known, token, 0)
    if not (start <= itself < end and key_of(string_at(known, itself)) == key_of(token)):
        itself = end
    count = end - start - (itself < end)
    row[_RELATIVES] = binned(count)
    if count:
        for column, rank in ((_FIRST_ENDING, 0), (_MIDDLE_ENDING, count // 2), (_LAST_ENDING, count - 1)):
            relative = string_at(known, start + rank + (start + rank >= itself))
            row[column] = key_of(relative[len(stem) : len(stem) + _AFFIX]) + 1  # 0 is for no relative


@leaf_kernel
def _add_context(rows: Array, context: Array, table: Array) -> None:
    for index, row in enumerate(rows):
        table[index, _FIRST] = context[row, spans.FIRST]
        if row > 0:
            table[index, _PREVIOUS_SUFFIX] = context[row - 1, spans.SUFFIX2]
        if row + 1 < len(context):
            kind = context[row + 1, spans.FIRST]
            table[index, _NEXT_MARK] = 0 if is_word(kind) else kind
            table[index, _NEXT_SUFFIX] = context[row + 1, spans.SUFFIX2]


@leaf_kernel
def _bisect(strings: Strings, start: Array, at_least: int) -> int:
    """The first of the sorted strings whose `_compare_start` is `at_least`."""
    low, high = 0, len(strings.offsets) - 1
    while low < high:
        middle = (low + high) // 2
        if _compare_start(string_at(strings, middle), start) < at_least:
            low = middle + 1
        else:
            high = middle
    return low


@leaf_kernel
def _compare_start(string: Array, start: Array) -> int:
    """0 if the string starts so, -1 if it sorts before all that do, and 1 if after."""
    for index in range(len(start)):
        if index == len(string) or string[index] < start[index]:
            return -1
        if string[index] > start[index]:
            return 1
    return 0


@leaf_kernel
def _extended(key: Key, characters: Array) -> Key:
    for character in characters:
        key = mix(key, character)
    return key
