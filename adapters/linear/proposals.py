"""The coarse end of coarse-to-fine: a word's likely tags, by its own features. POS first, then morphology."""

from typing import NamedTuple

import numpy as np

from evalkit.adapters.linear.tagset import Tagset
from evalkit.adapters.linear.weights import Features, Weights, column_score, learn_word, score_parts
from evalkit.support.arrays import Array
from evalkit.support.kernels import leaf_kernel


class Proposals(NamedTuple):
    """A row for each word of one sentence."""

    tags: Array
    scores: Array
    counts: Array
    gold: Array
    """In training, the gold tag's place in the row."""
    errors: Array
    margin: float
    """Tags that score this much below the best are dropped."""
    part_scores: Array
    part_sums: Array
    to_come: Array
    path_sums: Array

    @classmethod
    def new(cls, words: int, most: int, margin: float, tagset: Tagset) -> "Proposals":
        tags = np.zeros((words, most + 1), np.int32)  # one more, for a gold tag that was not proposed
        scores, counts = np.zeros(tags.shape), np.zeros(words, np.int64)
        parts = np.zeros(tagset.n_parts, np.float32)
        categories = tagset.by_category.shape[1]
        scratch = parts, parts.copy(), np.zeros(categories), np.zeros(categories + 1)
        return cls(tags, scores, counts, counts.copy(), scores.copy(), margin, *scratch)


@leaf_kernel
def _offer(tags: Array, scores: Array, count: int, tag: int, score: float, margin: float) -> int:
    """Insert into a list that is sorted best first and keeps its last place free."""
    if count and (score < scores[0] - margin or (count == len(tags) - 1 and score <= scores[count - 1])):
        return count
    place = min(count, len(tags) - 2)
    count = place + 1
    while place and scores[place - 1] < score:
        tags[place], scores[place] = tags[place - 1], scores[place - 1]
        place -= 1
    tags[place], scores[place] = tag, score
    while scores[count - 1] < scores[0] - margin:
        count -= 1
    return count


@leaf_kernel
def _sum_of_parts(tagset: Tagset, part_scores: Array, tag: int) -> float:
    score = 0.0
    for entry in range(tagset.offsets[tag], tagset.offsets[tag + 1]):
        score += part_scores[tagset.parts[entry]]
    return score


@leaf_kernel
def _best_by_parts(tagset: Tagset, out: Proposals, tags: Array, scores: Array) -> int:
    """Walk the trie, and skip each branch that could not come within the margin even with the best
    value of every category that is still to come. An unlikely POS is skipped whatever may follow."""
    trie, part_scores, to_come, sums = tagset.trie, out.part_scores, out.to_come, out.path_sums
    for category in range(len(to_come)):
        to_come[category] = 0 if category else -np.inf
    for part in range(tagset.n_parts - 1):
        to_come[tagset.category[part]] = max(to_come[tagset.category[part]], part_scores[part])
    least_coarse, total = to_come[0] - out.margin, 0.0
    for category in range(len(to_come) - 1, -1, -1):
        to_come[category], total = total, total + to_come[category]
    node, count, floor = 0, 0, -np.inf
    while node < len(trie):
        part, depth, tag = trie[node, 0], trie[node, 1], trie[node, 2]
        score = sums[depth + 1] = sums[depth] + part_scores[part]
        if score + to_come[tagset.category[part]] < floor or (depth == 0 and score < least_coarse):
            node = trie[node, 3]
            continue
        if tag < tagset.n_tags and score >= floor:
            count = _offer(tags, scores, count, tag, score, out.margin)
            floor = scores[count - 1] if count == len(tags) - 1 else scores[0] - out.margin
        node += 1
    return count


@leaf_kernel
def propose(
    weights: Weights, tagset: Tagset, features: Features, form: int, gold: int, out: Proposals, at: int
) -> None:
    """Fill row `at`. In training (`gold` is a tag), a gold tag that was dropped joins all the same, and
    the weights learn at once to keep it: the early update of Müller et al. 2013."""
    tags, scores = out.tags[at], out.scores[at]
    seen = tagset.seen.labels[tagset.seen.offsets[form] : tagset.seen.offsets[form + 1]]
    if tagset.is_closed[form] and len(seen) == 1:
        tags[0], scores[0], out.counts[at], out.gold[at] = seen[0], 0, 1, 0
        return
    if tagset.is_closed[form]:
        count = 0
        for tag in seen:
            for part in tagset.parts[tagset.offsets[tag] : tagset.offsets[tag + 1]]:
                if not out.part_sums[part]:
                    out.part_scores[part], out.part_sums[part] = column_score(weights, features, part), 1
            count = _offer(tags, scores, count, tag, _sum_of_parts(tagset, out.part_scores, tag), out.margin)
        for part in range(tagset.n_parts):
            out.part_sums[part] = 0
    else:
        score_parts(weights, features, out.part_scores)
        count = _best_by_parts(tagset, out, tags, scores)
    place = 0
    while place < count and tags[place] != gold:
        place += 1
    if place == count and gold < tagset.n_tags:
        tags[count], scores[count] = gold, _sum_of_parts(tagset, out.part_scores, gold)
        count += 1
        softmax_errors(scores[:count], place, out.errors[at])
        learn_word(weights, tagset, features, tags[:count], out.errors[at], out.part_sums)
    out.counts[at], out.gold[at] = count, place
    if tagset.is_composite and count > 1:
        for i in range(count):
            scores[i] += column_score(weights, features, tagset.n_parts + tags[i])


@leaf_kernel
def log_sum_exp(scores: Array) -> float:
    top, total = -np.inf, 0.0
    for score in scores:
        top = max(top, score)
    for score in scores:
        total += np.exp(score - top)
    return top + np.log(total)


@leaf_kernel
def softmax_errors(scores: Array, gold: int, errors: Array) -> None:
    """The gradient of the gold's log probability with respect to each score."""
    total = log_sum_exp(scores)
    for i in range(len(scores)):
        errors[i] = (i == gold) - np.exp(scores[i] - total)
