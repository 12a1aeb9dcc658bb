"""A real scheduler and two workers on loopback, each with a folder and a store of its own."""

import gzip
import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path, PurePath
from zipfile import ZipFile

import psutil
import pytest
from helpers import NEWS, PROSE, conllu, documents, run, with_column, write

import evalkit
from evalkit import InputError
from evalkit.training import registry

distributed = pytest.importorskip("distributed")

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
TAGGING_PLUGIN = """
import os, signal
from pathlib import Path, PurePath
import evalkit

if grave := os.environ.get("GRAVE"):  # on a worker
    PurePath.__reduce__ = None
    with open("opened", "a") as log:
        log.write("model ")

class Mortal(evalkit.SimpleTagger):
    name, tasks = "mortal", ("pos",)

    def train(self, sentences, tags):
        return {word: tag for pair in zip(sentences, tags) for word, tag in zip(*pair)}

    def tag(self, learned, words):
        if grave and "Gift" in words and not Path(grave).exists():
            Path(grave).touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return [learned.get(word, "NOUN") for word in words]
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
def _paths_cannot_travel(monkeypatch):
    """As between Windows and Linux."""

    def refuse(path):
        raise TypeError(f"{path!r} was pickled")

    monkeypatch.setattr(PurePath, "__reduce__", refuse)


@pytest.fixture
def cluster(tmp_path, _paths_cannot_travel):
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
            limits = "--nthreads", "1", "--memory-limit", "0"
            start(name, "dask_worker", address, "--no-nanny", *limits, "--local-directory", ".")
        yield address, processes[0], processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_cluster_that_loses_a_worker_gives_the_results_of_a_local_run(cluster, monkeypatch):
    monkeypatch.setattr(registry, "_registered", {})
    (address, _, workers), scenario = cluster, write("s.toml", SCENARIO)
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


def files_in(folder):
    return {file.relative_to(folder): file.read_bytes() for file in Path(folder).rglob("*") if file.is_file()}


def test_a_cluster_that_loses_a_worker_tags_a_folder_as_this_machine_does(cluster, cli, monkeypatch):
    monkeypatch.setattr(registry, "_registered", {})
    monkeypatch.setattr("evalkit.tools.cluster_tagging.AHEAD", 0)
    monkeypatch.setattr("evalkit.tools.cluster_tagging._LARGEST_SENT", 50_000)
    (address, scheduler, workers), plugin = cluster, write("plugin.py", TAGGING_PLUGIN)
    evalkit.train("mortal", train=NEWS, plugins=plugin, out="model").copy_to("model.zip")
    for number, text in enumerate(documents(PROSE)[:4]):
        write(f"in/{number}/a.conllu", with_column(text, "upos", lambda cells: cells[3] if cells[0] == "1" else "_"))
    (
        write("in/latin.txt", "Der Zug hält.".encode("cp1252")),
        write("in/poison.txt.gz", gzip.compress(b"Das Gift wirkt.")),
    )
    write("in/table.csv", "form,folio\nDer,1r\nZug,1r\n"), write("in/cover.png", b"")
    with ZipFile("in/both.zip", "w") as archive:
        archive.writestr("a.txt", "Wer steigt aus?"), archive.writestr("b.txt", "Niemand.")

    def tag(out, *options, model="model", code=0):
        common = "--plugin", plugin, "--encoding", "in/latin.txt=cp1252", "--review", f"{out}/review.csv"
        where = ("--scheduler", address) if out == "there" else ()
        lines = cli("tag", model, "in", "-o", out, *common, *where, *options, code=code).stderr.splitlines()
        return [line for line in lines if not line.startswith("Workers at") and not line.endswith("files are done.")]

    def times_opened():
        return sum(len(log.read_text().split()) for log in Path().glob("*/opened"))

    assert tag("there", "--keep", "--confidence", model="model.zip") == tag("here", "--keep", "--confidence")
    assert files_in("there") == files_in("here") and len(files_in("here")) == 10
    assert sorted(str(worker.poll()) for worker in workers) == ["-9", "None"]
    assert times_opened() == 2

    assert tag("there", "--to", "vrt") == tag("here", "--to", "vrt")
    assert files_in("there") == files_in("here") and times_opened() == 3

    write("in/large.conllu", NEWS.read_text())
    notice, *summary = tag("there", "--to", "vrt")
    assert "large.conllu is too large to send" in notice and summary == tag("here", "--to", "vrt")
    assert "Skipped 9 files whose output is up to date." in summary and files_in("there") == files_in("here")

    write("in/wrong.conllu", conllu([["Zug"]]) * 1500 + "1\tZug\n")
    error = tag("there", "--to", "vrt", code=1)
    assert error == tag("here", "--to", "vrt", code=1) and "wrong.conllu:3001" in error[0]

    with distributed.Client(address, set_as_default=False) as client:
        held = client.run_on_scheduler(lambda dask_scheduler: list(dask_scheduler.worker_plugins))
    assert not [name for name in held if name.startswith("Client")]

    def kill_scheduler(_message):
        scheduler.kill(), scheduler.wait()

    with pytest.raises(InputError, match="the scheduler is gone"):
        evalkit.tag("model", "in/0", "gone", plugins=plugin, scheduler=address, progress=kill_scheduler)


def test_a_scheduler_that_is_not_there_is_named(monkeypatch):
    monkeypatch.setattr("evalkit.support.cluster._CONNECTING", 0.5)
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
