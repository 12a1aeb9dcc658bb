"""To show what a resource is worth, each system that uses one also runs without it."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from evalkit.adapters.composite import Ensemble, throughout
from evalkit.adapters.self_training import SelfTrained
from evalkit.contract import Adapter
from evalkit.corpora.files import name_of
from evalkit.resources import UsesLexicons, UsesVectors
from evalkit.scenario.unlabelled import learns_from_text

_TEXT = "unlabelled text"


def add_baselines(systems: dict[str, Adapter]) -> dict[str, dict[str, str]]:
    """Add the baselines that `systems` lacks. Return, for each system and resource, the name of its baseline."""
    baselines: dict[str, dict[str, str]] = {}
    for name, system in list(systems.items()):
        changes = {resource: partial(_without, path) for resource, path in _resources_of(system).items()}
        without = {resource: throughout(system, change) for resource, change in changes.items()}
        if learns_from_text(system):  # an ensemble too: its members' gains do not show on its development data
            without[_TEXT] = throughout(system, lambda one: one.of if isinstance(one, SelfTrained) else one)
        for resource, bare in without.items():
            baseline = next((other for other in systems if systems[other] == bare), f"{name} without {resource}")
            systems[baseline] = bare
            baselines.setdefault(name, {})[resource] = baseline
    return baselines


def _resources_of(system: Adapter) -> dict[str, Path]:
    """By a name that no two share. An ensemble has none to show, since its members show their gains."""
    if isinstance(system, SelfTrained):
        return _resources_of(system.of)
    if not isinstance(system, UsesLexicons) or isinstance(system, Ensemble):
        return {}
    named = [(name_of(path), path) for path in system.lexicons]
    if isinstance(system, UsesVectors) and system.vectors:
        named.append((system.vectors.name, system.vectors))
    resources: dict[str, Path] = {}
    for name, path in named:
        while name in resources:
            name += "'"
        resources[name] = path
    return resources


def _without(resource: Path, system: Adapter) -> Adapter:
    """With no resource left, it is the bare system, which the store may have already."""
    if not isinstance(system, UsesLexicons):
        return system
    rest = replace(system, lexicons=tuple(path for path in system.lexicons if path != resource))
    if isinstance(rest, UsesVectors) and rest.vectors == resource:
        rest = replace(rest, vectors=None)
    return rest if rest.resource_paths else replace(rest, spelling=(), encodings=())
