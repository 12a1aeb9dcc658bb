"""A tree of single-classification ripple-down rules (Nguyen et al. 2014), and how it is learned.

A rule's exceptions are tried in order. The first whose condition holds takes over, with its own
exceptions; if none does, the rule's conclusion stands.
"""

from typing import NamedTuple

import numpy as np

from evalkit.support.arrays import Array
from evalkit.support.hashing import HashTable, combine, number
from evalkit.support.kernels import kernel, leaf_kernel


class Rules(NamedTuple):
    """Rule 0 is the root, which keeps the initial tag. No rule points to it, so 0 also means none."""

    template: Array
    condition: Array
    conclusion: Array
    first_exception: Array
    otherwise: Array
    example: Array
    """A training word on which the rule fires."""
    corrected: Array


def learn_rules(conditions: Array, initial: Array, gold: Array, least_gain: int, least_matches: int) -> Rules:
    """`conditions` has a key for each word and template; template 0 is the initial tag alone."""
    rules = [[0] * len(Rules._fields)]
    last_exception = {0: 0}

    def add(parent: int, template: int, word: int, conclusion: int, corrected: int) -> int:
        previous, last_exception[parent] = last_exception.get(parent), len(rules)
        rules[previous or parent][4 if previous else 3] = len(rules)
        rules.append([template, conditions[word, template], conclusion, 0, 0, word, corrected])
        return len(rules) - 1

    groups = np.split(np.argsort(initial, kind="stable"), np.cumsum(np.bincount(initial))[:-1])
    growing = [(add(0, 0, words[0], tag, 0), words, True) for tag, words in enumerate(groups) if len(words)]
    while growing:
        rule, words, is_first_layer = growing.pop()
        is_wrong = gold[words] != rules[rule][2]
        least = least_gain if is_first_layer else least_matches
        if is_wrong.sum() < least:
            continue
        # Below the first exceptions, a rule may not touch its parent's cornerstone cases at all.
        for template, case, taken in _exceptions(conditions[words], gold[words], is_wrong, least, is_first_layer):
            conclusion = gold[words[case]]
            child = add(rule, template, words[case], conclusion, int((gold[words[taken]] == conclusion).sum()))
            growing.append((child, words[taken], False))
    return Rules(*np.array(rules, np.int64).T.copy())


def _exceptions(
    conditions: Array, gold: Array, is_wrong: Array, least: int, may_break: bool
) -> list[tuple[int, int, Array]]:
    """Greedily, the best exceptions to one rule: each as a template, a case that it mends, and all it takes."""
    wrong = np.flatnonzero(is_wrong)
    table = HashTable.frequent(conditions[wrong], least)
    rows = table.rows(conditions)
    pairs, pair_of = number(combine(rows[wrong], gold[wrong, None]))
    pair_rows = np.zeros(rows.shape, np.int32)
    pair_rows[wrong] = pair_of.reshape(len(wrong), -1)
    examples = np.zeros((pairs.size, 2), np.int64)
    examples[pair_of] = np.column_stack(np.unravel_index(np.arange(len(pair_of)), (len(wrong), rows.shape[1])))
    examples[:, 0] = wrong[examples[:, 0]]
    mends = np.bincount(pair_of)
    breaks = np.bincount(rows[~is_wrong].ravel(), minlength=table.size + 1)
    useful = np.flatnonzero(mends >= least)
    chosen, taken_by = _cover(
        rows, pair_rows, is_wrong, examples, useful, mends, breaks, least, 1 if may_break else len(gold)
    )
    return [(examples[pair, 1], examples[pair, 0], np.flatnonzero(taken_by == n)) for n, pair in enumerate(chosen, 1)]


@kernel
def _cover(
    rows: Array, pair_rows: Array, is_wrong: Array, examples: Array, useful: Array, mends: Array, breaks: Array,
    least: int, penalty: int,
) -> tuple[Array, Array]:  # fmt: skip
    chosen, taken_by, n = np.empty(len(rows), np.int64), np.zeros(len(rows), np.int64), 0
    while True:
        best, most = 0, least - 1
        for pair in useful:
            gain = mends[pair] - penalty * breaks[rows[examples[pair, 0], examples[pair, 1]]]
            if gain > most and rows[examples[pair, 0], examples[pair, 1]] < len(breaks) - 1:
                best, most = pair, gain
        if most < least:
            return chosen[:n], taken_by
        chosen[n], n, template = best, n + 1, examples[best, 1]
        for case in range(len(rows)):
            if not taken_by[case] and rows[case, template] == rows[examples[best, 0], template]:
                taken_by[case] = n
                for other in range(rows.shape[1]):
                    if is_wrong[case]:
                        mends[pair_rows[case, other]] -= 1
                    else:
                        breaks[rows[case, other]] -= 1


@leaf_kernel
def apply_rules(rules: Rules, conditions: Array, tags: Array) -> None:
    """Replace each initial tag by the conclusion of the last rule that fires."""
    for word in range(len(tags)):
        rule = rules.first_exception[0]
        while rule:
            if conditions[word, rules.template[rule]] == rules.condition[rule]:
                tags[word], rule = rules.conclusion[rule], rules.first_exception[rule]
            else:
                rule = rules.otherwise[rule]
