"""Translates another corpus's lemmas into the user's: as wholes where both have the word, and else letter by letter."""

from collections import Counter, defaultdict
from itertools import islice
from typing import NamedTuple

from evalkit.corpora.corpus import Corpus
from evalkit.corpora.relabelling.analyses import DistinctAnalyses
from evalkit.corpora.relabelling.classifier import KEEP, ChangeClassifier
from evalkit.corpora.spelling import without_sense

_MOST_EXAMPLES = 2000  # lemmas
_MOST_RESPELLED = 2  # lemmas that differ in more letters are different words
_STRENGTH = 10.0
_SWAP_CASE = "\tswap"


class _Lexeme(NamedTuple):
    lemma: str
    pos: str


def relabel_lemmas(other: Corpus, own: Corpus) -> Corpus:
    """The other corpus with the lemmas that the user would give. Its POS tags must be the user's already."""
    if "lemma" not in other or "lemma" not in own:
        return other
    theirs = DistinctAnalyses.of(other)
    usual_forms = {_Lexeme(one.lemma, one.pos): one.form for one in reversed(theirs.counts) if one.lemma}
    shared = _shared_lexemes(theirs, DistinctAnalyses.of(own))
    new = _respelled(usual_forms, shared) | shared
    lemmas = (new.get(_Lexeme(one.lemma, one.pos), one.lemma) for one in theirs.counts)
    return other.with_columns(lemma=theirs.column(lemmas))


def _shared_lexemes(theirs: DistinctAnalyses, mine: DistinctAnalyses) -> dict[_Lexeme, str]:
    """For the other corpus's lexemes, the lemma that the user gives their forms most often."""
    by_form, votes = theirs.by_form("lemma"), defaultdict[_Lexeme, Counter[str]](Counter)
    for own, count in mine.counts.items():
        if own.lemma and own.form in by_form:
            other = max(by_form[own.form], key=lambda one: (one.lemma == own.lemma, one.pos == own.pos))
            is_same_pos = other.pos == own.pos or not (other.pos and own.pos)
            if is_same_pos or other.lemma.lower() == own.lemma.lower():
                votes[_Lexeme(other.lemma, other.pos)][own.lemma] += count
    return {lexeme: lemmas.most_common(1)[0][0] for lexeme, lemmas in votes.items()}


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
