"""GloVe (Pennington et al. 2014): vectors whose products fit the logarithms of co-occurrence counts."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from scipy.sparse import coo_array, csr_array

from evalkit.corpora.formats import Source
from evalkit.embedding.settings import EmbeddingSettings
from evalkit.embedding.text import copy_text
from evalkit.support.arrays import Array
from evalkit.support.kernels import leaf_kernel

_LEARNING_RATE = 0.05
_ALPHA = 0.75  # the exponent of the weighting function
_X_MAX = 10.0  # the count that gets the full weight; the paper's 100 is for billions of words
_INITIAL_SQUARES = 1e-2  # AdaGrad's sums of squared gradients start here
_WORD, _CONTEXT = 0, 1  # the two tables of weights
_CHUNK = 20_000_000  # characters


def train(
    sources: Sequence[Source], settings: EmbeddingSettings, scratch: Path, progress: Callable[[str], None]
) -> tuple[list[str], Array]:
    """Return the frequent words of the sources, and a vector for each. `scratch` takes a copy of the text."""
    words, _ = copy_text(sources, settings, scratch / "text")
    counts = cooccurrences(scratch / "text", words, settings.window)
    random = np.random.default_rng(settings.seed)
    # For words and for contexts: the vector, then the bias.
    weights = (random.random((2, len(words), settings.size + 1), np.float32) - 0.5) / settings.size
    squares = np.full_like(weights, _INITIAL_SQUARES)
    for epoch in range(settings.epochs):
        loss = adagrad_pass(counts.row, counts.col, counts.data, random.permutation(counts.nnz), weights, squares)
        progress(f"epoch {epoch + 1}/{settings.epochs}, loss {loss / max(counts.nnz, 1):.4f}")
    return words, weights[_WORD, :, :-1]  # adding the contexts, as the paper does, would make neighbours alike


def cooccurrences(text: Path, words: list[str], window: int) -> coo_array:
    """The symmetric matrix of counts for a file with a sentence a line. Words at distance d count 1 / d."""
    index = {word: code for code, word in enumerate(words)}
    size = len(words)  # also the code of a rare word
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
def adagrad_pass(rows: Array, columns: Array, counts: Array, order: Array, weights: Array, squares: Array) -> float:
    """Update `weights` and `squares` in place for each entry of the co-occurrence matrix, in the given order.

    It returns the sum of the weighted squared errors. As in the reference code, the gradient is that of half this
    sum.
    """
    size = weights.shape[2] - 1  # also the index of the bias
    loss = 0.0
    for entry in order:
        word, context = weights[_WORD, rows[entry]], weights[_CONTEXT, columns[entry]]
        word_squares, context_squares = squares[_WORD, rows[entry]], squares[_CONTEXT, columns[entry]]
        error = word[size] + context[size] - np.log(counts[entry])
        for i in range(size):
            error += word[i] * context[i]
        weighted = np.float32(min(counts[entry] / _X_MAX, 1.0) ** _ALPHA * error)
        loss += weighted * error
        for i in range(size + 1):
            word_gradient = weighted * context[i] if i < size else weighted
            context_gradient = weighted * word[i] if i < size else weighted
            word_squares[i] += word_gradient * word_gradient
            context_squares[i] += context_gradient * context_gradient
            word[i] -= np.float32(_LEARNING_RATE) * word_gradient / np.sqrt(word_squares[i])
            context[i] -= np.float32(_LEARNING_RATE) * context_gradient / np.sqrt(context_squares[i])
    return loss
