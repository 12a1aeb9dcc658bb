"""The CPU time of every command and Python call, beside that of another checkout, as a Markdown table.

    python benchmarks/commands.py CORPORA WORK headline --against ../released
    python benchmarks/commands.py CORPORA WORK 'tag/crf/*' 'peers/*'

Name rows by patterns; `headline` stands for the most used ones, and --list shows the names. All rows take hours.
Libraries get one thread. Each row starts with an empty store, and with its bytecode and kernels compiled.

WORK keeps the inputs and, in a folder for each checkout, the models that it trained. Delete those to train them anew.
"""

import argparse
import os
import re
import shlex
import subprocess
import sys
import time
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from command_inputs import Inputs
from command_rows import HEADLINE, PEERS, Row, rows

BENCHMARKS = Path(__file__).resolve().parent
PYTHON_CALL = """
import time, evalkit
from command_inputs import sentences
{setup}
started = time.process_time(), time.perf_counter()
{timed}
open("seconds", "w").write(f"{{time.process_time() - started[0]}} {{time.perf_counter() - started[1]}}")
"""


class Failed(Exception):
    """A checkout cannot do this. It holds the last line of the error."""


class Cost(NamedTuple):
    cpu_seconds: float
    wall_seconds: float
    peak_gb: float


@dataclass(frozen=True)
class Checkout:
    """One version of evalkit."""

    source: Path
    folder: Path
    """For its models, bytecode and kernels."""
    inputs: Inputs

    def measure(self, row: Row) -> Cost:
        """A run that left new bytecode or kernels behind is repeated."""
        compiled = self._compiled_files()
        cost = self._measure_once(row)
        return cost if self._compiled_files() == compiled else self._measure_once(row)

    def install(self) -> None:
        """Compile its bytecode, as pip would."""
        packages = [str(self.source / name) for name in ("evalkit", "adapters", "corpora", "reports")]
        with TemporaryDirectory() as scratch:
            self._run(["-m", "compileall", "-q", *packages], Path(scratch))

    def _measure_once(self, row: Row) -> Cost:
        with TemporaryDirectory() as name:
            scratch = Path(name)
            if row.before:
                self._run(self._command(row.before), scratch)
            if row.setup is None:
                return self._run(self._command(row.timed), scratch, compiles=row.compiles)
            code = PYTHON_CALL.format(setup=self._filled(row.setup), timed=self._filled(row.timed))
            peak = self._run(["-c", code], scratch).peak_gb
            cpu, wall = (float(seconds) / row.calls for seconds in (scratch / "seconds").read_text().split())
            return Cost(cpu, wall, peak)

    def _filled(self, template: str) -> str:
        return re.sub(r"\{(.*?)\}", lambda placeholder: str(self._file(placeholder[1])), template)

    def _file(self, name: str) -> Path:
        """The file that `{name}` stands for in a row."""
        if name.startswith("formats/"):
            return self.inputs.corpora / name
        if ":" in name:
            system, tasks, data = name.split(":")
            model = self.folder / "models" / f"{system}-{tasks}-{data}"
            if system in PEERS:
                return self._made(model, f"{system} train {{out}} {{{data}}}")
            return self._made(model, f"train {system} --tasks {tasks} --train {{{data}}} --out {{out}}")
        if "." in name:  # whichever checkout asks first makes it for both
            size, suffix = name.split(".")
            converted = self.inputs.folder / f"{size}-tagged.{suffix}"
            return self._made(converted, f"tag {{lookup:joint,lemma:small}} {{{size}}} -o {{out}}")
        return self.inputs.path(name)

    def _made(self, path: Path, command: str) -> Path:
        if not path.exists():
            print(f"Making {path}", file=sys.stderr)
            path.parent.mkdir(parents=True, exist_ok=True)
            with TemporaryDirectory(dir=path.parent) as scratch:
                self._run(self._command(command.replace("{out}", path.name)), Path(scratch))
                Path(scratch, path.name).rename(path)
        return path

    def _command(self, line: str) -> list[str]:
        arguments = [self._filled(argument) for argument in shlex.split(line)]
        program = [str(BENCHMARKS / "peer_commands.py")] if arguments[0] in PEERS else ["-m", "evalkit"]
        return [*program, *arguments]

    def _run(self, arguments: list[str], scratch: Path, *, compiles: bool = False) -> Cost:
        """Run Python in the folder `scratch`. The cost includes that of its workers."""
        environment = os.environ | {
            "PYTHONPATH": os.pathsep.join(filter(None, [str(self.source), str(BENCHMARKS), os.getenv("PYTHONPATH")])),
            "PYTHONDONTWRITEBYTECODE": "",
            "PYTHONUNBUFFERED": "",
            "PYTHONPYCACHEPREFIX": str(self.folder.parent / "bytecode"),
            "NUMBA_CACHE_DIR": str((scratch if compiles else self.folder) / "kernels"),
            "EVALKIT_HOME": str(scratch / "home"),
            "OMP_NUM_THREADS": "1",
            "OPENBLAS_NUM_THREADS": "1",
        }
        with (scratch / "stdout").open("wb") as stdout, (scratch / "stderr").open("wb") as stderr:
            started = time.perf_counter()
            line = [sys.executable, *arguments]
            process = subprocess.Popen(line, cwd=scratch, env=environment, stdout=stdout, stderr=stderr)
            _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise Failed((scratch / "stderr").read_text("utf-8").strip().rpartition("\n")[2])
        return Cost(usage.ru_utime + usage.ru_stime, time.perf_counter() - started, usage.ru_maxrss / 2**20)

    def _compiled_files(self) -> set[tuple[Path, int]]:
        files = [*(self.folder / "kernels").rglob("*.nbc"), *(self.folder.parent / "bytecode").rglob("*.pyc")]
        return {(file, file.stat().st_mtime_ns) for file in files}


def best_costs(row: Row, checkouts: list[Checkout], repeat: int) -> list[Cost | None]:
    """The checkouts take turns, so that a busy spell hits them alike. One that fails has None."""
    costs: dict[Checkout, list[Cost]] = {checkout: [] for checkout in checkouts}
    for checkout in checkouts * repeat:
        try:
            if checkout in costs:
                costs[checkout].append(checkout.measure(row))
        except Failed as error:
            print(f"{row.name} fails in {checkout.source}: {error}", file=sys.stderr)
            del costs[checkout]
    return [min(costs[checkout]) if checkout in costs else None for checkout in checkouts]


def cells(words: int | None, cost: Cost | None, other: Cost | None = None) -> list[str]:
    speed = f"{words / cost.cpu_seconds:,.0f}" if words and cost else ""
    here = [_time(cost.cpu_seconds), _time(cost.wall_seconds), f"{cost.peak_gb:.2f}"] if cost else ["fails", "", ""]
    there = [_time(other.cpu_seconds), _time(other.wall_seconds)] if other else ["", ""]
    ratio = f"{other.cpu_seconds / cost.cpu_seconds:.1f}x" if cost and other else ""
    return [f"{words:,}" if words else "", speed, *here, *there, ratio]


def _time(seconds: float) -> str:
    return f"{1000 * seconds:.2f} ms" if seconds < 0.1 else f"{seconds:.2f} s"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpora", type=Path, help="the folder with la-capitularies, la-lasla and formats")
    parser.add_argument("work", type=Path)
    parser.add_argument("patterns", nargs="*", default=["*"])
    parser.add_argument("--against", type=Path, metavar="CHECKOUT", help="the version to compare with")
    parser.add_argument("--repeat", type=int, default=1, help="show the best of so many runs")
    parser.add_argument("--networks", action="store_true", help="add the rows of the networks")
    parser.add_argument("--list", action="store_true", help="only name the rows")
    arguments = parser.parse_intermixed_args()
    corpora, work = arguments.corpora.resolve(), arguments.work.resolve()
    every = list(rows(sorted(file.name for file in corpora.glob("formats/*")), networks=arguments.networks))
    chosen: list[Row] = []
    for pattern in (one for name in arguments.patterns for one in (HEADLINE if name == "headline" else [name])):
        if not (matches := [row for row in every if fnmatchcase(row.name, pattern)]):
            parser.error(f"no row matches {pattern}. See --list.")
        chosen += [row for row in matches if row not in chosen]
    if arguments.list:
        print("\n".join(row.name for row in chosen))
        return

    inputs = Inputs(corpora, work / "inputs")
    checkouts = [Checkout(BENCHMARKS.parent, work / "this", inputs)]
    if arguments.against:
        other = arguments.against.resolve()
        checkouts.append(Checkout(other, work / f"against-{other.name}", inputs))
    for checkout in checkouts:
        checkout.install()
    print("| Row | Words | Words/s | CPU | Wall | Peak GB | The other's CPU | Its wall | CPU speed-up |")
    print("|---" + "|--:" * 8 + "|")
    for row in chosen:
        costs = best_costs(row, checkouts[:1] if row.name.startswith("peers/") else checkouts, arguments.repeat)
        words = inputs.words(row.input) if row.input else None
        print(f"| `{row.name}` | {' | '.join(cells(words, *costs))} |", flush=True)


if __name__ == "__main__":
    main()
