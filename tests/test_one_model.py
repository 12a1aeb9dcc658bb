"""One model for every layer: from two systems, with both POS columns, and as a run's best."""

import re
from pathlib import Path

import pytest
import tomli_w
from helpers import NEWS, PROSE, TINY_NETWORK, conllu, demo, documents, load, notes, plan, run, with_column, write

import evalkit
from evalkit.corpora.both_columns import with_xpos, without_xpos, xpos_of
from evalkit.corpora.corpus import Column, Corpus

TAGS = ["upos", "xpos", "feats"]


def triples(corpus):
    return set(zip(*(corpus[name].strings() for name in TAGS), strict=True))


@pytest.mark.parametrize("systems", ["tnt,lemmagen", "lemmagen, tnt", ["tnt", "lemmagen"], "lookup,lemmagen"])
def test_two_systems_make_one_model(systems):
    text, tagger = demo("prose").sentences(), "tnt" if "tnt" in systems else "lookup"
    words = evalkit.train(systems, train=NEWS, out="both").tag(text)
    assert words[TAGS].equals(evalkit.train(tagger, train=NEWS, out="tags").tag(text)[TAGS])
    assert words["lemma"].equals(evalkit.train("lemmagen", train=NEWS, out="lemmas").tag(text)["lemma"])
    assert evalkit.SavedModel.open("both").system == f"{tagger},lemmagen"


@pytest.mark.parametrize(
    ("systems", "options", "message"),
    [
        ("tnt,crf", {}, "one tagger and one lemmatizer"),
        ("tnt,lat,lemmagen", {}, "one tagger and one lemmatizer"),
        ("tnt,lat", {"tasks": "pos"}, "lat cannot be trained"),
    ],
)
def test_a_system_with_nothing_to_do_is_refused(systems, options, message):
    with pytest.raises(evalkit.InputError, match=message):
        evalkit.train(systems, train=NEWS, out="m", **options)


@pytest.mark.parametrize("system", ["tnt", "crf", "vote", "lemmatag"])
def test_upos_xpos_and_features_are_consistent(system):
    scenario = write("s.toml", tomli_w.dumps({"options": {"lemmatag": TINY_NETWORK | {"epochs": 12}}}))
    model = evalkit.train(system, train=NEWS, scenario=scenario, out="m")
    words = model.tag(demo("prose").sentences())
    assert set(words[TAGS].itertuples(index=False, name=None)) <= triples(load(NEWS))
    assert (words["xpos"] == load(PROSE)["xpos"].strings()).mean() > 0.6


@pytest.mark.parametrize(
    ("options", "fields"),
    [
        ({"pos": "upos"}, ["upos", "feats"]),
        ({"pos": "xpos"}, ["xpos", "feats"]),
        ({"tasks": "pos"}, ["upos", "xpos"]),
        ({"tasks": "pipeline"}, ["upos", "feats"]),
        ({"features": "Case"}, TAGS),
    ],
)
def test_which_columns_a_model_predicts(options, fields):
    evalkit.train("tnt", train=NEWS, out="m", **options)
    words = evalkit.SavedModel.open("m").tag("Die Stadt")
    assert [name for name in TAGS if name in words] == fields
    assert "xpos" not in fields or words["xpos"].tolist() == ["ART", "NN"]
    assert "feats" not in fields or words["feats"].str.fullmatch(r"(\w+=\w+\|?)+").all()


def test_any_xpos_is_carried_unchanged_and_gaps_take_the_usual_one():
    corpus = Corpus.of([list("abcde")], joint=[["N\tA=b", "N\tA=b", "P\t_", "Q\t_", ""]])
    joint = with_xpos(corpus, Column.of(["n|b,a=%20ü", "", "$,", "", "z"]))["joint"]
    assert joint.map(xpos_of).strings() == ["n|b,a=%20ü", "n|b,a=%20ü", "$,", "_", "_"]
    assert without_xpos(joint).strings() == corpus["joint"].strings()


@pytest.mark.parametrize(
    ("xpos", "reason"), [("_", "most words of other have none"), (lambda cells: "x" + cells[4], "unrelated XPOS")]
)
def test_an_xpos_that_cannot_be_learned_is_left_out_and_said(xpos, reason):
    other, heard = write("other.conllu", with_column(PROSE.read_text(), "xpos", xpos)), []
    assert evalkit.train("tnt", train=[NEWS, other], out="m", progress=heard.append).fields == ["upos", "feats"]
    assert reason in " ".join(heard)
    assert reason in notes(run(corpus=NEWS, train=other, folds=1))


def test_a_runs_best_model_has_every_layer_and_the_figures_that_score_gives():
    finished = evalkit.run(train=NEWS, test=PROSE, systems="lookup,tnt,lemmagen", out="out", jobs=1)
    figures = finished.best_model.set_index("layer")
    model, gold = evalkit.SavedModel.open("out/models/best"), load(PROSE)
    assert (model.system, model.fields) == ("tnt,lemmagen", [*TAGS, "lemma"])
    words = model.tag(gold.sentences())
    is_right = [words[name] == gold[name].strings() for name in model.fields]
    assert figures.loc["all", "gold_tokens"] == pytest.approx(100 * (sum(is_right) == 4).mean())
    assert figures.loc["joint", "gold_tokens"] == finished.summary.query("task == 'joint'")["accuracy"].max()

    marks = re.findall(r"# (newdoc|text = .*)", PROSE.read_text())
    text = write("a.txt", "".join("\n\n" if mark == "newdoc" else mark[7:] + " " for mark in marks))
    evalkit.tag("out/models/best", text, "a.conllu")
    scores = evalkit.score(PROSE, "a.conllu").set_index("layer")["f1"].rename({"upos": "pos", "upos+feats": "joint"})
    for layer in ("tokens", "words", "sentences", "pos", "xpos", "joint", "lemma"):
        assert figures.loc[layer, "running_text"] == pytest.approx(scores[layer])
    page = Path("out/report.html").read_text()
    assert f"{figures.loc['joint', 'gold_tokens']:.2f}%</dd>" in page and "models/best</span>" in page


@pytest.mark.parametrize("settings", [{}, {"tasks": "pos,lemma"}, {"systems": "vote"}, {"pos": "xpos"}])
def test_the_printed_command_trains_the_best_model_again(cli, settings):
    finished = run(train=NEWS, test=PROSE, **{"systems": "tnt,lemmagen"} | settings)
    cli("train", finished.manifest.one_model.to_train, "--scenario", "out/train-best.toml", "--out", "MODEL")
    text = "Die Stadt baut z.B. zwei Brücken. Wer zahlt?"
    best, again = (evalkit.SavedModel.open(folder).tag(text) for folder in ("out/models/best", "MODEL"))
    assert best.equals(again) and best["xpos"][0] == "ART"


def test_without_its_text_a_corpus_gets_no_figures_from_running_text():
    test = write("test.conllu", re.sub(r"# text = .*\n", "", PROSE.read_text()))
    figures = run(train=NEWS, test=test).best_model
    assert figures["layer"].tolist() == ["pos", "xpos", "joint", "lemma", "all"]
    assert figures["running_text"].isna().all()


def test_a_test_corpus_with_another_xpos_tagset_is_not_scored_on_it():
    test = write("test.conllu", with_column(PROSE.read_text(), "xpos", lambda cells: "x" + cells[4]))
    figures = run(train=NEWS, test=test).best_model.set_index("layer")
    assert "xpos" not in figures.index and figures.loc["all", "gold_tokens"] > 30


def test_the_tokenizer_learns_from_exactly_the_training_part():
    (evaluation,) = plan(corpus=NEWS, train=PROSE, folds=2).evaluations
    for fold in evaluation.folds:
        sentences = [sentence for _, sentence in evaluation.training_reading(fold).sentences_in_files()]
        assert [[word[0] for word in sentence.words] for sentence in sentences] == fold.train.sentences()


def test_a_gap_in_the_xpos_takes_that_of_the_same_form():
    corpus = Corpus.of([list(",...,")], joint=[["PUNCT\t_"] * 5])
    joint = with_xpos(corpus, Column.of(["$,", "$.", "$.", "", ""]))["joint"]
    assert joint.map(xpos_of).strings() == ["$,", "$.", "$.", "$.", "$,"]


@pytest.mark.parametrize("system", ["tnt", "vote"])
def test_words_without_features_still_teach_the_pos(system):
    first, *rest = documents()
    corpus = write("c.conllu", first + with_column("".join(rest), "feats", "_"))
    text, finished = demo("prose").sentences(), load(write("first.conllu", first))
    words = evalkit.train(system, train=corpus, out="m").tag(text)
    only_pos = evalkit.train(system, train=corpus, tasks="pos", out="pos").tag(text)
    assert (words["xpos"] == only_pos["xpos"]).mean() > (0.999 if system == "tnt" else 0.95)
    pairs = set(zip(finished["upos"].strings(), finished["feats"].strings(), strict=True))
    assert all(pair in pairs or pair[1] == "_" for pair in zip(words["upos"], words["feats"], strict=True))
    assert (words["feats"] != "_").mean() > 0.4
    figures = run(train=corpus, test=PROSE, systems=system, tasks="joint").best_model.set_index("layer")["gold_tokens"]
    assert figures["xpos"] == pytest.approx(100 * (words["xpos"] == load(PROSE)["xpos"].strings()).mean())


def test_a_network_predicts_a_pos_that_no_word_with_features_has():
    finished = conllu([["Hunde", "Hund", "NOUN", "NN", "Number=Plur"], ["bellen", "bellen", "VERB", "VV", "Person=3"]])
    unfinished = [conllu([[form, form, "NOUN", "NN"], ["oft", "oft", "ADV", "ADV"]]) for form in ("Rehe", "Kühe")]
    corpus = write("c.conllu", "# newdoc\n" + finished * 3 + "# newdoc\n" + "".join(unfinished) * 20)
    options = write("s.toml", "options.lemmatag = { hidden = 16, epochs = 20, learning_rate = 0.03, threads = 1 }")
    model = evalkit.train("lemmatag", train=corpus, scenario=options, tasks="joint", calibrate=False, out="m")
    assert model.tag([["Rehe", "oft"]])["upos"].tolist() == ["NOUN", "ADV"]
