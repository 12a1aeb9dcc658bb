"""A scenario made concrete: every check that is cheap has been made."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from evalkit.adapters.composite import with_members
from evalkit.adapters.configuration import option_names, paths_in
from evalkit.adapters.ensemble.selection import Choice
from evalkit.adapters.networks import NeuralSystem
from evalkit.contract import TASKS, Adapter, Task
from evalkit.corpora.corpus import Corpus
from evalkit.corpora.folders import corpus_files
from evalkit.scenario.baselines import add_baselines
from evalkit.scenario.datasets import CorpusLoader, Dataset
from evalkit.scenario.evaluation import Evaluation, Request
from evalkit.scenario.imports import imported
from evalkit.scenario.lexicon_filter import filter_lexicons
from evalkit.scenario.pos_columns import choose_pos
from evalkit.scenario.requests import prepare, requests
from evalkit.scenario.schema import FOR_ALL_SYSTEMS, Scenario
from evalkit.scenario.sweeps import Sweep
from evalkit.scenario.unlabelled import UnlabelledText
from evalkit.support.devices import has_torch
from evalkit.support.digests import digest
from evalkit.support.errors import InputError
from evalkit.training import registry


@dataclass(frozen=True)
class Plan:
    """What a run will train and score. Making one writes nothing."""

    scenario: Scenario
    pos: str
    evaluations: list[Evaluation]
    names: list[str]
    systems: dict[Task, dict[str, Adapter]]
    """For each task, the systems that do it, by name."""
    notes: list[str]
    sweeps: list[Sweep]
    baselines: dict[Task, dict[str, dict[str, str]]]
    """For each task, system and resource, the name of that system without the resource."""
    unlabelled: UnlabelledText | None
    left_out: list[str]
    """The default systems that cannot run here, for lack of PyTorch."""

    @property
    def title(self) -> str:
        return self.scenario.title or ", ".join(evaluation.name for evaluation in self.evaluations)

    @property
    def inputs(self) -> list[Path]:
        data = sum(
            (one.request.train + one.request.test + one.request.development for one in self.evaluations), Dataset()
        )
        systems = (system for able in self.systems.values() for system in able.values())
        return input_files(self.scenario, data, systems, self.unlabelled)

    def default_folder(self) -> Path:
        """A folder under `runs/`, named after the corpora and a hash of the settings."""
        files = [[str(f.resolve()) for f in (e.request.train + e.request.test).files] for e in self.evaluations]
        names = (c.name for e in self.evaluations for c in (e.training_data + e.request.test).corpora)
        corpora = "-".join(dict.fromkeys(names))
        settings = digest([self.scenario.model_dump(mode="json", exclude={"folder"}), files])
        return Path("runs") / f"{slug(corpora)[:60]}-{settings[:8]}"


def make_plan(scenario: Scenario) -> Plan:
    """Read a scenario's corpora, make the folds and build the systems. Whatever is wrong is refused here."""
    plugged_in = registry.load_plugins(scenario.plugin_files)
    sweeps = [Sweep.of(name, table, scenario) for name, table in scenario.sweeps.items()]
    if not scenario.systems and not sweeps:
        scenario = _with_default_auto(scenario, plugged_in)
    names = scenario.systems or [*(() if sweeps else registry.DEFAULT_SYSTEMS), *plugged_in, *scenario.options]
    names = [name for name in dict.fromkeys(names) if name not in scenario.predictions]
    adapters = {name: scenario.system(name) for name in [*names, *scenario.options] if name not in scenario.sweeps}
    adapters |= {sweep.name: Choice(tuple(sweep.variants)) if sweep.chooses else sweep.variants[0] for sweep in sweeps}
    names = list(dict.fromkeys([*names, *scenario.sweeps]))
    left_out = [] if scenario.systems or has_torch() else [name for name in names if _needs_torch(adapters[name])]
    names = [name for name in names if name not in left_out]
    wanted = scenario.each_evaluation()
    loader = CorpusLoader(scenario, wanted)
    asked = _distinct([request for settings in wanted for request in requests(settings, loader)])
    everything = sum((request.train + request.test + request.development for request in asked), Dataset())
    pos = choose_pos(scenario.pos, everything, [m for request in asked for m in request.maps + request.score_maps])
    doable = [task for task in TASKS if scenario.predictions or any(adapters[name].can(task) for name in names)]
    evaluations = [prepare(request, pos, scenario.seed, doable, may_add_xpos=not scenario.pos) for request in asked]
    repeated = Counter(evaluation.name for evaluation in evaluations)
    for number, evaluation in enumerate(evaluations, 1):
        if repeated[evaluation.name] > 1:
            evaluation.suffix = f" #{number}"

    notes: list[str] = []
    for name, path in scenario.predictions.items():
        if name in adapters or name in registry.BUILT_IN:
            raise InputError(f"{name} is a system's name already. Give the predictions another.")
        adapters[name], remarks = imported(name, scenario.folder / path, pos, evaluations)
        names, notes = [*names, name], notes + remarks

    tasks = [task for task in TASKS if any(task in evaluation.tasks for evaluation in evaluations)]
    systems = {}
    for task in tasks:
        able = {name: adapters[name] for name in names if adapters[name].can(task)}
        singles = [adapters[name].in_run(task, tasks, ()) for name in names]
        systems[task] = {name: adapter.in_run(task, tasks, singles) for name, adapter in able.items()}
    if not any(systems.values()):
        reasons = [note for evaluation in evaluations for note in evaluation.notes if "is left out" in note]
        if tasks:
            reasons.append(f"None of {', '.join(names)} does {' or '.join(tasks)}.")
        raise InputError(
            " ".join(["nothing can be scored.", *reasons, *notes, "Choose other --tasks, --pos or --systems."])
        )
    idle = [name for name in names if not any(name in able for able in systems.values())]
    notes += [f"{name} does none of this run's tasks." for name in idle]
    asked_by_name = {task for settings in wanted for task in settings.tasks or ()}
    notes += [
        f"`{task}` is left out: none of these systems does it."
        for task in tasks
        if task in asked_by_name and not systems[task]
    ]
    notes += unused_options(scenario, [system for able in systems.values() for system in able.values()])
    text = UnlabelledText.read(loader, lambda: evaluations[0].training_reading(evaluations[0].folds[0]), adapters)
    if text:
        systems = text.given_to(systems)
        notes += text.notes_for([system for able in systems.values() for system in able.values()])
        for evaluation in evaluations:
            evaluation.notes += text.overlap_notes(Corpus.join([fold.test.only() for fold in evaluation.folds]))
    baselines = {task: add_baselines(able) for task, able in systems.items()}
    filter_lexicons(evaluations, [system for able in systems.values() for system in able.values()])
    return Plan(scenario, pos, evaluations, names, systems, notes, sweeps, baselines, text, left_out)


def _with_default_auto(scenario: Scenario, plugged_in: Sequence[str]) -> Scenario:
    """In a default run, `auto` only combines what the run trains anyway, unless the user has set it up."""
    if scenario.budget or "auto" in scenario.options:
        return scenario
    members = [*registry.DEFAULT_AUTO_MEMBERS, *plugged_in]
    members = [name for name in members if has_torch() or not _needs_torch(scenario.system(name))]
    return scenario.model_copy(update={"options": {**scenario.options, "auto": {"of": members}}})


def _needs_torch(system: Adapter) -> bool:
    return any(isinstance(one, NeuralSystem) for one in with_members(system))


def _distinct(asked: Sequence[Request]) -> list[Request]:
    """An option such as --test can make several of a scenario's evaluations the same."""

    def essence(request: Request) -> object:
        settings = request.settings.model_dump(exclude={"corpus", "train", "test"})
        if request.kind != "folds":
            settings |= {"folds": None, "split": None}
        return [(data.name, data.files) for data in (request.train, request.test)], request.kind, settings

    essences = [essence(request) for request in asked]
    return [request for index, request in enumerate(asked) if essences[index] not in essences[:index]]


def unused_options(scenario: Scenario, systems: Sequence[Adapter]) -> list[str]:
    """A note for each setting that goes to all systems, if it has no effect on any of these."""
    options = {
        option
        for system in systems
        for one in with_members(system)
        for option in option_names(type(one))
        if getattr(one, option)
    }
    unused = [key for key in FOR_ALL_SYSTEMS if getattr(scenario, key) and key not in options]
    return [f"The option {key} is ignored: none of these systems uses it." for key in unused]


def input_files(
    scenario: Scenario, data: Dataset, systems: Iterable[Adapter], text: UnlabelledText | None = None
) -> list[Path]:
    """The files that a run or a training reads."""
    maps = [name for settings in scenario.corpora.values() for name in settings.map]
    maps += [name for settings in scenario.each_evaluation() for name in (*settings.map, *settings.score_map)]
    paths = [*scenario.plugin_files, *(scenario.folder / name for name in maps), *filter(None, [scenario.file])]
    for path in (path for system in systems for path in paths_in(system)):
        with suppress(InputError):  # a folder may hold a program or an encoder
            paths += corpus_files(path)
    paths += [source.path for source in text.sources] if text else []
    return paths + [source.path for corpus in data.corpora for source in corpus.sources]


def slug(name: str) -> str:
    """A name that is safe in a path."""
    return re.sub(r"[^\w+-]+", "-", name.replace("→", "to")).strip("-") or "_"


def distinct_slugs(names: list[str]) -> dict[str, str]:
    """Distinct even where the file system ignores case."""
    slugs: dict[str, str] = {}
    for name in dict.fromkeys(names):
        short = slug(name)[:80]
        slugs[name] = f"{short}-{digest(name)[:6]}" if short.lower() in map(str.lower, slugs.values()) else short
    return slugs
