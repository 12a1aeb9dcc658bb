"""An evaluation: training and test parts, and what can fairly be scored on them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from evalkit.contract import LAYER, TAGGING, Task
from evalkit.corpora import schemes, splits
from evalkit.corpora.corpus import Array, Column, Corpus
from evalkit.corpora.errors import InputError, unknown
from evalkit.corpora.layers import with_categories
from evalkit.corpora.maps import TagMap
from evalkit.corpora.reading import Reading
from evalkit.corpora.tags import categories_in, keep_categories
from evalkit.scenario.schema import DEFAULT_TASKS, EvaluationSettings
from evalkit.scenario.sides import Shelf, Side, refuse_shared_files

_ENOUGH_DOCUMENTS = 10
_HELD_OUT = 0.1
_LAYER_NAMES = {"pos": "POS tags", "joint": "features", "lemma": "lemmas"}


@dataclass(frozen=True)
class Request:
    """An evaluation whose corpora are read, before the run's POS column is known."""

    settings: EvaluationSettings
    train: Side
    test: Side
    development: Side
    maps: tuple[TagMap, ...]
    score_maps: tuple[TagMap, ...]
    kind: str
    """`folds` splits `test` and adds `train` to each fold; `given` is a corpus's own split; `across` is
    out of domain."""


@dataclass(frozen=True)
class Fold:
    number: int
    train: Corpus
    test: Corpus
    sentences: Array
    """The test sentences, as indices into the evaluation's reading."""


@dataclass
class Evaluation:
    request: Request
    reading: Reading
    """The files of the test parts."""
    method: str
    folds: list[Fold]
    tasks: list[Task] = field(default_factory=list)
    categories: list[str] | None = None
    """The feature categories to score, if not all."""
    notes: list[str] = field(default_factory=list)
    suffix: str = ""
    """Tells apart evaluations that would have the same name."""

    @property
    def train_side(self) -> Side:
        request = self.request
        return request.test + request.train if request.kind == "folds" else request.train

    @property
    def in_domain(self) -> bool:
        return self.request.kind != "across"

    @property
    def map_name(self) -> str:
        scoring = [f"{tag_map.name} when scoring" for tag_map in self.request.score_maps]
        return ", ".join([*(tag_map.name for tag_map in self.request.maps), *scoring])

    @property
    def name(self) -> str:
        train, test = self.train_side.name, self.request.test.name
        name = test if train == test else f"{train} → {test}"
        return (f"{name} ({self.map_name})" if self.map_name else name) + self.suffix

    def as_scored(self, layer: str, column: Column) -> Column:
        """Gold or predicted values, after the scoring maps and without the categories left out."""
        for tag_map in self.request.score_maps:
            column = tag_map.rename(layer, column)
        if layer == "joint" and (categories := self.categories) is not None:
            column = column.map(lambda tag: keep_categories(tag, categories))
        return column


def requests(settings: EvaluationSettings, shelf: Shelf) -> list[Request]:
    if not settings.corpus and not (settings.train and settings.test):
        raise InputError("an evaluation needs `corpus`, or both `train` and `test`.")
    maps, score_maps = shelf.maps(settings.map), shelf.maps(settings.score_map)
    extra, development = shelf.side(settings.train, "train"), shelf.side(settings.development, "dev")
    pairs = []
    if settings.corpus and not (settings.folds or settings.split) and shelf.has_split(settings.corpus):
        pairs.append((shelf.side(settings.corpus, "train") + extra, shelf.side(settings.corpus, "test"), "given"))
    elif settings.corpus:
        pairs.append((extra, shelf.side(settings.corpus), "folds"))
    for name in settings.test:
        train, test = shelf.side(settings.corpus, "train") + extra, shelf.side([name], "test")
        pairs.append((train, test, "given" if train.name == test.name else "across"))
    for train, test, _ in pairs:
        refuse_shared_files(train, test, development)
    return [Request(settings, train, test, development, maps, score_maps, kind) for train, test, kind in pairs]


def prepare(request: Request, pos: str, seed: int) -> Evaluation:
    def layers(side: Side) -> Corpus:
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
    evaluation.tasks = [task for task in request.settings.tasks or DEFAULT_TASKS if _has_gold(evaluation, task, pos)]
    if extra:
        _compare_schemes(evaluation, extra[0], test, pos, features is not None)
    _note_what_is_unusual(evaluation, test, pos)
    return evaluation


def features_asked(names: Sequence[str] | None, corpora: Side, pos: str, maps: Sequence[TagMap]) -> list[str] | None:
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
    return f"{folds} split{'s' * (folds > 1)}, each holding out {what} (about {share:.0%} of the words)", held


def _has_gold(evaluation: Evaluation, task: Task, pos: str) -> bool:
    for side, parts in (
        ("training", [fold.train for fold in evaluation.folds]),
        ("test", [fold.test for fold in evaluation.folds]),
    ):
        for layer in dict.fromkeys(["pos" if task in TAGGING else "lemma", LAYER[task]]):
            if any(layer not in part for part in parts):
                what = pos.upper() + " tags" if layer == "pos" else _LAYER_NAMES[layer]
                where = f"the {side} data" if all(layer not in part for part in parts) else f"a fold's {side} part"
                evaluation.notes.append(f"`{task}` is left out: {where} has no {what}.")
                return False
    return True


def _compare_schemes(evaluation: Evaluation, train: Corpus, test: Corpus, pos: str, chosen: bool) -> None:
    request = evaluation.request
    train_pos, test_pos = (evaluation.as_scored("pos", corpus.get("pos")) for corpus in (train, test))
    if set(evaluation.tasks) & set(TAGGING) and "pos" in train:
        known = schemes.share_of_known_tags(train_pos, test_pos)
        if known < 0.5:
            raise InputError(
                f"{request.train.name} and {request.test.name} have unrelated {pos.upper()} tagsets: {known:.0%} of "
                f"the test words have a tag that training knows. Give a --map, another --pos, or --tasks lemma."
            )
    by_features = [task for task in evaluation.tasks if LAYER[task] == "joint"]
    if chosen or not by_features or "joint" not in train:
        return
    files = request.train.reading().corpus, evaluation.reading.corpus
    classes = [corpus["upos"] for corpus in files] if all("upos" in c for c in files) else [train_pos, test_pos]
    joint = (evaluation.as_scored("joint", corpus["joint"]) for corpus in (train, test))
    comparison = schemes.compare_features(*joint, *classes)
    if comparison.obstacle:
        evaluation.tasks = [task for task in evaluation.tasks if task not in by_features]
        evaluation.notes += [
            f"`{task}` is left out, since it would measure the annotation schemes: {comparison.obstacle}. "
            "--features overrides this."
            for task in by_features
        ]
    elif comparison.left_out:
        evaluation.categories = comparison.categories
        reasons = "; ".join(f"{category} ({reason})" for category, reason in comparison.left_out.items())
        evaluation.notes.append(f"Left out of the score, since the two sides annotate them differently: {reasons}.")


def _note_what_is_unusual(evaluation: Evaluation, test: Corpus, pos: str) -> None:
    notes, folds = evaluation.notes, evaluation.folds
    for layer in dict.fromkeys(LAYER[task] for task in evaluation.tasks):
        if missing := sum(int((~fold.test[layer].annotated).sum()) for fold in folds):
            notes.append(f"{missing:,} test words are not annotated with {_LAYER_NAMES[layer]}, and not scored.")
    repeated = [splits.repeated_in(fold.test, fold.train) for fold in folds]
    if sentences := sum(int(mask.sum()) for mask in repeated):
        words = sum(int(fold.test.lengths[mask].sum()) for fold, mask in zip(folds, repeated, strict=True))
        share = words / sum(len(fold.test) for fold in folds)
        notes.append(
            f"Overlap: {sentences:,} test sentences ({share:.1%} of the words) are also in the training data. "
            "They are scored like the others."
        )
    request = evaluation.request
    if request.kind != "folds":
        tagging = ("pos",) if set(evaluation.tasks) & set(TAGGING) else ()
        parts = folds[0].train, folds[0].test
        scored = [p.only().with_columns(**{t: evaluation.as_scored(t, p[t]) for t in tagging}) for p in parts]
        notes += [f"The training data lacks {lack}." for lack in schemes.lacks(*scored)]
    for corpus in (request.train + request.test).corpora:
        notes += corpus.notes
        notes += _unlisted(
            corpus.name, corpus.reading.corpus.get(pos), [*request.maps, *request.score_maps], corpus.maps
        )


def _unlisted(name: str, tags: Column, maps: Sequence[TagMap], earlier: Sequence[TagMap]) -> list[str]:
    notes = []
    for tag_map in (*earlier, *maps):
        if tag_map in maps and (left := tag_map.unlisted(tags)):
            listing = ", ".join(f"{tag} {count:,}" for tag, count in left.most_common(12))
            notes.append(f"{tag_map.name} does not list the tags of {left.total():,} words in {name}: {listing}.")
        tags = tag_map.rename("pos", tags)
    return notes
