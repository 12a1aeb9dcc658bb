from functools import cache
from pathlib import Path
from string import ascii_lowercase

import numpy as np
import pytest

import evalkit
from evalkit.corpora.catalogue import locate, read_options
from evalkit.corpora.corpus import MISSING, Column
from evalkit.corpora.folders import list_sources
from evalkit.corpora.layers import to_layers
from evalkit.corpora.reading import read
from evalkit.runner.execution import Observer, execute
from evalkit.scenario.plan import make_plan
from evalkit.scenario.schema import Scenario
from evalkit.support.output import Output

ROOT = Path(__file__).parents[1]
NEWS, PROSE = (ROOT / "corpora" / "demo" / f"{name}.conllu" for name in ("news", "prose"))
TINY_NETWORK = {
    "hidden": 32,
    "word_size": 16,
    "character_size": 8,
    "character_hidden": 8,
    "depth": 1,
    "threads": 1,
}


def load(path, role=None, **options):
    return read(list_sources(Path(path), read_options(options, [path]), role).sources).corpus


@cache
def demo(name="news", sentences=None):
    corpus = to_layers(load(locate(f"demo-{name}")), "xpos")
    return corpus.take(np.arange(sentences)) if sentences else corpus


def write(name, content):
    path = Path(name).absolute()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def conllu(*sentences):
    """Each sentence is a list of words: a form, then as many as needed of lemma, UPOS, XPOS and features."""
    return "".join(
        "".join("\t".join([str(n), *word, *"_" * (9 - len(word))]) + "\n" for n, word in enumerate(words, 1)) + "\n"
        for words in sentences
    )


def documents(path=NEWS):
    """The text of each document of a demo corpus."""
    return ["# newdoc" + text for text in path.read_text().split("# newdoc")[1:]]


def write_documents(folder, texts):
    return [write(f"{folder}/{number:02}.conllu", text) for number, text in enumerate(texts)]


def with_column(text, column, value):
    """CoNLL-U with `lemma`, `upos`, `xpos` or `feats` replaced: by a string, or by a function of the row's cells."""
    index = ["id", "form", "lemma", "upos", "xpos", "feats"].index(column)
    rows = [line.split("\t") for line in text.split("\n")]
    for cells in rows:
        if cells[0].isdigit():
            cells[index] = value(cells) if callable(value) else value
    return "\n".join(map("\t".join, rows))


def notes(finished):
    return " ".join(note for evaluation in finished.manifest.evaluations for note in evaluation.notes)


def figures(finished):
    return finished.summary[["task", "system", "words", "accuracy", "oov_accuracy"]].to_numpy().tolist()


def plan(**settings):
    return make_plan(Scenario.load(**{"systems": "lookup"} | settings))


def contents(corpus):
    return {name: corpus.sentences(name) for name in corpus.columns}


def accuracy(gold, predicted):
    return 100 * gold.equals(predicted)[gold.annotated].mean()


def run(scenario=None, out="out", jobs=1, scheduler=None, draw=lambda run: None, force=False, **settings):
    """A run without its report."""
    planned = make_plan(Scenario.load(scenario, **{"systems": None if scenario else "lookup"} | settings))
    return execute(planned, Path(out), Output(planned.inputs, force=force), jobs, scheduler, Observer(), draw, ())


def shared_model(folder, system, **settings):
    """For a module's fixture, which is made before any test has a home of its own."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("EVALKIT_HOME", str(folder / "home"))
        return evalkit.train(system, **{"train": NEWS, "out": folder / "model"} | settings)


def untrained_encoder(folder):
    """It reads letters, in a window of 32."""
    import torch
    from transformers import BertConfig, BertModel, BertTokenizer

    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *ascii_lowercase, *(f"##{c}" for c in ascii_lowercase)]
    BertTokenizer({piece: code for code, piece in enumerate(pieces)}).save_pretrained(folder)
    sizes = {"hidden_size": 16, "num_attention_heads": 2, "intermediate_size": 16, "max_position_embeddings": 34}
    torch.manual_seed(0)
    BertModel(BertConfig(vocab_size=len(pieces), num_hidden_layers=3, **sizes)).save_pretrained(folder)
    return folder


def annotated_batches(source, functions):
    """The batches of a file, with each field a function of the form. None leaves what the file has."""
    for batch in source.batches():
        forms = [word[0] for sentence in batch.sentences for word in sentence.words]
        yield (
            batch,
            {name: Column.of(function(form) or MISSING for form in forms) for name, function in functions.items()},
        )


def read_in_small_batches(monkeypatch, n_bytes):
    """So that a short CoNLL file has many."""
    monkeypatch.setattr("evalkit.corpora.files._BLOCK", n_bytes)
    monkeypatch.setattr("evalkit.corpora.formats.conll._BATCH_BYTES", n_bytes)
