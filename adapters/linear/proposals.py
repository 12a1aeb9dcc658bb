"""The coarse end of coarse-to-fine: a word's likely tags, by its own features. POS first, then morphology."""

from typing import NamedTuple

import numpy as np

from evalkit.adapters.linear.tagset import DEPTH, PART, SUBTREE_END, TAG, Branches, Tagset
from evalkit.adapters.linear.weights import Features, Weights, add_column_scores, learn_word, score_parts
from evalkit.support.arrays import Array
from evalkit.support.kernels import leaf_kernel, small_kernel

_SIMD_WIDTH = 32  # the values in one round of an unrolled loop


class Proposals(NamedTuple):
    """The candidate tags of one sentence, a row for each word. It is allocated once, since leaf kernels cannot."""

    tags: Array
    scores: Array
    """Each candidate's score by the word's features alone."""
    counts: Array
    """How many candidates each word has."""
    gold: Array
    """In training, the gold tag's index in the row."""
    errors: Array
    """In training, the gradient with respect to each candidate's score. In decoding, its probability."""
    margin: float
    """Tags whose parts score this much below the best are dropped."""
    final_margin: float
    """In tagging, likewise once the weights of the whole tags have been added."""
    part_scores: Array
    """The score of each part for the current word."""
    part_scratch: Array
    """A value for each part, all 0 between uses."""
    max_remaining: Array
    """For each part, the most that the later categories can add to a tag's score."""
    prefix_scores: Array
    """The score down to each depth of the current path in the trie."""
    branches: Branches
    wanted_parts: Array
    """Scratch space: the parts of a closed form's tags."""

    @classmethod
    def new(
        cls,
        words: int,
        max_candidates: int,
        margin: float,
        tagset: Tagset,
        branches: Branches,
        final_margin: float = np.inf,
    ) -> "Proposals":
        """Room for a sentence of so many words."""
        tags = np.zeros((words, max_candidates + 1), np.int32)  # one more, for a gold tag that was not proposed
        # Whole SIMD registers are quickest, and a row of weights goes on with those of the whole tags.
        padded_parts = min(tagset.n_parts + -tagset.n_parts % _SIMD_WIDTH, tagset.n_parts + tagset.n_tags)
        return cls(
            tags=tags,
            scores=np.zeros(tags.shape),
            counts=np.zeros(words, np.int64),
            gold=np.zeros(words, np.int64),
            errors=np.zeros(tags.shape),
            margin=margin,
            final_margin=final_margin,
            part_scores=np.zeros(padded_parts, np.float32),
            part_scratch=np.zeros(tagset.n_parts, np.float32),
            max_remaining=np.zeros(tagset.n_parts),
            prefix_scores=np.zeros(tagset.by_category.shape[1] + 1),
            branches=branches,
            wanted_parts=np.zeros(tagset.n_parts, np.int32),
        )


@small_kernel
def _insert(tags: Array, scores: Array, count: int, tag: int, score: float, margin: float) -> int:
    """Insert a tag into a list that is sorted best first and keeps its last entry free. Return the new count."""
    if count and (score < scores[0] - margin or (count == len(tags) - 1 and score <= scores[count - 1])):
        return count
    index = min(count, len(tags) - 2)
    count = index + 1
    while index and scores[index - 1] < score:
        tags[index], scores[index] = tags[index - 1], scores[index - 1]
        index -= 1
    tags[index], scores[index] = tag, score
    while scores[count - 1] < scores[0] - margin:
        count -= 1
    return count


@small_kernel
def _sum_of_parts(tagset: Tagset, part_scores: Array, tag: int) -> float:
    score = 0.0
    for entry in range(tagset.offsets[tag], tagset.offsets[tag + 1]):
        score += part_scores[tagset.parts[entry]]
    return score


@small_kernel
def _bound_branch(tagset: Tagset, out: Proposals, coarse: int) -> None:
    """Set `max_remaining` for the tags of one coarse tag."""
    branches = out.branches
    category, best, later = -1, 0.0, 0.0  # a tag may lack any category, which scores 0
    for part in branches.parts[branches.offsets[coarse] : branches.offsets[coarse + 1]]:
        if tagset.category[part] != category:
            category, best, later = tagset.category[part], 0.0, later + best
        best = max(best, out.part_scores[part])
        out.max_remaining[part] = later
    out.max_remaining[coarse] = later + best


@leaf_kernel
def _best_by_parts(tagset: Tagset, seen: Array, out: Proposals, tags: Array, scores: Array) -> int:
    """Fill `tags` and `scores` by branch and bound over the trie, and return their count.

    A node is skipped if it could not enter the list even with the best value of every remaining category. An unlikely
    POS is skipped whatever may follow. The likeliest goes first, since it lets most be skipped. So do the tags that
    the form was `seen` with: the best tag is at least as good as they are."""
    trie, roots, part_scores, prefix_scores = tagset.trie, out.branches.roots, out.part_scores, out.prefix_scores
    likeliest = 0
    for coarse in range(len(roots)):
        if part_scores[coarse] > part_scores[likeliest]:
            likeliest = coarse
    count = 0
    min_coarse_score = part_scores[likeliest] - out.margin
    floor = -np.inf  # the score that a tag needs to enter the list
    for tag in seen:
        if part_scores[tagset.parts[tagset.offsets[tag]]] >= min_coarse_score:
            floor = max(floor, _sum_of_parts(tagset, part_scores, tag) - out.margin)
    for step in range(len(roots) + 1):
        coarse = step - 1 if step else likeliest
        if (step and coarse == likeliest) or part_scores[coarse] < min_coarse_score:
            continue
        _bound_branch(tagset, out, coarse)
        node, end = np.uint32(roots[coarse]), trie[roots[coarse], SUBTREE_END]
        while node < end:
            part, depth, tag = trie[node, PART], trie[node, DEPTH], trie[node, TAG]
            score = prefix_scores[np.uint32(depth + 1)] = prefix_scores[depth] + part_scores[part]
            if score + out.max_remaining[part] < floor:
                node = trie[node, SUBTREE_END]
                continue
            if tag < tagset.n_tags and score >= floor:
                count = _insert(tags, scores, count, tag, score, out.margin)
                floor = max(floor, scores[count - 1] if count == len(tags) - 1 else scores[0] - out.margin)
            node = np.uint32(node + 1)
    return count


@leaf_kernel
def _score_parts_of(weights: Weights, tagset: Tagset, features: Features, tags: Array, out: Proposals) -> None:
    """Set the `part_scores` of just the parts that these tags have."""
    is_wanted, n_parts = out.part_scratch, 0
    for tag in tags:
        for part in tagset.parts[tagset.offsets[tag] : tagset.offsets[tag + 1]]:
            if not is_wanted[part]:
                is_wanted[part], out.wanted_parts[n_parts] = 1, part
                n_parts += 1
    parts, scores = out.wanted_parts[:n_parts], out.part_scratch
    for part in parts:
        is_wanted[part] = 0
    add_column_scores(weights, features, 0, parts, scores)
    for i, part in enumerate(parts):
        out.part_scores[part], scores[i] = scores[i], 0


@leaf_kernel
def propose(
    weights: Weights, tagset: Tagset, features: Features, form: int, gold: int, out: Proposals, position: int
) -> None:
    """Fill row `position` of `out` with the candidates of a word, whose `form` is a row of `tagset.seen`.

    In training (`gold` is a tag), a gold tag that was dropped joins all the same, and the weights learn at once to keep
    it: the early update of Müller et al. 2013."""
    tags, scores = out.tags[position], out.scores[position]
    seen = tagset.seen.labels[tagset.seen.offsets[form] : tagset.seen.offsets[form + 1]]
    if tagset.is_closed[form] and len(seen) == 1:
        tags[0], scores[0] = seen[0], 0
        out.counts[position] = 1
        out.gold[position] = 0
        return
    if tagset.is_closed[form]:
        count = 0
        _score_parts_of(weights, tagset, features, seen, out)
        for tag in seen:
            count = _insert(tags, scores, count, tag, _sum_of_parts(tagset, out.part_scores, tag), out.margin)
    else:
        score_parts(weights, features, out.part_scores)
        count = _best_by_parts(tagset, seen, out, tags, scores)
    index = 0
    while index < count and tags[index] != gold:
        index += 1
    if index == count and gold < tagset.n_tags:
        tags[count], scores[count] = gold, _sum_of_parts(tagset, out.part_scores, gold)
        count += 1
        softmax_errors(scores[:count], index, out.errors[position])
        learn_word(weights, tagset, features, tags[:count], out.errors[position], out.part_scratch)
    out.counts[position] = count
    out.gold[position] = index
    if tagset.is_composite and count > 1:
        add_column_scores(weights, features, tagset.n_parts, tags[:count], scores)
        if gold == tagset.n_tags:
            out.counts[position] = _prune(tags, scores, count, out.final_margin)


@small_kernel
def _prune(tags: Array, scores: Array, count: int, margin: float) -> int:
    """Drop the tags that score this much below the best, and return the new count."""
    best, kept = -np.inf, 0
    for i in range(count):
        best = max(best, scores[i])
    for i in range(count):
        tags[kept], scores[kept] = tags[i], scores[i]
        kept += not scores[i] < best - margin
    return kept


@leaf_kernel
def log_sum_exp(scores: Array) -> float:
    """log(sum(exp(scores))), without overflow. Kernels cannot call SciPy's."""
    top, total = -np.inf, 0.0
    for score in scores:
        top = max(top, score)
    for score in scores:
        total += np.exp(score - top)
    return top + np.log(total)


@leaf_kernel
def softmax_errors(scores: Array, gold: int, errors: Array) -> None:
    """Fill `errors` with the gradient of the log probability of index `gold` with respect to each score."""
    total = log_sum_exp(scores)
    for i in range(len(scores)):
        errors[i] = (i == gold) - np.exp(scores[i] - total)
