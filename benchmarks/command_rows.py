"""The rows of `commands.py`.

In a row, `{name}` stands for a file that is made when it is first needed: an input of `command_inputs.py`, the input in
another format as `{large.xlsx}`, or a model as `{crf:pos:large}`, which is trained on `large` with default options.
"""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

TAGGERS = ("lookup", "tnt", "crf", "perceptron", "maxent", "tree", "rdr", "flors", "vote", "auto")
LEMMATIZERS = ("lookup", "lemmagen", "lat", "vote")
NETWORKS = ("lemmatag", "lemmatag-paper", "nonlexnn", "blstm")
PEERS = ("udpipe", "spacy")
SIZES = ("small", "large")
WRITTEN_FORMATS = ("conllu", "csv", "tsv", "vrt", "jsonl", "xml", "xlsx")
_READING_OPTIONS = {"empirist.vrt": "--columns form,xpos,upos,_,_,lemma"}

HEADLINE = (
    "tag/tnt/pos/million",
    "tag/crf/pos/unseen",
    "tag/crf/joint/unseen",
    "tag/lat/lemma/unseen",
    "tag/crf,lat/large-text",
    "tag/crf,lat/unseen-text",
    "python/model.tag/tnt/pos/sentence",
    "python/model.tag/crf/pos/sentence",
    "python/model.tag/crf/joint/sentence",
    "python/model.tag/lat/lemma/sentence",
    "tag/tnt/pos/sentence",
    "tag/crf/pos/sentence",
    "tag/lat/lemma/sentence",
    "score/large",
    "check/large",
    "demo/first",
)


class Row(NamedTuple):
    """One thing to time."""

    name: str
    timed: str
    """The arguments of a command, or Python code if there is a `setup`."""
    input: str | None = None
    """The input whose words are counted."""
    setup: str | None = None
    """Python code that runs first, untimed."""
    before: str | None = None
    """A command that runs first, untimed, with the same store and in the same folder."""
    calls: int = 1
    """How many calls the Python code makes. The table shows the time of one."""
    compiles: bool = False
    """Whether it starts without compiled kernels."""


def rows(real_files: list[str], *, networks: bool) -> Iterator[Row]:
    """`real_files` are those in the formats that other projects publish."""
    yield from _systems(networks)
    yield from _formats(real_files)
    yield from _tools()
    yield from _runs()
    for text in ("large-text", "unseen-text"):
        yield Row(f"tag/crf,lat/{text}", f"tag {{crf,lat:pos,lemma:large}} {{{text}}}", text)
    yield Row("tag/tnt/pos/million", "tag {tnt:pos:large} {million}", "million")
    yield Row("tag/jobs/2", "tag {crf:joint:large} {large} --jobs 2", "large")
    for text in ("sentence", "large-text"):  # all three learn from the small input, so they meet new words
        yield Row(f"peers/evalkit/{text}", f"tag {{crf,lat:pos,lemma:small}} {{{text}}}", text)
        for peer in PEERS:
            yield Row(f"peers/{peer}/{text}", f"{peer} tag {{{peer}:pos,lemma:small}} {{{text}}}", text)


def _systems(networks: bool) -> Iterator[Row]:
    taggers = (*TAGGERS, *NETWORKS) if networks else TAGGERS
    lemmatizers = (*LEMMATIZERS, *NETWORKS[:2]) if networks else LEMMATIZERS
    for system, task in [*product(taggers, ("pos", "joint")), *product(lemmatizers, ["lemma"])]:
        for corpus in ("", "lasla-") if task == "joint" else ("",):
            model = f"{{{system}:{task}:{corpus}large}}"
            for data in (corpus + size for size in SIZES):
                training = f"train {system} --tasks {task} --train {{{data}}} --out model"
                yield Row(f"train/{system}/{task}/{data}", training, data)
                yield Row(f"tag/{system}/{task}/{data}", f"tag {model} {{{data}}}", data)
        model, name = f"{{{system}:{task}:large}}", f"{system}/{task}"
        yield Row(f"tag/{name}/unseen", f"tag {model} {{unseen}}", "unseen")
        yield Row(f"tag/{name}/sentence", f"tag {model} {{sentence}}", "sentence")
        # No sentence is timed twice, and the model has been trained on none.
        opened = f"model = evalkit.SavedModel.open('{model}'); text = sentences('{{small}}'); model.tag(text[-20:])"
        each = "for sentence in text[:300]: model.tag([sentence])"
        yield Row(f"python/model.tag/{name}/sentence", each, setup=opened, calls=300)
        yield Row(
            f"python/model.tag/{name}/large", "model.tag(text)", "large", f"{opened}; text = sentences('{{large}}')"
        )


def _formats(real_files: list[str]) -> Iterator[Row]:
    """With the fastest system, so that reading and writing show."""
    model = "{lookup:pos,lemma:small}"
    for suffix, size in product(WRITTEN_FORMATS, SIZES):
        yield Row(f"format/{suffix}/{size}", f"tag {model} {{{size}.{suffix}}} -o tagged.{suffix}", size)
    for file in real_files:
        yield Row(f"format/{file}", f"tag {model} {{formats/{file}}} {_READING_OPTIONS.get(file, '')}")


def _tools() -> Iterator[Row]:
    """Each as a command, and as a Python call that follows another on a tiny input."""
    tools = {
        "score": ("score GOLD OTHER", "score('GOLD', 'OTHER')"),
        "check": ("check GOLD", "check('GOLD')"),
        "agree": ("agree GOLD OTHER", "agree('GOLD', 'OTHER')"),
        "split": ("split --corpus GOLD --out OUT", "split(corpus='GOLD', out='OUT')"),
        "embed": ("embed GOLD --out OUT.vec", "embed('GOLD', out='OUT.vec')"),
        "add_corpus": ("corpora add OUT GOLD", "add_corpus('OUT', 'GOLD')"),
        "dry_run": ("run --corpus GOLD --dry-run", "dry_run(corpus='GOLD')"),
        "run": ("run --corpus GOLD --systems tnt --out OUT", "run(corpus='GOLD', systems='tnt', out='OUT')"),
        "train": ("train tnt --train GOLD --out OUT", "train('tnt', train='GOLD', out='OUT')"),
        "tag": ("tag {tnt:pos:large} GOLD -o OUT.conllu", "tag('{tnt:pos:large}', 'GOLD', 'OUT.conllu')"),
    }

    def on(size: str, template: str) -> str:
        return template.replace("GOLD", f"{{{size}}}").replace("OTHER", f"{{{size}.conllu}}").replace("OUT", size)

    for (name, (command, call)), size in product(tools.items(), SIZES):
        yield Row(f"{name}/{size}", on(size, command), size)
        yield Row(f"python/{name}/{size}", on(size, f"evalkit.{call}"), size, on("tiny", f"evalkit.{call}"))
    for size in SIZES:
        run = on(size, tools["run"][0])
        yield Row(f"report/{size}", f"report {size}", size, before=run)
        yield Row(f"python/report/{size}", f"evalkit.report('{size}')", size, f"evalkit.report('{size}')", run)
        yield Row(f"explain/{size}", f"explain {{rdr:pos:{size}}}")
        yield Row(f"python/explain/{size}", f"evalkit.explain('{{rdr:pos:{size}}}')", setup="evalkit.SavedModel")
    yield Row("check/lexicon", "check demo-news --lexicon {lexicon} --spelling case,uv-ij", "lexicon")
    yield Row("help", "--help")
    for what in ("systems", "scenarios", "corpora", "maps"):
        yield Row(f"list/{what}", f"list {what}")


def _runs() -> Iterator[Row]:
    demo, study = "run --scenario demo --out run", "run --scenario {study} --out run"
    yield Row("demo/first", demo, compiles=True)
    yield Row("demo/compiled", demo)
    yield Row("demo/again", demo, before=demo)
    yield Row("study/first", study)
    yield Row("study/again", study, before=study)
