from functools import cache
from pathlib import Path

import numpy as np

from evalkit.corpora.catalogue import locate
from evalkit.corpora.formats import ReadOptions, sources_of
from evalkit.corpora.layers import to_layers
from evalkit.corpora.reading import read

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
    return read(sources_of(Path(path), ReadOptions(**options), role)).corpus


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


def contents(corpus):
    return {name: corpus.sentences(name) for name in corpus.columns}


def accuracy(gold, predicted):
    return 100 * gold.equals(predicted)[gold.annotated].mean()
