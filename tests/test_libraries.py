"""spaCy and Stanza as systems, trained for real but briefly."""

import socket
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from helpers import NEWS, accuracy, conllu, demo, run, write

import evalkit
from evalkit import InputError, listings, testing
from evalkit.adapters.external import libraries
from evalkit.contract import Task
from evalkit.corpora.both_columns import carrying
from evalkit.corpora.corpus import Corpus
from evalkit.training import registry
from evalkit.training.store import Store
from evalkit.training.trainer import StoreTrainer

BRIEF = {"spacy": {"steps": 2}, "stanza": {"steps": 2, "batch_sentences": 4, "lemma_epochs": 1, "threads": 1}}
ENOUGH = {"spacy": "{steps = 80}", "stanza": "{steps = 60, batch_sentences = 4, lemma_epochs = 2, threads = 1}"}


@pytest.fixture(params=BRIEF)
def name(request, monkeypatch):
    pytest.importorskip(request.param, reason=f"needs the extra {request.param}")
    for call in ((socket.socket, "connect"), (socket, "getaddrinfo")):
        monkeypatch.setattr(*call, lambda *_, **__: pytest.fail("it tried to use the network"))
    return request.param


def brief(name, **options):
    return registry.build(name, {name: BRIEF[name] | options})


def test_it_learns_every_column_once_and_its_model_needs_trust(cli, name, tmp_path):
    sentences = NEWS.read_text().split("\n\n")
    write("train.conllu", "\n\n".join(sentences[:80]) + "\n\n"), write("test.conllu", "\n\n".join(sentences[80:]))
    write("s.toml", f"options.{name} = {ENOUGH[name]}")
    printed = cli("train", name, "--train", "train.conllu", "--scenario", "s.toml", "--out", "m").stderr
    assert printed.count("It reached the limit on its steps") == 1  # calibration and the lemmas share the training
    Path("m").rename("moved")
    assert "--trust" in cli("tag", "moved", "test.conllu", code=1).stderr
    assert not cli("tag", "moved", "test.conllu", "--trust", "-o", "out.conllu").stdout
    scores = evalkit.score("test.conllu", "out.conllu").set_index("layer")["f1"]
    assert scores["upos"] > 45 and scores["xpos"] > 40 and scores["upos+feats"] > 20 and scores["lemma"] > 60
    assert "It reached the limit on its steps" in cli("explain", "moved").stdout
    files = [file for file in Path("moved").rglob("*") if file.is_file() and "pipeline" in file.parts]
    assert files and not [file for file in files if str(tmp_path).encode() in file.read_bytes()]


def test_tags_of_any_shape_come_back_as_they_were(name, trainer):
    forms, lemmas = ["New York", "a_b", "#"], ["New York", "a_b", "#"]
    tags = [carrying("!N N\tA=b=c|flag", "$( /"), carrying("<V>\tCase=Acc,Nom|x_y=%41", "V|1"), carrying("$.\t_", "#")]
    pos = ["!N N", "<V>", "$."]
    corpus = Corpus.of([forms] * 8, pos=[pos] * 8, joint=[tags] * 8, lemma=[lemmas] * 8)
    key, text = trainer.fit(brief(name, steps=25), Task.JOINT, corpus), Corpus.of([forms])
    answers = [trainer.predict(key, task, text).strings() for task in (Task.POS, Task.JOINT, Task.LEMMA)]
    assert answers == [pos, tags, lemmas]


@pytest.mark.parametrize("check", [testing.copes_with_awkward_words_and_gaps, testing.is_repeatable])
def test_contract(name, check, monkeypatch):
    monkeypatch.setattr(testing, "_tasks", lambda adapter: [Task.JOINT])  # one model serves all the tasks
    check(brief(name))


@pytest.mark.parametrize("task", [Task.POS, Task.LEMMA])
def test_one_layer_is_enough(name, task, trainer):
    corpus = demo(sentences=20).only(task.layer)
    assert accuracy(corpus[task.layer], trainer.predict(trainer.fit(brief(name), task, corpus), task, corpus)) > 5


def test_it_stops_early_on_data_that_it_does_not_train_on(name, trainer, monkeypatch):
    trainings, system = [], brief(name)
    train = type(system).train
    monkeypatch.setattr(type(system), "train", lambda self, one: trainings.append(one) or train(self, one))
    corpus = demo(sentences=20).only("pos")
    trainer.fit(system, Task.POS, corpus)
    trainer.fit(system, Task.POS, replace(corpus, development=demo("prose", 3)))
    sampled, named = trainings
    assert sorted(sampled.corpus.sentences() + sampled.development.sentences()) == sorted(corpus.sentences())
    assert len(named.corpus) == len(corpus) and named.development.has_same_words(demo("prose", 3))


def test_development_data_without_an_xpos_still_tells_good_from_bad(name, tmp_path):
    forms, tags = [["der", "Zug"]] * 8, ["DET\tCase=Nom", "NOUN\tCase=Nom"]
    corpus = Corpus.of(forms, joint=[list(map(carrying, tags, ["ART", "NN"]))] * 8)
    messages = []
    trainer = StoreTrainer(Store(tmp_path / "store"), 0, messages.append)
    trainer.fit(brief(name, steps=25), Task.JOINT, replace(corpus, development=Corpus.of(forms, joint=[tags] * 8)))
    assert messages[-2].endswith("step 25, development score 100.00")


def test_a_time_limit_leaves_a_model_and_is_reported(name):
    write("few.conllu", conllu(*[[[f"w{n}", "w", "NOUN"], ["ist", "sein", "AUX"]] for n in range(30)]))
    scenario = write("s.toml", f"options.{name}.time_limit = 1e-9")
    finished = run(scenario, corpus="few.conllu", folds=1, systems=name)
    assert not finished.failed
    assert "cut short by time_limit" in evalkit.explain("out/models/best")
    version, warning = finished.manifest.systems[Task.POS][name].remarks
    assert version.startswith(f"runs {registry.adapter_type(name).title} ") and "time_limit = 1e-09" in warning


def test_the_default_lengths_are_the_libraries_own(name):
    system = registry.build(name)
    if name == "spacy":
        import spacy

        assert system.steps == spacy.blank("xx").config["training"]["max_steps"]
    else:
        from stanza.models import lemmatizer, tagger

        theirs = tagger.parse_args([])
        assert (system.steps, system.batch_sentences) == (theirs["max_steps"], theirs["batch_size"])
        assert system.lemma_epochs == lemmatizer.parse_args([])["num_epoch"]
    assert not system.limits()


@pytest.mark.parametrize("name", ["spacy"], indirect=True)
def test_too_few_lemmas_for_spacy_are_called_that(name, trainer):
    with pytest.raises(InputError, match="Give it more data"):
        trainer.fit(brief(name), Task.LEMMA, Corpus.of([["a"]], lemma=[["b"]]))


@pytest.mark.parametrize("name", BRIEF)
def test_a_missing_library_names_its_extra(name, cli, monkeypatch):
    monkeypatch.setattr(libraries, "find_spec", lambda package: package != name)
    monkeypatch.setitem(sys.modules, name, None)
    monkeypatch.delitem(sys.modules, f"evalkit.adapters.external.{name}_model", raising=False)
    assert not listings.systems().set_index("system").loc[name, "ready"]
    assert f"[{name}]" in cli("train", name, "--train", NEWS, "--out", "m", code=1).stderr


@pytest.mark.parametrize("options", [{"steps": 0}, {"time_limit": -1}, {"development": 1}])
def test_senseless_options_are_refused(options):
    with pytest.raises(InputError, match=next(iter(options))):
        registry.build("spacy", {"spacy": options})
