import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import conllu, write

import evalkit
from evalkit import InputError
from evalkit.embedding import dependencies, glove
from evalkit.embedding.settings import KINDS
from evalkit.resources.vectors import Vectors

NOUNS, VERBS = ["Haus", "Baum", "Zug", "Weg"], ["geht", "fällt", "ruht", "sinkt"]


def parsed(sentences=1500):
    random = np.random.default_rng(0)
    rows = conllu([("{}", *"____", *arc.split()) for arc in ("2 det", "3 nsubj", "0 root", "3 advmod")])
    choices = ["der", "ein"], NOUNS, VERBS, ["nie", "oft"]
    return write("text.conllu", "".join(rows.format(*map(random.choice, choices)) for _ in range(sentences)))


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_puts_words_near_their_class(kind):
    if kind in ("fasttext", "skipgram", "cbow"):
        pytest.importorskip("gensim")
    assert evalkit.embed(parsed(), out="v.vec", kind=kind, size=10, window=1, epochs=30) == 12
    vectors = Vectors.read(Path("v.vec")).of(NOUNS + VERBS)
    nearest = (vectors @ vectors.T - 2 * np.eye(8)).argmax(1)
    assert (nearest < 4).tolist() == [True] * 4 + [False] * 4


def test_binary_files_are_read_as_gensim_reads_them(cli):
    gensim = pytest.importorskip("gensim")
    cli("embed", parsed(200), "--out", "v.bin", "--size", 8, "--epochs", 1)
    theirs, ours = gensim.models.fasttext.load_facebook_vectors("v.bin"), Vectors.read(Path("v.bin"))
    for word in ("Häuser", "λόγος", "a"):
        assert np.allclose(ours.subwords.of(word), theirs[word], atol=1e-3)
    assert ours.of(["Häuser"]).any()
    theirs.save_word2vec_format("w.bin", binary=True)
    assert np.array_equal(Vectors.read(Path("w.bin")).matrix, ours.matrix)
    with pytest.raises(InputError, match="whole"):
        Vectors.read(write("cut.bin", Path("w.bin").read_bytes()[:100]))


def test_cooccurrences_are_weighted_by_distance_and_end_with_the_sentence():
    counts = glove.cooccurrences(write("t", "a b c\na rare b\n"), list("abc"), 2).toarray()
    assert counts.tolist() == [[0, 1.5, 0.5], [1.5, 0, 1], [0.5, 1, 0]]


def finite_differences(loss, weights, step=1e-5):
    """The gradient of `loss` at `weights`, by central differences in double precision."""
    weights = weights.astype(np.float64)
    gradient = np.zeros_like(weights)
    for index in np.ndindex(weights.shape):
        shift = np.zeros_like(weights)
        shift[index] = step
        gradient[index] = (loss(weights + shift) - loss(weights - shift)) / (2 * step)
    return gradient


@pytest.mark.parametrize("count", [0.5, 4, 30])  # the last has the full weight
def test_the_glove_gradient(count):
    word, context = 1, 2
    before = np.random.default_rng(0).normal(size=(2, 3, 5)).astype(np.float32)

    def loss(weights):
        *word_vector, word_bias = weights[0, word]
        *context_vector, context_bias = weights[1, context]
        error = np.dot(word_vector, context_vector) + word_bias + context_bias - np.log(count)
        return min(count / 10, 1) ** 0.75 * error**2

    after, squares = before.copy(), np.ones_like(before)
    entry = np.array([word], np.int32), np.array([context], np.int32), np.array([count], np.float32)
    assert glove.adagrad_pass(*entry, np.arange(1), after, squares) == pytest.approx(loss(before), rel=1e-4)
    gradient = finite_differences(loss, before) / 2  # GloVe leaves the factor of two to the learning rate
    assert np.allclose(squares, 1 + gradient**2, rtol=1e-4)
    assert np.allclose((before - after) * np.sqrt(squares) / glove._LEARNING_RATE, gradient, atol=1e-4)


def test_the_negative_sampling_gradient():
    # The second pair shares no row with the first, so it shows whether the kernel clears its buffer.
    words, targets = np.array([1, 4]), np.array([[2, 0, 3], [5, 6, 1]])
    before = np.random.default_rng(0).normal(size=(2, 7, 4)).astype(np.float32)

    def loss(weights):
        vectors, contexts = weights
        scores = np.einsum("pd,psd->ps", vectors[words], contexts[targets])
        return np.logaddexp(0, -scores[:, 0]).sum() + np.logaddexp(0, scores[:, 1:]).sum()

    rate = 0.1
    after = before.copy()
    dependencies.sgd_pass(words, targets, rate, *after, np.zeros(4, np.float32))
    assert np.allclose((before - after) / rate, finite_differences(loss, before), atol=1e-4)


def test_dependency_contexts():
    words, tree = ["sees", "with", "lens"], [(-1, "root"), (2, "case"), (0, "obl")]
    levy, komninos = (list(dependencies.pairs_of(words, tree, kind)) for kind in ("levy", "komninos"))
    assert [context for word, context in levy if word == "sees"] == ["obl:with lens"]
    assert ("lens", "obl:with⁻¹ sees") in levy
    assert [context for word, context in komninos if word == "sees"] == ["obl:with lens", "lens", "lens", "with"]


def test_what_cannot_be_embedded_says_why(monkeypatch):
    write("plain.txt", "Der Zug geht . \nDer Weg geht .\n")
    with pytest.raises(InputError, match="needs parsed CoNLL-U"):
        evalkit.embed("plain.txt", out="v.vec", kind="levy")
    with pytest.raises(InputError, match=r"b\.conllu:1: the head '9'"):
        evalkit.embed(
            write("b.conllu", parsed(1).read_text().replace("\t2\tdet", "\t9\tdet")), out="v.vec", kind="levy"
        )
    with pytest.raises(InputError, match="replace the input"):
        evalkit.embed("plain.txt", out="plain.txt", kind="glove")
    monkeypatch.setitem(sys.modules, "gensim.models", None)
    with pytest.raises(InputError, match=r"\[embed\]"):
        evalkit.embed("plain.txt", out="v.vec")
    assert not Path("v.vec").exists()
