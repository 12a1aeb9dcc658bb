"""An annotated resource may hold a run's own sentences. The test part's would give the answers away, and the
training part's would teach a system to trust the resource too much. So both are dropped from it."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from evalkit.contract import Adapter
from evalkit.corpora.corpus import Corpus
from evalkit.corpora.files import name_of
from evalkit.corpora.reading import read
from evalkit.corpora.spelling import respell_all
from evalkit.corpora.writing import as_conllu
from evalkit.resources import UsesLexicons
from evalkit.resources.entries import sources_in
from evalkit.scenario.evaluation import Evaluation
from evalkit.support.arrays import Array, offsets_of
from evalkit.support.digests import content_digest, digest
from evalkit.support.hashing import combine, keys_of
from evalkit.support.wording import counted
from evalkit.training.store import Store

_RUN = 8  # so many words in a row mark a text as the same, wherever the two editions end their sentences


class LexiconFilter:
    """For one training corpus, with all that is tested against it."""

    def __init__(self, train: Sequence[Corpus], tests: Sequence[Corpus]) -> None:
        self._train, self._tests = train, tests
        self._paths: dict[Path, Path | None] = {}
        self.notes: list[str] = []

    def __call__(self, adapter: Adapter) -> Adapter:
        return adapter.throughout(self._shield) if any(map(_lexicons_of, adapter.with_members())) else adapter

    def _shield(self, adapter: Adapter) -> Adapter:
        if not isinstance(adapter, UsesLexicons):
            return adapter
        for path in adapter.lexicons:
            if path not in self._paths:
                self._paths[path] = self._cleaned(path)
        return replace(adapter, lexicons=tuple(filter(None, map(self._paths.get, adapter.lexicons))))

    def _cleaned(self, path: Path) -> Path | None:
        """The resource itself, or a copy in the store without those sentences; None if it has no others."""
        tables, corpora = sources_in(path)
        if not corpora:
            return path
        resource = read(corpora).corpus
        in_test, in_train = (shared_sentences(resource, own) for own in (self._tests, self._train))
        kept = np.flatnonzero(~in_test & ~in_train)
        dropped = [f"{in_test.sum():,} that the test data has too"] * bool(self._tests)
        dropped.append(f"{(in_train & ~in_test).sum():,} that the training data has")
        self.notes.append(
            f"Dropped from the lexicon {name_of(path)}, of "
            f"{counted(resource.n_sentences, 'sentence')}: {', and '.join(dropped)}."
        )
        if len(kept) == resource.n_sentences:
            return path

        def write(folder: Path) -> None:
            for place, table in enumerate(tables):
                (folder / f"{place}-{table.path.name}").write_bytes(table.path.read_bytes())
            if len(kept):
                (folder / "rest.conllu").write_text(as_conllu(resource.take(kept)), encoding="utf-8")

        key = digest(content_digest(path), kept.tobytes())
        return Store.default().obtain("lexicons", key, write) if len(kept) or tables else None


def _lexicons_of(adapter: Adapter) -> Sequence[Path]:
    return adapter.lexicons if isinstance(adapter, UsesLexicons) else ()


def shared_sentences(resource: Corpus, texts: Sequence[Corpus]) -> Array:
    """For each sentence of the resource, whether one of the texts has it, or a long stretch of it. Letter case,
    u and v, i and j, and punctuation do not count."""
    own, is_shared = _Prints(resource), np.zeros(resource.n_sentences, bool)
    for other in map(_Prints, texts):
        is_shared |= np.isin(own.sentences, other.sentences) & (own.sentences != 0)
        starts = np.flatnonzero(np.isin(own.runs, other.runs))
        is_shared[own.sentence_of[starts[:, None] + np.arange(_RUN)]] = True
    return is_shared


class _Prints:
    """Keys of a text's sentences, and of its runs of words."""

    def __init__(self, text: Corpus) -> None:
        is_word = text.forms.where(lambda form: any(map(str.isalnum, form)))
        keys = keys_of(respell_all(text.forms.vocabulary, ("case", "uv-ij")))[text.forms.codes[is_word]]
        self.sentence_of = text.sentence_of[is_word]
        self.runs = combine(*(keys[start : max(len(keys) - _RUN + 1, 0) + start] for start in range(_RUN)))
        starts = offsets_of(np.bincount(self.sentence_of, minlength=text.n_sentences))
        self.sentences = np.zeros(text.n_sentences, np.int64)
        np.add.at(self.sentences, self.sentence_of, combine(keys, np.arange(len(keys)) - starts[self.sentence_of]))


def filter_lexicons(evaluations: Sequence[Evaluation], systems: Sequence[Adapter]) -> None:
    """Evaluations with the same training data share a shield, so that they can share their models."""
    groups: dict[str, list[Evaluation]] = {}
    for evaluation in evaluations:
        groups.setdefault(evaluation.folds[0].train.digest, []).append(evaluation)
    for group in groups.values():
        train = group[0].folds[0].train
        shield = LexiconFilter([train, *filter(None, [train.development])], [f.test for e in group for f in e.folds])
        for system in systems:
            shield(system)
        for evaluation in group:
            evaluation.shield, evaluation.notes = shield, evaluation.notes + shield.notes
