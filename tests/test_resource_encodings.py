"""Vectors with a few invalid words, and lexicons and vectors in other encodings."""

import gzip

import numpy as np
import pytest
from helpers import NEWS, PROSE, demo, plan, run, write

import evalkit
from evalkit import InputError
from evalkit.contract import Task
from evalkit.resources.vectors import Vectors
from evalkit.runner import recipes
from evalkit.scenario.schema import Scenario

WORDS = [f"wört{number}".encode() for number in range(20)]
CUT = "grüß".encode()[:-1]
LEXICONS = {
    "table": "form\ttag\tlemma\nZüge\tNN\tZug\n",
    "UniMorph": "Zug\tZüge\tN;NOM;PL\n",
    "corpus": "1\tZüge\tZug\tNOUN\t_\t_\t_\t_\t_\t_\n\n",
}


def vectors(words, is_binary=False):
    rows = np.random.default_rng(0).normal(size=(len(words), 4)).astype(np.float32)
    numbers = [row.tobytes() if is_binary else " ".join(map(str, row)).encode() for row in rows]
    return b"%d 4\n" % len(words) + b"".join(b"%s %s\n" % pair for pair in zip(words, numbers, strict=True))


@pytest.fixture(params=["text", "binary"])
def is_binary(request):
    return request.param == "binary" and bool(pytest.importorskip("gensim"))


def test_a_few_invalid_words_are_skipped_and_counted(is_binary):
    read = Vectors.read(write("v.vec", vectors([*WORDS[:3], CUT, *WORDS[3:]], is_binary)))
    whole = Vectors.read(write("w.vec", vectors([*WORDS[:3], b"whole", *WORDS[3:]], is_binary)))
    assert read.note == "Skipped in v.vec, as not valid utf-8: 1 of 21 words (number 4)." and not whole.note
    assert np.array_equal(read.matrix, np.delete(whole.matrix, 3, 0))


def test_a_run_notes_the_skipped_words_once_also_if_the_store_has_the_vectors():
    write("v.vec", vectors([*WORDS, CUT]))
    for out in ("first", "second"):
        finished = run(corpus=PROSE, systems="crf", tasks="pos", folds=2, vectors="v.vec", out=out)
        assert finished.manifest.notes == ["Skipped in v.vec, as not valid utf-8: 1 of 21 words (number 21)."]


def test_more_are_refused_and_the_advice_works(is_binary):
    path = write("v.vec", vectors([word.decode().encode("cp1252") for word in WORDS], is_binary))
    with pytest.raises(InputError, match=r"not utf-8 text, in 20 of 20 words.*--encoding .*v.vec=cp1252"):
        Vectors.read(path)
    assert Vectors.read(path, encoding="cp1252").of(["wört7"]).any()


def test_the_limit_is_five_words_in_a_small_file():
    assert "5 of 25" in Vectors.read(write("v.vec", vectors([*WORDS, *[CUT] * 5]))).note
    with pytest.raises(InputError, match="6 of 26"):
        Vectors.read(write("w.vec", vectors([*WORDS, *[CUT] * 6])))


@pytest.mark.parametrize("kind", LEXICONS)
def test_a_named_encoding_reaches_a_lexicon(trainer, kind):
    write("old/l.txt.gz", gzip.compress(LEXICONS[kind].encode("cp1252")))
    settings = {"systems": "lat", "corpus": NEWS, "tasks": "lemma", "lexicons": "old/l.txt.gz"}
    for path in ("old", "old/l.txt.gz"):
        systems = plan(**settings, encoding=f"{path}=cp1252").systems[Task.LEMMA]
        assert systems["lat"].resources(trainer).lexicon(trainer).covers(["Züge"]).all()
        assert systems["lat without l"] == Scenario.load().system("lat")
    text = write("a.conllu", LEXICONS["corpus"])
    checked = evalkit.check(text, lexicons="old/l.txt.gz", encoding="old/l.txt.gz=cp1252")
    assert checked.tables["coverage"].rows[0][3] == 100


def test_it_reaches_the_members_that_a_system_makes_itself(trainer):
    write("v.vec", vectors([word.decode().encode("cp1252") for word in WORDS]))
    write(
        "s.toml", 'encoding = "v.vec=cp1252"\n[options.auto]\nvectors = "v.vec"\n[options.lemmatag]\nvectors = "v.vec"'
    )
    scenario = Scenario.load("s.toml")
    made = [*scenario.system("auto").members(), *(one for one, _, _ in scenario.system("lemmatag")._partners(demo()))]
    with_vectors = [system for system in made if getattr(system, "vectors", None)]
    assert len(with_vectors) >= 5
    assert all(system.resources(trainer).vectors(trainer).of(["wört7"]).any() for system in with_vectors)


def test_the_scenario_that_a_run_leaves_keeps_the_encoding(monkeypatch):
    write("l.conllu", PROSE.read_text(encoding="utf-8").encode("cp1252", "replace"))
    settings = {"train": NEWS, "test": PROSE, "tasks": "lemma", "lexicons": "l.conllu", "encoding": "l.conllu=cp1252"}
    planned = plan(**settings, systems="lat")
    _, scenario = recipes.to_train(planned, planned.evaluations[0], {Task.LEMMA: "lat"})
    monkeypatch.chdir(write("elsewhere/s.toml", scenario).parent)
    assert Scenario.load("s.toml").system("lat").encodings == planned.systems[Task.LEMMA]["lat"].encodings != ()
