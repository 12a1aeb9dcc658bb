"""Translates another corpus's POS tags and features into the user's, one category at a time."""

from collections.abc import Sequence
from functools import lru_cache
from heapq import nlargest
from itertools import takewhile
from operator import attrgetter
from typing import NamedTuple

from evalkit.corpora.corpus import Corpus
from evalkit.corpora.relabelling.analyses import Analysis, DistinctAnalyses
from evalkit.corpora.relabelling.classifier import KEEP, ChangeClassifier
from evalkit.corpora.tags import (
    NO_FEATURES,
    POS,
    categories_in,
    features_of,
    join_features,
    joint_tag,
    parts_of,
    split_features,
)

_MOST_EXAMPLES = 3000
_STRENGTH = 1.0
_FAR_RARER = 1 / 10
_parts_of = lru_cache(2**14)(parts_of)


class _Example(NamedTuple):
    """One form, as each of the two corpora has it."""

    other: Analysis
    own: Analysis
    weight: float


def relabel_tags(other: Corpus, own: Corpus) -> Corpus:
    """The other corpus with the tags that the user would give."""
    if "pos" not in other or "pos" not in own:
        return other
    theirs, mine = DistinctAnalyses.of(other), DistinctAnalyses.of(own)
    new_pos = {one: one.pos for one in theirs.counts} | _translate_pos(theirs, mine)
    columns = {"pos": theirs.column(new_pos.values())}
    if "joint" in other:
        features = {one: features_of(one.joint) for one in theirs.counts}
        features |= _translate_features(theirs, mine, new_pos)
        columns["joint"] = theirs.column(joint_tag(new_pos[one], features[one]) for one in theirs.counts)
    return other.with_columns(**columns)


def _translate_pos(theirs: DistinctAnalyses, mine: DistinctAnalyses) -> dict[Analysis, str]:
    examples, cases = _examples_and_cases(theirs, mine, "pos")
    if not examples or not cases:
        return {}
    classifier = ChangeClassifier(
        [_features(one.other) for one in examples],
        [one.weight for one in examples],
        [*map(_features, cases)],
        _STRENGTH,
    )
    decisions = classifier.decide([KEEP if one.other.pos == one.own.pos else one.own.pos for one in examples])
    return {case: pos for case, pos in zip(cases, decisions, strict=True) if pos != KEEP}


def _translate_features(
    theirs: DistinctAnalyses, mine: DistinctAnalyses, new_pos: dict[Analysis, str]
) -> dict[Analysis, str]:
    examples, cases = _examples_and_cases(theirs, mine, "joint")
    if not examples or not cases:
        return {}
    classifier = ChangeClassifier(
        [[*_features(one.other), f"new {one.own.pos}"] for one in examples],
        [one.weight for one in examples],
        [[*_features(case), f"new {new_pos[case]}"] for case in cases],
        _STRENGTH,
    )
    parts = [dict(_parts_of(case.joint)) for case in cases]
    for category in categories_in({analysis.joint for one in examples for analysis in (one.other, one.own)}):
        values = [
            [_parts_of(side.joint).get(category, NO_FEATURES) for side in (one.other, one.own)] for one in examples
        ]
        decisions = classifier.decide([KEEP if old == new else new for old, new in values])
        for of_case, decision in zip(parts, decisions, strict=True):
            if decision != KEEP:
                of_case[category] = decision
    return {case: _joined(of_case) for case, of_case in zip(cases, parts, strict=True)}


def _joined(parts: dict[str, str]) -> str:
    return join_features(one for category, part in parts.items() if category != POS for one in split_features(part))


def _examples_and_cases(
    theirs: DistinctAnalyses, mine: DistinctAnalyses, layer: str
) -> tuple[list[_Example], list[Analysis]]:
    """Each of the user's analyses with the nearest that the other corpus has for the form, and the other corpus's
    analyses that may need a change. Those that the user confirms need none, and are no examples of one."""
    tag_of, my_analyses = attrgetter(layer), mine.by_form(layer)
    examples, cases = [], []
    for form, others in theirs.by_form(layer).items():
        their_tags, owns = set(map(tag_of, others)), my_analyses.get(form, [])
        # A tag that is rarer for the user than one which the other corpus lacks may well stand for both there.
        confirmed = set(takewhile(their_tags.__contains__, map(tag_of, owns)))
        unconfirmed = [other for other in others if tag_of(other) not in confirmed]
        cases += unconfirmed
        their_words, my_words = sum(theirs.counts[one] for one in others), sum(mine.counts[one] for one in owns)
        for own in owns:
            if candidates := [other for other in others if tag_of(other) == tag_of(own)] or unconfirmed:
                # However alike it is, a stray analysis does not stand for what the user gives the form again and again.
                least = _FAR_RARER * their_words * mine.counts[own] / my_words if mine.counts[own] > 1 else 0
                candidates = [other for other in candidates if theirs.counts[other] >= least] or candidates
                examples.append(_Example(_nearest(own, candidates), own, min(mine.counts[own], their_words) ** 0.5))
    return nlargest(_MOST_EXAMPLES, examples, key=attrgetter("weight")), cases


def _nearest(own: Analysis, candidates: Sequence[Analysis]) -> Analysis:
    def similarity(other: Analysis) -> int:
        shared_parts = _parts_of(other.joint).items() & _parts_of(own.joint).items()
        return 3 * (other.pos == own.pos) + (other.lemma == own.lemma) + len(shared_parts)

    return max(candidates, key=similarity)


def _features(analysis: Analysis) -> list[str]:
    """The lemma carries a change over to forms that the user lacks. Endings stand in for categories that the other
    corpus lacks, such as the inflection class."""
    form, lemma, pos, joint = analysis
    parts = _parts_of(joint or pos).values()
    with_pos = [
        f"form {form}",
        f"lemma {lemma}",
        f"tag {joint}",
        *(f"suffix {form[-length:]}" for length in (1, 2, 3)),
        *(f"lemma's suffix {lemma[-length:]}" for length in (1, 2)),
        *parts,
    ]
    return [*parts, *(f"{pos} {feature}" for feature in with_pos)]
