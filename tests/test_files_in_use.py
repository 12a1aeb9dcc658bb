"""On Windows, a file that is open in Excel can be neither replaced nor deleted."""

import os
from contextlib import contextmanager
from pathlib import Path

import pytest
from helpers import NEWS, PROSE, write

import evalkit
from evalkit.support import digests

RUN = "run", "--train", NEWS, "--test", PROSE, "--tasks", "pos", "--out", "out", "--jobs", "1", "--systems"


@contextmanager
def open_in_excel(*names, is_readable=True):
    locked = {Path(name).resolve() for name in names}

    def denying(call, position):
        def denied(*arguments, **keywords):
            if Path(arguments[position]).resolve() in locked:
                raise PermissionError(13, "Access is denied")
            return call(*arguments, **keywords)

        return denied

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "replace", denying(os.replace, 1))
        patch.setattr(os, "unlink", denying(os.unlink, 0))
        if not is_readable:
            patch.setattr(digests, "_file_digest", denying(digests._file_digest, 0))
        yield


def files_in(folder):
    return {file.as_posix(): file.read_bytes() for file in Path(folder).rglob("*") if file.is_file()}


def test_a_run_finishes_all_else_and_a_repeated_run_catches_up(cli):
    cli(*RUN, "lookup")
    (prediction,) = files_in("out/predictions")
    locked = ["out/results.csv", "out/tables/accuracy-1.csv", "out/scenario.toml", "out/train-pos.toml", prediction]
    locked.insert(2, "out/models/best/evalkit-model.json")
    before = files_in("out")
    with open_in_excel(*locked):
        result = cli(*RUN, "tnt", code=1)
    message = result.stderr.splitlines()[-1]
    assert all(str(Path(name)) in message for name in locked) and "Everything else was written" in message
    assert "tnt" in result.stdout and "tnt" in Path("out/tables/accuracy-1.tex").read_text()
    after = files_in("out")
    assert all(after[name] == before[name] for name in locked) and not list(Path("out").rglob(".partial*"))
    assert after["out/report.html"] != before["out/report.html"] and after["out/report.pdf"] != before["out/report.pdf"]
    cli(*RUN, "tnt")
    assert all(b"tnt" in Path(name).read_bytes() for name in locked[:-1]) and not Path(prediction).exists()

    # Only a table is open now, and it cannot even be read.
    with open_in_excel(locked[1], is_readable=False):
        assert str(Path(locked[1])) in cli(*RUN, "lookup", code=1).stderr
    cli(*RUN, "lookup")
    assert b"tnt" not in Path(locked[1]).read_bytes()

    outputs = [name for name in files_in("out") if not name.startswith(("out/data", "out/models", "out/pred"))]
    drawn = [name for name in outputs if not name.endswith(".toml")]
    with open_in_excel(*outputs), pytest.raises(evalkit.InputError, match="they are open") as error:
        evalkit.report("out")
    assert {path.as_posix() for path in error.value.paths} == set(drawn)


def test_the_other_commands_name_the_file_and_keep_it(cli):
    write("a.txt", "Der Zug hält.\n")
    training = "train", "lookup", "--train", NEWS, "--out", "m"
    tagging = "tag", "m", "a.txt", "-o", "a.csv", "--review", "review.csv"
    splitting = "split", "--train", NEWS, "--test", PROSE, "--out", "folds"
    for command in (training, tagging, splitting):
        cli(*command)
    assert "hält".encode() in Path("review.csv").read_bytes() and Path("review.csv").read_bytes()[:3] == b"\xef\xbb\xbf"
    gold = next(Path("folds").rglob("gold.conllu"))
    for command, name in [
        (training, "m/evalkit-model.json"),
        (tagging, "a.csv"),
        (tagging, "review.csv"),
        (splitting, gold),
    ]:
        before = Path(name).read_bytes()
        with open_in_excel(name):
            message = cli(*command, code=1).stderr
        assert f"{Path(name)} could not be replaced, probably because it is open" in message
        assert Path(name).read_bytes() == before
        cli(*command)
