"""Which system, trained on which data, a run recommends."""

from typing import TYPE_CHECKING

from evalkit.artifacts.manifest import BestModel, Outcome
from evalkit.contract import Task
from evalkit.corpora.tags import categories_in, keep_categories
from evalkit.metrics.scoring import Matches, Score

if TYPE_CHECKING:
    from evalkit.artifacts.run import Run


def choose_best(run: "Run", task: Task) -> BestModel | None:
    """The system with the most words right, or None if none has finished the task.

    New texts are the point, so the first evaluation out of domain decides if there is one, and else the first. All sets
    of training data that were tested on its texts compete, on the test corpora that they all have.
    """
    evaluations = run.manifest.evaluations
    finished = {index: systems for index in range(len(evaluations)) if (systems := run.complete(index, task))}
    if not finished:
        return None
    start = min(finished, key=lambda index: evaluations[index].in_domain)
    texts = {index: _test_texts(run, systems) for index, systems in finished.items()}
    by_training: dict[str, dict[tuple[str, ...], int]] = {}
    for index in finished:
        counts = texts[index] == texts[start] or not evaluations[index].in_domain
        if counts and evaluations[index].map == evaluations[start].map:
            by_training.setdefault(evaluations[index].training, {}).setdefault(texts[index], index)
    rivals = [tests for tests in by_training.values() if texts[start] in tests]
    shared = [text for text in dict.fromkeys([texts[start], *rivals[0]]) if all(text in tests for tests in rivals)]
    categories = {text: _shared_categories(run, [finished[tests[text]] for tests in rivals], task) for text in shared}

    scores: dict[tuple[str, tuple[int, ...]], tuple[int, float]] = {}
    for tests in rivals:
        deciding = tuple(tests[text] for text in shared)
        for system in finished[deciding[0]]:
            done = [index for index in deciding if system in finished[index]]
            folds = ((outcome, categories[texts[index]]) for index in done for outcome in finished[index][system])
            scores[system, deciding] = len(done), sum((_score(run, *fold) for fold in folds), Score()).accuracy
    system, deciding = max(scores, key=scores.__getitem__)
    return BestModel(system=system, evaluations=list(deciding), trainings=len(rivals))


def _test_texts(run: "Run", systems: dict[str, list[Outcome]]) -> tuple[str, ...]:
    """The same for evaluations whose folds have the same words."""
    return tuple(run.gold(outcome).columns["form"].digest for outcome in next(iter(systems.values())))


def _shared_categories(run: "Run", rivals: list[dict[str, list[Outcome]]], task: Task) -> set[str] | None:
    """An evaluation leaves out the categories that its training data lacks, which would flatter that data. So where the
    rivals are not scored on the same categories, these are the ones that all have."""
    if not task.has_features:
        return None
    golds = ([run.gold(outcome).columns["joint"] for outcome in next(iter(systems.values()))] for systems in rivals)
    scored = [set(categories_in(tag for gold in folds for tag in gold.vocabulary)) for folds in golds]
    return None if all(own == scored[0] for own in scored) else set.intersection(*scored)


def _score(run: "Run", outcome: Outcome, categories: set[str] | None) -> Score:
    if categories is None:
        return run.marks(outcome).score()
    columns = run.gold(outcome).columns["joint"], run.answer(outcome)
    return Matches.of(*(column.map(lambda tag: keep_categories(tag, categories)) for column in columns)).score()
