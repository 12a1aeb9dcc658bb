"""What can fairly be scored in an evaluation, and what its reader should know."""

from collections.abc import Sequence

from evalkit.contract import Task
from evalkit.corpora import schemes, splits
from evalkit.corpora.corpus import Column
from evalkit.corpora.maps import TagMap
from evalkit.corpora.tags import pos_of
from evalkit.scenario.datasets import Dataset
from evalkit.scenario.evaluation import Evaluation
from evalkit.scenario.schema import DEFAULT_TASKS
from evalkit.support.errors import InputError
from evalkit.support.wording import counted, tally

_LAYER_NAMES = {"pos": "POS tags", "joint": "features", "lemma": "lemmas"}


def settle_tasks(evaluation: Evaluation, pos: str) -> None:
    """Set the tasks and categories to score, with a note for each that is left out."""
    request = evaluation.request
    evaluation.tasks = [task for task in request.settings.tasks or DEFAULT_TASKS if _has_gold(evaluation, task, pos)]
    if request.train and any(task.is_tagging for task in evaluation.tasks):
        _refuse_unrelated_tagsets(evaluation, pos)
        if request.settings.features is None:
            _compare_features(evaluation, pos)
    _note_what_is_unusual(evaluation, pos)


def _has_gold(evaluation: Evaluation, task: Task, pos: str) -> bool:
    for role, parts in (
        ("training", [fold.train for fold in evaluation.folds]),
        ("test", [fold.test for fold in evaluation.folds]),
    ):
        for layer in dict.fromkeys(["pos" if task.is_tagging else "lemma", task.layer]):
            if any(layer not in part for part in parts):
                what = pos.upper() + " tags" if layer == "pos" else _LAYER_NAMES[layer]
                where = f"the {role} data" if all(layer not in part for part in parts) else f"a fold's {role} part"
                evaluation.notes.append(f"`{task}` is left out: {where} has no {what}.")
                return False
    return True


def _as_scored(evaluation: Evaluation, dataset: Dataset, layer: str, pos: str) -> Column:
    return evaluation.as_scored(layer, dataset.layers(pos, evaluation.request.maps).get(layer))


def _refuse_unrelated_tagsets(evaluation: Evaluation, pos: str) -> None:
    datasets = evaluation.request.train, evaluation.request.test
    train, test = (_as_scored(evaluation, dataset, "pos", pos) for dataset in datasets)
    if train.annotated.any() and (known := schemes.share_of_known_tags(train, test)) < 0.5:
        raise InputError(
            f"{datasets[0].name} and {datasets[1].name} have unrelated {pos.upper()} tagsets: {known:.0%} of the test "
            "words have a tag that training knows. Give a --map, another --pos, or --tasks lemma."
        )


def _compare_features(evaluation: Evaluation, pos: str) -> None:
    by_features = [task for task in evaluation.tasks if task.has_features]
    if not by_features:
        return
    train, data = evaluation.folds[0].train, evaluation.training_data
    answers_like_own = train.is_relabelled.any() and train["joint"].annotated[train.is_own[train.sentence_of]].any()
    datasets = data.own if answers_like_own else data, evaluation.request.test
    joint = [_as_scored(evaluation, dataset, "joint", pos) for dataset in datasets]
    is_universal = all(dataset.has_column("upos") for dataset in datasets)
    classes = (
        [dataset.reading().corpus["upos"] for dataset in datasets]
        if is_universal
        else [tags.map(pos_of) for tags in joint]
    )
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


def _note_what_is_unusual(evaluation: Evaluation, pos: str) -> None:
    notes, folds = evaluation.notes, evaluation.folds
    for layer in dict.fromkeys(task.layer for task in evaluation.tasks):
        if missing := sum(int((~fold.test[layer].annotated).sum()) for fold in folds):
            notes.append(
                f"Not annotated with {_LAYER_NAMES[layer]}, and so not scored: {counted(missing, 'test word')}."
            )
    repeated = [splits.repeated_in(fold.test, fold.train) for fold in folds]
    if sentences := sum(int(mask.sum()) for mask in repeated):
        words = sum(int(fold.test.lengths[mask].sum()) for fold, mask in zip(folds, repeated, strict=True))
        share = words / sum(len(fold.test) for fold in folds)
        notes.append(
            f"Overlap: the training data also has {counted(sentences, 'test sentence')} ({share:.2%} of the words). "
            "Such sentences are scored like the others."
        )
    request = evaluation.request
    if request.kind != "folds":
        tagging = ("pos",) if any(task.is_tagging for task in evaluation.tasks) else ()
        parts = folds[0].train, folds[0].test
        scored = [p.only().with_columns(**{t: evaluation.as_scored(t, p[t]) for t in tagging}) for p in parts]
        notes += [f"The training data lacks {lack}." for lack in schemes.lacks(*scored)]
    corpora = (request.train + request.test + request.development).corpora
    notes += dict.fromkeys(note for corpus in corpora for note in corpus.notes)
    for corpus in (request.train + request.test).corpora:
        notes += _unlisted(
            corpus.name, corpus.reading.corpus.get(pos), [*request.maps, *request.score_maps], corpus.maps
        )


def _unlisted(name: str, tags: Column, maps: Sequence[TagMap], earlier: Sequence[TagMap]) -> list[str]:
    notes = []
    for tag_map in (*earlier, *maps):
        if tag_map in maps and (left := tag_map.unlisted(tags)):
            words = counted(left.total(), "word")
            notes.append(f"{tag_map.name} leaves the tags of {words} in {name} as they are: {tally(left)}.")
        tags = tag_map.rename("pos", tags)
    return notes
