"""`evalkit store` and `evalkit store prune`."""

import os
import subprocess
import sys
import time
from datetime import timedelta
from pathlib import Path

import pytest
from helpers import NEWS, PROSE, figures, plan, run, write

import evalkit
from evalkit import InputError
from evalkit.runner.execution import Observer, execute
from evalkit.support.output import Output
from evalkit.training.records import Record
from evalkit.training.store import Store

STORE = Path("home/store")


def entries(kinds=("parts", "predictions")):
    return {entry for kind in kinds for entry in (STORE / kind).glob("*")}


def make_older(paths, days):
    for path in paths:
        os.utime(path, (time.time() - days * 86_400,) * 2)


def size(paths):
    return sum(file.stat().st_size for path in paths for file in path.rglob("*") if file.is_file())


def test_it_shows_the_sizes_by_system_and_corpus(cli):
    assert "It is empty" in cli("store").stdout and not STORE.exists()
    run(train=NEWS, test=PROSE, tasks="pos")
    evalkit.train("lookup", train=PROSE, out="model")
    found = evalkit.store()
    assert found.folder == STORE.resolve() and found.size == size(entries()) == found.table["bytes"].sum()
    assert found.table["entries"].sum() == len(entries())
    assert set(zip(found.table["system"], found.table["corpus"], strict=True)) == {
        (system, corpus) for system in ("lookup", "(shared parts)") for corpus in ("news", "prose")
    }
    assert f"The store is {STORE.resolve()}" in cli("store").stdout


def test_pruning_by_age_goes_by_the_last_use(cli):
    evalkit.train("lookup", train=NEWS, out="model")
    of_news = entries()
    evalkit.train("lookup", train=PROSE, out="model")
    of_prose = entries() - of_news
    make_older(entries(), 40)
    evalkit.train("lookup", train=NEWS, out="model")
    assert "would remove" in cli("store", "prune", "--older-than", "30d", "--dry-run").stdout
    assert evalkit.prune_store(older_than="6w").freed == 0 and of_prose <= entries()
    wanted = size(of_prose)
    assert evalkit.prune_store(older_than=timedelta(days=30)).freed >= wanted
    assert not of_prose & entries()
    assert {path.name for path in Path("model/parts").iterdir()} <= {path.name for path in entries()}


def test_pruning_to_a_size_takes_the_oldest_and_a_part_outlasts_its_model():
    model = evalkit.train("lookup", train=NEWS, out="model", tasks="lemma", calibrate=False)
    (key,) = model.keys.values()
    make_older(entries(), 9)
    make_older([STORE / "parts" / key], 1)
    needed = size(STORE / "parts" / one for one in (key, Record.load(STORE / "parts" / key).normalizer))
    pruned = evalkit.prune_store(max_size=needed)
    assert pruned.left == size(entries()) == needed and len(entries()) == 2
    evalkit.prune_store(max_size=needed - 1)
    assert [path.name != key for path in entries()] == [True]


def test_emptying_it_leaves_corpora_models_and_strangers_alone(cli):
    added = evalkit.add_corpus("mine", NEWS)
    model = evalkit.train("lookup", train="mine", out="model")
    others = [write("home/downloads/some/a.conllu", "x"), write(STORE / "parts/notes.txt", "x"), added / NEWS.name]
    (STORE / "caches").mkdir()
    (STORE / "caches" / ("a" * 32)).symlink_to(added)
    write(STORE / "partial" / ("b" * 32) / "half", "x")
    assert "never pruned" in cli("store").stdout
    assert "and left 0 B" in cli("store", "prune", "--max-size", "0").stdout
    assert all(path.exists() for path in others) and len(model.tag("Der Zug fährt.")) == 4
    assert not entries(["predictions", "caches", "partial", "labels", "locks"])


def test_pruning_within_a_run_takes_nothing_that_it_needs():
    settings = {"train": NEWS, "test": PROSE, "systems": "lookup,lemmagen,vote", "tasks": "pos,lemma"}
    undisturbed = run(**settings)
    evalkit.train("lookup", train=PROSE, out="model")
    make_older(entries(), 1)
    prunings = []

    class Pruner(Observer):
        def starting(self, jobs, stored):
            assert not jobs
            prunings.append(evalkit.prune_store(max_size=0))

    disturbed = execute(plan(**settings), Path("again"), Output(), 1, None, Pruner(), lambda run: None, ())
    assert prunings[0].freed and prunings[0].in_use == prunings[0].left > 0
    assert figures(disturbed) == figures(undisturbed) and not disturbed.failed
    assert evalkit.prune_store(max_size=0).left == 0


def test_another_process_is_spared_until_it_is_killed():
    store = Store.default()
    for key in ("a" * 32, "b" * 32):
        store.obtain("parts", key, lambda folder: write(folder / "file", "x"))
    checkpoint = write(STORE / "scratch" / ("c" * 32) / "checkpoint", "x").parent
    make_older([*entries(), checkpoint], 1)
    code = """if True:
        from evalkit.training.store import Store
        store = Store.default()
        with store.in_use(), store.lock("c" * 32):
            print(store.has("parts", "a" * 32), flush=True)
            input()"""
    with subprocess.Popen([sys.executable, "-c", code], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline().strip() == b"True"
        evalkit.prune_store(max_size=0)
        assert [path.name for path in entries()] == ["a" * 32] and checkpoint.exists()
        process.kill()
    assert evalkit.prune_store(max_size=0).left == 0


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({}, "say what to remove"),
        ({"older_than": "30"}, "is no time"),
        ({"older_than": "3m"}, "is no time"),
        ({"max_size": -1}, "is no size"),
        ({"max_size": "big"}, "is no size"),
    ],
)
def test_an_unclear_limit_is_refused(given, message):
    with pytest.raises(InputError, match=message):
        evalkit.prune_store(**given)
