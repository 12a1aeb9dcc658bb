"""Every error, in `errors.csv` and in the lists of confusions."""

from pathlib import Path

import pandas as pd
from helpers import NEWS, PROSE, conllu, run, write

import evalkit
from evalkit.support.paths import short_names


def test_errors_csv_has_each_error_with_its_sentence_and_its_place():
    house, runs = ("Häuser", "Haus", "NOUN", "_", "Case=Nom"), ("läuft", "laufen", "VERB", "_", "Mood=Ind")
    write("train.conllu", conllu([house, runs], [house, house]))
    wrong_case, unannotated = (*house[:4], "Case=Acc"), ("läuft", "_", *runs[2:])
    test = write("test.conllu", conllu([("=1+1", "@x", *house[2:]), runs], [unannotated, wrong_case, runs]))
    finished = evalkit.run(train="train.conllu", test=test, systems="lookup", out="out", jobs=1)
    name = finished.manifest.evaluations[0].name
    assert Path("out/errors.csv").read_bytes().decode().splitlines() == [
        "\ufeffevaluation,task,system,fold,form,gold,predicted,oov,sentence,file,line",
        f"{name},lemma,lookup,1,'=1+1,'@x,'=1+1,True,⟦=1+1⟧ läuft,{test},1",
        f"{name},joint,lookup,1,Häuser,NOUN Case=Acc,NOUN Case=Nom,False,läuft ⟦Häuser⟧ läuft,{test},5",
    ]
    assert finished.errors[["form", "gold", "line"]].to_numpy().tolist() == [
        ["=1+1", "@x", 1],
        ["Häuser", "NOUN Case=Acc", 5],
    ]


def test_the_errors_of_each_system_and_fold_are_those_that_its_score_counts(monkeypatch):
    monkeypatch.setattr("evalkit.artifacts.errors._ROWS_AT_ONCE", 50)
    finished = run(corpus=NEWS, test=PROSE, systems="lookup,tnt", folds=2)
    keys = ["evaluation", "task", "system", "fold"]
    results = finished.results.set_index(keys)
    wrong = (results["words"] * (1 - results["accuracy"] / 100)).round()
    assert finished.errors.groupby(keys).size().to_dict() == wrong.to_dict() and wrong.max() > 100
    lines = {str(path): path.read_text().split("\n") for path in (NEWS, PROSE)}
    for error in finished.errors.itertuples():
        assert lines[error.file][error.line - 1].split("\t")[1] == error.form and f"⟦{error.form}⟧" in error.sentence


def test_a_run_without_errors_has_a_list_without_rows():
    word = ("cat", "cat", "NOUN")
    write("train.conllu", conllu([word], [word, word, word]))
    write("test.conllu", conllu([word, word]))
    finished = evalkit.run(train="train.conllu", test="test.conllu", systems="lookup", out="out", jobs=1)
    assert list(pd.read_csv("out/errors.csv")) == list(finished.errors) and finished.errors.empty
    assert "#errors" not in Path("out/report.html").read_text().split("<script")[0]


def test_the_ranked_list_has_the_confusions_that_the_matrix_has_no_room_for():
    write("train.conllu", conllu([(f"{tag}{n}", "_", f"{tag}{n}") for tag in "GP" for n in range(1, 9)]))
    wrong = [(f"P{n}", "_", f"G{n}") for n in range(1, 9) for _ in range(n)]
    write("test.conllu", conllu(wrong[::-1], [("P1", "_", "P1"), ("P1", "_", "G8"), ("P1", "_", "G8")]))
    evalkit.run(train="train.conllu", test="test.conllu", systems="lookup", tasks="pos", out="out", jobs=1)
    ranked = pd.read_csv("out/tables/pos-errors-1-pos-1.csv")
    assert ranked["errors"].tolist() == [8, 7, 6, 5, 4, 3, 2, 2, 1]
    assert ranked.round(1).iloc[0].tolist() == ["G8", "P8", 8, 21.1, 80]


def test_files_of_one_name_are_told_apart_by_their_folders():
    paths = ["/c/gsd/test.gz", "/c/gsd/dev.gz", "/c/lit/test.gz", "C:\\a\\v1\\x.txt", "C:\\b\\v1\\x.txt"]
    names = short_names([*paths, paths[1]])
    assert list(names.values()) == ["gsd/test.gz", "dev.gz", "lit/test.gz", "a/v1/x.txt", "b/v1/x.txt"]
