"""What the recommended mix gains over a sample alone and over a plain join: python benchmarks/mixes.py CORPORA"""

import argparse
from pathlib import Path

import domain_pairs
import pandas as pd
from common import empty_store
from domain_pairs import Pair, random_sample, write

from evalkit.artifacts.run import Run
from evalkit.metrics.scoring import accuracy
from evalkit.runner.folder import RunFolder
from evalkit.runner.jobs import Jobs
from evalkit.scenario.plan import Plan, make_plan
from evalkit.scenario.schema import Scenario
from evalkit.support.output import Output
from evalkit.training.store import Store
from evalkit.training.trainer import StoreTrainer

SAMPLE_WORDS = 2000


def plan_of(**settings: object) -> Plan:
    return make_plan(Scenario.load(**settings))


def recommends_sample_alone(plan: Plan, folder: Path) -> bool:
    """What a run finds on the sample's folds. This stops before the run would calibrate, save and draw."""
    jobs, trainer = Jobs(plan), StoreTrainer(Store.default(), 0)
    run_folder = RunFolder(folder, jobs, trainer.store, Output([]), ())
    for job in jobs:
        trainer.fit(job.spec.adapter, job.spec.task, job.spec.corpus)
        run_folder.take_in(job, None)
    run_folder.save()
    comparison = Run(folder).mix_comparisons[0]
    return comparison.chosen is comparison.alone


def accuracies(plan: Plan) -> dict[str, float]:
    """Joint tags are scored whole, even where a run would leave them out since the conventions differ."""
    trainer, (fold,), tasks = StoreTrainer(Store.default(), 0), plan.evaluations[0].folds, plan.scenario.tasks
    scores = {}
    for task in tasks:
        system = next(one for one in map(plan.scenario.system, plan.names) if one.can(task))
        key = trainer.fit(system.in_run(task, tasks, ()), task, fold.train)
        scores[task.value] = accuracy(fold.test[task.layer], trainer.predict(key, task, fold.test))
    return scores


def measure(pair: Pair, seed: int, systems: str, tasks: str, folder: Path) -> dict[str, dict[str, float]]:
    sentences = random_sample(pair.pool, SAMPLE_WORDS, seed)
    sample, source = write(folder / "sample.conllu", sentences), write(folder / "source.conllu", pair.source)
    joined, test = write(folder / "joined.conllu", pair.source + sentences), write(folder / "test.conllu", pair.test)
    settings = {"pos": pair.pos, "tasks": tasks}
    is_alone = recommends_sample_alone(
        plan_of(corpus=sample, train=source, systems="crf,lat", **settings), folder / "run"
    )
    print(f"seed {seed}: train on", "the sample alone" if is_alone else "both", flush=True)
    trainings = {"alone": [sample], "joined": [joined], "recommended": [sample] if is_alone else [source, sample]}
    return {
        name: accuracies(plan_of(train=train, test=test, systems=systems, **settings))
        for name, train in trainings.items()
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--role", choices=["dev", "test"], default="dev")
    parser.add_argument("--pairs", nargs="+", choices=domain_pairs.PAIRS, default=domain_pairs.PAIRS)
    parser.add_argument("--systems", default="crf,lat", help="one for each task")
    parser.add_argument("--tasks", default="pos,joint,lemma")
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    for name in arguments.pairs:
        pair = domain_pairs.load(arguments.corpora, name, arguments.role)
        with empty_store() as home:
            scores = [
                pd.DataFrame(measure(pair, seed, arguments.systems, arguments.tasks, home))
                for seed in range(arguments.seeds)
            ]
        print(name, pd.concat(scores).groupby(level=0, sort=False).mean().round(2), sep="\n", flush=True)
