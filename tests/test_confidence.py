import re
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import NEWS, PROSE, demo, load, read_in_small_batches, run, write

import evalkit
from evalkit.adapters.crf import CrfModel
from evalkit.adapters.ensemble.domain import FAR, Domain
from evalkit.adapters.ensemble.twin import twin_split
from evalkit.contract import Task
from evalkit.corpora.corpus import Corpus
from evalkit.corpora.nbest import NBest
from evalkit.corpora.splits import repeated_in
from evalkit.metrics import calibration
from evalkit.reports import figures


@pytest.fixture
def model():
    return evalkit.train("vote", train=NEWS, out="model").folder


def test_the_figures_follow_their_definitions():
    confidence, right = np.array([0.95, 0.15, 0.95, 0.55]), np.array([True, False, False, True])
    assert calibration.after_checking(confidence, right).tolist() == [0.5, 0.75, 0.75, 0.75, 1]
    assert calibration.calibration_error(confidence, right) == pytest.approx((0.9 + 0.15 + 0.45) / 4)


@pytest.mark.filterwarnings("error")
def test_the_reliability_curve_has_known_values():
    confidence, right = np.array([0.92, 0.15, 1.0000001, 0.5, 0.55]), np.array([True, False, False, True, True])
    curve = calibration.reliability_curve(confidence, right)
    assert curve.confidence == pytest.approx([0.15, 0.5, 0.55, 0.96])
    assert curve.accuracy.tolist() == [0, 1, 1, 0.5] and curve.words.tolist() == [1, 1, 1, 2]
    assert calibration.reliability_curve(np.ones(3), np.ones(3, bool)).accuracy.tolist() == [1]


def test_the_reliability_diagram_has_confidence_across_and_accuracy_up():
    curve = calibration.ReliabilityCurve(np.array([0.5, 0.75]), np.array([0.25, 1.0]), np.array([20, 30]))
    (axes,) = figures.reliability_diagram.__wrapped__({"crf": {"news": curve}}).axes
    drawn, diagonal = (line.get_xydata().tolist() for line in axes.lines)
    assert drawn == [[50, 25], [75, 100]] and diagonal == [[0, 0], [100, 100]]


def test_confidence_joins_what_misc_has_and_the_review_starts_with_the_least_certain(cli, model):
    write(
        "in.conllu",
        "1\tDer\t_\t_\t_\t_\t_\t_\t_\tA=b|TagConfidence=2\n2\t.\t_\t_\t_\t_\t_\t_\t_\t_\n\n1\t=Xq\t_\t_\t_\t_\t_\t_\t_\t_\n",
    )
    rows = [
        line.split("\t")
        for line in cli("tag", model, "in.conllu", "--confidence", "--review", "r.csv").stdout.splitlines()
        if line
    ]
    assert re.fullmatch(r"A=b\|TagConfidence=0\.\d{3}\|LemmaConfidence=[01]\.\d{3}", rows[0][9])
    assert rows[1][9].startswith("TagConfidence=")
    assert pd.read_csv("r.csv")[["file", "line", "sentence"]].to_numpy().tolist() == [
        ["in.conllu", 4, "'=Xq"],
        ["in.conllu", 1, "Der ."],
    ]
    assert "replace the input" in cli("tag", model, "in.conllu", "--review", "in.conllu", code=1).output
    assert "Confidence" not in cli("tag", model, stdin="Der Zug hält.").stdout
    assert "TagConfidence" in cli("tag", model, "--confidence", stdin="Der Zug hält.").stdout


def test_an_uncalibrated_model_gives_no_confidence(cli):
    cli("train", "tnt", "--train", NEWS, "--no-calibrate", "--out", "m")
    assert "no calibrated confidence" in cli("tag", "m", PROSE, "--confidence", code=1).output
    assert "tag_confidence" not in evalkit.SavedModel.open("m").tag([["Zug"]])


def test_the_report_measures_the_model_that_the_run_saves():
    finished = run(train=NEWS, test=PROSE, systems=["lookup", "crf"], tasks="pos", pos="xpos")
    words = evalkit.SavedModel.open("out/models/pos").tag(demo("prose").sentences())
    is_right, row = words["xpos"] == demo("prose")["pos"].strings(), finished.calibration.iloc[0]
    assert row["accuracy"] == pytest.approx(100 * is_right.mean()) == finished.results["accuracy"].max()
    assert row["confidence"] == pytest.approx(100 * words["tag_confidence"].mean())
    unchecked = is_right[words["tag_confidence"].argsort(kind="stable")][round(row["to_check"] * len(words) / 100) :]
    assert (~unchecked).sum() == len(words) // 100


def test_workers_share_one_model_and_write_the_same(model, monkeypatch):
    read_in_small_batches(monkeypatch, 5000)
    models, predict = set(), CrfModel.predict
    monkeypatch.setattr(CrfModel, "predict", lambda self, *given: (models.add(id(self)), predict(self, *given))[1])
    evalkit.tag(model, PROSE, "three.conllu", jobs=3, confidence=True)
    assert len(models) == 1
    evalkit.tag(model, PROSE, "one.conllu", confidence=True)
    assert Path("three.conllu").read_text() == Path("one.conllu").read_text()


def test_on_real_text_the_confidence_is_true(real):
    model = evalkit.train("crf", train=real / "en-ewt", pos="xpos", tasks="pos", out="m")
    test = load(real / "en-ewt", "test")
    words = model.tag(test.sentences())
    right = (words["xpos"] == test["xpos"].strings()).to_numpy()
    assert calibration.calibration_error(words["tag_confidence"].to_numpy(), right) < 0.015
    assert right[words["tag_confidence"] > 0.99].mean() > 0.99


def invented(words, seed, prefix="w"):
    """A text whose forms have Zipf's distribution."""
    ranks = np.random.default_rng(seed).zipf(1.3, (words // 10, 10))
    return Corpus.of([[f"{prefix}{rank}" for rank in sentence] for sentence in ranks])


def test_the_distance_is_zero_for_more_of_the_same_and_grows_with_the_share_of_other_text():
    domain = Domain.of(invented(5000, 0))
    assert [domain.distance(invented(words, 1)) for words in (20, 200, 20_000)] == [0, 0, 0]
    mixed = [Corpus.join([invented(2000 - other, 1), invented(other, 2, "x")]) for other in (400, 800, 1990)]
    assert FAR < domain.distance(mixed[0]) < domain.distance(mixed[1]) < domain.distance(mixed[2]) == 1
    sure = NBest.coded(np.tile([0, 1], 2000), np.tile([0.99, 0.01], (2000, 1)), "AB")
    lowered, is_known = domain.adjusted(sure, Task.POS, mixed[2]), mixed[2].forms.where("w1".__eq__)
    flattened = 1 / (1 + 99**-0.62)
    assert lowered.confidence[-1] == pytest.approx(flattened)
    assert lowered.confidence[is_known][0] == pytest.approx(0.87 * flattened)
    assert set(lowered.answer.vocabulary) == {"A"}


def tagged(text, tag_of):
    return "".join("".join(f"{form}\t{tag_of(form)}\n" for form in one) + "\n" for one in text.sentences())


@pytest.mark.parametrize("system", ["crf", "auto"])
def test_a_sample_decides_the_calibration_and_what_is_far(cli, system):
    """The other corpus is easy. In the user's texts, a third of the tags are beyond any model."""
    random = np.random.default_rng(0)
    write("other.tsv", "form\txpos\n" + tagged(invented(8000, 0), lambda form: "AB"[len(form) % 2]))
    for name, seed in (("sample.tsv", 1), ("texts.tsv", 2)):
        write(name, "form\txpos\n" + tagged(invented(1500, seed, "x"), lambda _: "AAB"[random.integers(3)]))
    settings = {"scenario": write("s.toml", 'options.auto.of = ["crf", "tnt"]'), "tasks": "pos"}
    texts, first = load(Path("texts.tsv")), evalkit.train(system, train="other.tsv", out="first", **settings)
    with pytest.warns(evalkit.UnreliableConfidence):
        first.tag(texts.sentences())
    with pytest.warns(evalkit.UnreliableConfidence):
        assert evalkit.tag("first", "texts.tsv", "out.conllu", confidence=True).far_words == 1500
    assert cli("tag", "first", "texts.tsv", "--confidence").stderr.count("cannot be relied on") == 1
    assert "relied on" not in cli("tag", "first", "other.tsv", "--confidence").stderr
    for data in ({"train": ["other.tsv", "sample.tsv"]}, {"train": "other.tsv", "development": "sample.tsv"}):
        with warnings.catch_warnings(action="error", category=evalkit.UnreliableConfidence):
            words = evalkit.train(system, out="second", **data, **settings).tag(texts.sentences())
        accuracy = (words["xpos"] == texts["xpos"].strings()).mean()
        assert accuracy < 0.7 and words["tag_confidence"].mean() == pytest.approx(accuracy, abs=0.05)


def test_the_twin_learns_from_a_quarter_and_is_tested_on_other_sentences_of_the_sample():
    other = replace(demo(), origins=np.ones(demo().n_sentences, int))
    corpus = Corpus.join([other, demo("prose")])
    split = twin_split(corpus, "pos", 0)
    assert len(split.train) == pytest.approx(len(corpus) / 4, rel=0.05)
    assert len(split.development) == pytest.approx(0.75 * len(demo("prose")), rel=0.05)
    assert repeated_in(split.development, demo("prose")).all() and not repeated_in(split.development, split.train).any()


def test_development_data_shows_on_which_forms_the_model_goes_wrong():
    """The user tags two frequent forms otherwise than the training data does."""
    write("other.tsv", "form\txpos\n" + tagged(invented(5000, 0), lambda form: "AB"[len(form) % 2]))
    mine = tagged(invented(1500, 1), lambda form: "AB"[(len(form) + (form in ("w2", "w4"))) % 2])
    model = evalkit.train("crf", train="other.tsv", development=write("mine.tsv", "form\txpos\n" + mine), out="m")
    confidence = model.tag([["w1", "w2", "w3", "w4"]])["tag_confidence"]
    assert confidence.round().tolist() == [1, 0, 1, 0]


@pytest.mark.parametrize("copies", [1, 30])
def test_a_corpus_of_one_sentence_is_calibrated_on_itself(copies):
    model = evalkit.train("tnt", train=write("a.txt", "arma/N cano/V\n" * copies), out="m")
    assert model.is_calibrated and model.tag([["arma", "cano"]])["xpos"].tolist() == ["N", "V"]
