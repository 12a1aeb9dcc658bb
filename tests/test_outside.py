import sys
from importlib.metadata import PackageNotFoundError
from pathlib import Path

import psutil
import pytest
from helpers import NEWS, demo, write

from evalkit import InputError, listings, testing
from evalkit.adapters.external import process, programs
from evalkit.adapters.external.codes import disguise, reveal
from evalkit.adapters.external.programs import Lapos
from evalkit.corpora.corpus import Corpus
from evalkit.training import registry

TOOLS = [name for name, path in registry.BUILT_IN.items() if path.startswith("external.programs")]


@pytest.mark.parametrize(
    "check", [testing.gives_one_sensible_answer_per_word, testing.copes_with_awkward_words_and_gaps]
)
@pytest.mark.parametrize("name", TOOLS)
def test_the_real_programs(name, check):
    tool = registry.build(name)
    if obstacle := tool.obstacle():
        pytest.skip(obstacle)
    check(tool)


@pytest.mark.parametrize("word", ["New York", "a/b_c", '<s>"\\', "“x”", "a／b"])
def test_words_are_disguised_and_lemmas_restored(word):
    assert not set(disguise(word)) & set(' /_<>"\\“”')
    assert reveal(disguise(word) + "x", word) == word + "x"


def mock(tagging, training="open('model.la', 'w').write('x')"):
    """A stand-in for Lapos, which misbehaves as told."""
    for name, code in (("lapos-learn", training), ("lapos", "words = sys.stdin.read().split()\n" + tagging)):
        write(f"mock/{name}", f"#!{sys.executable}\nimport sys\nprint('so long', file=sys.stderr)\n{code}").chmod(0o755)
    return Lapos(Path("mock").absolute())


GOOD = "print(*(word + '/NN' for word in words))"


@pytest.mark.parametrize(
    ("behaviour", "message"),
    [
        ((GOOD, "pass"), "wrote no model"),
        (("sys.exit(3)",), "exited with 3"),
        ((GOOD.replace("words", "words[:-1]"),), "gave back 12 of 13 words"),
        ((GOOD.replace("word +", "word.upper() +"),), "as word 1"),
        ((GOOD.replace("NN", "_"),), "no tag that it was trained on"),
    ],
)
def test_a_tool_that_fails_quietly_is_caught_and_quoted(trainer, behaviour, message):
    text = Corpus.of([["Der"] + ["w"] * 12])
    with pytest.raises(InputError, match=f"(?s){message}.*so long"):
        trainer.predict(trainer.fit(mock(*behaviour), "pos", demo()), "pos", text)


def test_a_hung_tool_is_ended_with_its_children(tmp_path):
    child = "import time; time.sleep(600)"
    code = (
        "import subprocess, sys; c = subprocess.Popen([sys.executable, '-c', "
        f"{child!r}]); print(c.pid, flush=True); c.wait()"
    )
    with pytest.raises(InputError, match="was ended after 10 s") as error:
        process.run([sys.executable, "-c", code], 10, tmp_path)
    pid = int(str(error.value).split()[-1])
    for one in psutil.process_iter(["status"]):
        assert one.pid != pid or not psutil.wait_procs([one], 5)[1] or one.status() == psutil.STATUS_ZOMBIE


def test_the_version_is_part_of_the_key_and_the_path_is_not(trainer):
    key = trainer.fit(mock(GOOD), "pos", demo())
    assert trainer.fit(Lapos(Path("mock").rename("moved").absolute()), "pos", demo()) == key
    assert trainer.fit(mock(GOOD + " # v2"), "pos", demo()) != key


def test_a_tools_model_is_used_only_if_trusted(cli, monkeypatch):
    monkeypatch.setenv("EVALKIT_LAPOS", str(mock("open('" + str(Path("ran").absolute()) + "', 'w')\n" + GOOD).path))
    write("s.toml", "options.vote.of = ['tnt', 'lapos', 'lookup']")
    cli("train", "vote", "--train", NEWS, "--tasks", "pos", "--pos", "xpos", "--scenario", "s.toml", "--out", "m")
    Path("ran").unlink()  # calibrating it tagged the development data
    assert "--trust" in cli("tag", "m", stdin="Der Zug", code=1).stderr
    assert not Path("ran").exists()
    assert "\tART\t" in cli("tag", "m", "--trust", stdin="Der Zug").stdout


def test_a_missing_tool_says_how_to_get_it(cli, monkeypatch):
    monkeypatch.delenv("EVALKIT_MARMOT", raising=False)
    assert "EVALKIT_MARMOT" in cli("train", "marmot", "--train", NEWS, "--out", "m", code=1).stderr


def test_systems_are_listed_without_the_udpipe_extra(monkeypatch):
    def not_installed(name):
        raise PackageNotFoundError(name)

    monkeypatch.delenv("EVALKIT_UDPIPE", raising=False)
    monkeypatch.setattr(programs, "find_spec", lambda name: None)
    monkeypatch.setattr(programs, "version", not_installed)
    row = listings.systems().set_index("system").loc["udpipe"]
    assert not row["ready"]
    assert "pip install ufal.udpipe" in row["description"]
