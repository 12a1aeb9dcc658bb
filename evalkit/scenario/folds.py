"""From an evaluation's settings to its folds."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from evalkit.corpora import splits
from evalkit.corpora.corpus import Corpus
from evalkit.corpora.layers import with_categories
from evalkit.corpora.maps import TagMap
from evalkit.corpora.reading import Reading
from evalkit.corpora.tags import categories_in
from evalkit.scenario.datasets import CorpusLoader, Dataset, refuse_shared_files
from evalkit.scenario.evaluation import Evaluation, Fold, Request
from evalkit.scenario.fairness import settle_tasks
from evalkit.scenario.schema import EvaluationSettings
from evalkit.support.arrays import Array
from evalkit.support.errors import InputError, unknown
from evalkit.support.wording import counted

_ENOUGH_DOCUMENTS = 10
_HELD_OUT = 0.1


def requests(settings: EvaluationSettings, loader: CorpusLoader) -> list[Request]:
    if not settings.corpus and not (settings.train and settings.test):
        raise InputError("an evaluation needs `corpus`, or both `train` and `test`.")
    maps, score_maps = loader.maps(settings.map), loader.maps(settings.score_map)
    extra, development = loader.side(settings.train, "train"), loader.side(settings.development, "dev")
    pairs = []
    if settings.corpus and not (settings.folds or settings.split) and loader.has_split(settings.corpus):
        pairs.append((loader.side(settings.corpus, "train") + extra, loader.side(settings.corpus, "test"), "given"))
    elif settings.corpus:
        pairs.append((extra, loader.side(settings.corpus), "folds"))
    for name in settings.test:
        train, test = loader.side(settings.corpus, "train") + extra, loader.side([name], "test")
        pairs.append((train, test, "given" if train.name == test.name else "across"))
    for train, test, _ in pairs:
        refuse_shared_files(train, test, development)
    return [Request(settings, train, test, development, maps, score_maps, kind) for train, test, kind in pairs]


def prepare(request: Request, pos: str, seed: int) -> Evaluation:
    def layers(side: Dataset) -> Corpus:
        return with_categories(side.layers(pos, request.maps), features)

    features = features_asked(request.settings.features, request.train + request.test, pos, request.maps)
    reading, test = request.test.reading(), layers(request.test)
    extra = [layers(request.train)] if request.train else []
    development = layers(request.development) if request.development else None
    if request.kind == "folds":
        method, held = _held_out(request.settings, test, reading, request.test.name, seed)
        parts = [(Corpus.join([test.take(splits.others(s, test)), *extra]), test.take(s), s) for s in held]
    else:
        method = "the corpus's own split" if request.kind == "given" else "trained on one corpus, tested on another"
        parts = [(extra[0], test, np.arange(test.n_sentences))]
    folds = [Fold(n, replace(a, development=development), b, s) for n, (a, b, s) in enumerate(parts, 1)]
    evaluation = Evaluation(request, reading, method, folds, categories=features)
    settle_tasks(evaluation, pos)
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


def _held_out(
    settings: EvaluationSettings, corpus: Corpus, reading: Reading, name: str, seed: int
) -> tuple[str, list[Array]]:
    folds, documents = settings.folds or 3, int(reading.document_of[-1]) + 1
    split = settings.split or ("document" if documents >= _ENOUGH_DOCUMENTS else "random")
    groups = reading.document_of if split == "document" else splits.sentence_types(corpus)
    unit = "documents" if split == "document" else "distinct sentences"
    needed = max(folds, 2) if split == "kfold" else 2
    if split == "kfold" and folds < 2:
        raise InputError("k-fold needs 2 folds or more. Raise --folds, or use --split random.")
    if groups.max() + 1 < needed:
        remedy = "Mark them with `# newdoc`, or use --split random" if split == "document" else "Give more text"
        raise InputError(f"{name}: this split needs {needed} {unit}, and there are {groups.max() + 1}. {remedy}.")
    if split == "kfold":
        return f"{folds}-fold cross-validation over sentences", list(splits.kfold_splits(groups, folds, seed))
    held = list(splits.random_splits(groups, corpus.lengths, folds, _HELD_OUT, seed))
    share = np.mean([corpus.lengths[sentences].sum() for sentences in held]) / len(corpus)
    what = "whole documents" if split == "document" else "random sentences"
    return f"{counted(folds, 'split')}, holding out {what} (about {share:.0%} of the words)", held
