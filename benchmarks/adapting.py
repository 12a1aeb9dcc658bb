"""On the five pairs of corpora: what 2,000 selected words teach, beside random ones, and how true the confidence is.

python benchmarks/adapting.py CORPORA [--role test] [--seeds 3] [--tasks pos,lemma] [--samples none,random,selected]
"""

import argparse
import re
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from common import empty_store
from domain_pairs import PAIRS, Pair, load, random_sample, write

import evalkit
from evalkit.corpora.folders import list_sources
from evalkit.corpora.layers import fields_of
from evalkit.corpora.reading import read
from evalkit.metrics.calibration import calibration_error

WORDS = 2000


def scores(model: evalkit.SavedModel, test: Path, tasks: list[str]) -> dict[str, float]:
    gold, figures = read(list_sources(test).sources).corpus, {}
    with warnings.catch_warnings(record=True, action="always") as said:
        words = model.tag(gold.sentences())
    for task in tasks:
        fields = fields_of([task], model.pos)
        right = (words[fields] == pd.DataFrame({name: gold.get(name).strings() for name in fields})).all(axis=1)
        confidence = words["lemma_confidence" if task == "lemma" else "tag_confidence"]
        scored = gold[fields[0]].annotated
        right, confidence = right.to_numpy()[scored], confidence.to_numpy()[scored]
        figures |= {task: 100 * right.mean(), f"{task} error": 100 * calibration_error(confidence, right)}
    return figures | {"warned": any("relied on" in str(warning.message) for warning in said)}


def selected(model: Path, pair: Pair, folder: Path, seed: int) -> list[str]:
    """The corpus's own annotation stands in for the corrections. `select` reads only the forms."""
    pool = write(folder / "pool.conllu", pair.pool)
    chosen = evalkit.select(model, pool, output=folder / "todo.conllu", words=WORDS, seed=seed)
    return [pair.pool[int(re.findall(r"sentence (\d+)", place)[-1]) - 1] for place in chosen.places]


def measure(pair: Pair, seed: int, tasks: list[str], samples: list[str], folder: Path) -> dict[str, dict[str, float]]:
    source, test = write(folder / "source.conllu", pair.source), write(folder / "test.conllu", pair.test)
    system, figures = "crf,lat" if "lemma" in tasks else "crf", {}
    settings = {"tasks": tasks, "pos": pair.pos, "seed": seed}
    first = evalkit.train(system, train=source, out=folder / "first", **settings)
    for name in samples:
        model = first
        if name == "selected":
            sample = write(folder / "sample.conllu", selected(first.folder, pair, folder, seed))
        else:
            words = 5000 if name == "random5000" else WORDS
            sample = write(folder / "sample.conllu", random_sample(pair.pool, words, seed))
        if name != "none":
            data = {"train": source, "development": sample} if name == "development" else {"train": [source, sample]}
            model = evalkit.train(system, out=folder / "second", **data, **settings)
        figures[name] = scores(model, test, tasks)
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--role", choices=["dev", "test"], default="dev")
    parser.add_argument("--pairs", default=",".join(PAIRS))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--tasks", default="pos,lemma")
    parser.add_argument("--samples", default="none,development,random,selected", help="and random5000")
    given, rows = parser.parse_args(), []
    for name in given.pairs.split(","):
        pair = load(given.corpora, name, given.role)
        for seed in range(given.seeds):
            with TemporaryDirectory() as folder:
                figures = measure(pair, seed, given.tasks.split(","), given.samples.split(","), Path(folder))
            rows += [{"sample": sample, "pair": name, **row} for sample, row in figures.items()]
    means = pd.DataFrame(rows).groupby(["sample", "pair"]).mean()
    print(means.round(2).to_string(), means.groupby("sample").mean().round(2).to_string(), sep="\n\n")


if __name__ == "__main__":
    with empty_store():
        main()
