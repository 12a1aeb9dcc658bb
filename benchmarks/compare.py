"""Accuracy and speed of systems beside each other, in one run and one job at a time.

    python benchmarks/compare.py CORPORA capitularies ewt --systems crf,marmot,crfsuite

Any system of evalkit can be named, and `nltk` and `crfsuite`. Speed is a ratio to the last one.
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

from peers import PEERS, Measurement

from evalkit.adapters.ensemble.pipeline import as_trained
from evalkit.contract import Adapter, Task
from evalkit.corpora.corpus import Corpus
from evalkit.corpora.folders import list_sources
from evalkit.corpora.layers import to_layers
from evalkit.corpora.maps import read_toml
from evalkit.corpora.reading import read
from evalkit.metrics.scoring import Matches
from evalkit.training import registry
from evalkit.training.store import Store
from evalkit.training.trainer import StoreTrainer

LIVIUS, SABELLICUS = (f"la-evalatin22/test-{author}.conllu.gz" for author in ("livius", "sabellicus"))
WORKS = {
    "capitularies": ("la-capitularies", ["la-capitularies"], "xpos"),
    "capitularies-upos": ("la-capitularies", ["la-capitularies"], "upos"),
    "ewt": ("en-ewt", ["en-ewt"], "xpos"),
    "gsd-to-lit": ("de-gsd", ["de-lit"], "xpos"),
    "evalatin": ("la-evalatin22", [LIVIUS, SABELLICUS], "upos"),
    "lasla": ("la-lasla", ["la-lasla"], "upos"),
    "perseus": ("la-perseus", ["la-perseus"], "upos"),
    "fictree": ("cs-fictree/dev.conllu.gz", ["cs-fictree/test.conllu.gz"], "xpos"),
}


def load(path: Path, role: str, pos: str) -> Corpus:
    return to_layers(read(list_sources(path, role=role).sources).corpus, pos)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpora", type=Path, help="the folder of the corpora that WORKS names")
    parser.add_argument("works", nargs="+", choices=WORKS)
    parser.add_argument("--systems", required=True)
    parser.add_argument("--tasks", default="pos")
    parser.add_argument("--options", type=Path, help="a scenario, for its [options]")
    arguments = parser.parse_args()
    tasks = [Task(name) for name in arguments.tasks.split(",")]
    options = read_toml(arguments.options)["options"] if arguments.options else {}
    print("| test | task | system | accuracy | OOV | train s | tag s | peak GB | training speed | tagging speed |")
    for work in arguments.works:
        source, names, pos = WORKS[work]
        train = load(arguments.corpora / source, "train", pos)
        tests = [load(arguments.corpora / name, "test", pos) for name in names]
        with TemporaryDirectory() as folder:
            trainer = StoreTrainer(Store(Path(folder)), 0)
            for task in tasks:
                results = {}
                for name in arguments.systems.split(","):
                    if name in PEERS:
                        results[name] = PEERS[name](train, tests, task.layer)
                    elif (adapter := registry.build(name, options)).can(task):
                        results[name] = measured(
                            as_trained(adapter.in_run(task, tasks, ()), task, train), task, train, tests, trainer
                        )
                for index, test in enumerate(tests):
                    for name, result in results.items():
                        row = figures(result[index], [*results.values()][-1][index], task, train, test)
                        print(f"| {names[index]} | {task} | {name} | {row} |", flush=True)


def measured(
    adapter: Adapter, task: Task, train: Corpus, tests: list[Corpus], trainer: StoreTrainer
) -> list[Measurement]:
    key = trainer.fit(adapter, task, train)
    costs, predictions = trainer.record(key).costs, [trainer.prediction(key, test) for test in tests]
    seconds = sum(costs.train.values())
    return [
        Measurement(p.of(task), seconds, sum(p.costs.tag.values()), max(costs.peak_bytes, p.costs.peak_bytes))
        for p in predictions
    ]


def figures(result: Measurement, last: Measurement, task: Task, train: Corpus, test: Corpus) -> str:
    matches = Matches.of(test[task.layer], result.answers)
    oov = ~test.forms.occurs_in(train.forms)
    return (
        f"{matches.score().accuracy:.2f} | {matches.score(oov).accuracy:.1f} | {result.train_seconds:.2f} | "
        f"{result.tag_seconds:.3f} | {result.peak_bytes / 1e9:.1f} | "
        f"{last.train_seconds / result.train_seconds:.1f}x | {last.tag_seconds / result.tag_seconds:.1f}x"
    )


if __name__ == "__main__":
    main()
