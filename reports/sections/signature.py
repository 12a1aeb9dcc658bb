"""All that it takes to repeat the run."""

import json
from collections.abc import Iterator, Sequence

import pandas as pd

from evalkit.artifacts.manifest import Manifest
from evalkit.artifacts.run import Run
from evalkit.reports.blocks import (
    Block,
    Paragraph,
    Table,
)
from evalkit.reports.comparison import Comparison
from evalkit.support import shell

TITLE = "Signature"
_FILES_NAMED = 5


def blocks(run: Run, comparisons: Sequence[Comparison]) -> Iterator[Block]:
    """The command that repeats the run, its data and machine, and every system's options."""
    command = shell.command(["evalkit", "run", "--scenario", run.manifest.scenario_file, "--out", "again"])
    yield Paragraph(f"To repeat every figure, type this in the report's folder: {command}")
    yield Table("signature", "Data, splits, versions and machine.", _facts(run.manifest))
    yield Table("options", "Every system's options.", _options(run.manifest), group_columns=1)


def _facts(manifest: Manifest) -> pd.DataFrame:
    facts = [("seed", str(manifest.seed)), ("POS column", manifest.pos), *manifest.machine.items()]
    for corpus in manifest.corpora:
        files = ", ".join(corpus.files[:_FILES_NAMED])
        if len(corpus.files) > _FILES_NAMED:
            files += f" and {len(corpus.files) - _FILES_NAMED} more"
        facts.append((f"corpus {corpus.name}", f"hash {corpus.digest[:16]}: {files}"))
    for evaluation in manifest.evaluations:
        hashes = " ".join(fold.split[:8] for fold in evaluation.folds)
        facts.append((f"split {evaluation.name}", f"{evaluation.method}; hashes {hashes}"))
    return pd.DataFrame(facts, columns=["what", "value"])


def _options(manifest: Manifest) -> pd.DataFrame:
    """A row for each configuration of each system, with the tasks that use it."""
    tasks_of: dict[tuple[str, str], list[str]] = {}
    for task, systems in manifest.systems.items():
        for name, system in systems.items():
            members = iter(system.members)
            options = ", ".join(f"{key} = {_formatted(value, members)}" for key, value in system.configuration.items())
            tasks_of.setdefault((name, options), []).append(task)
    rows = sorted((name, ", ".join(tasks), options) for (name, options), tasks in tasks_of.items())
    return pd.DataFrame(rows, columns=["system", "tasks", "options"])


def _formatted(value: object, members: Iterator[str]) -> str:
    """An option's value as text. A member goes by its name in the run, where it has one."""
    if isinstance(value, list):
        return f"[{', '.join(_formatted(item, members) for item in value)}]"
    if isinstance(value, dict):
        options = ", ".join(f"{key} = {_formatted(item, iter(()))}" for key, item in value.items())
        name = next(members, "")
        return name if name and not name.endswith("*") else f"{{{options}}}"
    return json.dumps(value, ensure_ascii=False)
