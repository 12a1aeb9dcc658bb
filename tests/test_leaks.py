"""No text is on both sides of a split, and each is read once."""

import gzip
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import (
    NEWS,
    PROSE,
    conllu,
    demo,
    documents,
    figures,
    load,
    notes,
    plan,
    run,
    with_column,
    write,
    write_documents,
)

import evalkit
from evalkit import InputError


@pytest.fixture
def clean():
    write_documents("c", documents())
    return figures(run(corpus="c", out="clean"))


def as_table(text, columns=("form", "upos")):
    corpus = load(write("twin.conllu", text))
    rows = zip(*(corpus[name].strings() for name in columns), strict=True)
    return "".join("\t".join(row) + "\n" for row in [columns, *rows])


@pytest.mark.parametrize("kind", ["backup", "renamed", "packed", "table", "joined"])
def test_a_copy_is_read_once_and_named(clean, kind):
    for number, text in enumerate(documents() if kind != "joined" else [NEWS.read_text()]):
        name, content = {
            "backup": (f"00-backup/{number:02}.conllu", text),
            "renamed": (f"Copy of {number}.conllu", text),
            "packed": (f"{number:02}.conllu.gz", gzip.compress(text.encode())),
            "table": (f"{number:02}.tsv", as_table(text)),
            "joined": ("everything.conllu", text),
        }[kind]
        copy = write(f"c/{name}", content)
    finished = run(corpus="c")
    assert figures(finished) == clean
    assert "Read once" in notes(finished)
    assert kind == "joined" or copy.name in set(evalkit.check("c").problems["file"].map(lambda file: Path(file).name))


def test_twins_give_each_other_the_layers_that_they_lack():
    text = documents()[0]
    write("c/a.conllu", with_column(text, "lemma", "_")), write("c/a.tsv", as_table(text, ("form", "lemma")))
    assert (
        plan(corpus="c").evaluations[0].reading.corpus["lemma"].digest == load(write("a.conllu", text))["lemma"].digest
    )


def test_two_drafts_of_one_sample_are_refused_unless_they_hardly_differ():
    sentences = [sentence + "\n\n" for sentence in PROSE.read_text().replace("# newdoc", "#").split("\n\n")[:80]]
    write("mine/a.conllu", "".join(sentences))
    later = "".join(sentences[:40] + sentences[45:])
    write("mine/b.conllu", later.replace("\tNOUN\t", "\tX\t"))
    message = "mine/a.conllu and mine/b.conllu hold mostly the same sentences, but differ in the upos of"
    with pytest.raises(InputError, match=message):
        evalkit.train("lookup", train="mine", out="m")
    assert any(message in text for text in evalkit.check("mine").problems["problem"])
    write("mine/b.conllu", later.replace("\tNOUN\t", "\tX\t", 1))
    assert evalkit.train("lookup", train="mine", out="m", calibrate=False).fields


def test_long_copies_that_disagree_are_refused_but_short_texts_may_repeat(clean):
    write("c/old/a.conllu", documents()[2].replace("\tNOUN\t", "\tX\t", 1))
    with pytest.raises(
        InputError, match=r"c/02.conllu and c/old/a.conllu hold the same text, but differ in the upos of 1 word"
    ):
        run(corpus="c")
    with pytest.raises(InputError, match="hold the same text"):
        evalkit.train("lookup", train=["c/02.conllu", "c/old"], out="m")
    shutil.rmtree("c/old")
    for name, tag in (("x", "NOUN"), ("y", "X"), ("z", "X")):
        write(f"c/{name}.conllu", conllu([("In", "in", "ADP"), ("nomine", "nomen", tag)]))
    assert run(corpus="c").manifest.corpora[0].words == len(demo()) + 6


def test_what_tag_wrote_into_a_corpus_is_no_gold_until_it_is_edited(clean, cli):
    write("c/raw.txt", "Der Zug hält nicht. Er fährt weiter.\n"), shutil.copytree("c", "c/backup")
    cli("train", "lookup", "--train", PROSE, "--out", "m")
    for _ in range(2):
        cli("tag", "m", "c", "-o", "c/tagged")
    assert len(list(Path("c/tagged").rglob("*.conllu"))) == 2 * (len(documents()) + 1)
    finished = run(corpus="c")
    assert figures(finished) == clean and "unedited output of evalkit tag" in notes(finished)
    write("c/tagged/raw.conllu", Path("c/tagged/raw.conllu").read_text().replace("NOUN", "X", 1))
    cli("tag", "m", write("elsewhere.txt", "Ein neuer Text steht hier."), "-o", "c/new.conllu")
    assert run(corpus="c").manifest.corpora[0].words == len(demo()) + 9


@pytest.mark.parametrize("seed", range(4))
def test_documents_that_share_most_sentences_stay_on_one_side(seed):
    write_documents("c", documents())
    write_documents("c/drafts", ["\n\n".join(text.split("\n\n")[2:]) for text in documents()])
    (evaluation,) = plan(corpus="c", seed=seed).evaluations
    assert "whole documents" in evaluation.method and "Kept on one side" in " ".join(evaluation.notes)
    for fold in evaluation.folds:
        assert not set(map(tuple, fold.test.sentences())) & set(map(tuple, fold.train.sentences()))


def test_a_test_document_is_dropped_from_other_training_data():
    write("more.conllu", NEWS.read_text() + documents(PROSE)[0])
    finished = run(train="more.conllu", test=PROSE)
    assert figures(finished) == figures(run(train=NEWS, test=PROSE, out="clean"))
    assert "Dropped from the training data" in notes(finished)
    assert figures(run(corpus=PROSE, train="more.conllu")) == figures(run(corpus=PROSE, train=NEWS, out="clean"))
    with pytest.raises(InputError, match="both training and test data"):
        run(train=write("copy.tsv", as_table(PROSE.read_text())), test=PROSE, tasks="pos")


def test_development_data_loses_the_sentences_of_the_test_part():
    first, *rest = documents(PROSE)
    write("test.conllu", first), write("sample.conllu", PROSE.read_text())
    (evaluation,) = plan(train=NEWS, test="test.conllu", development="sample.conllu").evaluations
    assert evaluation.folds[0].train.development.sentences() == load(write("rest.conllu", "".join(rest))).sentences()
    assert f"development data: {load('test.conllu').n_sentences} sentences" in " ".join(evaluation.notes)
    (evaluation,) = plan(train=NEWS, test=PROSE, development="sample.conllu").evaluations
    assert evaluation.folds[0].train.development is None
    for fold in plan(corpus=PROSE, development="sample.conllu").evaluations[0].folds:
        assert fold.train.development.n_sentences == fold.train.n_sentences


@pytest.mark.parametrize("split", [None, "document"])
def test_a_fold_never_tests_on_most_of_the_corpus(split):
    write("c/long.conllu", re.sub(r"# newdoc.*\n", "", NEWS.read_text()))
    write_documents("c", [sentence + "\n\n" for sentence in PROSE.read_text().split("\n\n")[:20]])
    (evaluation,) = plan(corpus="c", split=split, folds=5).evaluations
    assert all(len(fold.train) > 5 * len(fold.test) for fold in evaluation.folds)
    assert ("Sentences are held out, not documents" in " ".join(evaluation.notes)) == (split is None)


def test_a_seed_keeps_its_folds_on_a_clean_corpus(real):
    """The first release held out so many words."""
    folds = plan(corpus=real / "la-perseus/train.conllu.gz").evaluations[0].folds
    assert [len(fold.test) for fold in folds] == [2003, 1915, 2066]


def test_a_file_system_without_inodes_loses_no_file(clean, monkeypatch, cli):
    real_stat = Path.stat

    def without_inode(path, **options):
        status = real_stat(path, **options)
        return type(status)((status.st_mode, 0, *status[2:]), {"st_mtime_ns": status.st_mtime_ns})

    monkeypatch.setattr(Path, "stat", without_inode)
    assert figures(run(corpus="c")) == clean
    assert np.isfinite(run(train="c", test=PROSE).summary["accuracy"]).all()
    write("old.conllu", "old")
    cli("tag", "out/models/pos", "c/00.conllu", "-o", "old.conllu")
    assert "replace the input" in cli("tag", "out/models/pos", "c/00.conllu", "-o", "c/../c/00.conllu", code=1).stderr
