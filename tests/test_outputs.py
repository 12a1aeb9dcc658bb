"""No command loses a file of the user's."""

import json
import os
import shutil
import stat
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from helpers import NEWS, PROSE, run, write

import evalkit
from evalkit import InputError

TEXT = "Der Zug hält.\n"


@pytest.fixture
def model():
    return evalkit.train("lookup", train=NEWS, out="m").folder


def snapshot(folder="."):
    files = (file for file in Path(folder).rglob("*") if file.is_file() and "home" not in file.parts)
    return {file: file.read_bytes() for file in files}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("c/a.txt -o c", "did not write it"),
        ("c -o c/gold", "did not write it"),
        ("c/v -o c --force", "replace the input"),
        ("c/a.conllu -o c --force", "replace the input"),
        ("c/a.txt -o m/evalkit-model.json --force", "replace the input"),
        ("c/a.txt -o x --review ./x", "would both go to"),
        ("c/a.txt -o x --review c/a.conllu", "did not write it"),
        ("c/a.txt -o x --review c/a.txt --force", "replace the input"),
        ("c/a.txt -o locked", "read-only"),
    ],
)
def test_tag_refuses_before_it_writes_anything(cli, model, arguments, message):
    write("c/a.txt", TEXT), write("locked", "mine").chmod(0o444)
    for name in ("a", "z", "gold/z", "v/x", "v/v/x"):
        write(f"c/{name}.conllu", PROSE.read_bytes())
    before = snapshot()
    assert message in cli("tag", model, *arguments.split(), code=1).stderr
    assert snapshot() == before


def test_a_derived_name_replaces_its_own_output_and_edited_work_only_by_force(cli, model):
    write("a.txt", TEXT)
    for _ in range(2):
        cli("tag", model, "a.txt", "-o", ".", "--review", "review.csv")
    tagged = Path("a.conllu").read_text()
    write("a.conllu", tagged + "# corrected\n")
    assert "was edited since" in cli("tag", model, "a.txt", "-o", ".", code=1).stderr
    cli("tag", model, "a.txt", "-o", ".", "--force")
    assert Path("a.conllu").read_text() == tagged


def test_links_pipes_devices_and_permissions_stay_what_they_are(cli, model):
    write("a.txt", TEXT), write("target", "old").chmod(0o640), write("one", "old")
    Path("link").symlink_to("target"), os.link("one", "two"), os.mkfifo("pipe")
    received = []
    reader = threading.Thread(target=lambda: received.append(Path("pipe").read_text()), daemon=True)
    reader.start()
    wanted = cli("tag", model, "a.txt").stdout
    for output in ("link", "two", "pipe"):
        cli("tag", model, "a.txt", "-o", output)
    reader.join(10)
    assert [Path("target").read_text(), Path("one").read_text(), *received] == [wanted] * 3
    assert Path("link").is_symlink() and Path("pipe").is_fifo() and stat.S_IMODE(Path("target").stat().st_mode) == 0o640


def test_tagged_text_is_not_appended_to_its_input(model):
    with write("a.txt", TEXT).open("ab") as stream, pytest.raises(InputError, match="added to the input"):
        evalkit.tag(model, "a.txt", stream)


def test_a_run_keeps_a_model_that_the_user_trained_into_its_folder():
    run(corpus=NEWS, out="proj")
    evalkit.train("lemmagen", train=NEWS, out="proj/models/lemma")
    mine = snapshot("proj/models/lemma")
    with pytest.raises(InputError, match="was edited since"):
        run(corpus=NEWS, out="proj")
    run(corpus=NEWS, out="proj", tasks="pos")
    with pytest.raises(InputError, match="did not write it"):
        run(corpus=NEWS, out="proj")
    assert snapshot("proj/models/lemma") == mine and not Path("proj/models/joint").exists()
    run(corpus=NEWS, out="proj", force=True)
    assert evalkit.SavedModel.open("proj/models/lemma").system == "lookup"


def test_a_run_keeps_edited_files_and_its_own_inputs():
    run(train=NEWS, test=PROSE, tasks="pos")
    edited = write("out/scenario.toml", Path("out/scenario.toml").read_text().replace("lookup", "tnt"))
    corrected = next(Path("out/predictions").rglob("*.conllu"))
    write(corrected, corrected.read_text() + "# corrected\n")
    before = edited.read_text(), corrected.read_text()
    assert run(edited).manifest.scenario_file == "scenario-2.toml"
    assert (edited.read_text(), corrected.read_text()) == before
    evalkit.split(corpus=NEWS, folds=1, out="s")
    with pytest.raises(InputError, match="replace the input"):
        evalkit.split(write("s.toml", "corpora.news.path = 's/folds/news/1/train.conllu'\ncorpus = 'news'"), out="s")


@pytest.mark.parametrize("trap", ["tables", "figures", "data/written.jsonl", "report.html", "ledger"])
def test_a_report_on_someone_elses_run_stays_inside_its_folder(cli, trap):
    evalkit.run(corpus=NEWS, systems="lookup", tasks="pos", folds=1, out="theirs", jobs=1)
    mine, ledger = write("mine/thesis.txt", "mine"), Path("theirs/data/written.jsonl")
    names = [f"{folder}/{name}" for folder in ("tables", "figures") for name in ("thesis.txt", "../../mine/thesis.txt")]
    write(ledger, ledger.read_text() + "\n" + json.dumps(dict.fromkeys([*names, str(mine)])))
    if trap != "ledger":
        link = Path("theirs", trap)
        shutil.rmtree(link) if link.is_dir() else link.unlink()
        link.symlink_to(mine if link.suffix else mine.parent)
    cli("report", "theirs", "--force", code=int(trap != "ledger"))
    assert snapshot("mine") == {Path("mine/thesis.txt"): b"mine"}


def test_an_interrupted_second_run_leaves_nothing_of_the_first(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    evalkit.run(corpus=NEWS, systems="lookup", folds=1, out="out", jobs=1)
    monkeypatch.setattr("evalkit.runner.workers.attempt", interrupt)
    with pytest.raises(KeyboardInterrupt):
        evalkit.run(corpus=PROSE, systems="tnt", folds=1, out="out", jobs=1)
    assert [str(file) for file in snapshot("out") if file.parts[1] != "data"] == ["out/scenario.toml"]
    assert evalkit.Run("out").waiting


def test_a_name_that_ends_in_a_slash_is_a_folder(cli):
    cli("train", "lookup", "--train", NEWS, "--out", "m")
    for name in ("a", "b"):
        cli("tag", "m", write(f"{name}.txt", "Die Stadt baut."), "-o", "tagged/")
    assert sorted(path.name for path in Path("tagged").iterdir()) == ["a.conllu", "b.conllu"]


def test_the_output_does_not_replace_the_file_on_stdin(cli):
    cli("train", "lookup", "--train", NEWS, "--out", "m")
    with write("only.conllu", NEWS.read_bytes()).open("rb") as stdin:
        command = [sys.executable, "-m", "evalkit", "tag", "m", "-o", "only.conllu"]
        result = subprocess.run(command, stdin=stdin, capture_output=True, text=True, check=False)
    assert "would replace the input" in result.stderr and Path("only.conllu").read_bytes() == NEWS.read_bytes()
