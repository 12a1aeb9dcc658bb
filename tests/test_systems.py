from dataclasses import dataclass

import numpy as np
import pytest
from helpers import TINY_NETWORK, accuracy, demo, load, write

from evalkit import InputError, testing
from evalkit.adapters.ensemble.jackknife import jackknife
from evalkit.adapters.ensemble.pipeline import as_trained
from evalkit.adapters.ensemble.vote import majority
from evalkit.adapters.lookup import Lookup
from evalkit.adapters.tnt import TnT
from evalkit.contract import Capabilities, Task
from evalkit.corpora.corpus import Column, Corpus
from evalkit.corpora.layers import to_layers
from evalkit.training import registry

NETWORK = TINY_NETWORK | {"epochs": 6, "learning_rate": 0.02, "dropout": 0.1}
OPTIONS = {
    **dict.fromkeys(["lemmatag", "nonlexnn", "blstm"], NETWORK),
    "lemmatag-paper": NETWORK | {"epochs": 25, "character_hidden": 16, "batch_sentences": 10},
    "rdr": {"folds": 3},
    "auto": {"of": ["tnt", "crf", "lat", "lemmagen"]},
    "chosen": {"system": "choice", "of": ["tnt", "tree"]},
    "sure": {"system": "calibrated", "of": "lookup"},
    "lat-tnt": {"system": "lat", "tagger": "tnt"},
    "lat-tuples": {"system": "lat", "tagger": "crf", "rules": "affixes"},
    "rdr-tnt": {"system": "rdr", "tagger": "tnt", "folds": 2},
    "stanford-style": {"system": "maxent", "both_sides": True},
}
OWN = [name for name, path in registry.BUILT_IN.items() if not path.startswith(("external", "transformer"))]


@pytest.mark.parametrize("check", testing.CHECKS)
@pytest.mark.parametrize("name", list(dict.fromkeys([*OWN, *OPTIONS])))
def test_contract(name, check):
    check(registry.build(name, OPTIONS))


def answer(trainer, system, task, train, text, **options):
    adapter = registry.build(system, {system: OPTIONS.get(system, {}) | options})
    task = Task(task)
    adapter = as_trained(adapter.in_run(task, [task], ()), task, train)
    return trainer.predict(trainer.fit(adapter, task, train), task, text)


@pytest.mark.parametrize("system", [name for name in OWN if not registry.adapter_type(name).capabilities.is_network])
def test_one_word_is_enough_to_train_on(trainer, system):
    corpus = Corpus.of([["a"]], pos=[["X"]], joint=[["X\tA=b"]], lemma=[["b"]])
    for task in [task for task in ("pos", "pipeline", "lemma") if registry.build(system).can(task)]:
        given = answer(trainer, system, task, corpus, Corpus.of([["a", "Zz"]])).strings()
        assert given[0] == {"pos": "X", "pipeline": "X\tA=b", "lemma": "b"}[task]


@pytest.mark.parametrize("tagger", ["tnt", "tree", "crf", "perceptron", "maxent", "rdr", "flors"])
def test_taggers_use_context_and_stand_under_lat(trainer, tagger):
    forms = [["the", "leaves"], ["she", "leaves"]] * 30
    corpus = Corpus.of(forms, pos=[["D", "N"], ["P", "V"]] * 30, lemma=[["the", "leaf"], ["she", "leave"]] * 30)
    corpus = Corpus.join([corpus, Corpus.of([[f"w{n}", "the", "leaves"] for n in range(9)], pos=[["P", "D", "N"]] * 9)])
    corpus = Corpus.join([corpus, Corpus.of([[f"w{n}", "she", "leaves"] for n in range(9)], pos=[["P", "P", "V"]] * 9)])
    text = Corpus.of(forms[:2])
    assert answer(trainer, tagger, "pos", corpus, text).strings() == ["D", "N", "P", "V"]
    assert answer(trainer, "lat", "lemma", demo(), Corpus.of([["den", "Städten"]]), tagger=tagger)[0] == "der"


@pytest.mark.parametrize("options", [{"system": "lemmagen"}, {"system": "lat"}, {"system": "lat", "tagger": "tnt"}])
def test_lemmatizers_generalise_and_only_use_rules_that_fit(trainer, options):
    pairs = [
        ("Hieram", "hiera"),
        ("rosam", "rosa"),
        ("portam", "porta"),
        ("villam", "villa"),
        ("est", "sum"),
        ("rosa", "rosa"),
        ("via", "via"),
    ]
    corpus = Corpus.of([[form] for form, _ in pairs], lemma=[[lemma] for _, lemma in pairs])
    options = dict(options)
    lemmas = answer(
        trainer, options.pop("system"), "lemma", corpus, Corpus.of([["Terram", "est", "m", "xyz"]]), **options
    )
    assert lemmas.strings() == ["terra", "sum", "m", "xyz"]


def test_a_vote_goes_by_majority_then_rank_and_no_answer_is_no_vote():
    ballots = [Column.of(ballot) for ballot in ("aaa_", "bbb_", "bcbc", "cdab")]
    assert majority(ballots, "_").strings() == ["b", "a", "a", "c"]


def test_a_bare_vote_takes_the_strongest_first_and_fills_up_to_three():
    def members(task, *others):
        task = Task(task)
        return [m.name for m in registry.build("vote").in_run(task, [task], [*map(registry.build, others)]).members()]

    assert members("pos", "lookup", "tree", "tnt", "lemmatag", "vote") == ["lemmatag", "tnt", "tree"]
    assert members("pos", "lookup", "tnt") == ["crf", "perceptron", "tnt"]
    assert members("lemma", "lemmagen") == ["lat", "lemmagen", "lookup"]


def test_a_new_built_in_tagger_votes_without_being_listed_anywhere():
    @dataclass(frozen=True)
    class New(TnT):
        __module__ = TnT.__module__
        name = "new"
        capabilities = Capabilities()

    vote = registry.build("vote").in_run(Task.POS, [Task.POS], [New(), TnT(), registry.build("opennlp")])
    assert [member.name for member in vote.members()] == ["crf", "tnt", "new"]


def test_jackknifing_never_tags_a_sentence_with_a_model_that_saw_it(trainer):
    corpus = Corpus.of([[f"w{n}", "x"] for n in range(12)], pos=[[f"T{n}", "X"] for n in range(12)])
    right = jackknife(Lookup(), Task.POS, corpus, 4, trainer).equals(corpus["pos"])
    assert right.tolist() == [False, True] * 12


def test_the_user_can_define_features(trainer):
    def corpus(numbers):
        forms = [[("q" if n % 2 else "z") + f"{n}", *"abc", "x"] for n in numbers]
        return Corpus.of(forms, pos=[["W", *"AAA", "Odd" if n % 2 else "Even"] for n in numbers])

    train, test = corpus(range(30)), corpus(range(30, 50))
    assert accuracy(test["pos"], answer(trainer, "crf", "pos", train, test)) < 95
    assert accuracy(test["pos"], answer(trainer, "crf", "pos", train, test, features=["match:^q@-4"])) == 100
    with pytest.raises(InputError, match="Did you mean 'shape'"):
        registry.build("crf", {"crf": {"features": ["shap@1"]}})


def test_rules_can_be_read(cli):
    write("a.txt", "".join(f"w{n}/P to/TO run/VB\nw{n}/P a/DT run/NN\nv{n}/P run/NN\n" for n in range(12)))
    cli("train", "rdr", "--train", "a.txt", "--out", "model")
    assert "if tag is 'NN': NN\n    except if tag[-1] is 'TO': VB  # mends 12\n" in cli("explain", "model").stdout


def test_flors_counts_unlabelled_text_and_updates_online_without_changing(trainer):
    write("more.txt", "der Qqq ist da .\n" * 3)
    keys = [trainer.fit(registry.build("flors", {"flors": {"unlabelled": "more.txt"}}), "pos", demo())]
    model, text = trainer.model(keys[0]), Corpus.of([["die", "Xyz", "ist"]])
    assert "qqq" in model.neighbours.words
    saved = model.neighbours.counts.copy()
    sizes = [np.diff(model.neighbours.vectors(text, online).offsets)[1] for online in (False, True)]
    assert sizes[1] == sizes[0] + 2
    assert np.array_equal(saved, model.neighbours.counts)
    write("more.txt", "die Www ist da .\n" * 4)
    assert trainer.fit(registry.build("flors", {"flors": {"unlabelled": "more.txt"}}), "pos", demo()) not in keys


@pytest.mark.parametrize(
    ("system", "corpus", "pos", "task", "floor"),
    [
        ("tnt", "la-capitularies", "xpos", "pos", 95.4),
        ("tnt", "la-capitularies", "upos", "joint", 89.2),
        ("tnt", "en-ewt", "xpos", "pos", 92.5),
        ("lemmagen", "la-capitularies", "xpos", "lemma", 95.4),
        ("crf", "en-ewt", "xpos", "pos", 94.1),
        ("crf", "la-perseus", "upos", "joint", 70.6),
        ("perceptron", "en-ewt", "xpos", "pos", 94.1),
        ("maxent", "la-capitularies", "xpos", "pos", 94.9),
        ("tree", "la-capitularies", "xpos", "pos", 95.1),
        ("rdr", "la-capitularies", "xpos", "pos", 95.4),
        ("lat", "la-perseus", "upos", "lemma", 78.0),
    ],
)
def test_accuracy_on_real_corpora(real, trainer, system, corpus, pos, task, floor):
    train, test = (to_layers(load(real / corpus, role), pos) for role in ("train", "test"))
    assert accuracy(test[task], answer(trainer, system, task, train, test)) >= floor
