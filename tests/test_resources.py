import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import NEWS, PROSE, TINY_NETWORK, accuracy, conllu, demo, run, write
from hypothesis import given
from hypothesis import strategies as st

import evalkit
from evalkit import InputError
from evalkit.corpora.corpus import Corpus
from evalkit.corpora.overlap import touched_sentences
from evalkit.resources.lexicon import Lexicon
from evalkit.resources.vectors import Vectors
from evalkit.training import registry

FORMS = ["rosam", "amat", "cano", "nusquam"]
TABLES = {
    "plain.tsv": "rosam\tNN\trosa\namat\tVV\tamo\ncano\tVV\tcano\ncano\tAJ\tcanus\n",
    "lemma-first.csv": "My lexicon\r\n\r\nLemma;FORM;Tag\r\nrosa;rosam;NN\r\n;;\r\n"
    "amo;amat;VV\r\ncano;cano;VV\r\ncanus;cano;AJ\r\n",
    "unimorph": "rosa\trosam\tN;ACC;SG\n\namo\tamat\tV;IND;3;SG\n\ncano\tcano\tV;IND;1;SG\n\ncanus\tcano\tADJ;ABL;SG\n",
    "corpus.conllu": conllu(
        [("rosam", "rosa", "NOUN"), ("amat", "amo", "VERB"), ("cano", "cano", "VERB")], [("cano", "canus", "ADJ")]
    ),
}


@pytest.mark.parametrize("name", TABLES)
def test_every_kind_of_lexicon_gives_the_same_entries(name):
    lexicon = Lexicon.read([write(name, TABLES[name])])
    assert list(lexicon.lemmas_of(FORMS)) == [{"rosa": 1}, {"amo": 1}, {"cano": 0.5, "canus": 0.5}, {}]
    classes, likeliest = lexicon.feature_keys(FORMS).T[:2]
    assert len(set(classes)) == 4
    assert likeliest[1] == likeliest[2] != likeliest[0]


def test_lexicons_are_merged_and_spelling_is_ignored_where_named():
    paths = [write("a.txt", "uolo\niam\n"), write("b.tsv", "form\ttag\nRoma\tNE\n")]
    forms = ["volo", "jam", "Iam", "roma", "Roma"]
    assert Lexicon.read(paths).covers(forms).tolist() == [False, False, True, False, True]
    assert Lexicon.read(paths, ["case", "uv-ij"]).covers(forms).all()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.tsv", "form\ttag\na\tX\n\tY\n", "a.tsv:3: an entry with no form"),
        ("a.csv", "form,tag\na,X\nb,Y,Z\n", "a.csv:3: 3 cells under a header of 2"),
        ("a.tsv", "rosa\trosam\tNN\nrosa\trosae\tNN\nrosa\trosis\tNN\n", "lemmas seem to stand before its forms"),
        ("a.tsv", "My lexicon\t\nrosa\tNN\nrosae\tNN\n", "a.tsv:1: 'My lexicon'"),
        ("a.csv", 'form,lemma\n"Haus\nboot",Haus\n', "a.csv:2: a quote that is not closed, or a tab or line break"),
        ("a.tsv", "form\ttag\n", "no entries"),
        ("a.vec", "2 3\na 1 2 3\nb 1 2\n", "a.vec:3: not a word with 3 numbers"),
        ("a.vec", "a 1.0 2.0\nb 1.0 2.0 3.0\n", "a.vec:2: not a word with 2 numbers"),
        ("a.vec", "a 1 nan\n", "a.vec:1: not a word"),
        ("a.vec", "3 2\na 1 2\n", "1 vector where its first line says 3"),
    ],
)
def test_bad_resources_are_refused_with_their_line(name, content, message):
    path = write(name, content)
    with pytest.raises(InputError, match=message):
        Vectors.read(path) if name.endswith("vec") else Lexicon.read([path])


@given(st.integers(2, 5), st.integers(2, 6), st.booleans(), st.sampled_from(["\n", " \n", "\r\n"]))
def test_text_vectors_are_read_with_or_without_a_header(words, width, has_header, end):
    matrix = np.random.default_rng(words).normal(size=(words, width))
    header = [f"{words} {width}"] if has_header else []
    lines = header + [f"w{n} {' '.join(map(str, row))}" for n, row in enumerate(matrix)]
    vectors = Vectors.read(write("v.txt", end.join(lines) + end))
    assert np.allclose(vectors.matrix[:-1], matrix / np.linalg.norm(matrix, axis=1, keepdims=True), atol=1e-3)
    listed, capital, absent = vectors.of(["w1", "W1", "none"])
    assert listed.any() and np.array_equal(listed, capital) and not absent.any()


def invented(start, count):
    """Nothing in a word or in its context tells its tag."""
    random = np.random.default_rng(start)
    forms = ["".join(random.choice(list("abcdefgh"), 9)) for _ in range(count)]
    return forms, ["AB"[n % 2] for n in range(count)]


@pytest.mark.parametrize("resource", ["lexicons", "vectors"])
@pytest.mark.parametrize("system", ["crf", "lemmatag", "blstm"])
def test_a_resource_tells_the_tags_of_words_that_training_never_had(trainer, system, resource):
    forms, tags = invented(0, 400)
    rows = {"lexicons": "{}\t{}", "vectors": "{} {} 0.5"}[resource].format
    other_tagset = {"lexicons": {"A": "NOUN", "B": "VERB"}, "vectors": {"A": 1, "B": -1}}[resource]
    path = write("resource.txt", "".join(rows(f, other_tagset[t]) + "\n" for f, t in zip(forms, tags, strict=True)))
    corpus = Corpus.of([[form] for form in forms], pos=[[tag] for tag in tags])
    train, test = corpus.take(np.arange(300)), corpus.take(np.arange(300, 400))
    options = {} if system == "crf" else TINY_NETWORK | {"epochs": 8, "learning_rate": 0.02}
    scores = [
        accuracy(test["pos"], trainer.predict(trainer.fit(adapter, "pos", train), "pos", test))
        for adapter in (registry.build(system, {system: options | more}) for more in ({}, {resource: path}))
    ]
    assert scores[0] < 70 and scores[1] > 95


@pytest.mark.parametrize("system", ["lat", "lemmatag"])
def test_a_lexicon_gives_lemmas_that_no_edit_could(trainer, system):
    forms, lemmas = invented(0, 200)[0], invented(1, 200)[0]
    path = write("l.tsv", "form\tlemma\n" + "".join(f"{f}\t{lemma}\n" for f, lemma in zip(forms, lemmas, strict=True)))
    corpus = Corpus.of([[form] for form in forms[:190]], lemma=[[lemma] for lemma in lemmas[:190]])
    options = {"lexicons": path} | ({} if system == "lat" else TINY_NETWORK | {"epochs": 8, "learning_rate": 0.02})
    key = trainer.fit(registry.build(system, {system: options}), "lemma", corpus)
    assert trainer.predict(key, "lemma", Corpus.of([forms[190:]])).strings() == lemmas[190:]


def test_content_is_the_key_and_a_saved_model_outlives_the_files(trainer):
    def key():
        return trainer.fit(registry.build("crf", lexicons=lexicon, vectors=vectors), "pos", demo("news", 20))

    lexicon = Path(shutil.copy(PROSE, "l.conllu"))
    vectors = write("v.vec", "der 1 0\ndie 0 1\n")
    first = key()
    lexicon = lexicon.rename("moved.conllu")
    assert key() == first
    write("v.vec", "der 1 0\ndas 0 1\nist 1 1\n")
    assert key() != first
    before = evalkit.train("crf", train=NEWS, lexicons=lexicon, vectors=vectors, tasks="pos", out="m").tag(
        demo("prose").sentences()
    )
    lexicon.unlink()
    vectors.unlink()
    shutil.rmtree("home")
    assert evalkit.SavedModel.open("m").tag(demo("prose").sentences()).equals(before)


def test_shared_sentences_are_found_in_other_editions():
    long = "arma virumque cano Troiae qui primus ab oris Italiam fato".split()
    resource = Corpus.of([["Jam", "venit", "."], long[:5], long[5:], ["venit", "iam"], ["cano"]])
    assert (
        touched_sentences(resource, [Corpus.of([["iam", "uenit"], [*long[:3], ",", *long[3:]]])]).tolist()
        == [True] * 3 + [False] * 2
    )


def test_a_lexicon_that_holds_the_test_part_gives_nothing_away():
    half = conllu(*[[(form, form, "X") for form in sentence[::-1]] for sentence in demo("prose", 3).sentences()])
    write("both/a.conllu", PROSE.read_text())
    write("both/b.conllu", half)
    write("rest.conllu", half)
    runs = [
        run(train=NEWS, test=PROSE, systems="crf", tasks="pos", lexicons=name, out=f"r-{name}")
        for name in ("both", "rest.conllu")
    ]
    assert runs[0].results["accuracy"].tolist() == runs[1].results["accuracy"].tolist()
    assert runs[0].results["system"].tolist() == ["crf", "crf without both"]
    assert f"{demo('prose').n_sentences} that the test data has too" in runs[0].manifest.evaluations[0].notes[-1]
    evalkit.report("r-both")
    gains = Path("r-both/tables/resources-1.csv").read_text().splitlines()[1].split(",")
    assert gains[:3] == ["pos", "crf", "both"]
    assert float(gains[5]) == pytest.approx(-runs[0].results["accuracy"].diff()[1], abs=1e-3)


def test_coverage_leaves_out_numerals_and_punctuation(cli):
    write("c.conllu", conllu([(form, form, "X") for form in ["Vir", "vir", "et", "XIV", "12", ",", "vir", "canis"]]))
    write("words.txt", "uir\net\n")
    row = evalkit.check("c.conllu", lexicons="words.txt", spelling="uv-ij").coverage.iloc[0]
    assert (row["words"], row["of_words"], row["of_forms"], row["most_missed"]) == (5, 80, 75, "canis")
    assert "20.00" in cli("check", "c.conllu", "--lexicon", "words.txt").stdout
