"""How often the report's 95% interval covers the accuracy of all documents: python benchmarks/intervals.py CORPUS...

The accuracy of all documents pools the words of each, tagged by a model that was trained on the others (with more than
thirty documents, on the other nine tenths).
"""

import sys
from pathlib import Path

import numpy as np
from common import empty_store

import evalkit
from evalkit.corpora.folders import list_sources
from evalkit.corpora.gold import read_gold
from evalkit.corpora.layers import to_layers
from evalkit.corpora.splits import others
from evalkit.metrics.scoring import Matches, Score
from evalkit.reports.comparison import comparisons_of
from evalkit.runner.execution import Observer, execute
from evalkit.scenario.plan import make_plan
from evalkit.scenario.schema import Scenario
from evalkit.support.output import Output
from evalkit.training import registry
from evalkit.training.store import Store
from evalkit.training.trainer import StoreTrainer

SEEDS = 100
SYSTEMS = {"pos": "tnt", "lemma": "lemmagen"}


def of_all_documents(path: Path) -> dict[str, float]:
    """Each task's accuracy over all documents, by cross-validation."""
    reading, trainer = read_gold(list_sources(path)), StoreTrainer(Store.default(), 0)
    corpus = to_layers(reading.corpus, "upos")
    fold_of = reading.document_of if reading.n_documents <= 30 else reading.document_of % 10
    scores = dict.fromkeys(SYSTEMS, Score())
    for fold in np.unique(fold_of):
        held_out = np.flatnonzero(fold_of == fold)
        train, test = corpus.take(others(held_out, corpus)), corpus.take(held_out)
        for task, system in SYSTEMS.items():
            predicted = trainer.predict(trainer.fit(registry.build(system), task, train), task, test)
            scores[task] += Matches.of(test[task], predicted).score()
    return {task: score.accuracy for task, score in scores.items()}


def run(path: Path, seed: int, folder: Path) -> evalkit.Run:
    """A run with this seed, without its report."""
    plan = make_plan(Scenario.load(corpus=path, systems=list(SYSTEMS.values()), tasks=list(SYSTEMS), seed=seed))
    return execute(plan, folder, Output(), 1, None, Observer(), lambda _: None, ())


def main(path: Path, folder: Path) -> None:
    """Print for each task how many seeds give an interval that covers the accuracy of all documents."""
    truth = of_all_documents(path)
    intervals: dict[str, list[tuple[float, float]]] = {task: [] for task in SYSTEMS}
    for seed in range(SEEDS):
        for comparison in comparisons_of(run(path, seed, folder / "run")):
            system = SYSTEMS[comparison.task]
            intervals[comparison.task].append((comparison.accuracy(system), comparison.half_interval(system)))
    for task, pairs in intervals.items():
        accuracies, halves = np.array(pairs).T
        covered = np.count_nonzero(np.abs(accuracies - truth[task]) <= halves)
        print(
            f"{path}, {task}: {truth[task]:.2f}, covered {covered} times in {SEEDS}; median ± {np.median(halves):.2f}"
        )


if __name__ == "__main__":
    for name in sys.argv[1:]:
        with empty_store() as home:
            main(Path(name), home)
