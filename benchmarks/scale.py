"""How time and memory grow with the corpus: python benchmarks/scale.py CORPUS [COPIES ...]

Each further copy of the corpus renames enough rare lemmas, with their forms, for the vocabulary to follow
Heaps' law with the corpus's own exponent. Each step runs in a fresh process.
"""

import os
import resource
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import evalkit
from evalkit.corpora.corpus import Column, Corpus
from evalkit.corpora.folders import list_sources
from evalkit.corpora.layers import to_layers
from evalkit.corpora.reading import read
from evalkit.corpora.splits import sample
from evalkit.corpora.writing import as_conllu
from evalkit.training import registry
from evalkit.training.meter import measure
from evalkit.training.store import Store
from evalkit.training.trainer import StoreTrainer

SYSTEMS = {"tnt": "pos", "crf": "pos", "lemmagen": "lemma"}


def grow(corpus: Corpus, copies: int, folder: Path) -> None:
    types, random = len(corpus.forms.vocabulary), np.random.default_rng(0)
    exponent = np.log(types / len(sample(corpus, len(corpus) // 4, 0).forms.vocabulary)) / np.log(4)
    lemmas = corpus["lemma"]
    rarest = np.argsort(lemmas.counts + 20 * random.random(len(lemmas.counts)))
    forms = np.bincount(lemmas.codes[np.unique(corpus.forms.codes, return_index=True)[1]], minlength=len(rarest))
    for copy in range(copies):
        new = types * ((copy + 1) ** exponent - copy**exponent) * (copy > 0)
        is_renamed = np.isin(lemmas.codes, rarest[np.cumsum(forms[rarest]) < new])
        prefixes = Column.coded(is_renamed * 1, ["", "bdfglmnprst"[copy % 11] + "aeiou"[copy % 5]])
        renamed = corpus.with_columns(**{name: prefixes.zip(corpus[name], str.__add__) for name in ("form", "lemma")})
        (folder / f"{copy}.conllu").write_text(as_conllu(renamed), encoding="utf-8")


def step(name: str, folder: Path) -> tuple[float, float]:
    """Seconds, and the process's peak in GB."""
    os.environ["EVALKIT_HOME"] = str(folder / "home")
    if name in SYSTEMS:
        corpus, trainer = (
            to_layers(read(list_sources(folder / "corpus").sources).corpus, "upos"),
            StoreTrainer(Store.default(), 0),
        )
        seconds = trainer.seconds_to_train(trainer.fit(registry.build(name), SYSTEMS[name], corpus))
    else:
        settings = {"folds": 1, "split": "random", "systems": ["lookup", "tnt", "lemmagen"], "tasks": ["pos", "lemma"]}
        work = {
            "reading": lambda: read(list_sources(folder / "corpus").sources),
            "a whole run": lambda: evalkit.run(corpus=folder / "corpus", out=folder / "run", jobs=1, **settings),
            "scoring": lambda: evalkit.Run(folder / "run").summary,
            "the report": lambda: evalkit.report(folder / "run"),
        }
        with measure() as cost:
            work[name]()
        seconds = cost.seconds
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def prepare(path: Path, copies: int, folder: Path) -> str:
    (folder / "corpus").mkdir()
    grow(read(list_sources(path).sources).corpus, copies, folder / "corpus")
    grown = read(list_sources(folder / "corpus").sources).corpus
    return f"{len(grown):,} words, {len(grown.forms.vocabulary):,} forms"


if __name__ == "__main__":
    for copies in map(int, sys.argv[2:] or (1, 10)):
        with TemporaryDirectory() as name, ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
            print(pool.submit(prepare, Path(sys.argv[1]), copies, Path(name)).result())
            for what in ("reading", *SYSTEMS, "a whole run", "scoring", "the report"):
                print(
                    "| {} | {:.2f} s | {:.2f} GB |".format(what, *pool.submit(step, what, Path(name)).result()),
                    flush=True,
                )
