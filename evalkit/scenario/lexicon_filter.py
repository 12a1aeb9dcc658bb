"""An annotated lexicon may hold a run's own sentences. The test part's would give the answers away, and the
training part's would teach a system to trust the lexicon too much. So both are dropped from it."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from evalkit.adapters.composite import throughout, with_members
from evalkit.contract import Adapter
from evalkit.corpora.corpus import Corpus
from evalkit.corpora.files import name_of
from evalkit.corpora.overlap import touched_sentences
from evalkit.corpora.reading import read
from evalkit.resources import UsesLexicons
from evalkit.resources.encodings import Encodings
from evalkit.resources.entries import sources_in
from evalkit.scenario.evaluation import Evaluation
from evalkit.support.wording import counted


class LexiconFilter:
    """For one training corpus, with all that is tested against it."""

    def __init__(self, train: Corpus, tests: Sequence[Corpus]) -> None:
        self._train, self._tests = [train, *filter(None, [train.development])], tests
        self._dropped: dict[Path, tuple[int, ...] | None] = {}
        self.notes: list[str] = []

    def __call__(self, adapter: Adapter) -> Adapter:
        """The system, with it and its members told which sentences of their lexicons to pass over."""
        has_lexicons = any(isinstance(one, UsesLexicons) and one.lexicons for one in with_members(adapter))
        return throughout(adapter, self._filtered) if has_lexicons else adapter

    def _filtered(self, adapter: Adapter) -> Adapter:
        if not isinstance(adapter, UsesLexicons):
            return adapter
        for path in adapter.lexicons:
            if path not in self._dropped:
                self._dropped[path] = self._to_drop(path, adapter.encodings)
        kept = {path: dropped for path in adapter.lexicons if (dropped := self._dropped[path]) is not None}
        return replace(adapter, lexicons=tuple(kept), dropped=tuple(kept.values()) if any(kept.values()) else ())

    def _to_drop(self, path: Path, encodings: Encodings) -> tuple[int, ...] | None:
        """The numbers of a lexicon's sentences that must go, or None if nothing of it would be left."""
        tables, corpora = sources_in(path, encodings)
        if not corpora:
            return ()
        lexicon = read(corpora).corpus
        in_test, in_train = (touched_sentences(lexicon, texts) for texts in (self._tests, self._train))
        counts = [f"{in_test.sum():,} that the test data has too"] if self._tests else []
        counts.append(f"{(in_train & ~in_test).sum():,} that the training data has")
        total = counted(lexicon.n_sentences, "sentence")
        self.notes.append(f"Dropped from the lexicon {name_of(path)}, of {total}: {', and '.join(counts)}.")
        is_dropped = in_test | in_train
        return None if is_dropped.all() and not tables else tuple(np.flatnonzero(is_dropped).tolist())


def filter_lexicons(evaluations: Sequence[Evaluation], systems: Sequence[Adapter]) -> None:
    """Evaluations with the same training data share a filter, so that they can share their models."""
    groups: dict[str, list[Evaluation]] = {}
    for evaluation in evaluations:
        groups.setdefault(evaluation.folds[0].train.digest, []).append(evaluation)
    for group in groups.values():
        lexicon_filter = LexiconFilter(group[0].folds[0].train, [fold.test for one in group for fold in one.folds])
        for system in systems:
            lexicon_filter(system)
        for evaluation in group:
            evaluation.filter_lexicons = lexicon_filter
            evaluation.notes += lexicon_filter.notes
