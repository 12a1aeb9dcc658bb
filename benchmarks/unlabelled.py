"""What unlabelled text gains on five pairs of corpora: python benchmarks/unlabelled.py CORPORA [SYSTEM...]"""

import gzip
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import domain_pairs
import pandas as pd
from common import empty_store

from evalkit.adapters.self_training import SelfTrained
from evalkit.contract import Task
from evalkit.corpora.corpus import Corpus
from evalkit.corpora.folders import list_sources
from evalkit.corpora.layers import to_layers
from evalkit.corpora.reading import read
from evalkit.metrics.scoring import accuracy
from evalkit.training import registry
from evalkit.training.store import Store
from evalkit.training.trainer import StoreTrainer


def corpus_of(sentences: list[str], pos: str) -> Corpus:
    with TemporaryDirectory() as folder:
        path = domain_pairs.write(Path(folder, "corpus.conllu"), sentences)
        return to_layers(read(list_sources(path).sources).corpus, pos)


def whole_evalatin(corpora: Path) -> domain_pairs.Pair:
    """As in the shared task: all the training data, and all of Sabellicus."""
    source, test = (
        gzip.decompress((corpora / f"la-evalatin22/{part}.conllu.gz").read_bytes()).decode()
        for part in ("train", "test-sabellicus")
    )
    return domain_pairs.Pair([source], [], [test])


@click.command()
@click.argument("corpora", type=Path)
@click.argument("systems", nargs=-1)
@click.option("--role", type=click.Choice(["dev", "test"]), default="dev")
@click.option("--tasks", default="pos,lemma")
@click.option("--pairs", default=",".join(domain_pairs.PAIRS))
@click.option("--seeds", default=3)
@click.option("--pool-only", is_flag=True, help="Leave the test part's forms out of the text.")
@click.option("--teacher", multiple=True)
def main(
    corpora: Path,
    systems: list[str],
    role: str,
    tasks: str,
    pairs: str,
    seeds: int,
    pool_only: bool,
    teacher: list[str],
) -> None:
    if "evalatin-whole" in pairs and role != "test":
        raise click.UsageError("evalatin-whole has only test data. Give --role test.")
    rows, teachers = [], tuple(registry.build(name, threads=1) for name in teacher)
    for name in pairs.split(","):
        pair = whole_evalatin(corpora) if name == "evalatin-whole" else domain_pairs.load(corpora, name, role)
        source, test = corpus_of(pair.source, pair.pos), corpus_of(pair.test, pair.pos)
        text = corpus_of(pair.pool if pool_only else pair.pool + pair.test, pair.pos).only()
        for seed in range(seeds):
            trainer = StoreTrainer(Store.default(), seed)
            for system in (registry.build(one, threads=1) for one in systems or ("crf", "lat")):
                for task in filter(system.can, map(Task, tasks.split(","))):
                    keys = [trainer.fit(one, task, source) for one in (system, SelfTrained(system, teachers, text))]
                    before, after = (accuracy(test[task.layer], trainer.predict(key, task, test)) for key in keys)
                    rows.append((task.value, system.name, name, before, after, after - before))
                    print(*rows[-1], f"(seed {seed})", flush=True)
    frame = pd.DataFrame(rows, columns=["task", "system", "pair", "without", "with", "gain"])
    print(frame.groupby(["task", "system", "pair"]).mean().round(2).to_string())
    print(frame.groupby(["task", "system"])["gain"].mean().round(2).to_string())


if __name__ == "__main__":
    with empty_store():
        main()
