"""Runs an outside program: without a shell, and within a time limit."""

import os
import subprocess
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from pathlib import Path
from tempfile import TemporaryFile

import psutil

from evalkit.support.errors import InputError

_QUOTED_BYTES = 1500
_UTF8 = {"LC_ALL": "C.UTF-8", "PYTHONUTF8": "1", "PYTHONDONTWRITEBYTECODE": "1"}


class ToolError(InputError):
    """An outside program failed. The message quotes the end of what it printed."""

    def __init__(self, problem: str, messages: str) -> None:
        super().__init__(f"{problem}. " + (f"Its output ends:\n{messages}" if messages else "It printed nothing."))


def run(
    command: Sequence[str | Path],
    limit: float,
    folder: Path,
    stdin: Path | None = None,
    stdout: Path | None = None,
) -> str:
    """Run a command in a folder for at most `limit` seconds, and return the end of what it printed.

    Raises `ToolError` if it fails. Exiting with 0 proves nothing, so callers quote the messages too."""
    name = Path(command[0]).name
    with TemporaryFile() as log, (stdin or Path(os.devnull)).open("rb") as source:
        with stdout.open("wb") if stdout else nullcontext(log) as sink:
            try:
                process = psutil.Popen(
                    [str(part) for part in command],
                    stdin=source,
                    stdout=sink,
                    stderr=log,
                    cwd=folder,
                    env=os.environ | _UTF8,
                )
            except OSError as error:
                raise InputError(
                    f"{command[0]} cannot be started ({error.strerror}). See `evalkit list systems`."
                ) from None
            try:
                code = process.wait(limit)
                problem = f"{name} exited with {int(code)}" if code else ""
            except (psutil.TimeoutExpired, subprocess.TimeoutExpired):
                problem = f"{name} was ended after {limit:g} s; the option time_limit allows more"
            finally:
                kill_tree(process)
        log.seek(max(0, log.seek(0, os.SEEK_END) - _QUOTED_BYTES))
        messages = log.read().decode("utf-8", "replace").strip()
    if problem:
        raise ToolError(problem, messages)
    return messages


def kill_tree(process: psutil.Process) -> None:
    """Kill a process and all that it started."""
    with suppress(psutil.NoSuchProcess):
        for member in [*process.children(recursive=True), process]:
            with suppress(psutil.NoSuchProcess):
                member.kill()
