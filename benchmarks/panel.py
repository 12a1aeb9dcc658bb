"""LemmaTag's accuracy and CPU time on the panel of small treebanks, on one thread.

It uses only the public interface, so with PYTHONPATH at another checkout it measures that one.
"""

import argparse
import gzip
import time
import tomllib
from pathlib import Path

import tomli_w
from common import accuracies, empty_store

import evalkit

PANEL = ["ta-ttb", "sme-giella", "ug-udt", "wo-wtb", "tr-imst", "el-gdt"]


def parts(folder: Path, role: str, scratch: Path) -> tuple[Path, Path]:
    """The training and the test file. Without a development file, every tenth training sentence stands in."""
    train, test = folder / "train.conllu.gz", folder / f"{role}.conllu.gz"
    if test.exists() or role == "test":
        return train, test
    sentences = [sentence + b"\n\n" for sentence in gzip.decompress(train.read_bytes()).strip().split(b"\n\n")]
    (scratch / "held-out.conllu").write_bytes(b"".join(sentences[::10]))
    del sentences[::10]
    (scratch / "rest.conllu").write_bytes(b"".join(sentences))
    return scratch / "rest.conllu", scratch / "held-out.conllu"


def measure(folder: Path, arguments: argparse.Namespace, seed: int, scratch: Path) -> str:
    train, test = parts(folder, arguments.on, scratch)
    options = {"threads": 1} | tomllib.loads("\n".join(arguments.option))
    (scratch / "options.toml").write_text(tomli_w.dumps({"options": {"lemmatag": options}}))
    settings = {"train": train, "pos": arguments.pos, "seed": seed, "calibrate": False}
    started = time.process_time()
    evalkit.train("lemmatag", scenario=scratch / "options.toml", out=scratch / "model", **settings)
    trained = time.process_time()
    words = evalkit.tag(scratch / "model", test, scratch / "tagged.conllu").words
    speed = words / (time.process_time() - trained)
    scores = accuracies(test, scratch / "tagged.conllu")
    pos = arguments.pos or "upos"
    figures = " | ".join(f"{scores.get(layer, float('nan')):.2f}" for layer in (pos, f"{pos}+feats", "lemma"))
    return f"| {folder.name} | {seed} | {figures} | {trained - started:.0f} | {speed:,.0f} |"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path, help="the folder that has a folder for each treebank")
    parser.add_argument("treebanks", nargs="*", default=PANEL)
    parser.add_argument("--on", choices=["dev", "test"], default="dev", help="the file to test on")
    parser.add_argument("--pos")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    parser.add_argument("--option", action="append", default=[], help="of the network, as in hidden=128")
    arguments = parser.parse_args()
    print("| Treebank | Seed | POS | Joint | Lemmas | Training, s | Words a second |\n|---|---|---|---|---|---|---|")
    for name in arguments.treebanks:
        for seed in arguments.seeds:
            with empty_store() as scratch:
                print(measure(arguments.corpora / name, arguments, seed, scratch), flush=True)
