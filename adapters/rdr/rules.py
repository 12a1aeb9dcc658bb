"""A tree of single-classification ripple-down rules (Nguyen et al. 2014), and how it is learned.

A rule's exceptions are tried in order. The first whose condition holds takes over, with its own
exceptions; if none does, the rule's conclusion stands.
"""

from typing import NamedTuple

import numpy as np

from evalkit.support.arrays import Array
from evalkit.support.hashing import HashTable, combine, number
from evalkit.support.kernels import kernel, leaf_kernel

ROOT = 0
"""The rule that keeps the initial tag. No rule points to it, so 0 also means none."""
_INITIAL_TAG = 0  # the template that asks only for it


class Rules(NamedTuple):
    """The tree, with an entry for each rule in every array."""

    template: Array
    condition: Array
    """The key that the template must give for the rule to fire."""
    conclusion: Array
    first_exception: Array
    otherwise: Array
    """The next exception of the same parent."""
    example: Array
    """A training word on which the rule fires."""
    corrected: Array
    """How many training words it corrects."""


def learn_rules(conditions: Array, initial: Array, gold: Array, min_gain: int, min_matches: int) -> Rules:
    """Rules that turn the initial tags into the gold ones. `conditions` has a key for each word and template.

    An exception to an initial tag must correct `min_gain` more words than it breaks. A deeper one must correct
    `min_matches` words and break none.
    """
    rules = [dict.fromkeys(Rules._fields, 0)]
    last_exception: dict[int, int] = {}

    def add(parent: int, template: int, word: int, conclusion: int, corrected: int) -> int:
        rule = len(rules)
        if parent in last_exception:
            rules[last_exception[parent]]["otherwise"] = rule
        else:
            rules[parent]["first_exception"] = rule
        last_exception[parent] = rule
        rules.append(
            {
                "template": template,
                "condition": conditions[word, template],
                "conclusion": conclusion,
                "first_exception": 0,
                "otherwise": 0,
                "example": word,
                "corrected": corrected,
            }
        )
        return rule

    by_tag = np.split(np.argsort(initial, kind="stable"), np.cumsum(np.bincount(initial))[:-1])
    growing = [
        (add(ROOT, _INITIAL_TAG, words[0], tag, 0), words, True) for tag, words in enumerate(by_tag) if len(words)
    ]
    while growing:
        rule, words, is_first_layer = growing.pop()
        is_wrong = gold[words] != rules[rule]["conclusion"]
        threshold = min_gain if is_first_layer else min_matches
        if is_wrong.sum() < threshold:
            continue
        # Below the first exceptions, a rule may not touch its parent's cornerstone cases at all.
        for template, case, taken in _exceptions(conditions[words], gold[words], is_wrong, threshold, is_first_layer):
            conclusion = gold[words[case]]
            child = add(rule, template, words[case], conclusion, int((gold[words[taken]] == conclusion).sum()))
            growing.append((child, words[taken], False))
    return Rules(*(np.array([rule[name] for rule in rules], np.int64) for name in Rules._fields))


def _exceptions(
    conditions: Array, gold: Array, is_wrong: Array, min_gain: int, may_break: bool
) -> list[tuple[int, int, Array]]:
    """Greedily, the best exceptions to one rule: each as a template, a case that it corrects, and all it takes.

    A candidate exception is a pair of a condition and a conclusion.
    """
    wrong = np.flatnonzero(is_wrong)
    table = HashTable.frequent(conditions[wrong], min_gain)
    rows = table.rows(conditions)
    pairs, pair_of = number(combine(rows[wrong], gold[wrong, None]))
    pair_rows = np.zeros(rows.shape, np.int32)
    pair_rows[wrong] = pair_of.reshape(len(wrong), -1)
    example = np.zeros(pairs.size, np.int64)
    example[pair_of] = np.arange(len(pair_of))
    case_of = wrong[example // rows.shape[1]]
    template_of = example % rows.shape[1]
    corrects = np.bincount(pair_of)  # by pair
    breaks = np.bincount(rows[~is_wrong].ravel(), minlength=table.size + 1)  # by condition
    useful = np.flatnonzero(corrects >= min_gain)
    penalty = 1 if may_break else len(gold)
    selected, taken_by = _cover(
        rows, pair_rows, is_wrong, case_of, template_of, useful, corrects, breaks, min_gain, penalty
    )
    return [(template_of[pair], case_of[pair], np.flatnonzero(taken_by == n)) for n, pair in enumerate(selected, 1)]


@kernel
def _cover(
    rows: Array, pair_rows: Array, is_wrong: Array, case_of: Array, template_of: Array, useful: Array,
    corrects: Array, breaks: Array, min_gain: int, penalty: int,
) -> tuple[Array, Array]:  # fmt: skip
    """Sequential covering: select the pair with the best gain, take its cases out of the counts, and repeat.

    Return the selected pairs, and for each case the one that took it, counted from 1.
    """
    selected = np.empty(len(rows), np.int64)
    taken_by = np.zeros(len(rows), np.int64)
    too_rare = len(breaks) - 1  # the row of all the conditions that are not in the table
    n = 0
    while True:
        best, best_gain = 0, min_gain - 1
        for pair in useful:
            condition = rows[case_of[pair], template_of[pair]]
            gain = corrects[pair] - penalty * breaks[condition]
            if gain > best_gain and condition < too_rare:
                best, best_gain = pair, gain
        if best_gain < min_gain:
            return selected[:n], taken_by
        selected[n] = best
        n += 1
        template = template_of[best]
        condition = rows[case_of[best], template]
        for case in range(len(rows)):
            if not taken_by[case] and rows[case, template] == condition:
                taken_by[case] = n
                for other in range(rows.shape[1]):
                    if is_wrong[case]:
                        corrects[pair_rows[case, other]] -= 1
                    else:
                        breaks[rows[case, other]] -= 1


@leaf_kernel
def apply_rules(rules: Rules, conditions: Array, tags: Array) -> None:
    """Replace each initial tag by the conclusion of the last rule that fires."""
    for word in range(len(tags)):
        rule = rules.first_exception[ROOT]
        while rule:
            if conditions[word, rules.template[rule]] == rules.condition[rule]:
                tags[word] = rules.conclusion[rule]
                rule = rules.first_exception[rule]
            else:
                rule = rules.otherwise[rule]
