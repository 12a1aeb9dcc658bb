"""Translates another corpus's lemmas into the user's: as wholes where both have the word, and else letter by letter."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice, product
from typing import NamedTuple

from evalkit.corpora.corpus import Corpus
from evalkit.corpora.relabelling.analyses import Analysis, DistinctAnalyses
from evalkit.corpora.relabelling.classifier import KEEP, ChangeClassifier
from evalkit.corpora.spelling import without_sense
from evalkit.corpora.tags import parts_of

_MOST_EXAMPLES = 2000  # lemmas
_MOST_RESPELLED = 2  # lemmas that differ in more letters are different words
_STRENGTH = 10.0
_SWAP_CASE = "\tswap"


class _Lexeme(NamedTuple):
    lemma: str
    pos: str


class _Match(NamedTuple):
    """An analysis of the other corpus, with a lemma that the user gives its form, and how often."""

    other: Analysis
    own_lemma: str
    words: int


def relabel_lemmas(other: Corpus, own: Corpus) -> Corpus:
    """The other corpus with the lemmas that the user would give. Its POS tags must be the user's already."""
    if "lemma" not in other or "lemma" not in own:
        return other
    theirs = DistinctAnalyses.of(other)
    usual_forms = {_Lexeme(one.lemma, one.pos): one.form for one in reversed(theirs.counts) if one.lemma}
    matches = _matches(theirs, DistinctAnalyses.of(own))
    shared = {lexeme: _commonest(of_lexeme) for lexeme, of_lexeme in matches.items()}
    usual = _respelled(usual_forms, shared) | shared
    by_form = theirs.by_form("lemma")
    for lexeme, lemma in shared.items():
        matches[lexeme] += _presumed_kept(lexeme, lemma, matches[lexeme], by_form)

    def relabelled(analysis: Analysis) -> str:
        lexeme = _Lexeme(analysis.lemma, analysis.pos)
        return _of_divided(analysis, matches.get(lexeme, [])) or usual.get(lexeme, analysis.lemma)

    return other.with_columns(lemma=theirs.column(map(relabelled, theirs.counts)))


def _matches(theirs: DistinctAnalyses, mine: DistinctAnalyses) -> dict[_Lexeme, list[_Match]]:
    """For the other corpus's lexemes, the lemmas that the user gives their forms."""
    by_form, matches = theirs.by_form("lemma"), defaultdict[_Lexeme, list[_Match]](list)
    for own, count in mine.counts.items():
        if own.lemma and own.form in by_form:
            other = max(by_form[own.form], key=lambda one: (one.lemma == own.lemma, one.pos == own.pos))
            is_same_pos = other.pos == own.pos or not (other.pos and own.pos)
            if is_same_pos or other.lemma.lower() == own.lemma.lower():
                matches[_Lexeme(other.lemma, other.pos)].append(_Match(other, own.lemma, count))
    return dict(matches)


def _commonest(matches: Iterable[_Match]) -> str:
    votes: Counter[str] = Counter()
    for match in matches:
        votes[match.own_lemma] += match.words
    return votes.most_common(1)[0][0]


def _presumed_kept(
    lexeme: _Lexeme, new: str, matches: Sequence[_Match], by_form: Mapping[str, Sequence[Analysis]]
) -> list[_Match]:
    """A new lemma that is the old one inflected in one category, as `vos` is `tu` in the plural, may be meant for those
    forms only. So the old lemma is taken to stay its own lemma, unless the user has that form."""

    def analyses_of(form: str) -> list[Analysis]:
        return [one for one in by_form.get(form.lower(), ()) if (one.lemma, one.pos) == lexeme]

    if new.lower() == lexeme.lemma.lower() or any(match.other.form == lexeme.lemma.lower() for match in matches):
        return []
    for old, inflected in product(analyses_of(lexeme.lemma), analyses_of(new)):
        if len({category for category, _ in parts_of(old.joint).items() ^ parts_of(inflected.joint).items()}) == 1:
            return [_Match(old, lexeme.lemma, 1)]
    return []


def _of_divided(analysis: Analysis, matches: Sequence[_Match]) -> str | None:
    """The lemma where the user makes several lexemes of one, as `tu` and `vos` of `tu`. A form that the user has gets
    the user's lemma. Another keeps its own if it sides with the forms that do, in a category that divides them."""
    if len({match.own_lemma for match in matches}) < 2:
        return None
    if of_form := [match for match in matches if match.other.form == analysis.form]:
        return _commonest(of_form)
    kept = [parts_of(match.other.joint) for match in matches if match.own_lemma == analysis.lemma]
    changed = [parts_of(match.other.joint) for match in matches if match.own_lemma != analysis.lemma]
    for category, value in parts_of(analysis.joint).items():
        values_kept, values_changed = ({parts.get(category) for parts in side} for side in (kept, changed))
        if value in values_kept and values_kept.isdisjoint(values_changed):
            return analysis.lemma
    return None


def _respelled(usual_forms: dict[_Lexeme, str], shared: dict[_Lexeme, str]) -> dict[_Lexeme, str]:
    """Each lexeme's lemma, with the changes of letters that the shared ones show, such as v to u."""
    examples: list[list[str]] = []
    labels: list[str] = []
    for lexeme, lemma in islice(shared.items(), _MOST_EXAMPLES):
        old, new = _pieces(lexeme.lemma), _pieces(lemma)
        if len(old) == len(new) and sum(map(str.__ne__, old, new)) <= _MOST_RESPELLED:
            examples += _features(lexeme, usual_forms[lexeme])
            labels += map(_change, old, new)
    if not examples:
        return {}
    cases = [features for lexeme, form in usual_forms.items() for features in _features(lexeme, form)]
    changes = iter(ChangeClassifier(examples, [1] * len(labels), cases, _STRENGTH).decide(labels))
    spelled = {one: "".join(_changed(old, next(changes)) for old in _pieces(one.lemma)) for one in usual_forms}
    return {lexeme: lemma for lexeme, lemma in spelled.items() if lemma}


def _pieces(lemma: str) -> list[str]:
    """Its letters, and then its sense number, which may be empty."""
    stem = without_sense(lemma)
    return [*stem, lemma[len(stem) :]]


def _change(old: str, new: str) -> str:
    return KEEP if old == new else _SWAP_CASE if old.swapcase() == new else new


def _changed(old: str, change: str) -> str:
    return {KEEP: old, _SWAP_CASE: old.swapcase()}.get(change, change)


def _features(lexeme: _Lexeme, form: str) -> list[list[str]]:
    """For each of the lemma's pieces."""
    *letters, sense = _pieces(lexeme.lemma)
    padded = ["^", *letters, "$"]
    of_letters = [
        [
            letter,
            f"after {before}{letter}",
            f"before {letter}{after}",
            f"between {before}{letter}{after}",
            f"in the form {letter}{form[index : index + 1]}",
            f"first {index == 0} capital {letter.isupper()} {lexeme.pos}",
        ]
        for index, (before, letter, after) in enumerate(zip(padded, letters, padded[2:], strict=False))
    ]
    return [*of_letters, [f"sense {bool(sense)}", f"sense {bool(sense)} in the form {form.endswith(sense)}"]]
