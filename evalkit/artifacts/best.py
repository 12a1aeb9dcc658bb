"""Which system, trained on which data, a run recommends."""

from functools import partial
from typing import TYPE_CHECKING

from evalkit.artifacts.gold import Gold
from evalkit.artifacts.manifest import BestModel, Outcome
from evalkit.contract import Task
from evalkit.corpora.tags import categories_in, keep_categories
from evalkit.metrics.scoring import Matches, Score

if TYPE_CHECKING:
    from evalkit.artifacts.run import Run

_Finished = dict[str, list[Outcome]]
"""The systems that have finished an evaluation, with an outcome for each fold."""
_TestText = tuple[str, ...]
"""A hash of the forms of each fold. It is equal for evaluations that test on the same words."""


def choose_best(run: "Run", task: Task) -> BestModel | None:
    """The system with the most words right, or None if none has finished the task.

    New texts are the point, so the first evaluation out of domain decides if there is one, and else the first. All sets
    of training data that were tested on its texts compete, on the test corpora that they all have.
    """
    evaluations = run.manifest.evaluations
    finished = {index: systems for index in range(len(evaluations)) if (systems := run.complete(index, task))}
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
    return BestModel(system=system, evaluations=list(deciding), trainings=len(trainings))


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
