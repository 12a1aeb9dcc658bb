"""Printed commands paste into any shell."""

import json
import shutil
import subprocess
import sys

import pytest
from helpers import NEWS, ROOT

from evalkit.support import shell

PORTABLE = [
    "runs/é-1/best", "my texts/a.txt", "crf,lat", "C:\\Users\\Ann O'Neil\\model", "a&b|c>d^e", "(x);{y}#z", "@list",
    "~", "*", "100%", "$,", "l’été", "--out", "a=b", "1kb",
]  # fmt: skip
ECHO = "import json, sys; print(json.dumps(sys.argv[1:]))"


@pytest.mark.skipif(not shutil.which("sh"), reason="needs sh")
def test_sh_gets_each_word_as_it_is():
    words = [*PORTABLE, "", "$(echo x)", "`x`", 'a"b', "a\\", "a\\\\b", "a!b", "$HOME", "%PATH%", "a\nb"]
    line = shell.command([sys.executable, "-c", ECHO, *words])
    assert json.loads(subprocess.check_output(["sh", "-c", line])) == words


@pytest.mark.skipif(not shutil.which("pwsh"), reason="needs PowerShell")
def test_powershell_gets_each_word_as_it_is(monkeypatch):
    words = [*PORTABLE, "$(echo x)", "it's $HOME", "l’$a", "„a“", "`x`", "a!b", "\\\\server\\C$\\a"]
    with monkeypatch.context() as on_windows:
        on_windows.setattr(sys, "platform", "win32")
        line = shell.command(words)
    start = shell.command([sys.executable, "-c", ECHO])
    monkeypatch.setenv("POWERSHELL_TELEMETRY_OPTOUT", "1")
    monkeypatch.setenv("POWERSHELL_UPDATECHECK", "Off")
    assert json.loads(subprocess.check_output(["pwsh", "-NoProfile", "-Command", f"& {start} {line}"])) == words


@pytest.mark.parametrize("platform", ["linux", "win32"])
def test_ordinary_words_get_the_double_quotes_that_cmd_needs(monkeypatch, platform):
    monkeypatch.setattr(sys, "platform", platform)
    assert shell.command(["train", "crf,lat", "--out", "C:\\my model", 2]) == 'train "crf,lat" --out "C:\\my model" 2'
    assert all(shell.quoted(word) in (word, f'"{word}"') for word in PORTABLE)


def test_on_windows_no_part_of_a_word_can_run(monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    assert [shell.quoted(word) for word in ('a"&calc', "$a&calc", "%PATH%")] == ["VALUE"] * 3


def test_train_prints_such_a_command(cli):
    assert 'evalkit tag "my model" FILE' in cli("train", "lookup", "--train", NEWS, "--out", "my model").stdout


def test_no_other_code_quotes_for_a_shell():
    files = [file for name in ("evalkit", "adapters", "corpora", "reports") for file in (ROOT / name).rglob("*.py")]
    assert [file.name for file in files if "shlex" in file.read_text(encoding="utf-8")] == ["shell.py"]
