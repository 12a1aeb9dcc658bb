"""`evalkit tag` on a folder goes on from what is there."""

import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from helpers import NEWS, PROSE, documents, write, write_documents

import evalkit
from evalkit import InputError
from evalkit.support.atomic import replacing
from evalkit.support.ledger import Ledger
from evalkit.tools.file_jobs import FileJob


@pytest.fixture(autouse=True)
def _model_and_folder(_own_home):
    evalkit.train("lookup", train=NEWS, tasks="pos", out="model")
    write_documents("in", documents(PROSE)[:3])


def tagged_files(output="out", **options):
    summary = evalkit.tag("model", "in", output, **options)
    assert len(summary.files) + len(summary.skipped) == 3
    return [path.stem for path, _ in summary.files]


def test_only_what_is_missing_or_changed_is_tagged_again(cli):
    assert tagged_files() == ["00", "01", "02"]
    assert cli("tag", "model", "in", "-o", "out").stderr == "Skipped 3 files whose output is up to date.\n"
    Path("out/00.conllu").unlink()
    write("in/02.conllu", documents(NEWS)[0])
    assert tagged_files(jobs=2) == ["00", "02"]


@pytest.mark.parametrize("option", [{"keep": True}, {"confidence": True}, {"missing": "X"}, {"to": "csv"}])
def test_other_options_make_other_output(option):
    tagged_files()
    assert len(tagged_files(**option)) == 3
    assert not tagged_files(**option)


def test_so_does_another_model_or_other_code(monkeypatch):
    tagged_files()
    evalkit.train("lookup", train=PROSE, tasks="pos", out="model")
    assert len(tagged_files()) == 3
    monkeypatch.setattr("evalkit.tools.file_jobs.code_digest", lambda: "newer")
    assert len(tagged_files()) == 3


def test_the_review_of_an_interrupted_folder_is_whole(monkeypatch):
    tagged_files("whole", review="whole.csv")
    write_file = FileJob.write

    def interrupted(job, annotator, stream):
        if job.name == "01.conllu":
            raise KeyboardInterrupt
        return write_file(job, annotator, stream)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(FileJob, "write", interrupted)
        tagged_files(review="resumed.csv")
    monkeypatch.setattr("evalkit.tools.review._BATCH", 7)
    assert tagged_files(review="resumed.csv") == ["01", "02"]
    assert Path("resumed.csv").read_text() == Path("whole.csv").read_text()
    review = pd.read_csv("whole.csv")
    assert review["confidence"].is_monotonic_increasing and review["file"].nunique() == 3


def test_files_that_were_tagged_without_a_review_are_tagged_again_for_one():
    tagged_files()
    assert len(tagged_files(review="review.csv")) == 3


def test_an_edited_output_is_neither_skipped_nor_replaced():
    tagged_files()
    edited = write("out/01.conllu", "# mine\n")
    with pytest.raises(InputError, match="was edited"):
        tagged_files()
    assert edited.read_text() == "# mine\n"
    assert tagged_files(force=True) == ["01"]


def test_an_output_that_is_edited_while_the_command_runs_stays(monkeypatch):
    tagged_files()
    write_file = FileJob.write
    monkeypatch.setattr(FileJob, "write", lambda *given: write("out/02.conllu", "# mine\n") and write_file(*given))
    with pytest.raises(InputError, match="was edited"):
        tagged_files(keep=True)
    assert Path("out/02.conllu").read_text() == "# mine\n"


def test_a_file_that_was_written_just_before_the_interruption_is_still_ours(monkeypatch):
    note = Ledger.note

    def interrupted(ledger, name, entry):
        if (ledger.folder / name).exists():
            raise KeyboardInterrupt
        note(ledger, name, entry)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Ledger, "note", interrupted)
        tagged_files()
    assert Path("out/00.conllu").exists() and len(tagged_files()) == 3


def test_what_a_killed_command_left_is_deleted_but_not_what_another_is_writing():
    with replacing(Path("out/00.conllu")) as leftover:
        leftover.touch()
    Path("out/00.conllu").unlink(), leftover.touch()
    with replacing(Path("out/other.conllu")) as others:
        others.touch()
        tagged_files()
        assert others.exists() and not leftover.exists()


def test_tagging_here_does_not_import_dask():
    code = "import sys, evalkit; evalkit.tag('model', 'in', 'out'); print({'dask', 'distributed'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_compressed_output_does_not_depend_on_the_time(monkeypatch):
    for now in (1e9, 2e9):
        monkeypatch.setattr("time.time", lambda now=now: now)
        evalkit.tag("model", "in/00.conllu", f"{now}/a.conllu.gz")
    assert Path(f"{1e9}/a.conllu.gz").read_bytes() == Path(f"{2e9}/a.conllu.gz").read_bytes()
