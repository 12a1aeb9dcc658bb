"""A real scheduler and two workers on loopback, each with a folder and a store of its own."""

import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from helpers import NEWS, PROSE, run, write

import evalkit
from evalkit import InputError
from evalkit.training import registry

pytest.importorskip("distributed")

PLUGIN = """
import os, signal
from pathlib import Path
import evalkit

class Deadly(evalkit.SimpleTagger):
    name, tasks = "deadly", ("pos",)

    def train(self, sentences, tags):
        if grave := os.environ.get("GRAVE"):
            try:
                Path(grave).touch(exist_ok=False)
                os.kill(os.getpid(), signal.SIGKILL)
            except FileExistsError:
                pass
        return tags[0][0]

    def tag(self, learned, words):
        return [learned] * len(words)
"""
SCENARIO = """
systems = ["tnt", "crf", "lemmagen", "deadly", "vote"]
tasks = ["pos", "lemma"]
folds = 2
plugins = "plugin.py"
options.crf = { lexicons = "words.txt", vectors = "v.vec" }
options.vote.of = ["crf", "tnt", "deadly", "lemmagen"]
sweeps.tuned = { system = "tnt", order = [1, 3] }
"""


@pytest.fixture
def cluster(tmp_path):
    processes = []

    def start(name, module, *arguments):
        (tmp_path / name).mkdir()
        own = {
            "EVALKIT_HOME": str(tmp_path / name),
            "GRAVE": str(tmp_path / "grave"),
            "PYTHONPATH": os.pathsep.join(sys.path),
        }
        command = [
            sys.executable,
            "-m",
            f"distributed.cli.{module}",
            "--host",
            "127.0.0.1",
            "--no-dashboard",
            *arguments,
        ]
        processes.append(
            subprocess.Popen([*command, "--dashboard-address", "127.0.0.1:0"], cwd=name, env=os.environ | own)
        )

    try:
        start("scheduler", "dask_scheduler", "--port", "0", "--scheduler-file", "address.json")
        file = Path("scheduler/address.json")
        while not (file.exists() and file.read_text().endswith("}")):
            assert processes[0].poll() is None
            time.sleep(0.1)
        address = json.loads(file.read_text())["address"]
        for name in ("one", "two"):
            start(name, "dask_worker", address, "--no-nanny", "--nthreads", "1", "--memory-limit", "0")
        yield address, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_cluster_that_loses_a_worker_gives_the_results_of_a_local_run(cluster, monkeypatch):
    monkeypatch.setattr(registry, "_registered", {})
    (address, workers), scenario = cluster, write("s.toml", SCENARIO)
    write("plugin.py", PLUGIN), write("words.txt", "der\ndie\n"), write("v.vec", "der 1 0\nZug 0 1\n")
    there = run(scenario, corpus=NEWS, test=PROSE, scheduler=address, out="there")
    assert sorted(str(worker.poll()) for worker in workers) == ["-9", "None"]
    assert len([*Path("one").glob("store/files/*/v.vec"), *Path("two").glob("store/files/*/v.vec")]) >= 1
    monkeypatch.setenv("EVALKIT_HOME", "local")
    here = run(scenario, corpus=NEWS, test=PROSE, out="here")
    assert not there.failed and not there.waiting
    assert [(one.model, one.answer) for one in there.done] == [(one.model, one.answer) for one in here.done]
    assert there.trials["accuracy"].equals(here.trials["accuracy"])
    words = [evalkit.SavedModel.open(f"{out}/models/pos").tag([["Der", "Zug"]]) for out in ("there", "here")]
    assert words[0].equals(words[1])


def test_a_scheduler_that_is_not_there_is_named(monkeypatch):
    monkeypatch.setattr("evalkit.runner.cluster._CONNECTING", 0.5)
    with socket.socket() as own, pytest.raises(InputError, match="no Dask scheduler answers"):
        own.bind(("127.0.0.1", 0))
        run(corpus=NEWS, systems="tnt", scheduler=f"tcp://127.0.0.1:{own.getsockname()[1]}")


def test_a_local_run_listens_on_nothing():
    def listening():
        family = [psutil.Process(), *psutil.Process().children(recursive=True)]
        return {port.laddr for one in family for port in one.net_connections() if port.status == "LISTEN"}

    before, seen = listening(), []
    run(corpus=NEWS, systems=["tnt", "lookup"], jobs=2, draw=lambda _: seen.append(listening()))
    assert seen and seen[-1] <= before
