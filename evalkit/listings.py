"""What is built in, as DataFrames."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from evalkit.adapters.configuration import description_of
from evalkit.adapters.installed import NeedsInstalling
from evalkit.adapters.networks import NeuralSystem
from evalkit.corpora import catalogue
from evalkit.corpora import maps as tag_maps
from evalkit.scenario import schema
from evalkit.support.devices import require_torch
from evalkit.support.errors import InputError
from evalkit.training import registry


def systems(plugins: Sequence[str | Path] = ()) -> pd.DataFrame:
    """Each system, whether it is ready to run here, and its tasks. `plugins` are files with more systems."""
    registry.load_plugins(map(Path, plugins))
    rows = []
    for name in registry.names():
        try:
            adapter = registry.build(name)
            about = description_of(type(adapter))
            obstacle = adapter.obstacle() if isinstance(adapter, NeedsInstalling) else None
            if isinstance(adapter, NeuralSystem):
                require_torch(name)
            rows.append((name, not obstacle, ", ".join(adapter.tasks), f"{about} {obstacle or ''}".strip()))
        except InputError as error:
            rows.append((name, False, "", str(error)))
    return pd.DataFrame(rows, columns=["system", "ready", "tasks", "description"])


def scenarios() -> pd.DataFrame:
    """The built-in scenarios, with their titles."""
    rows = [(name, schema.Scenario.load(path).title) for name, path in schema.BUILT_IN.items()]
    return pd.DataFrame(rows, columns=["scenario", "title"])


def corpora() -> pd.DataFrame:
    """The corpora that are known by name, with where each is or how to get it."""
    here = catalogue.available()
    entries = [catalogue.entry_of(name) or catalogue.Entry(name, licence="") for name in {**here, **catalogue.ENTRIES}]
    steps = {entry.name: f"evalkit corpora {'fetch' if entry.files else 'add'} {entry.name}" for entry in entries}
    rows = [(e.name, e.name in here, e.title, e.licence, str(here.get(e.name, steps[e.name]))) for e in entries]
    return pd.DataFrame(rows, columns=["corpus", "ready", "title", "licence", "where"])


def maps() -> pd.DataFrame:
    """The built-in maps, with what each does."""
    first_lines = {
        name: path.read_text(encoding="utf-8").partition("\n")[0] for name, path in tag_maps.BUILT_IN.items()
    }
    return pd.DataFrame(
        [(name, line.lstrip("# ")) for name, line in first_lines.items()], columns=["map", "description"]
    )
