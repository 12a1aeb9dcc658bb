"""The one model that a run recommends, and its fast alternative: their systems, their accuracy and their cost."""

from collections.abc import Callable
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
from evalkit.support.wording import listing

if TYPE_CHECKING:
    from evalkit.artifacts.run import Run

TAG_AND_LEMMA = "tag and lemma"
"""What a recommendation's figure `all` is called."""
_FAST = 1 / 3  # of the recommended model's time


@dataclass(frozen=True)
class Recommendation:
    """A tagger, a lemmatizer or both, with their figures on all the folds of one evaluation."""

    systems: dict[Task, str]
    """By the task that each does, the tagger first."""
    evaluation: int
    """An index into the run's evaluations."""
    accuracy: dict[str, float]
    """In percent, for those of the layers `pos`, `xpos`, `joint` and `lemma` that are scored there. With two systems,
    `all` counts the words that both get right. An XPOS that is only predicted beside the UPOS does not count there."""
    seconds: float | None
    """To train on a fold and tag its test part. None if a system ran elsewhere."""
    megabytes: float | None
    """The size of the systems' models."""

    @property
    def name(self) -> str:
        """As in "crf for tags, lat for lemmas"."""
        layers: dict[str, list[str]] = {}
        for task, system in self.systems.items():
            layers.setdefault(system, []).append(what_it_adds(task))
        return ", ".join(f"{system} for {listing(names)}" for system, names in layers.items())


def what_it_adds(task: Task) -> str:
    """A plain word for the answers of a task."""
    return "tags" if task.is_tagging else "lemmas"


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
            # Its own figure for all layers counts the XPOS, and could not be compared with that of other systems.
            scores.pop(ALL_LAYERS, None)
            if ALL_LAYERS in recommended.accuracy:
                scores[ALL_LAYERS] = recommended.accuracy[ALL_LAYERS]
            return replace(recommended, accuracy=scores)
    return recommended


def fast_alternative(run: "Run", recommended: Recommendation) -> Recommendation | None:
    """The most accurate tagger and lemmatizer that take at most a third of the recommended model's time."""
    if recommended.seconds is None:
        return None
    index, tasks = recommended.evaluation, list(recommended.systems)
    most_seconds = min(_FAST * recommended.seconds, recommended.seconds - LEAST_SAVING)
    summary = run.summary[run.summary["evaluation"] == run.manifest.evaluations[index].name]
    accuracy = summary.set_index(["task", "system"])["accuracy"].to_dict()
    candidates = []
    for names in product(*(run.complete(index, task) for task in tasks)):
        systems = dict(zip(tasks, names, strict=True))
        seconds = _cost(run, systems, index, mean_seconds)
        if seconds is not None and seconds <= most_seconds:
            candidates.append(systems)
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
    seconds, megabytes = (_cost(run, systems, index, measure) for measure in (mean_seconds, _megabytes))
    return Recommendation(systems, index, accuracy, seconds, megabytes)


def _cost(
    run: "Run", systems: dict[Task, str], index: int, measure: Callable[[list[Outcome]], float | None]
) -> float | None:
    """The sum over the systems. A model that serves both, by itself or as their member, is paid for once."""
    total, models = 0.0, []
    for task, name in systems.items():
        finished = run.complete(index, task)
        if name in finished:
            if (cost := measure(finished[name])) is None:
                return None
            total += cost
            names = [name, *run.manifest.systems[task][name].members]
            models.append({finished[one][0].model: measure(finished[one]) or 0 for one in names if one in finished})
    shared = models[0].keys() & models[1].keys() if len(models) > 1 else ()
    return total - max((models[1][key] for key in shared), default=0)  # the largest includes the others


def _megabytes(outcomes: list[Outcome]) -> float | None:
    size = outcomes[0].model_bytes
    return None if size is None else size / 1e6


def _by_layer(run: "Run", outcome: Outcome) -> dict[str, Matches]:
    """A joint tag is also scored on its POS alone."""
    matches = {outcome.task.layer: run.matches(outcome)}
    if outcome.task.has_features:
        return {"pos": Matches.of(run.gold(outcome).columns["pos"], run.answer(outcome).map(pos_of))} | matches
    return matches
