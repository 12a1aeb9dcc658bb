"""Checks predictions from elsewhere against the folds, before anything is trained."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from evalkit.adapters.external.imported import Imported
from evalkit.contract import Task
from evalkit.corpora.corpus import Column
from evalkit.corpora.schemes import share_of_known_tags
from evalkit.corpora.tags import features_of, pos_of
from evalkit.scenario.evaluation import Evaluation
from evalkit.support.errors import InputError


def imported(name: str, path: Path, pos: str, evaluations: Sequence[Evaluation]) -> tuple[Imported, list[str]]:
    """The system, and notes on the layers that it is not scored on."""
    adapter = Imported(path.absolute(), pos)
    texts, notes = adapter.texts(), {}
    trained_on: dict[str, str] = {}
    tasks = [task for task in Task if not task.by_category and any(task in one.tasks for one in evaluations)]
    for evaluation in evaluations:
        for fold in evaluation.folds:
            where, key = f"fold {fold.number} of {evaluation.name}", fold.test.forms.digest
            if key not in texts:
                raise InputError(
                    f"{name}: nothing in {path} annotates the {len(fold.test):,} words of {where}. Tag the files that "
                    "`evalkit split` writes with this run's options, and keep their tokens."
                )
            if trained_on.setdefault(key, fold.train.digest) != fold.train.digest:
                raise InputError(
                    f"{name}: {where} has the test part of another evaluation, but "
                    "not its training part. Run them apart."
                )
            for task in [task for task in tasks if task in evaluation.tasks]:
                gold, predicted = fold.test[task.layer], texts[key].get(task.layer)
                if not predicted.annotated.any():
                    notes[task] = f"{name} is not scored on {task}: its files lack that layer."
                elif _is_copy(task, gold, predicted):
                    notes[task] = (
                        f"{name} is not scored on {task}: it is identical to the gold, and was probably copied through."
                    )
                elif task == Task.POS and share_of_known_tags(gold, predicted) < 0.5:
                    raise InputError(f"{name}: most of its tags are not those of {where}. Check --pos and --map.")
    return replace(adapter, usable=tuple(task for task in tasks if task not in notes)), list(notes.values())


def _is_copy(task: Task, gold: Column, predicted: Column) -> bool:
    """A joint tag is copied if either half is: a tool that writes only POS tags leaves the gold features standing."""
    halves = (pos_of, features_of) if task.has_features else (str,)
    return any(gold.map(half).equals(predicted.map(half))[gold.annotated].all() for half in halves)
