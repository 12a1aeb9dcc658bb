"""Five pairs of corpora for adapting a model to another domain, and the files that each pair is measured on."""

import gzip
from dataclasses import dataclass
from pathlib import Path

import numpy as np

PAIRS = ["gsd-lit", "perseus-llct", "perseus-proiel", "llct-proiel", "evalatin-sabellicus"]


@dataclass(frozen=True)
class Pair:
    """A sentence is its lines of CoNLL-U. Samples are drawn from the pool, which is of the test part's domain."""

    source: list[str]
    pool: list[str]
    test: list[str]
    pos: str = "upos"


def load(corpora: Path, name: str, role: str = "dev") -> Pair:
    """With the role `dev`, the pool's last third stands in for the test part, so that tuning never sees that."""

    def read(path: str) -> list[str]:
        text = gzip.decompress((corpora / f"{path}.conllu.gz").read_bytes()).decode().replace("\tPROAV\t", "\tPAV\t")
        return [sentence + "\n\n" for sentence in text.strip().split("\n\n")]

    def halves(path: str) -> tuple[list[str], list[str]]:
        sentences = read(path)
        return sentences[: len(sentences) // 2], sentences[len(sentences) // 2 :]

    if name == "gsd-lit":
        pair = Pair(read("de-gsd/dev") + read("de-gsd/test"), *halves("de-lit/test"), "xpos")
    elif name == "evalatin-sabellicus":
        sentences = read("la-evalatin22/train")
        pair = Pair(sentences[:: len(sentences) // 2000][:2000], *halves("la-evalatin22/test-sabellicus"))
    else:
        source, target = name.split("-")
        part = "train" if source == "perseus" else "dev"
        pair = Pair(read(f"la-{source}/{part}"), read(f"la-{target}/dev"), read(f"la-{target}/test"))
    cut = len(pair.pool) * 2 // 3
    return pair if role == "test" else Pair(pair.source, pair.pool[:cut], pair.pool[cut:], pair.pos)


def n_words(sentence: str) -> int:
    return sum(line.partition("\t")[0].isdigit() for line in sentence.splitlines())


def random_sample(sentences: list[str], words: int, seed: int) -> list[str]:
    """Random sentences, until they have so many words."""
    shuffled = [sentences[index] for index in np.random.default_rng(seed).permutation(len(sentences))]
    return shuffled[: int(np.searchsorted(np.cumsum([n_words(one) for one in shuffled]), words)) + 1]


def write(path: Path, sentences: list[str]) -> Path:
    path.write_text("".join(sentences), encoding="utf-8")
    return path
