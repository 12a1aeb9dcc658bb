import errno
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import NEWS, PROSE, run, write

import evalkit
from evalkit import InputError

SWEEP = """
tasks = "pos"
pos = "xpos"
[sweeps.tuned]
system = "tnt"
longest_suffix = [0, 10]
beam = [1000, 2000]
seed = [0, 1]
words = [200, 800, 1000000]
"""


def test_a_sweep_reports_the_option_that_mattered_and_a_learning_curve():
    finished = evalkit.run(write("s.toml", SWEEP), train=NEWS, test=PROSE, out="out", jobs=1)
    trials = finished.trials
    assert len(trials) == 24 and finished.results["system"].tolist() == ["tuned"]
    assert trials.groupby("size", dropna=False)["accuracy"].mean().is_monotonic_increasing
    assert trials[trials["size"] == 200].groupby("seed")["accuracy"].mean().nunique() == 2
    effects = pd.read_csv("out/tables/sweep-effects.csv")
    assert effects["option"][0] == "longest_suffix" and effects["best"][0] == 10
    assert effects["effect on development"][0] > effects["effect on development"][1] == 0
    assert pd.read_csv("out/tables/more-annotation.csv")["last doubling"][0] > 0
    assert Path("out/figures/training-sizes.svg").exists()
    assert evalkit.train("tuned", scenario="out/train-pos.toml", out="m").fields == ["xpos"]


def test_a_sweep_chooses_on_development_data_whatever_the_test_part_says():
    scenario = write("s.toml", 'tasks = "pos"\npos = "xpos"\n[sweeps.lookup]\nguess = [false, true]\n')
    bare = evalkit.train("lookup", train=NEWS, pos="xpos", tasks="pos", out="m")
    evalkit.tag(bare.folder, PROSE, "flattering.conllu")
    finished = run(scenario, train=NEWS, test="flattering.conllu")
    assert finished.trials["accuracy"].argmax() == 0
    assert finished.done[0].details.setting == "guess = true"


def test_resources_can_be_swept_and_are_shielded_there_too():
    scenario = write("s.toml", f'tasks = "pos"\n[sweeps.crf]\nlexicons = [[], [{str(PROSE)!r}]]\n')
    assert run(scenario, train=NEWS, test=PROSE).trials["accuracy"].nunique() == 1


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("order = 2", "must be a list"),
        ("ordr = [1, 2]", "sweeps.tnt: unknown option 'ordr'. Did you mean 'order'"),
        ("words = [0.5]", "whole numbers"),
        (f"rare = {list(range(400))}\nseed = {list(range(400))}", "100,000"),
    ],
)
def test_bad_sweeps_are_refused(table, message):
    with pytest.raises(InputError, match=message):
        evalkit.dry_run(write("s.toml", f"[sweeps.tnt]\n{table}"), corpus=NEWS)


def test_a_dry_run_trains_nothing_and_shows_that_only_the_new_is_to_do(cli):
    def new(**settings):
        trainings = evalkit.dry_run(**{"corpus": NEWS, "folds": 2, "systems": "tnt", "tasks": "pos"} | settings)
        assert (trainings["seconds"] > 0).equals(~trainings["stored"])
        return trainings["training"][~trainings["stored"]].tolist()

    assert "3 trainings to do" in cli("run", "--corpus", NEWS, "--systems", "tnt", "--tasks", "pos", "--dry-run").stdout
    assert len(new()) == 2 and not list(Path().iterdir())
    run(corpus=NEWS, folds=2, systems="tnt", tasks="pos")
    assert new() == []
    assert new(folds=3) == ["tnt on news, pos, fold 3"]
    assert sorted(new(systems=["tnt", "tree"])) == [f"tree on news, pos, fold {fold}" for fold in (1, 2)]
    assert new(test=PROSE) == ["tnt on news, pos"]


def scores(finished):
    return finished.results[["system", "task", "fold", "accuracy"]]


def test_two_runs_at_once_share_one_store(monkeypatch):
    settings = {"corpus": str(NEWS), "systems": ["tnt", "lemmagen", "rdr", "vote"], "folds": 2}
    script = (
        f"import sys; sys.path.insert(0, {str(Path(__file__).parent)!r}); import "
        f"helpers; helpers.run(out=sys.argv[1], **{settings})"
    )
    both = [subprocess.Popen([sys.executable, "-c", script, out]) for out in "ab"]
    assert [process.wait() for process in both] == [0, 0]
    monkeypatch.setenv("EVALKIT_HOME", "alone")
    alone = scores(run(**settings))
    assert scores(evalkit.Run("a")).equals(alone) and scores(evalkit.Run("b")).equals(alone)


@pytest.mark.parametrize("writes", [3, 20, 45, 70, 85])
def test_a_full_disk_corrupts_nothing(monkeypatch, writes):
    settings, save, left = (
        {"train": NEWS, "test": PROSE, "systems": ["tnt", "lemmagen"], "tasks": ["pos", "lemma"]},
        np.save,
        [writes],
    )

    def until_full(path, *arguments, **options):
        left[0] -= 1
        if left[0] < 0:
            Path(path).write_bytes(b"\x93NUM")
            raise OSError(errno.ENOSPC, "No space left on device")
        save(path, *arguments, **options)

    with monkeypatch.context() as full, suppress(OSError):
        full.setattr(np, "save", until_full)
        run(**settings)
    assert left[0] < 0
    again = run(**settings)
    monkeypatch.setenv("EVALKIT_HOME", "fresh")
    assert not again.failed and scores(again).equals(scores(run(**settings, out="fresh-run")))
    assert evalkit.SavedModel.open("out/models/pos").tag([["Zug"]])["upos"][0] == "NOUN"
