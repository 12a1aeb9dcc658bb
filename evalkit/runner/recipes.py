"""Scenarios that a run leaves behind: to repeat it, to train its winners, and to learn from its test corpus."""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import Any

import tomli_w

from evalkit.adapters.configuration import describe, option_names, paths_in
from evalkit.contract import Adapter, Task
from evalkit.corpora.formats import Source
from evalkit.corpora.read_options import for_each_file
from evalkit.scenario.datasets import Dataset
from evalkit.scenario.evaluation import Evaluation
from evalkit.scenario.plan import Plan
from evalkit.scenario.unlabelled import learns_from_text

_SHARED = ("folder", "pos", "seed", "maps", "plugins")


def to_repeat(plan: Plan) -> str:
    """The TOML of a scenario that repeats the run."""
    return tomli_w.dumps(_settled(plan))


def to_train(plan: Plan, evaluation: Evaluation, winners: Mapping[Task, str]) -> tuple[str, str]:
    """The systems to give `evalkit train`, and its scenario, for a model of these tasks' winners.

    It lists the files that the run resolved, each with the options that it was read with, so that nothing is guessed
    from a name a second time.
    """
    train = evaluation.training_data
    data = {"corpus": train.own, "train": train.others} if len(train.corpora) > 1 else {"train": train}
    systems, scenario = _for_winners(plan, evaluation, winners, data | {"development": evaluation.request.development})
    return ",".join(systems), tomli_w.dumps(scenario)


def to_learn_from_test(plan: Plan, evaluation: Evaluation, winners: Mapping[Task, str]) -> str:
    """A scenario that cross-validates these winners on an evaluation's test corpus, with its training data joined."""
    data = {"corpus": evaluation.request.test, "train": evaluation.training_data}
    systems, scenario = _for_winners(plan, evaluation, winners, data)
    scenario |= evaluation.request.settings.model_dump(include={"score_map"}, exclude_defaults=True)
    return tomli_w.dumps(scenario | {"systems": systems})


def _for_winners(
    plan: Plan, evaluation: Evaluation, winners: Mapping[Task, str], data: Mapping[str, Dataset]
) -> tuple[list[str], dict[str, Any]]:
    """The winners' names in a scenario, and that scenario, which has each dataset under its key."""
    request, corpora = evaluation.request, {}
    scenario = {key: value for key, value in _settled(plan).items() if key in _SHARED}
    scenario |= request.settings.model_dump(include={"features", "map"}, exclude_defaults=True)
    for key, dataset in data.items():
        for corpus in dataset.corpora:
            name = f"{corpus.name} ({key})" if corpus.name in corpora else corpus.name
            corpora[name] = _files_table(corpus.sources) | {"map": corpus.settings.map}
            scenario.setdefault(key, []).append(name)
    if plan.unlabelled and any(learns_from_text(plan.systems[task][system]) for task, system in winners.items()):
        corpora["unlabelled text"], scenario["unlabelled"] = _files_table(plan.unlabelled.sources), "unlabelled text"
    options: dict[str, dict[str, Any]] = {}
    for task, system in winners.items():
        table = _as_table(plan.systems[task][system])
        # A vote has other members for lemmas than for tags.
        options[system if options.get(system, table) == table else f"{system}-{task}"] = table
    used = [path for task, system in winners.items() for path in paths_in(plan.systems[task][system])]
    encodings = {file.absolute(): name for file, name in plan.scenario.resource_encodings().items()}
    if of_used := [f"{file}={name}" for file, name in encodings.items() if any(map(file.is_relative_to, used))]:
        scenario["encoding"] = of_used
    tasks = [task.value for task in winners]
    return list(options), scenario | {"tasks": tasks, "corpora": corpora, "options": options}


def _files_table(sources: Sequence[Source]) -> dict[str, Any]:
    files = [(source.path.absolute(), source.options) for source in sources]
    return {"path": [str(path) for path, _ in files], **for_each_file(files)}


def _settled(plan: Plan) -> dict[str, Any]:
    scenario = plan.scenario.model_dump(mode="json", exclude_unset=True, exclude_none=True)
    if plan.pos == "xpos":  # naming the UPOS would leave the XPOS out
        scenario["pos"] = plan.pos
    return scenario | {
        "title": plan.title,
        "folder": str(plan.scenario.folder.absolute()),
        "systems": plan.names,
    }


def _as_table(system: Adapter) -> dict[str, Any]:
    """TOML has no None. It is left out where it is the default, and else written as false."""
    table, defaults = describe(system), {field.name: field.default for field in fields(system)}
    for name in option_names(type(system)):
        value = getattr(system, name)
        if isinstance(value, Adapter):
            table[name] = _as_table(value)
        elif isinstance(value, tuple) and any(isinstance(item, Adapter) for item in value):
            table[name] = [_as_table(member) for member in value]
        elif value is None and defaults[name] is None:
            del table[name]
        elif value is None:
            table[name] = False
    return table
