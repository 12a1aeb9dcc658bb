"""evalkit's models in spaCy's pipelines, and in other processes."""

import multiprocessing
import os
import pickle
import shutil
import subprocess
import sys
import tempfile
import tomllib
from importlib import import_module
from pathlib import Path

import pytest
from helpers import NEWS, ROOT, TINY_NETWORK, conllu, shared_model, write
from joblib import Parallel, delayed
from test_docs import blocks

import evalkit
from evalkit import InputError, SavedModel
from evalkit.training import registry

TEXTS = ["Der Zug hält. Wer steigt aus?", "Die Stadt baut eine Brücke.", "Häuser"]
PLUGIN = """
import evalkit

class Constant(evalkit.SimpleTagger):
    name = "constant"
    def train(self, sentences, tags): return tags[0][0]
    def tag(self, learned, words): return [learned] * len(words)
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return shared_model(tmp_path_factory.mktemp("trained"), "tnt,lemmagen", calibrate=False).folder


@pytest.fixture
def spacy():
    spacy = pytest.importorskip("spacy", reason="needs the extra spacy")
    import_module("evalkit.spacy_component")  # as its entry point does, where evalkit is installed
    return spacy


def pipeline(spacy, model, *before):
    nlp = spacy.blank("de")
    for name in before:
        nlp.add_pipe(name)
    nlp.add_pipe("evalkit", config={"model": str(model)})
    return nlp


def rows(doc):
    return [[token.text, token.lemma_, token.pos_, token.tag_, str(token.morph) or "_"] for token in doc]


@pytest.fixture
def calls(monkeypatch):
    """The sentences of each call of a model."""
    calls, annotate = [], SavedModel.annotate

    def recording(model, text, **options):
        calls.append([" ".join(words) for words in text.sentences()])
        return annotate(model, text, **options)

    monkeypatch.setattr(SavedModel, "annotate", recording)
    return calls


def test_tokens_get_what_the_model_predicts(spacy, folder):
    doc = pipeline(spacy, folder)("Der Zug ha\u0308lt. Wer steigt aus?")
    words = SavedModel.open(folder).tag([["Der", "Zug", "ha\u0308lt", "."], ["Wer", "steigt", "aus", "?"]])
    assert rows(doc) == words[["form", "lemma", "upos", "xpos", "feats"]].to_numpy().tolist()
    assert (doc[0].lemma_, doc[0].pos_, doc[0].tag_, doc[0].morph.get("Case")) == ("der", "DET", "ART", ["Nom"])


def test_a_multiword_token_is_tagged_as_its_words_and_gets_them_merged(spacy, calls):
    words = [
        ["Er", "er", "PRON", "PPER"],
        ["zu", "zu", "ADP", "APPR", "Case=Dat"],
        ["dem", "der", "DET", "ART", "Case=Dat|Number=Sing"],
        ["ist", "sein", "AUX", "VA"],
        ["es", "es", "PRON", "PPER"],
    ]
    text = conllu(words)
    for first, token in [("2\tzu", "2-3\tzum"), ("4\tist", "4-5\tists")]:
        text = text.replace(first, token + "\t_" * 8 + "\n" + first)
    write("fused.conllu", text * 3)
    nlp = pipeline(spacy, evalkit.train("lookup", train="fused.conllu", out="fused", calibrate=False).folder)
    first, second = nlp.pipe(["Er zum", "ists Er"])
    assert calls == [["Er zu dem", "ist es Er"]]
    assert rows(first)[1] == ["zum", "zu der", "ADP", "APPR_ART", "Case=Dat|Number=Sing"]
    assert rows(second) == [["ists", "sein es", "AUX", "VA_PPER", "_"], ["Er", "er", "PRON", "PPER", "_"]]


def test_documents_are_annotated_in_batches(spacy, folder, calls):
    nlp = pipeline(spacy, folder)
    docs = list(nlp.pipe(TEXTS, batch_size=2))
    assert calls == [["Der Zug hält .", "Wer steigt aus ?", "Die Stadt baut eine Brücke ."], ["Häuser"]]
    assert list(map(rows, docs)) == [rows(nlp(text)) for text in TEXTS]


def test_sentences_are_those_that_are_set_or_else_end_at_marks_and_empty_lines(spacy, folder, calls):
    nlp = pipeline(spacy, folder)
    nlp(spacy.tokens.Doc(nlp.vocab, ["Am", "3", ".", "Mai", "\n", "Ja"], sent_starts=[1, -1, -1, -1, 1, 1]))
    doc = nlp("Titel\n\n„Er\nkam.“ Sie ging")
    assert calls == [["Am 3 . Mai", "Ja"], ["Titel", "„ Er kam . “", "Sie ging"]]
    assert not doc.has_annotation("SENT_START")  # a parser may follow


@pytest.mark.parametrize("before", [[], ["sentencizer"]])
def test_white_space_and_empty_documents(spacy, folder, before):
    nlp = pipeline(spacy, folder, *before)
    empty, blank, spaced, plain = nlp.pipe(["", " \n", " Der \t Zug\nhält", "Der Zug hält"])
    assert rows(empty) == rows(nlp("")) == []
    assert rows(blank) == [[" \n", " \n", "SPACE", "_SP", "_"]]
    assert [row for row in rows(spaced) if row[2] != "SPACE"] == rows(plain)
    assert all(spaced.has_annotation(name, require_complete=True) for name in ("LEMMA", "POS", "TAG", "MORPH"))


def test_tags_that_spacy_would_refuse_are_adapted_and_other_fields_are_kept(spacy):
    write(
        "odd.conllu", conllu(*[[["rex", "_", "NOMcom", "_", "a=b=c|flag"], ["est", "_", "AUX", "_", "Mood=Ind"]]] * 3)
    )
    nlp = pipeline(spacy, evalkit.train("lookup", train="odd.conllu", out="odd", calibrate=False).folder)
    doc = nlp(spacy.tokens.Doc(nlp.vocab, ["rex", "est"], lemmas=["REX", "SUM"]))
    assert rows(doc) == [["rex", "REX", "", "NOMcom", "a=b:c|flag=Yes"], ["est", "SUM", "AUX", "AUX", "Mood=Ind"]]


@pytest.mark.parametrize("name", ["mine/model", "mine/model.zip"])
def test_a_saved_pipeline_holds_its_model(spacy, folder, name):
    SavedModel.open(folder).copy_to(name)
    nlp = pipeline(spacy, name)
    expected = rows(nlp(TEXTS[0]))
    nlp.to_disk("saved")
    shutil.rmtree("mine")
    loaded = spacy.load(Path("saved").rename("sent"))
    assert rows(loaded(TEXTS[0])) == expected
    loaded.to_disk("sent")  # onto itself
    assert rows(spacy.load("sent")(TEXTS[0])) == expected


@pytest.mark.parametrize("method", sorted({"fork", "spawn"} & set(multiprocessing.get_all_start_methods())))
def test_a_pipeline_runs_in_two_processes(spacy, folder, method, monkeypatch):
    monkeypatch.setattr(spacy.language, "mp", multiprocessing.get_context(method))
    nlp = pipeline(spacy, folder)
    expected = list(map(rows, nlp.pipe(TEXTS)))
    assert list(map(rows, nlp.pipe(TEXTS, n_process=2, batch_size=1))) == expected


@pytest.mark.parametrize(("config", "message"), [({}, "has no model"), ({"model": "nowhere"}, "holds no model")])
def test_a_missing_model_is_named(spacy, config, message):
    nlp = spacy.blank("de")
    nlp.add_pipe("evalkit", config=config)
    with pytest.raises(InputError, match=message):
        nlp("Zug")


def test_spacy_may_look_for_its_own_attributes_before_there_is_a_model(spacy):
    """It does so in `add_pipe`, but on Python 3.11 in an order that differs from one process to the next."""
    component = spacy.blank("de").add_pipe("evalkit")
    names = spacy.ty.ListenedToComponent.__annotations__ | spacy.ty.TrainableComponent.__annotations__
    assert "model" in names and not any(hasattr(component, name) for name in names)


def test_a_model_that_needs_a_plug_in_is_assigned_also_after_loading(spacy, monkeypatch):
    monkeypatch.setattr(registry, "_registered", {})
    plugins = [write("constant.py", PLUGIN)]
    evalkit.train("constant", train=NEWS, tasks="pos", out="m", calibrate=False, plugins=plugins)
    nlp = spacy.blank("de")
    nlp.add_pipe("evalkit").saved_model = SavedModel.open("m", plugins=plugins)
    nlp.to_disk("saved")
    monkeypatch.setattr(registry, "_registered", {})
    loaded = spacy.load("saved")
    loaded.get_pipe("evalkit").saved_model = SavedModel.open("m", plugins=plugins)
    assert [token.pos_ for token in loaded("Zug")] == [token.pos_ for token in nlp("Zug")] == ["DET"]


def test_spacy_finds_the_entry_point_and_imports_little_through_it(spacy, folder):
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["entry-points"]["spacy_factories"]
    write("checkout-0.dist-info/METADATA", "Name: checkout\nVersion: 0\n")  # the tests also run without installing
    write("checkout-0.dist-info/entry_points.txt", f"[spacy_factories]\nevalkit = {declared['evalkit']}\n")
    code = f"""
import spacy, sys
nlp = spacy.blank("de")
print(*sorted(name for name in sys.modules if name.startswith(("evalkit", "numba", "pandas"))))
nlp.add_pipe("evalkit", config={{"model": {str(folder)!r}}})
print(nlp("Der Zug")[0].tag_)
"""
    imported, tag = subprocess.check_output([sys.executable, "-c", code], text=True).splitlines()
    assert [name for name in imported.split() if "support" not in name] == ["evalkit", "evalkit.spacy_component"]
    assert tag == "ART"


def test_a_pickle_is_small_and_its_model_is_loaded_once(folder):
    model = SavedModel.open(folder)
    words = model.tag(TEXTS[0])
    pickled = pickle.dumps(model)
    assert len(pickled) < 1000 and pickled == pickle.dumps(SavedModel.open(folder))  # datasets hashes it for its cache
    assert pickle.loads(pickled).tag(TEXTS[0]).equals(words)
    assert pickle.loads(pickled) is pickle.loads(pickled)


def test_a_pickle_finds_its_model_from_elsewhere_and_accepts_no_other(folder, monkeypatch):
    first, second = (pickle.dumps(SavedModel.open(shutil.copytree(folder, name), device="cpu")) for name in "ab")
    evalkit.train("lookup", train=NEWS, out="b", calibrate=False)
    monkeypatch.chdir(folder)
    assert pickle.loads(first).device == "cpu" and not pickle.loads(first).is_trusted
    with pytest.raises(InputError, match="another model"):
        pickle.loads(second)


def test_joblib_takes_models_with_their_plug_ins(folder, monkeypatch):
    monkeypatch.setattr(registry, "_registered", {})

    @evalkit.register
    class Last(evalkit.SimpleTagger):
        name = "last"

        def train(self, sentences, tags):
            return tags[0][-1]

        def tag(self, learned, words):
            return [learned] * len(words)

    settings = {"train": NEWS, "tasks": "pos", "calibrate": False, "plugins": [write("constant.py", PLUGIN)]}
    models = [SavedModel.open(folder), *(evalkit.train(name, out=name, **settings) for name in ("constant", "last"))]
    results = Parallel(n_jobs=2)(delayed(model.tag)([["Der", "Zug"]]) for model in models)
    assert [words["upos"].tolist() for words in results] == [["DET", "NOUN"], ["DET", "DET"], ["PUNCT", "PUNCT"]]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_network_that_has_tagged_on_two_threads_works_in_a_forked_process():
    options = TINY_NETWORK | {"threads": 2, "epochs": 1, "partners": "false"}
    write("s.toml", "".join(f"options.lemmatag.{name} = {value}\n" for name, value in options.items()))
    model = evalkit.train("lemmatag", scenario="s.toml", train=NEWS, tasks="pos", out="m", calibrate=False)
    sentences = [text.split() for text in TEXTS] * 200
    expected = model.tag(sentences)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(model.tag, [sentences]).get(timeout=120).equals(expected)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_what_ended_workers_unpacked_is_deleted_and_what_is_in_use_is_not(folder, tmp_path, monkeypatch):
    SavedModel.open(folder).copy_to("model.zip")
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    model, other = SavedModel.open("model.zip"), SavedModel.open("model.zip")
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply(model.tag, [TEXTS[0]]).equals(model.tag(TEXTS[0]))
    assert len(list(tmp_path.glob("evalkit-model-*"))) == 3
    del other
    assert list(tmp_path.glob("evalkit-model-*")) == [model.folder]


def test_the_manuals_examples(spacy, folder, capsys):
    shutil.copytree(folder, "tagger")
    in_spacy, in_workers = blocks("other-tools.md", "python")
    exec(in_spacy, {})
    assert "('Zug', 'Zug', 'NOUN', 'NN', " in capsys.readouterr().out
    exec(in_workers, names := {})
    assert names["frames"][1]["lemma"].tolist()[:2] == ["der", "Stadt"]
    options = tomllib.loads(blocks("other-tools.md", "toml")[0])["options"]
    assert registry.build("stanza", options).limits() == ["batch_sentences = 16", "time_limit = 900"]
