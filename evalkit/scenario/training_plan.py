"""The plan of `evalkit train`: one system, on all the training data of a scenario's first evaluation."""

from dataclasses import dataclass, replace
from pathlib import Path

from evalkit.adapters.ensemble.pipeline import as_trained
from evalkit.contract import Adapter, Task
from evalkit.corpora.corpus import Corpus
from evalkit.corpora.layers import fields_of, with_categories
from evalkit.scenario.datasets import CorpusLoader, Dataset, refuse_shared_files
from evalkit.scenario.lexicon_filter import LexiconFilter
from evalkit.scenario.plan import choose_pos, input_files, unused_options
from evalkit.scenario.requests import features_asked, uses_own_split
from evalkit.scenario.schema import DEFAULT_TASKS, Scenario
from evalkit.support.errors import InputError
from evalkit.support.wording import listing
from evalkit.training import registry


@dataclass(frozen=True)
class TrainingPlan:
    """What `evalkit train` will do. Making one writes nothing."""

    data: Dataset
    pos: str
    corpus: Corpus
    systems: dict[Task, Adapter]
    """The system as it is trained for each task."""
    notes: list[str]
    inputs: list[Path]


def plan_training(system: str, scenario: Scenario, *, replaces_corpus: bool, demands_tasks: bool) -> TrainingPlan:
    """`replaces_corpus` and `demands_tasks` say that the caller gave `train` and `tasks`, and not the scenario's file.
    A scenario's tasks are for all of its systems, so there this one does those that it can."""
    others = [scenario.system(name) for name in (*registry.load_plugins(scenario.plugin_files), *scenario.options)]
    adapter = scenario.system(system)
    settings = scenario.each_evaluation()[0].model_copy(
        update={"test": []} | ({"corpus": []} if replaces_corpus else {})
    )
    loader = CorpusLoader(scenario, [settings])
    data = loader.dataset(settings.corpus, "train" if uses_own_split(settings, loader) else None)
    data += loader.dataset(settings.train, "train")
    if not data:
        raise InputError("no training data. Give --train.")
    development, maps = loader.dataset(settings.development, "dev"), loader.maps(settings.map)
    refuse_shared_files(data, development)
    pos, wanted = choose_pos(scenario.pos, data, maps), settings.tasks or DEFAULT_TASKS
    (data + development).refuse_spoiled(fields_of([task.layer for task in wanted if adapter.can(task)], pos))
    features = features_asked(settings.features, data, pos, maps)
    corpus = with_categories(data.layers(pos, maps), features)
    if development:
        corpus = replace(corpus, development=with_categories(development.layers(pos, maps), features))

    tasks = [task for task in wanted if adapter.can(task) and task.layer in corpus]
    left_out = [task for task in wanted if task not in tasks]
    if not tasks or (left_out and demands_tasks):
        columns = ", ".join(name for name in data.reading().corpus.columns if name != "form") or "no annotation"
        raise InputError(
            f"{system} cannot be trained for {listing(left_out)}: it does {', '.join(adapter.tasks)}, the POS is "
            f"{pos.upper()}, and the corpus has {columns}. Choose other --tasks or --pos, or another system."
        )
    notes = list(dict.fromkeys(note for one in (data + development).corpora for note in one.notes))
    if left_out and settings.tasks:
        notes.append(
            f"Left out of the scenario's tasks, since {system} cannot be trained for it here: {listing(left_out)}."
        )
    tasks, lexicon_filter = _needed_for_tagging(tasks), LexiconFilter(corpus, [])
    systems = {task: adapter.in_run(task, tasks, others) for task in tasks}
    notes += unused_options(scenario, list(systems.values()))
    inputs = input_files(scenario, data + development, systems.values())
    systems = {task: as_trained(lexicon_filter(settled), task, corpus) for task, settled in systems.items()}
    return TrainingPlan(data, pos, corpus, systems, notes + lexicon_filter.notes, inputs)


def _needed_for_tagging(tasks: list[Task]) -> list[Task]:
    """One task fills each column, and a joint tag brings its own POS."""
    tagging = next((task for task in (Task.JOINT, Task.PIPELINE, Task.POS) if task in tasks), None)
    return [task for task in tasks if task in (tagging, Task.LEMMA)]
