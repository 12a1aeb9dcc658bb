"""The one model that a run recommends, and its fast alternative: their systems, their accuracy and their cost."""

from dataclasses import dataclass, replace
from functools import reduce
from itertools import product
from operator import and_
from typing import TYPE_CHECKING

from evalkit.artifacts.best import LEAST_SAVING, mean_seconds
from evalkit.artifacts.manifest import ALL_LAYERS, Outcome
from evalkit.artifacts.saved_model import needed_for_tagging
from evalkit.contract import Task
from evalkit.corpora.tags import pos_of
from evalkit.metrics.scoring import Matches, Score

if TYPE_CHECKING:
    from evalkit.artifacts.run import Run

_FAST = 1 / 3  # of the recommended model's time


@dataclass(frozen=True)
class Recommendation:
    """A tagger, a lemmatizer or both, with their figures on all the folds of one evaluation."""

    systems: dict[Task, str]
    """By the task that each does, the tagger first."""
    evaluation: int
    """An index into the run's evaluations."""
    accuracy: dict[str, float]
    """In percent, for those of the layers `pos`, `xpos`, `joint` and `lemma` that are scored there. `all` counts
    the words that are right in all of them, unless that is one of these figures."""
    seconds: float | None
    """To train on a fold and tag its test part. None if a system ran elsewhere."""
    megabytes: float | None
    """The size of the systems' models."""


def recommend(run: "Run") -> Recommendation | None:
    """The systems of `models/best`. In a run without that model, the winners that it would be made of."""
    winners = {task: best for task, best in run.best.items() if best.path} or run.best
    systems = {task: winners[task].system for task in needed_for_tagging(winners)}
    if not systems:
        return None
    recommended = measured(run, systems, winners[next(iter(systems))].evaluations[0])
    model = run.manifest.one_model
    if model and model.systems == systems and len(run.manifest.evaluations[model.evaluation].folds) == 1:
        # The saved model was itself scored on these words, and it may also have the XPOS.
        scores = {layer: score.recall for layer, score in model.on_gold_tokens.items() if score.gold}
        if scores.keys() >= recommended.accuracy.keys() and (len(systems) > 1 or "xpos" in scores):
            return replace(recommended, accuracy=scores)
    return recommended


def fast_alternative(run: "Run", recommended: Recommendation) -> Recommendation | None:
    """The most accurate tagger and lemmatizer that take at most a third of the recommended model's time."""
    if recommended.seconds is None:
        return None
    index, tasks = recommended.evaluation, list(recommended.systems)
    most_seconds = min(_FAST * recommended.seconds, recommended.seconds - LEAST_SAVING)
    finished = [run.complete(index, task) for task in tasks]
    summary = run.summary[run.summary["evaluation"] == run.manifest.evaluations[index].name]
    accuracy = summary.set_index(["task", "system"])["accuracy"].to_dict()
    candidates = []
    for names in product(*finished):
        seconds = mean_seconds([one for systems, name in zip(finished, names, strict=True) for one in systems[name]])
        if seconds is not None and seconds <= most_seconds:
            candidates.append(dict(zip(tasks, names, strict=True)))
    if not candidates:
        return None
    return measured(run, max(candidates, key=lambda systems: sum(map(accuracy.__getitem__, systems.items()))), index)


def measured(run: "Run", systems: dict[Task, str], index: int) -> Recommendation:
    """These systems with their figures in an evaluation. One that was not tested there adds nothing to them."""
    parts = [outcomes for task, name in systems.items() if (outcomes := run.complete(index, task).get(name))]
    scores: dict[str, Score] = {}
    for of_fold in zip(*parts, strict=True):
        matches = {layer: one for outcome in of_fold for layer, one in _by_layer(run, outcome).items()}
        if len(parts) > 1:
            matches[ALL_LAYERS] = reduce(and_, matches.values())
        scores = {layer: scores.get(layer, Score()) + one.score() for layer, one in matches.items()}
    accuracy = {layer: score.accuracy for layer, score in scores.items() if score.words}
    seconds = mean_seconds([outcome for outcomes in parts for outcome in outcomes])
    sizes = {first_fold.model: first_fold.model_bytes or 0 for first_fold, *_ in parts}
    return Recommendation(systems, index, accuracy, seconds, None if seconds is None else sum(sizes.values()) / 1e6)


def _by_layer(run: "Run", outcome: Outcome) -> dict[str, Matches]:
    """A joint tag is also scored on its POS alone."""
    matches = {outcome.task.layer: run.matches(outcome)}
    if outcome.task.has_features:
        return {"pos": Matches.of(run.gold(outcome).columns["pos"], run.answer(outcome).map(pos_of))} | matches
    return matches
