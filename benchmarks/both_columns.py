"""What it costs to predict UPOS and XPOS with one model: python benchmarks/both_columns.py SYSTEM TRAIN TEST ..."""

import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import evalkit


def scores(system: str, train: str, test: str, pos: str | None, folder: Path) -> dict[str, float]:
    """The accuracy of each layer, of a model with this POS column or with both."""
    tasks = "pos" if pos == "xpos" else "joint"
    evalkit.train(system, train=train, pos=pos, tasks=tasks, calibrate=False, out=folder / "model")
    evalkit.tag(folder / "model", test, folder / "tagged.conllu")
    rows = evalkit.score(test, folder / "tagged.conllu")
    return dict(zip(rows["layer"], rows["f1"], strict=True))


if __name__ == "__main__":
    system, *paths = sys.argv[1:]
    print("| Corpus | Joint: alone, together | XPOS: alone, together |\n|---|---|---|")
    for train, test in zip(paths[::2], paths[1::2], strict=True):
        with TemporaryDirectory() as home:
            os.environ["EVALKIT_HOME"] = home
            upos, xpos, both = (scores(system, train, test, pos, Path(home)) for pos in ("upos", "xpos", None))
        joint = f"{upos['upos+feats']:.2f}, {both['upos+feats']:.2f}"
        print(f"| {Path(train).parent.name} | {joint} | {xpos['xpos']:.2f}, {both['xpos']:.2f} |", flush=True)
