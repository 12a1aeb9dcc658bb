"""`train lemmatag --from` on a sample of 2,000 words, beside a new training on both corpora, in CPU seconds on one
thread. Every twelfth sentence of the source corpus is held out, to show what the model forgets."""

import argparse
import time
from pathlib import Path

from common import accuracies, empty_store
from domain_pairs import PAIRS, Pair, load, random_sample, write

import evalkit


def figures_of(model: Path, gold: Path, pos: str) -> str:
    tagged = gold.with_suffix(".tagged.conllu")
    evalkit.tag(model, gold, tagged)
    scores = accuracies(gold, tagged)
    return " / ".join(f"{scores[layer]:.2f}" for layer in (pos, f"{pos}+feats", "lemma"))


def measure(name: str, pair: Pair, seeds: list[int], scratch: Path) -> None:
    source = write(scratch / "source.conllu", [one for index, one in enumerate(pair.source) if index % 12])
    tests = write(scratch / "test.conllu", pair.test), write(scratch / "held-out.conllu", pair.source[::12])

    def row(model: str, seed: int, train: list[Path], base: Path | None = None) -> None:
        settings = {"pos": pair.pos, "seed": seed, "calibrate": False}
        started = time.process_time()
        evalkit.train("lemmatag", train=train, from_model=base, out=scratch / model, **settings)
        seconds = time.process_time() - started
        figures = " | ".join(figures_of(scratch / model, gold, pair.pos) for gold in tests)
        print(f"| {name} | {model} | {seed} | {figures} | {seconds:.0f} |", flush=True)

    row("source", 0, [source])
    for seed in seeds:
        sample = write(scratch / "sample.conllu", random_sample(pair.pool, 2000, seed))
        row("continued", seed, [sample], scratch / "source")
        row("both", seed, [source, sample])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path, help="the folder that has a folder for each treebank")
    parser.add_argument("pairs", nargs="*", default=PAIRS)
    parser.add_argument("--on", choices=["dev", "test"], default="dev")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    arguments = parser.parse_args()
    print("| Pair | Model | Seed | Target: POS / joint / lemmas | Source | Training, s |\n|---|---|---|---|---|---|")
    for name in arguments.pairs:
        with empty_store() as scratch:
            measure(name, load(arguments.corpora, name, arguments.on), arguments.seeds, scratch)
