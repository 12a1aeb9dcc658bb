"""From an evaluation's settings to the corpora that it trains and tests on, and from those to its folds."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from evalkit.contract import Task
from evalkit.corpora.corpus import Corpus
from evalkit.corpora.layers import fields_of, with_categories
from evalkit.corpora.maps import TagMap
from evalkit.corpora.relabelling import in_own_conventions
from evalkit.corpora.splits import others
from evalkit.corpora.tags import categories_in
from evalkit.scenario import leaks
from evalkit.scenario.datasets import CorpusLoader, Dataset, refuse_shared_files
from evalkit.scenario.evaluation import Evaluation, Fold, Request
from evalkit.scenario.fairness import settle_tasks
from evalkit.scenario.folds import HeldOut, hold_out
from evalkit.scenario.other_corpora import development_notes, relabelling_notes
from evalkit.scenario.pos_columns import can_add_xpos
from evalkit.scenario.schema import DEFAULT_TASKS, EvaluationSettings
from evalkit.support.errors import InputError, unknown
from evalkit.support.wording import counted

_FOLDS = 3


def requests(settings: EvaluationSettings, loader: CorpusLoader) -> list[Request]:
    """One for the corpus in domain, if there is one, and one for each test corpus."""
    if not settings.corpus and not (settings.train and settings.test):
        raise InputError("an evaluation needs `corpus`, or both `train` and `test`.")
    if (settings.folds or settings.split) and not settings.corpus and not loader.scenario.file:
        raise InputError("`folds` and `split` need `corpus`.")
    maps, score_maps = loader.maps(settings.map), loader.maps(settings.score_map)
    extra, development = loader.added_for_training(settings), loader.dataset(settings.development, "dev")
    pairs: list[tuple[Dataset, Dataset, Literal["folds", "given", "across"]]] = []
    if uses_own_split(settings, loader):
        pairs.append(
            (loader.dataset(settings.corpus, "train") + extra, loader.dataset(settings.corpus, "test"), "given")
        )
    elif settings.corpus:
        pairs.append((extra, loader.dataset(settings.corpus), "folds"))
    for name in settings.test:
        role = "train" if loader.has_split(settings.corpus) else None
        train, test = loader.dataset(settings.corpus, role) + extra, loader.dataset([name], "test")
        pairs.append((train, test, "given" if train.paths == test.paths else "across"))
    for train, test, _ in pairs:
        refuse_shared_files(train, test, development)
    tests = sum((test for _, test, kind in pairs if kind != "folds"), Dataset())
    return [
        Request(settings, train, test, development, test if kind == "folds" else tests, maps, score_maps, kind)
        for train, test, kind in pairs
    ]


def uses_own_split(settings: EvaluationSettings, loader: CorpusLoader) -> bool:
    """Whether `corpus` is evaluated on its own training and test parts, and not on folds."""
    return bool(settings.corpus) and not (settings.folds or settings.split) and loader.has_split(settings.corpus)


def prepare(request: Request, pos: str, seed: int, doable: Collection[Task], *, may_add_xpos: bool) -> Evaluation:
    """Make the folds. `doable` are the tasks that some system of the run does."""

    def layers(dataset: Dataset) -> Corpus:
        return with_categories(dataset.layers(pos, request.maps), features)

    settings, everything = request.settings, request.train + request.test + request.development
    in_use = list(dict.fromkeys(task.layer for task in settings.tasks or DEFAULT_TASKS if task in doable))
    everything.refuse_spoiled(fields_of(in_use, pos))
    features = features_asked(settings.features, request.train + request.test, pos, request.maps)
    reading, test = request.test.reading(), layers(request.test)
    train: list[Corpus] = []
    notes: list[str] = []
    train_reading = request.train.reading() if request.train else None
    if train_reading:
        kept, notes = leaks.without_test_documents(train_reading, request.all_tests.reading())
        train = [layers(request.train)]
        if notes:
            train, train_reading = [train[0].take(kept)], train_reading.take(kept)
    if request.kind == "folds":
        # All the wanted layers count, so that the folds do not depend on the systems.
        wanted = dict.fromkeys(task.layer for task in settings.tasks or DEFAULT_TASKS)
        held = hold_out(test, reading.document_of, wanted, settings.split, settings.folds or _FOLDS, seed)
        folds = [
            Fold(number, Corpus.join([test.take(others(sentences, test)), *train]), test.take(sentences), sentences)
            for number, sentences in enumerate(held.sentences, 1)
        ]
    else:
        method = "the corpus's own split" if request.kind == "given" else "trained on one corpus, tested on another"
        held = HeldOut(method, [np.arange(test.n_sentences)])
        folds = [Fold(1, train[0], test, held.sentences[0])]
    evaluation = Evaluation(
        request,
        reading,
        train_reading,
        held.method,
        folds,
        held.documents,
        categories=features,
        notes=notes + held.notes,
    )
    if not folds[0].train.is_own.all():
        _relabel(evaluation)
    if request.development:
        _add_development(evaluation, layers(request.development))
        evaluation.notes += development_notes(evaluation.training_data, request.development, evaluation.folds[0].train)
    settle_tasks(evaluation, pos)
    evaluation.may_add_xpos = may_add_xpos and any(task.is_tagging for task in evaluation.tasks)
    evaluation.adds_xpos = evaluation.may_add_xpos and can_add_xpos(pos, evaluation.training_data, evaluation.notes)
    return evaluation


def features_asked(names: Sequence[str] | None, corpora: Dataset, pos: str, maps: Sequence[TagMap]) -> list[str] | None:
    """The categories asked for, as the corpora spell them."""
    if names is None:
        return None
    present = categories_in(corpora.layers(pos, maps).get("joint").vocabulary)
    for name in names:
        if name.lower() not in map(str.lower, present):
            raise unknown("feature category", name, present)
    return [category for category in present if category.lower() in map(str.lower, names)]


def _relabel(evaluation: Evaluation) -> None:
    """Each fold learns the user's conventions from its own training part."""
    as_read = evaluation.folds[0].train
    evaluation.others_as_read = replace(as_read.take(np.flatnonzero(~as_read.is_own)), origins=None)
    evaluation.folds = [replace(fold, train=in_own_conventions(fold.train)) for fold in evaluation.folds]
    evaluation.notes += relabelling_notes(evaluation.training_data, as_read, evaluation.folds[0].train)


def _add_development(evaluation: Evaluation, development: Corpus) -> None:
    request, dropped = evaluation.request, 0
    for index, fold in enumerate(evaluation.folds):
        test = fold.test if request.kind == "folds" else request.all_tests.reading().corpus
        rest, count = leaks.without_test_sentences(development, [test])
        evaluation.folds[index] = replace(fold, train=replace(fold.train, development=rest))
        dropped += count
    if dropped:
        over = f", over {counted(len(evaluation.folds), 'fold')}" if len(evaluation.folds) > 1 else ""
        evaluation.notes.append(
            f"Dropped from the development data: {counted(dropped, 'sentence')} that the test data has too{over}."
        )
    if not all(fold.train.development for fold in evaluation.folds):
        evaluation.notes.append("No development data is left, so the systems hold some out of the training part.")
