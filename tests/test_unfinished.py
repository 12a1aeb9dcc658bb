"""Corpora that are still being annotated."""

from itertools import count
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
from evalkit.corpora.folders import list_sources
from evalkit.corpora.gold import read_gold

SENTENCES = [text + "\n\n" for text in NEWS.read_text().strip().split("\n\n")]


def gold(path):
    return read_gold(list_sources(write("a.conllu", path) if isinstance(path, str) else path))


@pytest.mark.parametrize(
    "is_done", [lambda n: n < 100, lambda n: n >= 150, lambda n: n % 2, lambda n: n != 3, lambda n: n < 12]
)
def test_sentences_without_their_features_are_not_annotated(is_done):
    text = "".join(one if is_done(n) else with_column(one, "feats", "_") for n, one in enumerate(SENTENCES))
    reading = gold(text)
    done = np.array([bool(is_done(n)) for n in range(len(SENTENCES))])[reading.corpus.sentence_of]
    assert reading.corpus["feats"].annotated.tolist() == done.tolist()
    assert f"{np.count_nonzero(~done):,} words" in reading.notes[0]
    assert evalkit.check("a.conllu").layers.set_index("layer").loc["feats", "coverage"] == pytest.approx(
        100 * done.mean()
    )


def test_a_table_without_sentence_marks_may_be_unfinished_too():
    corpus = load(NEWS)
    rows = zip(
        corpus.forms.strings(), corpus["upos"].strings(), corpus["feats"].strings()[:1000] + [""] * 2000, strict=False
    )
    annotated = (
        gold(write("a.tsv", "form\tpos\tfeats\n" + "".join("\t".join(row) + "\n" for row in rows)))
        .corpus["feats"]
        .annotated
    )
    # The table is split at its punctuation, and the few bare words that end the last sentence begun prove nothing.
    next_sentence = corpus.forms.strings().index(".", 1000) + 1
    assert annotated[:995].all() and not annotated[next_sentence:].any()


def test_unfinished_features_are_neither_learned_nor_scored():
    done, rest = "".join(documents()[:6]), documents()[6:]
    write("done.conllu", done), write_documents("half", [done, *(with_column(text, "feats", "_") for text in rest)])
    for finished, half in (
        ({"train": name, "test": PROSE} for name in ("done.conllu", "half")),
        ({"train": PROSE, "test": name} for name in ("done.conllu", "half")),
    ):
        assert figures(run(**half, tasks="joint", systems="tnt")) == figures(
            run(**finished, tasks="joint", systems="tnt")
        )
    evalkit.tag(evalkit.train("tnt", train=PROSE, out="m").folder, "half", "tagged")
    evalkit.tag("m", "done.conllu", "one.conllu")
    whole, part = (
        evalkit.score(*pair).set_index("layer").loc["feats", ["words", "f1"]]
        for pair in (("half", "tagged"), ("done.conllu", "one.conllu"))
    )
    assert whole.tolist() == part.tolist()


def test_finished_treebanks_keep_their_featureless_sentences(real):
    for path in [*real.glob("*/test*.conllu.gz"), *real.glob("*/dev.conllu.gz")]:
        reading = gold(path)
        assert reading.corpus["feats"].annotated.all() and not reading.notes, path


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("annotated", [6, 2, 1])
def test_folds_are_drawn_from_what_is_annotated(annotated, seed):
    write_documents(
        "c", [text if n < annotated else with_column(text, "lemma", "_") for n, text in enumerate(documents())]
    )
    (evaluation,) = plan(corpus="c", seed=seed).evaluations
    assert evaluation.tasks == ["pos", "joint", "lemma"]
    assert all(part["lemma"].annotated.sum() >= 5 for fold in evaluation.folds for part in (fold.train, fold.test))
    assert ("whole documents" in evaluation.method) == (annotated > 1)


def test_k_folds_each_get_some_of_a_rare_layer():
    write("a.conllu", "".join(one if n < 6 else with_column(one, "lemma", "_") for n, one in enumerate(SENTENCES)))
    (evaluation,) = plan(corpus="a.conllu", split="kfold", folds=5).evaluations
    assert "lemma" in evaluation.tasks and sum(len(fold.test) for fold in evaluation.folds) == len(demo())


@pytest.mark.parametrize("mark", ["0", "<unknown>", "--", "?", "fehlt"])
def test_a_placeholder_lemma_stops_what_uses_lemmas_until_it_is_named(cli, mark):
    numbers = count()
    write("a.conllu", with_column(NEWS.read_text(), "lemma", lambda cells: mark if next(numbers) % 10 else cells[2]))
    for command in (
        ["run", "--corpus"],
        ["train", "lat", "--out", "m", "--train"],
        ["split", "--out", "s", "--corpus"],
    ):
        assert f"the lemma {mark} stands for" in cli(*command, "a.conllu", code=1).stderr
    assert "--missing" in cli("score", "a.conllu", NEWS, code=1).stderr
    assert "--missing" in cli("check", "a.conllu").stdout
    assert (
        "No problems" not in cli("check", "a.conllu").stdout
        and "placeholder" not in cli("check", "a.conllu", "--missing", mark).stdout
    )
    assert "lemma" not in plan(corpus="a.conllu", systems="tnt").evaluations[0].folds[0].train
    write(
        "b.conllu",
        with_column(
            Path("a.conllu").read_text(), "lemma", lambda cells: "_" if cells[2] == mark != cells[1] else cells[2]
        ),
    )
    finished = run(train="a.conllu", test=PROSE, missing=mark)
    assert figures(finished) == figures(run(train="b.conllu", test=PROSE)) and f"since it is {mark}" in notes(finished)


def test_a_rare_placeholder_is_pointed_out_and_real_lemmas_are_not():
    def lemma(cells):
        is_foreign = cells[3] in ("NOUN", "VERB")
        return (
            "--"
            if cells[3] == "PUNCT"
            else "greek.expression"
            if is_foreign
            else "@card@"
            if cells[1].isdigit()
            else cells[2]
        )

    assert "placeholder" not in set(
        evalkit.check(write("a.conllu", with_column(NEWS.read_text(), "lemma", lemma))).problems["kind"]
    )
    write(
        "b.conllu",
        with_column(NEWS.read_text(), "lemma", lambda cells: "<unknown>" if cells[3] == "PROPN" else cells[2]),
    )
    assert "placeholder" in set(evalkit.check("b.conllu").problems["kind"])
    assert "the lemma <unknown>" in notes(run(corpus="b.conllu"))


def test_a_placeholder_tag_stops_a_run_but_a_tagset_of_numbers_does_not():
    numbers = count()
    write("a.conllu", with_column(NEWS.read_text(), "upos", lambda cells: "?" if next(numbers) % 2 else cells[3]))
    with pytest.raises(InputError, match=r"the upos \? stands for"):
        plan(corpus="a.conllu")
    tags = ["NOUN", *sorted(set(load(NEWS)["upos"].vocabulary) - {"NOUN"})]
    write("b.conllu", with_column(NEWS.read_text(), "xpos", lambda cells: str(tags.index(cells[3]))))
    assert "0" in plan(corpus="b.conllu", pos="xpos").evaluations[0].folds[0].train["pos"].vocabulary


@pytest.mark.parametrize("numbering", ["corpus", "sentence"])
def test_ids_in_a_tag_column_stop_only_what_uses_it(numbering):
    numbers = count()
    write(
        "a.conllu",
        with_column(
            NEWS.read_text(), "xpos", lambda cells: f"{cells[4]}|{next(numbers)}" if numbering == "corpus" else cells[0]
        ),
    )
    with pytest.raises(InputError, match=r"XPOS .* probably holds IDs"):
        plan(corpus="a.conllu", pos="xpos")
    assert figures(run(corpus="a.conllu")) == figures(run(corpus=NEWS))


def test_withheld_text_is_left_out_or_refused():
    write("all.conllu", with_column(NEWS.read_text(), "form", "_"))
    with pytest.raises(InputError, match="100% of the words have the form _"):
        plan(corpus="all.conllu")
    write("some.conllu", with_column(documents(PROSE)[0], "form", "_") + NEWS.read_text())
    finished = run(corpus="some.conllu")
    assert "all their forms are _" in notes(finished) and figures(finished) == figures(run(corpus=NEWS, out="clean"))


def test_check_points_out_xml_entities():
    problems = evalkit.check(write("a.conllu", conllu([("a", "a", "X"), ("&lt;b&gt;", "b", "X")]))).problems
    assert problems[["line", "kind"]].to_numpy().tolist() == [[2, "XML entity"]]


def test_files_whose_upos_is_all_x_are_a_placeholder():
    texts = documents()
    write_documents("c", [with_column(text, "upos", "X") if number % 2 else text for number, text in enumerate(texts)])
    with pytest.raises(evalkit.InputError, match="--missing X"):
        evalkit.train("lookup", train="c", out="m")
    foreign = with_column(NEWS.read_text(), "upos", lambda cells: "X" if cells[3] == "NOUN" else cells[3])
    assert "upos" in evalkit.train("lookup", train=write("foreign.conllu", foreign), out="m").fields


def test_score_points_out_a_placeholder_below_the_limit(cli):
    first, *rest = documents()
    gold = write("gold.conllu", with_column(first, "lemma", "TODO") + "".join(rest))
    assert "--missing TODO" in cli("score", gold, NEWS).stderr
