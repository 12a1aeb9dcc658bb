"""Chooses the sentences that each fold of a corpus holds out."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field

import numpy as np

from evalkit.corpora import splits
from evalkit.corpora.corpus import Corpus
from evalkit.corpora.overlap import related_documents
from evalkit.support.arrays import Array
from evalkit.support.errors import InputError
from evalkit.support.wording import counted

_ENOUGH_DOCUMENTS = 10
_HELD_OUT = 0.1
_UNEVEN = 5  # a fold may hold out so many times more, or less, of a layer's annotation than of the words

Splitter = Callable[[Array, Array], Iterable[Array]]
"""From each sentence's group and length, to the sentences that each fold holds out."""


@dataclass(frozen=True)
class HeldOut:
    """The test sentences of each fold, and in words how they were chosen."""

    method: str
    sentences: list[Array]
    """For each fold."""
    documents: Array | None = None
    """If whole documents are held out, each sentence's. Documents that are kept on one side count as one."""
    notes: list[str] = field(default_factory=list)


def hold_out(
    corpus: Corpus, document_of: Array, layers: Collection[str], split: str | None, folds: int, seed: int
) -> HeldOut:
    """Folds in which each of these layers can be trained and scored. Without a `split`, whole documents are held out
    where there are enough of them, and they give sound folds."""
    layers, notes = [layer for layer in layers if layer in corpus], []
    if split == "document" or (not split and document_of[-1] + 1 >= _ENOUGH_DOCUMENTS):
        families = related_documents(corpus, document_of)[document_of]
        obstacle = None if split else _why_not_documents(corpus, families)
        if not obstacle:
            by_document = _documents(corpus, document_of, families, layers, folds, seed)
            if split or _are_sound(by_document.sentences, corpus, layers):
                return by_document
            obstacle = "too few of them have all of the annotation"
        notes.append(f"Sentences are held out, not documents, since {obstacle}. New documents may score lower.")
    groups = splits.sentence_types(corpus)
    if split == "kfold":
        if folds < 2:
            raise InputError("k-fold needs 2 folds or more. Raise --folds, or use --split random.")
        _require(groups, folds, "distinct sentences", "Give more text")
        held = _drawn(lambda group_of, _: splits.kfold_splits(group_of, folds, seed), corpus, groups, layers)
        return HeldOut(f"{folds}-fold cross-validation over sentences", held)
    _require(groups, 2, "distinct sentences", "Give more text")
    held = _drawn(_at_random(folds, seed), corpus, groups, layers)
    return HeldOut(_method(held, corpus, "random sentences"), held, notes=notes)


def _why_not_documents(corpus: Corpus, families: Array) -> str | None:
    shares = np.bincount(families, corpus.lengths) / len(corpus)
    too_long = shares[shares >= 2 * _HELD_OUT].sum()
    if too_long > 0.5:
        return f"{too_long:.0%} of the words are in documents that are too long to hold out"
    return None


def _documents(
    corpus: Corpus, document_of: Array, families: Array, layers: list[str], folds: int, seed: int
) -> HeldOut:
    remedy = "Mark them with `# newdoc`, or use --split random"
    _require(families, 2, "documents that are not copies of each other", remedy)
    drawn = _drawn(_at_random(folds, seed), corpus, document_of, layers)
    held = [np.flatnonzero(np.isin(families, families[sentences])) for sentences in drawn]
    added = max(
        corpus.lengths[whole].sum() - corpus.lengths[plain].sum() for whole, plain in zip(held, drawn, strict=True)
    )
    if added > _HELD_OUT * len(corpus) / 2:  # a few relatives just join their fold, but many would swell it
        held = _drawn(_at_random(folds, seed), corpus, families, layers)
    sizes = np.bincount(families[np.unique(document_of, return_index=True)[1]])
    related = int(sizes[sizes > 1].sum())
    notes = [f"Kept on one side, since they share most of their sentences with another: {related:,} documents."]
    return HeldOut(_method(held, corpus, "whole documents"), held, families, notes if related else [])


def _at_random(folds: int, seed: int) -> Splitter:
    return lambda groups, lengths: splits.random_splits(groups, lengths, folds, _HELD_OUT, seed)


def _drawn(splitter: Splitter, corpus: Corpus, groups: Array, layers: list[str]) -> list[Array]:
    """The splitter's folds. If they miss a layer that only some groups have, each kind of group gives its own share."""
    plain = list(splitter(groups, corpus.lengths))
    if _are_sound(plain, corpus, layers):
        return plain
    strata, parts = _strata(corpus, groups, layers), []
    for stratum in np.unique(strata):
        sentences = np.flatnonzero(strata == stratum)
        distinct, renumbered = np.unique(groups[sentences], return_inverse=True)
        if len(distinct) > 1:
            parts.append([sentences[held] for held in splitter(renumbered, corpus.lengths[sentences])])
    stratified = [np.sort(np.concatenate(pieces)) for pieces in zip(*parts, strict=True)]
    return stratified if stratified and all(map(len, stratified)) else plain


def _strata(corpus: Corpus, groups: Array, layers: list[str]) -> Array:
    """For each sentence, a number that says which layers its group has."""
    strata, group_of = np.zeros(groups.max() + 1, int), groups[corpus.sentence_of]
    for layer in layers:
        shares = np.bincount(group_of, corpus[layer].annotated) / np.bincount(group_of)
        strata = 2 * strata + (shares >= shares.max() / 2)
    return strata[groups]


def _are_sound(held: list[Array], corpus: Corpus, layers: list[str]) -> bool:
    """Whether each fold holds out a fair share of each layer's annotation, and leaves some to train on."""
    for layer in layers:
        annotated = np.bincount(corpus.sentence_of, corpus[layer].annotated)
        for sentences in held:
            of_layer, of_words = (
                annotated[sentences].sum() / annotated.sum(),
                corpus.lengths[sentences].sum() / len(corpus),
            )
            if not of_words / _UNEVEN <= of_layer <= of_words * _UNEVEN or of_layer == 1:
                return False
    return True


def _method(held: list[Array], corpus: Corpus, what: str) -> str:
    share = np.mean([corpus.lengths[sentences].sum() for sentences in held]) / len(corpus)
    return f"{counted(len(held), 'split')}, holding out {what} (about {share:.0%} of the words)"


def _require(groups: Array, needed: int, unit: str, remedy: str) -> None:
    if groups.max() + 1 < needed:
        raise InputError(f"this split needs {needed} {unit}, and the corpus has {groups.max() + 1}. {remedy}.")
