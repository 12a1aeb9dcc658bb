"""Skip-gram with negative sampling over the contexts of a dependency tree.

Levy and Goldberg 2014: a word predicts its head and its dependents, each with the relation.
Komninos and Manandhar 2016: it also predicts the bare words within two steps, those at one step twice.
"""

from array import array
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np

from evalkit.corpora.formats import Source
from evalkit.corpora.formats.conll import CONLLU, CONLLX
from evalkit.corpora.sentence import Sentence
from evalkit.embedding.settings import EmbeddingSettings
from evalkit.embedding.text import frequent_words, words_of
from evalkit.support.arrays import Array
from evalkit.support.errors import InputError, MalformedLine
from evalkit.support.kernels import leaf_kernel

_LEARNING_RATE = 0.05
_NEGATIVES = 5  # samples for each pair
_NOISE_POWER = 0.75  # negative samples follow the contexts' counts to this power
_CONTEXT = 1  # its column in a pair, after the word
_CHUNK = 2_000_000  # pairs
_ID, _HEAD, _RELATION = 0, 6, 7  # columns of CoNLL-U and CoNLL-X

DependencyTree = list[tuple[int, str]]
"""Each word's head, counted from 0 with -1 for none, and its relation."""


def train(
    sources: Sequence[Source], settings: EmbeddingSettings, scratch: Path, progress: Callable[[str], None]
) -> tuple[list[str], Array]:
    """Return the frequent words of parsed sources, and a vector for each. `scratch` takes the pairs."""
    code_of, counts = _write_pairs(sources, settings, scratch / "pairs")
    pairs = np.memmap(scratch / "pairs", np.int32, "r").reshape(-1, 2)
    chunks = [pairs[start : start + _CHUNK] for start in range(0, len(pairs), _CHUNK)]
    words, _ = frequent_words(counts, settings)
    row_of = np.full(len(code_of), len(words))
    row_of[[code_of[word] for word in words]] = range(len(words))
    context_counts = np.sum([np.bincount(chunk[:, _CONTEXT], minlength=len(code_of)) for chunk in chunks], 0)
    is_kept = context_counts >= min(settings.least_count, context_counts.max())
    column_of = np.cumsum(is_kept) - 1
    noise = np.cumsum(context_counts[is_kept] ** _NOISE_POWER)

    random = np.random.default_rng(settings.seed)
    vectors = (random.random((len(words), settings.size), np.float32) - 0.5) / settings.size
    contexts = np.zeros((len(noise), settings.size), np.float32)
    for epoch in range(settings.epochs):
        for done, chunk in enumerate(random.permutation(len(chunks)).tolist(), epoch * len(chunks)):
            word, context = random.permutation(chunks[chunk]).T
            kept = (row_of[word] < len(words)) & is_kept[context]
            negatives = np.searchsorted(noise, noise[-1] * random.random((kept.sum(), _NEGATIVES)))
            targets = np.column_stack([column_of[context[kept]], negatives])
            rate = _LEARNING_RATE * (1 - done / (settings.epochs * len(chunks)))
            sgd_pass(row_of[word[kept]], targets, rate, vectors, contexts, np.zeros(settings.size, np.float32))
        progress(f"epoch {epoch + 1}/{settings.epochs}")
    return words, vectors


def pairs_of(words: list[str], tree: DependencyTree, kind: str) -> Iterator[tuple[str, str]]:
    """A sentence's pairs of word and context. A context with a relation has a space, so it is never a word."""
    # The papers fold prepositions into the relation. In UD they hang below their noun, as `case`.
    adposition = {head: words[word] for word, (head, relation) in enumerate(tree) if relation == "case"}
    neighbours: list[list[int]] = [[] for _ in words]
    for word, (head, relation) in enumerate(tree):
        if head >= 0:
            label = f"{relation}:{adposition[word]}" if word in adposition else relation
            yield words[head], f"{label} {words[word]}"
            yield words[word], f"{label}⁻¹ {words[head]}"
            neighbours[word].append(head)
            neighbours[head].append(word)
    if kind == "komninos":
        for word, near in enumerate(neighbours):
            two_steps = [far for between in near for far in neighbours[between] if far != word]
            for other in (*near, *near, *two_steps):
                yield words[word], words[other]


def _write_pairs(
    sources: Sequence[Source], settings: EmbeddingSettings, path: Path
) -> tuple[dict[str, int], Counter[str]]:
    """Write all pairs as int32 codes. Return the code of each word and context, and the counts of the words."""
    code_of: dict[str, int] = {}
    counts = Counter[str]()
    with path.open("wb") as file:
        for source in sources:
            if source.format not in (CONLLU, CONLLX):
                raise InputError(
                    f"{source.path}: {settings.kind} needs parsed CoNLL-U. For other text, use --kind fasttext."
                )
            for sentence in source.sentences():
                counts.update(words := words_of(sentence, settings))
                for word in words:
                    code_of.setdefault(word, len(code_of))
                pairs = pairs_of(words, _tree(sentence, source.path), settings.kind)
                codes = [code_of.setdefault(name, len(code_of)) for pair in pairs for name in pair]
                array("i", codes).tofile(file)
    if not path.stat().st_size:
        raise InputError(f"{sources[0].path}: no word has a head. Parse the text, or use --kind fasttext.")
    return code_of, counts


def _tree(sentence: Sentence, path: Path) -> DependencyTree:
    rows = [sentence.source[line - sentence.first_line].rstrip("\r\n").split("\t") for line in sentence.lines]
    index_of = {row[_ID].strip("\ufeff "): index for index, row in enumerate(rows)} | dict.fromkeys(("0", "_", ""), -1)
    for line, row in zip(sentence.lines, rows, strict=True):
        if row[_HEAD].strip() not in index_of:
            raise MalformedLine(
                path, line, f"the head {row[_HEAD]!r} is no word of this sentence", "Mend it, or write _"
            )
    return [(index_of[row[_HEAD].strip()], row[_RELATION].strip()) for row in rows]


@leaf_kernel
def sgd_pass(words: Array, targets: Array, rate: float, vectors: Array, contexts: Array, change: Array) -> None:
    """Update `vectors` and `contexts` in place, with a step of SGD for each of `words`.

    Each row of `targets` has the true context, then the negative samples. `change` is a buffer of zeros, since a
    leaf kernel cannot allocate one.
    """
    for pair in range(len(words)):
        vector = vectors[words[pair]]
        for sample in range(targets.shape[1]):
            context = contexts[targets[pair, sample]]
            score = np.float32(0)
            for i in range(len(vector)):
                score += vector[i] * context[i]
            label = 1.0 if sample == 0 else 0.0
            step = np.float32(rate * (label - 1 / (1 + np.exp(-score))))
            for i in range(len(vector)):
                change[i] += step * context[i]
                context[i] += step * vector[i]
        for i in range(len(vector)):
            vector[i] += change[i]
            change[i] = 0
