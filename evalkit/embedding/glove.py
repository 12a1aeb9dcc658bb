"""GloVe (Pennington et al. 2014): vectors whose products fit the logarithms of co-occurrence counts."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from scipy.sparse import coo_array, csr_array

from evalkit.corpora.formats import Source
from evalkit.embedding.recipe import Recipe
from evalkit.embedding.text import copy_text
from evalkit.support.arrays import Array
from evalkit.support.kernels import leaf_kernel

_RATE, _POWER = 0.05, 0.75
_FULL_WEIGHT = 10.0  # the paper's 100 is for billions of words
_CHUNK = 20_000_000  # characters


def train(
    sources: Sequence[Source], recipe: Recipe, scratch: Path, progress: Callable[[str], None]
) -> tuple[list[str], Array]:
    words, _ = copy_text(sources, recipe, scratch / "text")
    counts, random = cooccurrences(scratch / "text", words, recipe.window), np.random.default_rng(recipe.seed)
    # For words and for contexts: the vector, then the bias.
    weights = (random.random((2, len(words), recipe.size + 1), np.float32) - 0.5) / recipe.size
    squares = np.full_like(weights, 1e-2)
    for epoch in range(recipe.epochs):
        loss = learn(counts.row, counts.col, counts.data, random.permutation(counts.nnz), weights, squares)
        progress(f"epoch {epoch + 1}/{recipe.epochs}, loss {loss / max(counts.nnz, 1):.4f}")
    return words, weights[0, :, :-1]  # adding the contexts, as the paper does, would make neighbours alike


def cooccurrences(text: Path, words: list[str], window: int) -> coo_array:
    """Words at distance d count 1 / d."""
    index, size = {word: code for code, word in enumerate(words)}, len(words)
    counts = csr_array((size, size), dtype=np.float32)
    with text.open(encoding="utf-8") as file:
        while lines := file.readlines(_CHUNK):
            gap = [""] * window  # keeps sentences apart
            codes = np.fromiter((index.get(word, size) for line in lines for word in line.split() + gap), np.int32)
            for distance in range(1, window + 1):
                left, right = codes[:-distance], codes[distance:]
                both = (left < size) & (right < size)
                counts += csr_array(
                    (np.full(both.sum(), 1 / distance, np.float32), (left[both], right[both])), counts.shape
                )
    return (counts + counts.T).tocoo()


@leaf_kernel
def learn(rows: Array, columns: Array, counts: Array, order: Array, weights: Array, squares: Array) -> float:
    """One pass of AdaGrad over the weighted squared errors."""
    size, loss = weights.shape[2] - 1, 0.0
    for entry in order:
        word, context = weights[0, rows[entry]], weights[1, columns[entry]]
        word_squares, context_squares = squares[0, rows[entry]], squares[1, columns[entry]]
        error = word[size] + context[size] - np.log(counts[entry])
        for i in range(size):
            error += word[i] * context[i]
        weighted = np.float32(min(counts[entry] / _FULL_WEIGHT, 1.0) ** _POWER * error)
        loss += weighted * error
        for i in range(size + 1):
            for_word, for_context = (weighted * context[i], weighted * word[i]) if i < size else (weighted, weighted)
            word_squares[i] += for_word * for_word
            context_squares[i] += for_context * for_context
            word[i] -= np.float32(_RATE) * for_word / np.sqrt(word_squares[i])
            context[i] -= np.float32(_RATE) * for_context / np.sqrt(context_squares[i])
    return loss
