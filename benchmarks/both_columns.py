"""What it costs to predict UPOS and XPOS with one model: python benchmarks/both_columns.py SYSTEM TRAIN TEST ..."""

import sys
from pathlib import Path

from common import accuracies, empty_store

import evalkit


def scores(system: str, train: str, test: str, pos: str | None, folder: Path) -> dict[str, float]:
    """The accuracy of each layer, of a model with this POS column or with both."""
    tasks = "pos" if pos == "xpos" else "joint"
    evalkit.train(system, train=train, pos=pos, tasks=tasks, calibrate=False, out=folder / "model")
    evalkit.tag(folder / "model", test, folder / "tagged.conllu")
    return accuracies(test, folder / "tagged.conllu")


if __name__ == "__main__":
    system, *paths = sys.argv[1:]
    print("| Corpus | Joint: alone, together | XPOS: alone, together |\n|---|---|---|")
    for train, test in zip(paths[::2], paths[1::2], strict=True):
        with empty_store() as home:
            upos, xpos, both = (scores(system, train, test, pos, home) for pos in ("upos", "xpos", None))
        joint = f"{upos['upos+feats']:.2f}, {both['upos+feats']:.2f}"
        print(f"| {Path(train).parent.name} | {joint} | {xpos['xpos']:.2f}, {both['xpos']:.2f} |", flush=True)
