import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from importlib.metadata import EntryPoint
from itertools import chain, count
from pathlib import Path

import pandas as pd
import pytest
from helpers import NEWS, PROSE, ROOT, demo, write

import evalkit
from evalkit import testing
from evalkit.adapters.lookup import Lookup, LookupModel
from evalkit.training import plugins, registry

CLOCK = count()
EXAMPLE = ROOT / "examples" / "suffix-plugin" / "evalkit_suffix.py"


@pytest.fixture(autouse=True)
def _no_plugins(monkeypatch):
    monkeypatch.setattr(registry, "_registered", {})


@pytest.fixture
def plugin():
    return write("mine.py", EXAMPLE.read_text().replace('name = "suffix"', 'name = "mine"'))


def test_the_tutorial_shows_the_example():
    assert f"```python\n{EXAMPLE.read_text()}```" in (ROOT / "docs" / "adapters.md").read_text()


@pytest.mark.parametrize("check", testing.CHECKS)
def test_the_example_keeps_the_contract(check):
    check(plugins.from_file(EXAMPLE)[0]())


@dataclass(frozen=True)
class Memory(evalkit.SimpleTagger):
    """Keeps the contract. Each of the subclasses below breaks it in one way."""

    name = "memory"
    tasks = ("pos",)

    def train(self, sentences, tags):
        return dict(zip(chain(*sentences), chain(*tags), strict=True))

    def tag(self, learned, words):
        return [learned.get(word, learned["die"]) for word in words]


class KnowsOnlyWholeSentences(Memory):
    def train(self, sentences, tags):
        return {" ".join(words): own for words, own in zip(sentences, tags, strict=True)}

    def tag(self, learned, words):
        return learned.get(" ".join(words), ["ART"] * len(words))


class DrawsOnTheClock(Memory):
    def train(self, sentences, tags):
        return super().train(sentences, tags) | {".": ("NN", "ART")[next(CLOCK) % 2]}


class FailsOnLongWords(Memory):
    def tag(self, learned, words):
        return [tag if len(word) < 100 else "" for word, tag in zip(words, super().tag(learned, words), strict=True)]


class ReadsTheCorpusItself(Memory):
    def tag(self, learned, words):
        return super().tag(dict(zip(demo().forms.strings(), demo()["pos"].strings(), strict=True)), words)


@dataclass(frozen=True)
class Forgetful(LookupModel):
    def save(self, folder):
        LookupModel({}, "NN", {}).save(folder)


@dataclass(frozen=True)
class Peeking(LookupModel):
    def predict(self, text, trainer):
        return text["pos"] if "pos" in text else super().predict(text, trainer)


def with_model(kind):
    class Bad(Lookup):
        name = "bad"
        tasks = ("pos",)

        @classmethod
        def model_type(cls):
            return kind

        def fit(self, corpus, task, trainer):
            return kind(**vars(super().fit(corpus, task, trainer)))

    return Bad


@pytest.mark.parametrize(
    ("system", "check"),
    [
        (KnowsOnlyWholeSentences, testing.gives_one_sensible_answer_per_word),
        (with_model(Forgetful), testing.is_the_same_after_saving_and_loading),
        (DrawsOnTheClock, testing.is_repeatable),
        (with_model(Peeking), testing.uses_no_gold),
        (ReadsTheCorpusItself, testing.uses_no_gold),
        (FailsOnLongWords, testing.copes_with_awkward_words_and_gaps),
    ],
)
def test_each_check_fails_a_system_that_breaks_it(system, check):
    check(Memory())
    with pytest.raises((AssertionError, ValueError), match=r"^pos: |which is no answer"):
        check(system())


def test_a_capability_that_is_set_as_an_attribute_is_refused():
    class Careless(Memory):
        needs_trust = True

    with pytest.raises(evalkit.InputError, match=r"Capabilities\(needs_trust="):
        evalkit.register(Careless)


def test_a_plugin_works_in_every_task_under_composites_and_in_parallel(plugin):
    write(
        "s.toml",
        f"""corpus = '{NEWS}'\nfolds = 1\nplugins = "mine.py"\nfeatures = "Case"
        tasks = ["pos", "joint", "pipeline", "lemma"]\nsystems = ["mine", "lat", "rdr", "vote"]
        [options]\nmine.length = 5\nlat.tagger = "mine"\nrdr = {{ tagger = "mine", folds = 2 }}
        vote.of = ["mine", "tnt", "lookup"]""",
    )
    finished = evalkit.run("s.toml", out="out", jobs=2)
    assert not finished.failed
    assert finished.results.groupby("system").size().to_dict() == {"mine": 4, "lat": 1, "rdr": 3, "vote": 4}
    assert finished.results["accuracy"].min() > 50


def test_editing_a_plugin_makes_its_results_stale(plugin):
    before = evalkit.train("mine", train=NEWS, out="m", plugins=plugin, tasks="pos").keys
    plugin.write_text(plugin.read_text().replace('[""][tag] += 1', '[""][tag] += 2'))
    assert evalkit.train("mine", train=NEWS, out="m", plugins=plugin, tasks="pos").keys != before


def test_a_model_never_imports_a_plugin_that_was_not_named(cli, plugin):
    cli("train", "mine", "--train", NEWS, "--plugin", plugin, "--out", "m")
    registry._registered.clear()
    assert "--plugin FILE" in cli("tag", "m", stdin="Der Zug", code=1).stderr
    assert "\tDET\t" in cli("tag", "m", "--plugin", plugin, stdin="Der Zug").stdout


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("x = 1\nimport no_such_module", "p.py:2: the plug-in is broken: ModuleNotFoundError"),
        ("x = (", "p.py:1: the plug-in is broken: SyntaxError"),
        ("x = 1", "defines no system"),
        ("import evalkit\nclass A(evalkit.SimpleTagger):\n name = 'a'", "A lacks tag, train"),
        (EXAMPLE.read_text().replace('"suffix"', '"tnt"'), "name of a built-in system"),
    ],
)
def test_a_broken_plugin_gives_one_clear_error(cli, source, message):
    assert message in cli("run", "--corpus", NEWS, "--plugin", write("p.py", source), code=1).stderr


def test_a_broken_installed_plugin_stops_nothing_else(cli, monkeypatch):
    monkeypatch.setattr(plugins, "installed", lambda: {"bad": EntryPoint("bad", "no_such_module:Bad", plugins.GROUP)})
    assert re.search(r"bad +no .*is broken", cli("list", "systems").stdout)
    cli("train", "lookup", "--train", NEWS, "--out", "m")
    assert "is broken" in cli("train", "bad", "--train", NEWS, "--out", "m", code=1).stderr


def test_the_installed_example_runs():
    if "suffix" not in plugins.installed():
        pytest.skip("needs examples/suffix-plugin to be installed")
    command = [sys.executable, "-m", "evalkit", "train", "suffix", "--train", NEWS, "--out", "m"]
    assert b"Saved m" in subprocess.check_output(command, env=os.environ)


def test_predictions_from_elsewhere_score_like_the_system_that_made_them(cli):
    data = ["--corpus", NEWS, "--folds", 2, "--seed", 3, "--tasks", "pos,lemma"]
    cli("split", *data, "--out", "split")
    for fold in Path("split/folds/news").iterdir():
        evalkit.train("lookup", train=fold / "train.conllu", out="m", tasks=["pos", "lemma"])
        evalkit.tag("m", fold / "input.conllu", f"theirs/{fold.name}.conllu")
    cli("run", *data, "--systems", "lookup", "--predictions", "theirs=theirs", "--out", "out", "--jobs", 1)
    ours, theirs = (rows for _, rows in pd.read_csv("out/results.csv").groupby("system"))
    assert theirs["accuracy"].tolist() == ours["accuracy"].tolist()
    assert theirs["train_seconds"].isna().all()
    assert "trained elsewhere" in Path("out/report.html").read_text()
    Path("theirs/2.conllu").unlink()
    assert "words of fold 2" in cli("run", *data, "--predictions", "theirs=theirs", code=1).stderr


def test_copied_gold_is_not_scored_and_unknown_is_no_answer():
    write("p.conllu", re.sub(r"(?m)^(\d+\t[^\t]+\t)[^\t]+", r"\1<unknown>", PROSE.read_text()))
    shutil.copy(PROSE, "gold.conllu")
    finished = evalkit.run(
        train=NEWS, test="gold.conllu", systems="lookup", predictions={"p": "p.conllu"}, out="out", jobs=1
    )
    assert finished.results.query("system == 'p'")[["task", "accuracy"]].to_numpy().tolist() == [["lemma", 0]]
    assert "copied through" in finished.manifest.notes[0]
    assert "<unknown>" not in next(Path("out/predictions").rglob("p.lemma*")).read_text()


@pytest.mark.parametrize("line", ["needs_trust = True", "needs_trust: ClassVar[bool] = True", "def members(self): ..."])
def test_a_flag_or_members_that_would_be_ignored_are_refused(line):
    source = f"""
from typing import ClassVar
from evalkit.adapters.tnt import TnT
class Old(TnT):
    name = "old"
    {line}
"""
    with pytest.raises(evalkit.InputError, match="has no effect here"):
        evalkit.train("old", train=NEWS, plugins=write("old.py", source), out="m")
