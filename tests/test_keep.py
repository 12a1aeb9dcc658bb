"""`tag --keep`: corrections survive, and what is added agrees with them."""

import gzip
import shutil
from pathlib import Path

import pytest
from helpers import NEWS, PROSE, accuracy, conllu, load, run, with_column, write

import evalkit

ET = ["et", "et", "CCONJ", "C", "_"]
NOUN, VERB = ["NOUN", "N", "Case=Abl"], ["VERB", "V", "Mood=Imp"]


@pytest.fixture(params=["lookup", "tnt,lemmagen", "crf,lat"])
def model(request):
    """*rege* and *lege* are mostly nouns."""
    nouns = [[ET, [stem + "ge", stem + "x", *NOUN]] for stem in ("re", "le", "gre", "fru")] * 4
    verbs = [[ET, [stem + "ge", stem + "go", *VERB]] for stem in ("re", "a", "te", "fi")]
    return evalkit.train(request.param, train=write("train.conllu", conllu(*nouns, *verbs)), out="m")


def completed(*words, **options):
    tagged = evalkit.tag("m", write("in.conllu", conllu([["et"], *words])), "out.conllu", keep=True, **options)
    return [line.split("\t")[1:6] for line in Path("out.conllu").read_text().splitlines()[1:-1]], tagged


def test_what_is_added_agrees_with_what_is_there(model):
    words, tagged = completed(
        ["rege", "_", "VERB"], ["lege", "_", "VERB"], ["rege", "rego"], ["rege", "_", "_", "V"],
        ["rege", "_", "_", "_", "Mood=Imp"], ["tege", "_", "NOUN"], ["lege"],
    )  # fmt: skip
    rego, lego = ["rege", "rego", *VERB], ["lege", "lego", *VERB]
    assert words == [rego, lego, rego, rego, rego, ["tege", "tex", *NOUN], ["lege", "lex", *NOUN]]
    assert tagged.kept == {"upos": 3, "lemma": 1, "xpos": 1, "feats": 1} and not tagged.replaced


def test_a_correction_is_kept_as_it_is_spelled_even_if_the_model_cannot_know_it(model):
    mine = ["rege", "Rex#2", "PROPN", "Np", "Number=Sing|Case=Voc"]
    words, tagged = completed(mine, ["lege", "_", "INTJ"], ["rege", "0", "VERB"], missing="0")
    assert words == [mine, ["lege", "lex", "INTJ", "_", "_"], ["rege", "rego", *VERB]] and tagged.left_empty == 1


def test_without_keep_it_says_what_it_replaced(cli, model):
    write("in.conllu", conllu([ET, ["lege", "lego", "VERB", "N"]]))
    assert "Replaced 2 annotations of the input (lemma: 1, upos: 1)" in cli("tag", "m", "in.conllu").stderr
    assert "Kept 6 annotations" in cli("tag", "m", "in.conllu", "--keep").stderr


def test_a_lemmatizer_alone_goes_by_the_given_pos(model):
    evalkit.train("lemmagen", train="train.conllu", out="m")
    assert [word[1] for word in completed(["rege", "_", "VERB"], ["rege", "_", "NOUN"])[0]] == ["rego", "rex"]


def test_kept_layers_are_certain():
    evalkit.train("tnt,lemmagen", train=NEWS, out="m")
    completed(["Xyz", "x"], confidence=True)
    misc = Path("out.conllu").read_text().splitlines()[1].split("\t")[9]
    assert misc.startswith("TagConfidence=0.") and misc.endswith("|LemmaConfidence=1.000")


def test_a_finished_file_stays_as_it_is_and_a_runs_model_completes_too():
    run(train=NEWS, test=PROSE, systems="tnt,lemmagen")
    evalkit.tag("out/models/best", NEWS, "same.conllu", keep=True)
    assert Path("same.conllu").read_bytes() == NEWS.read_bytes()
    only_upos = with_column(with_column(PROSE.read_text(), "xpos", "_"), "feats", "_")
    evalkit.tag("out/models/best", write("in.conllu", only_upos), "filled.conllu", keep=True)
    filled, train = (load(path) for path in ("filled.conllu", NEWS))
    pairs = [set(zip(one["upos"].strings(), one["xpos"].strings(), strict=True)) for one in (filled, train)]
    assert {pair for pair in pairs[0] if pair[1]} <= pairs[1] and filled["xpos"].annotated.mean() > 0.98


def test_a_model_of_format_1_leaves_empty_what_would_disagree():
    shutil.unpack_archive(Path(__file__).parent / "saved/format-1.tar.xz", filter="data")
    Path("lookup").rename("m")
    words, tagged = completed(["die", "_", "_", "ART"], ["die", "_", "_", "VVFIN"])
    assert words[0][1] == "der" and words[0][4].startswith("Case=")
    assert words[1] == ["die", "_", "_", "VVFIN", "_"] and tagged.left_empty == 1


def test_a_given_pos_makes_the_rest_more_accurate(real):
    evalkit.train("tnt,lat", train=real / "tr-imst", out="m", calibrate=False)
    gold = write("gold.conllu", gzip.decompress((real / "tr-imst/dev.conllu.gz").read_bytes()))
    text = gold.read_text()
    for column in ("lemma", "xpos", "feats"):
        text = with_column(text, column, "_")
    for name, keep in (("kept.conllu", True), ("plain.conllu", False)):
        evalkit.tag("m", write("in.conllu", text), name, keep=keep)
    for layer in ("lemma", "xpos", "feats"):
        kept, plain = (accuracy(load(gold)[layer], load(name)[layer]) for name in ("kept.conllu", "plain.conllu"))
        assert kept > plain + 1
