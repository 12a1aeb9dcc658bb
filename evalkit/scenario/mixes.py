"""What else the user's corpus could be trained with: nothing, or one of the other corpora."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from evalkit.adapters.composite import Ensemble, with_members
from evalkit.contract import Adapter, Task
from evalkit.corpora.corpus import Corpus
from evalkit.scenario.datasets import Dataset
from evalkit.scenario.evaluation import Evaluation
from evalkit.scenario.pos_columns import can_add_xpos
from evalkit.support.arrays import Array

_MOST_TRIED_SINGLY = 8  # more are most likely the files of one corpus


def mixes_of(evaluation: Evaluation, pos: str) -> list[Evaluation]:
    """For `corpus` together with `train`, the evaluation with less training data: the user's corpus alone, that with
    each other corpus, and the others alone. All have its test parts."""
    request = evaluation.request
    if not (request.settings.corpus and evaluation.in_domain and evaluation.others_as_read):
        return []
    others = request.train.others.corpora
    singly = [(one.origin,) for one in others] if 1 < len(others) <= _MOST_TRIED_SINGLY else []
    mixes = [_with_only(evaluation, (0, *origins), pos) for origins in [(), *singly]]
    without_own = replace(
        evaluation,
        request=replace(request, train=request.train.others, kind="across"),
        folds=[replace(fold, train=evaluation.others_as_read) for fold in evaluation.folds],
        adds_xpos=False,
    )
    for mix in (*mixes, without_own):
        mix.tasks = [task for task in mix.tasks if all(task.layer in fold.train for fold in mix.folds)]
    return [*mixes, without_own]


def system_for_mixes(systems: Mapping[str, Adapter], task: Task) -> str | None:
    """The one system that tries the mixes: the strongest that is no network and no ensemble, or else the quickest."""

    def merit(name: str) -> tuple[bool, float]:
        parts = with_members(systems[name])
        if any(isinstance(one, Ensemble) or one.capabilities.is_network for one in parts):
            return False, -sum(one.effort(task, 10_000) for one in parts)
        return True, systems[name].capabilities.strength

    return max((name for name in systems if systems[name].capabilities.is_trained_here), key=merit, default=None)


def _with_only(evaluation: Evaluation, origins: tuple[int, ...], pos: str) -> Evaluation:
    def kept(train: Corpus) -> Corpus:
        return replace(train.take(np.flatnonzero(_is_of(train, origins))), development=train.development)

    request, reading = evaluation.request, evaluation.train_reading
    assert reading
    train = Dataset(tuple(corpus for corpus in request.train.corpora if corpus.origin in origins))
    of_reading = np.flatnonzero(_is_of(evaluation.folds[0].train, origins)[-reading.corpus.n_sentences :])
    mix = replace(
        evaluation,
        request=replace(request, train=train),
        train_reading=reading.take(of_reading) if len(of_reading) else None,
        folds=[replace(fold, train=kept(fold.train)) for fold in evaluation.folds],
        notes=[f"Added to the run, since this training data did better than {evaluation.training_data.name}."],
    )
    mix.adds_xpos = evaluation.may_add_xpos and can_add_xpos(pos, mix.training_data, mix.notes)
    return mix


def _is_of(corpus: Corpus, origins: tuple[int, ...]) -> Array:
    return corpus.is_own if corpus.origins is None else np.isin(np.abs(corpus.origins), origins)
