"""Adds a frozen sample: python tests/saved/make.py [NAME SYSTEM...]

Without arguments it makes the sample of a new format version, with every built-in system and a run. With them it makes
a small one for new systems. A sample that exists is never made again: it is the evidence that old files still open.
"""

import json
import os
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import evalkit
from evalkit.support.versions import FORMAT
from evalkit.training import registry

HERE = Path(__file__).parent.absolute()
sys.path.insert(0, str(HERE.parent))
from helpers import NEWS, PROSE, conllu, demo, untrained_encoder, with_column, write  # noqa: E402

NETWORK = (
    "hidden = 8, word_size = 4, character_size = 4, character_hidden = 4, tag_features = 4, depth = 1, threads = 1, "
    'epochs = 20, learning_rate = 0.03, tagging_precision = "fp32"'  # so that every processor gives the same answers
)
OPTIONS = f"""
[options]
{"".join(f"{name} = {{ {NETWORK} }}{chr(10)}" for name in ("lemmatag", "lemmatag-paper", "nonlexnn", "blstm"))}
transformer = {{ {NETWORK}, encoder = "encoder" }}
flors.indicators = 10
auto.of = ["tnt", "crf", "lat", "lemmagen"]
lat-tnt = {{ system = "lat", tagger = "tnt" }}
crf-resources = {{ system = "crf", lexicons = "prose.conllu", vectors = "v.vec" }}
lemmatag-resources = {{ system = "lemmatag", {NETWORK}, lexicons = "prose.conllu", vectors = "v.vec" }}
pipeline-tnt.system = "tnt"
self-trained-crf = {{ system = "self-trained", of = "crf" }}
self-trained-lemmatag = {{ system = "self-trained", of = "lemmatag" }}
choice-tnt = {{ system = "choice", of = ["tnt", "tree"] }}
"""
RUN = """
pos = "xpos"
corpus = "news.conllu"
test = "prose.conllu"
folds = 2
systems = ["lookup", "tnt", "lemmagen"]
sweeps.tuned = { system = "tnt", order = [1, 3], words = [60] }
"""

RUNNING_TEXT = "DIE STADT\n\nAm 3. Mai kam Dr. Wol[f] zur Bahn-\nstrecke. „Wer war’s?“ fragte sie."
WITH_MULTIWORD = "1-2\tzur\t_\t_\t_\t_\t_\t_\t_\t_\n" + conllu(
    [["zu", "zu", "ADP", "APPR"], ["der", "der", "DET", "ART"]]
)
VARIANTS = ["lat-tnt", "crf-resources", "lemmatag-resources", "pipeline-tnt", "choice-tnt", "tnt,lat"]


def add_models(names, text):
    expected = {}
    for name in names:
        tasks = "pipeline" if name.startswith("pipeline") else None
        texts = "prose.conllu" if name.startswith("self-trained") else None
        model = evalkit.train(
            name, scenario="options.toml", train="news.conllu", unlabelled=texts, tasks=tasks, out=f"sample/{name}"
        )
        expected[name] = model.tag(text).to_dict("list")
    from_text = evalkit.SavedModel.open(f"sample/{names[-1]}").tag(RUNNING_TEXT).to_dict("list")
    return {"text": text, "models": expected, "running text": RUNNING_TEXT, "from text": {names[-1]: from_text}}


def add_unfinished(expected):
    """A corpus whose features are half done gives a model of two taggers."""
    write("half.conllu", Path("news.conllu").read_text() + with_column(Path("prose.conllu").read_text(), "feats", "_"))
    model = evalkit.train("tnt", train="half.conllu", out="sample/pos-first")
    expected["models"]["pos-first"] = model.tag(expected["text"]).to_dict("list")


def add_run(expected):
    run = evalkit.run("run.toml", out="run", jobs=1)
    for part in ("data", "models"):
        shutil.copytree(f"run/{part}", f"sample/run/{part}")
    model = evalkit.SavedModel.open("run/models/best")
    expected["models"]["run/models/best"] = model.tag(expected["text"]).to_dict("list")
    expected["run"] = {
        name: json.loads(getattr(run, name).to_json(orient="records"))
        for name in ("results", "trials", "calibration", "best_model")
    }


if __name__ == "__main__":
    name, systems = "-".join([f"format-{FORMAT}", *sys.argv[1:2]]), sys.argv[2:]
    if (HERE / f"{name}.tar.xz").exists():
        sys.exit(f"{name}.tar.xz exists, and stays as it is. Name a new sample and its systems.")
    with TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ["EVALKIT_HOME"] = "home"
        for path in (NEWS, PROSE):
            write(path.name, "\n\n".join(path.read_text().split("\n\n")[:14]) + "\n\n")
        with Path("news.conllu").open("a", encoding="utf-8") as file:
            file.write(WITH_MULTIWORD)
        untrained_encoder(Path("encoder")), write("v.vec", "der 1 0\ndie 1 0.1\nist 0 1\n")
        write("options.toml", OPTIONS), write("run.toml", RUN)
        built_in = [name for name, path in registry.BUILT_IN.items() if not path.startswith("external")]
        expected = add_models(systems or built_in + VARIANTS, demo("prose", 3).sentences())
        if not systems:
            add_unfinished(expected)
            add_run(expected)
        write("sample/expected.json", json.dumps(expected))
        shutil.make_archive(str(HERE / name), "xztar", "sample", owner="root", group="root")
