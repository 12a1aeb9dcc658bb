"""The figure that a run puts first, its interval, and the model that it recommends."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import NEWS, PROSE, conllu, demo, documents, run, with_column, write, write_documents

import evalkit
from evalkit.metrics import significance
from evalkit.metrics.pooling import pooled
from evalkit.reports.comparison import comparisons_of


def test_folds_are_pooled_and_not_averaged():
    folds = pd.DataFrame({"system": "a", "words": [26, 218, 24], "accuracy": [100, 100 * 187 / 218, 100]})
    row = pooled(folds.assign(oov_words=[0, 10, 30], oov_accuracy=[np.nan, 100, 0]), ["system"]).loc["a"]
    assert (round(row["accuracy"], 2), row["oov_accuracy"]) == (88.43, 25)


def test_every_figure_of_a_run_comes_from_the_pooled_words():
    finished = evalkit.run(corpus=NEWS, systems="lookup,tnt", tasks="joint,lemma", out="out", jobs=1)
    assert finished.results["words"].nunique() > 1
    table = pd.read_csv("out/tables/accuracy-1.csv").set_index(["task", "system"])
    for comparison in comparisons_of(finished):
        for system, matches in comparison.matches.items():
            assert table.loc[(comparison.task, system), "accuracy"] == round(matches.score().accuracy, 4)
    joint, lemma = comparisons_of(finished)
    combined = pd.read_csv("out/tables/combined.csv").set_index("tagger")
    assert combined.loc["lookup", "lemma+joint"] == round(
        (joint.matches["lookup"] & lemma.matches["lookup"]).score().accuracy, 4
    )
    by_feature = pd.read_csv("out/tables/features-1-joint-all.csv").set_index("category")["tnt"]
    pos = [[tag.split("\t")[0] for tag in column.strings()] for column in (joint.gold, joint.answers["tnt"])]
    assert by_feature["POS"] == round(100 * np.equal(*pos).mean(), 4)


def test_intervals_over_few_documents_cover_the_truth():
    """Documents differ by five points, which their sentences do not show."""
    random, covered = np.random.default_rng(0), []
    for _ in range(1000):
        words = random.integers(200, 3000, random.integers(3, 8))
        right = random.binomial(words, random.normal(0.75, 0.05, len(words)))
        covered.append(
            abs(100 * right.sum() / words.sum() - 75) <= significance.half_interval_of_documents(right, words)
        )
    assert 0.93 < np.mean(covered) < 0.995


def test_the_interval_rests_on_the_unit_that_was_held_out():
    by_document, by_sentence = (
        comparisons_of(run(corpus=NEWS, tasks="pos", out=split, split=split))[0] for split in ("document", "random")
    )
    right, words = (
        np.bincount(by_document.document_of, values) for values in (by_document.matches["lookup"].right, None)
    )
    assert len(words) == 3
    assert by_document.half_interval("lookup") >= significance.half_interval_of_documents(right, words) > 0
    assert by_sentence.document_of is None and by_sentence.half_interval("lookup") > 0


def test_one_held_out_document_gets_no_interval():
    evalkit.run(corpus=NEWS, systems="lookup", tasks="pos", folds=1, out="out", jobs=1)
    assert pd.read_csv("out/tables/accuracy-1.csv")["±"].isna().all()
    assert "in one held-out document" in Path("out/report.html").read_text()


def test_on_perseus_the_interval_covers_the_figure_of_all_documents(real):
    """Each of the ten documents, lemmatized by a model of the other nine, gives 76.31 (benchmarks/intervals.py)."""
    covered = []
    for seed in range(10):
        finished = run(corpus=real / "la-perseus/train.conllu.gz", systems="lemmagen", tasks="lemma", seed=seed)
        (comparison,) = comparisons_of(finished)
        covered.append(abs(comparison.accuracy("lemmagen") - 76.31) <= comparison.half_interval("lemmagen"))
    assert sum(covered) >= 9


def test_the_best_training_data_for_one_test_set_is_recommended_and_saved(cli):
    prose = documents(PROSE)
    write("little.conllu", documents()[0]), write("alike.conllu", NEWS.read_text() + "".join(prose[1:]))
    write("test.conllu", prose[0])
    evaluations = ", ".join(
        f"{{ train = '{train}', test = 'test.conllu' }}" for train in ("little.conllu", "alike.conllu", NEWS)
    )
    finished = evalkit.run(
        write("s.toml", f"systems = 'lookup'\ntasks = 'pos'\nevaluations = [{evaluations}]"), out="out"
    )
    assert finished.summary["accuracy"].argmax() == 1
    assert finished.best["pos"].evaluations == [1]
    cli("tag", "out/models/pos", "test.conllu", "-o", "tagged.conllu")
    assert evalkit.score("test.conllu", "tagged.conllu")["f1"][0] == pytest.approx(finished.summary["accuracy"].max())
    assert "alike did best on this test data" in Path("out/report.html").read_text()


def test_training_data_is_not_preferred_for_the_categories_that_it_lacks():
    def only_number(cells):
        return next((feature for feature in cells[5].split("|") if feature.startswith("Number=")), "_")

    write("poor.conllu", with_column("".join(documents()[:4]), "feats", only_number))
    evaluations = ", ".join(f"{{ train = '{train}', test = '{PROSE}' }}" for train in ("poor.conllu", NEWS))
    finished = run(write("s.toml", f"systems = 'tnt'\ntasks = 'joint'\nevaluations = [{evaluations}]"))
    assert finished.summary["accuracy"].argmax() == 0
    assert finished.best["joint"].evaluations == [1]


def test_the_printed_command_trains_on_the_files_of_the_run():
    files = write_documents("stories", documents())
    files[3].rename("stories/the-night-train.conllu")
    finished = run(corpus="stories", test=PROSE, tasks="pos")
    assert finished.manifest.evaluations[1].folds[0].train_words == len(demo())
    shutil.copy(PROSE, "stories/train.conllu"), shutil.copy(PROSE, "stories/test.conllu")  # they came later
    assert set(evalkit.train("lookup", scenario="out/train-pos.toml", out="m").forms) == set(demo().forms.vocabulary)


def test_the_printed_command_keeps_the_folds_files_and_each_files_options():
    write("c/train.conllu", NEWS.read_bytes())
    write("c/test.txt", "Größe;NOUN\nüber;ADP\n".encode("cp1252"))
    run(corpus="c", folds=1, tasks="pos", encoding="c/test.txt=cp1252", columns="c/test.txt=form,upos")
    forms = evalkit.train("lookup", scenario="out/train-pos.toml", out="m").forms
    assert set(forms) == {*demo().forms.vocabulary, "Größe", "über"}


def test_corpora_that_are_only_named_alike_are_not_in_domain():
    write("old/letters.conllu", NEWS.read_bytes()), write("letters/a.conllu", PROSE.read_bytes())
    (evaluation,) = run(train="old/letters.conllu", test="letters", tasks="pos").manifest.evaluations
    assert not evaluation.in_domain and evaluation.train != evaluation.test
    write("letters/train.conllu", NEWS.read_bytes()), Path("letters/a.conllu").rename("letters/test.conllu")
    assert run(train="letters", test="./letters/", tasks="pos").manifest.evaluations[0].in_domain


@pytest.mark.parametrize(("copied", "scored"), [("feats", "upos"), ("upos", "feats")])
def test_a_copied_layer_gives_no_figure_to_a_pair_that_it_is_half_of(copied, scored):
    gold = conllu([("a", "_", "NOUN", "_", "Case=Nom"), ("b", "_", "VERB", "_", "Mood=Ind")])
    predicted = with_column(gold, scored, {"upos": "NOUN", "feats": "Case=Nom"}[scored])
    scores = evalkit.score(write("gold.conllu", gold), write("p.conllu", predicted)).set_index("layer")
    assert scores.loc[scored, "f1"] == 50
    assert scores.loc[[copied, "upos+feats"], "f1"].isna().all() and copied in scores.loc["upos+feats", "note"]
