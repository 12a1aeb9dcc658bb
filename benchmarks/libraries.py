"""spaCy and Stanza beside evalkit's systems on the panel's test files, in one run, each on one thread.

Every system gets the same training file, and the development file if there is one. Times are CPU times, without
imports, compiling and the tokenizer. The speed is that of a loaded model on the test file, which it has not yet seen.
"""

import argparse
import time
import tomllib
from pathlib import Path

import tomli_w
from common import accuracies, empty_store
from joblib import Parallel, delayed
from panel import PANEL

import evalkit
from evalkit.corpora.formats import Source
from evalkit.corpora.reading import read
from evalkit.training import registry

SYSTEMS = ["crf,lat", "lemmatag", "spacy", "stanza"]
LIBRARIES = ("spacy", "stanza")


def measure(system: str, folder: Path, options: dict[str, dict[str, object]], scratch: Path) -> str:
    train, development, test = (folder / f"{role}.conllu.gz" for role in ("train", "dev", "test"))
    (scratch / "options.toml").write_text(tomli_w.dumps({"options": options}))
    settings = {"train": train, "calibrate": False} | ({"development": development} if development.exists() else {})
    evalkit.train("lookup", out=scratch / "lookup", **settings)  # puts the tokenizer into the store

    started = time.process_time()
    model = evalkit.train(system, scenario=scratch / "options.toml", out=scratch / "model", **settings)
    seconds = time.process_time() - started

    model.tag(read([Source.of(train)]).corpus.sentences()[:20])  # loads it
    text = read([Source.of(test)]).corpus.only()
    started = time.process_time()
    model.annotate(text)
    speed = len(text) / (time.process_time() - started)

    evalkit.tag(scratch / "model", test, scratch / "tagged.conllu", trust=True)
    scores = accuracies(test, scratch / "tagged.conllu")
    figures = " | ".join(f"{scores[layer]:.2f}" for layer in ("upos", "upos+feats", "lemma"))
    ending = " ".join(" ".join(model.readable_parts()).split()) if system in LIBRARIES else ""
    return f"| {folder.name} | {system} | {figures} | {seconds:.0f} | {speed:,.0f} | {ending} |"


def warm_up(system: str, scratch: Path) -> None:
    """Import a library, or compile the kernels of evalkit's own system by training it on the demo corpus."""
    if system in LIBRARIES:
        registry.adapter_type(system).model_type()
        return
    (scratch / "demo.toml").write_text("options.lemmatag = { epochs = 1 }")
    settings = {"scenario": scratch / "demo.toml", "train": "demo-news", "calibrate": False}
    evalkit.train(system, out=scratch / "demo", **settings).tag("Der Zug hält.")


def row(system: str, folder: Path, options: dict[str, dict[str, object]]) -> str:
    with empty_store() as scratch:
        warm_up(system, scratch)
        return measure(system, folder, options, scratch)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path, help="the folder that has a folder for each treebank")
    parser.add_argument("treebanks", nargs="*", default=PANEL)
    parser.add_argument("--systems", nargs="+", default=SYSTEMS)
    parser.add_argument("--option", action="append", default=[], help="as in stanza.steps=1000")
    parser.add_argument("--workers", type=int, default=1, help="how many trainings run side by side")
    arguments = parser.parse_args()
    options = tomllib.loads("\n".join(["stanza.threads = 1", *arguments.option]))
    print("| Treebank | System | UPOS | Joint | Lemmas | Training, s | Words a second | How the training ended |")
    print("|---|---|---|---|---|---|---|---|")
    jobs = [
        delayed(row)(system, arguments.corpora / treebank, options)
        for treebank in arguments.treebanks
        for system in arguments.systems
    ]
    for line in Parallel(arguments.workers, batch_size=1, return_as="generator_unordered")(jobs):
        print(line, flush=True)
