"""Which system, trained on which data, a run recommends."""

from collections.abc import Sequence
from functools import partial
from statistics import fmean
from typing import TYPE_CHECKING

import numpy as np

from evalkit.artifacts.gold import Gold
from evalkit.artifacts.manifest import BestModel, Outcome
from evalkit.artifacts.saved_model import needed_for_tagging
from evalkit.contract import TASKS, Task
from evalkit.corpora.tags import categories_in, keep_categories
from evalkit.metrics.scoring import Matches, Score
from evalkit.metrics.significance import interval_of_difference

if TYPE_CHECKING:
    from evalkit.artifacts.run import Run

TOLERANCE = 0.5
"""The points that a much cheaper system may lose."""
LEAST_SAVING = 0.5
"""Seconds. Less than that is noise, and worth no accuracy."""
_MUCH_CHEAPER = 1 / 2  # of the time

_Finished = dict[str, list[Outcome]]
"""The systems that have finished an evaluation, with an outcome for each fold."""
_TestText = tuple[str, ...]
"""A hash of the forms of each fold. It is equal for evaluations that test on the same words."""


def choose_best(run: "Run") -> dict[Task, BestModel]:
    """For each task that some system has finished, the most accurate system, or a much cheaper one that is as good."""
    leaders = {task: leader for task in TASKS if (leader := _most_accurate(run, task))}
    if any(saved.most_accurate is None for saved in run.manifest.best.values()):
        return leaders  # an earlier release saved these, and a recommendation must match its model
    best = {
        task: leader.model_copy(update={"system": _cheapest_equal(run, task, leader)})
        for task, leader in leaders.items()
    }
    # If one model leads in both tags and lemmas, replacing it for only one of them saves nothing.
    parts = needed_for_tagging(leaders)
    models = {_outcomes(run, task, leaders[task], leaders[task].system)[0].model for task in parts}
    if len(models) == 1 and any(best[task] == leaders[task] for task in parts):
        best |= {task: leaders[task] for task in parts}
    return best


def mean_seconds(outcomes: Sequence[Outcome]) -> float | None:
    """A system's time to train, load and tag, for one fold. It is None if the system ran elsewhere."""
    if any(outcome.train_seconds is None for outcome in outcomes):
        return None
    return fmean(sum(filter(None, [one.train_seconds, one.load_seconds, one.tag_seconds])) for one in outcomes)


def lead_over(run: "Run", task: Task, best: BestModel, system: str) -> tuple[float, float]:
    """The 95% interval of the most accurate system's lead over another, on the evaluations that decided."""
    leading, other = (_outcomes(run, task, best, name) for name in (best.most_accurate or best.system, system))
    sentence_of = run.distinct_sentences(leading)
    masks = (
        [run.matches(outcome).right for outcome in leading],
        [run.matches(outcome).right for outcome in other],
        [run.matches(outcome).scored for outcome in leading],
    )
    return interval_of_difference(*(np.bincount(sentence_of, np.concatenate(mask)) for mask in masks))


def _cheapest_equal(run: "Run", task: Task, leader: BestModel) -> str:
    """Going down the ranking, a system takes over if it is much cheaper, and provably within the tolerance."""
    finished = [run.complete(index, task) for index in leader.evaluations]
    outcomes = {
        name: _outcomes(run, task, leader, name) for name in finished[0] if all(name in one for one in finished)
    }
    if leader.system not in outcomes:
        return leader.system
    chosen = leader.system
    for name in sorted(outcomes, key=lambda name: -sum(run.matches(one).score().right for one in outcomes[name])):
        seconds, chosen_seconds = mean_seconds(outcomes[name]), mean_seconds(outcomes[chosen])
        if seconds is None or chosen_seconds is None:
            continue
        is_much_cheaper = seconds <= min(_MUCH_CHEAPER * chosen_seconds, chosen_seconds - LEAST_SAVING)
        if is_much_cheaper and max(map(abs, lead_over(run, task, leader, name))) <= TOLERANCE:
            chosen = name
    return chosen


def _outcomes(run: "Run", task: Task, best: BestModel, system: str) -> list[Outcome]:
    """A system's outcomes on the evaluations that decided."""
    return [outcome for index in best.evaluations for outcome in run.complete(index, task).get(system, ())]


def _most_accurate(run: "Run", task: Task) -> BestModel | None:
    """The system with the most words right, or None if none has finished the task.

    New texts are the point, so the first evaluation out of domain decides if there is one, and else the first. All sets
    of training data that were tested on its texts compete, on the test corpora that they all have.
    """
    evaluations = run.manifest.evaluations
    finished = {index: systems for index in range(len(evaluations)) if (systems := run.complete(index, task))}
    replaced = {evaluations[index].replaces for index in finished}
    finished = {index: systems for index, systems in finished.items() if index not in replaced}
    if not finished:
        return None
    leading = min(finished, key=lambda index: evaluations[index].in_domain)
    text_of = {index: _test_text(run, systems) for index, systems in finished.items()}
    trainings = _competing_trainings(run, text_of, leading)
    texts = dict.fromkeys([text_of[leading], *trainings[0]])
    shared_texts = [text for text in texts if all(text in training for training in trainings)]
    categories = {
        text: _shared_categories(run, [finished[training[text]] for training in trainings], task)
        for text in shared_texts
    }

    # A system that finished more of the deciding evaluations wins. Among equals, accuracy decides.
    merits: dict[tuple[str, tuple[int, ...]], tuple[int, float]] = {}
    for training in trainings:
        deciding = tuple(training[text] for text in shared_texts)
        for system in finished[deciding[0]]:
            done = [index for index in deciding if system in finished[index]]
            score = Score()
            for index in done:
                for outcome in finished[index][system]:
                    score += _score(run, outcome, categories[text_of[index]])
            merits[system, deciding] = len(done), score.accuracy
    system, deciding = max(merits, key=merits.__getitem__)
    return BestModel(system=system, most_accurate=system, evaluations=list(deciding), trainings=len(trainings))


def _competing_trainings(run: "Run", text_of: dict[int, _TestText], leading: int) -> list[dict[_TestText, int]]:
    """For each set of training data that was tested on the leading evaluation's text, its evaluations by test text."""
    evaluations = run.manifest.evaluations
    by_training: dict[str, dict[_TestText, int]] = {}
    for index, text in text_of.items():
        evaluation = evaluations[index]
        is_relevant = text == text_of[leading] or not evaluation.in_domain
        if is_relevant and evaluation.map == evaluations[leading].map:
            by_training.setdefault(evaluation.training, {}).setdefault(text, index)
    return [training for training in by_training.values() if text_of[leading] in training]


def _golds(run: "Run", systems: _Finished) -> list[Gold]:
    """The test data of each fold, which is the same for all systems."""
    outcomes, *_ = systems.values()
    return [run.gold(outcome) for outcome in outcomes]


def _test_text(run: "Run", systems: _Finished) -> _TestText:
    return tuple(gold.columns["form"].digest for gold in _golds(run, systems))


def _shared_categories(run: "Run", evaluations: list[_Finished], task: Task) -> set[str] | None:
    """The feature categories that all these evaluations score, or None if they all score the same.

    An evaluation leaves out the categories that its training data lacks, which would flatter that data.
    """
    if not task.has_features:
        return None
    scored = [
        set(categories_in(tag for gold in _golds(run, systems) for tag in gold.columns[task.layer].vocabulary))
        for systems in evaluations
    ]
    return None if all(categories == scored[0] for categories in scored) else set.intersection(*scored)


def _score(run: "Run", outcome: Outcome, categories: set[str] | None) -> Score:
    """The outcome's score on these feature categories, or for None on the whole value."""
    if categories is None:
        return run.matches(outcome).score()
    restrict = partial(keep_categories, categories=categories)
    gold = run.gold(outcome).columns[outcome.task.layer]
    return Matches.of(gold.map(restrict), run.answer(outcome).map(restrict)).score()
