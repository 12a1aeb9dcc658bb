"""The plan of `evalkit train`: a tagger, a lemmatizer or both, on the data of a scenario's first evaluation."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from evalkit.adapters.ensemble.pipeline import as_trained
from evalkit.adapters.ensemble.pos_first import lacks_many_features, pos_first, with_pos_layer
from evalkit.artifacts.card import Card
from evalkit.artifacts.saved_model import SavedModel, needed_for_tagging
from evalkit.contract import TASKS, Adapter, Task
from evalkit.corpora.both_columns import with_xpos, without_features
from evalkit.corpora.corpus import Corpus
from evalkit.corpora.layers import fields_of, with_categories
from evalkit.corpora.relabelling import in_own_conventions
from evalkit.scenario.datasets import CorpusLoader, Dataset, refuse_shared_files
from evalkit.scenario.lexicon_filter import LexiconFilter
from evalkit.scenario.other_corpora import development_notes, relabelling_notes
from evalkit.scenario.plan import input_files, unused_options
from evalkit.scenario.pos_columns import can_add_xpos, can_carry_xpos, choose_pos
from evalkit.scenario.provenance import new_card
from evalkit.scenario.requests import features_asked, uses_own_split
from evalkit.scenario.schema import DEFAULT_TASKS, EvaluationSettings, Scenario
from evalkit.scenario.unlabelled import UnlabelledText
from evalkit.support.errors import InputError
from evalkit.support.wording import listing
from evalkit.training import registry


class Base(NamedTuple):
    """The saved model that a training goes on from."""

    model: SavedModel
    words: Corpus
    """Those of its training data, in no order."""


@dataclass(frozen=True)
class TrainingPlan:
    """What `evalkit train` will do. Making one writes nothing."""

    data: Dataset
    pos: str
    corpus: Corpus
    systems: dict[Task, Adapter]
    """The system as it is trained for each task."""
    names: dict[Task, str]
    """What the user calls each."""
    fields: list[str]
    """The columns that the model predicts."""
    notes: list[str]
    inputs: list[Path]
    card: Card
    base: Base | None = None

    @property
    def name(self) -> str:
        """The model's systems, as in "crf,lat"."""
        return ",".join(dict.fromkeys(self.names.values()))


def plan_training(
    names: Sequence[str], scenario: Scenario, *, replaces_corpus: bool, demands_tasks: bool
) -> TrainingPlan:
    """`replaces_corpus` and `demands_tasks` say that the caller gave `train` and `tasks`, and not the scenario's file.
    A scenario's tasks are for all of its systems, so there these do those that they can."""
    others = [scenario.system(name) for name in (*registry.load_plugins(scenario.plugin_files), *scenario.options)]
    adapters = {name: scenario.system(name) for name in names}
    system_for = _division_of_tasks(adapters)
    settings, loader, data, development = training_data(scenario, replaces_corpus=replaces_corpus)
    maps = loader.maps(settings.map)
    pos, wanted = choose_pos(scenario.pos, data, maps), settings.tasks or DEFAULT_TASKS
    (data + development).refuse_spoiled(fields_of([task.layer for task in wanted if task in system_for], pos))
    features = features_asked(settings.features, data, pos, maps)
    as_read = with_categories(data.layers(pos, maps), features)
    corpus = in_own_conventions(as_read)
    if development:
        corpus = replace(corpus, development=with_categories(development.layers(pos, maps), features))

    tasks = [task for task in wanted if task in system_for and task.layer in corpus]
    left_out = [task for task in wanted if task not in tasks]
    idle = [name for name in adapters if all(system_for[task] != name for task in tasks)]
    if idle or (left_out and demands_tasks):
        name = idle[0] if idle else ",".join(adapters)
        does = [task for task in TASKS if any(adapters[one].can(task) for one in idle[:1] or adapters)]
        columns = ", ".join(name for name in data.reading().corpus.columns if name != "form") or "no annotation"
        raise InputError(
            f"{name} cannot be trained for {listing(left_out or tasks)}: it does {', '.join(does)}, the POS is "
            f"{pos.upper()}, and the corpus has {columns}. Choose other --tasks or --pos, or another system."
        )
    notes = list(dict.fromkeys(note for one in (data + development).corpora for note in one.notes))
    notes += relabelling_notes(data, as_read, corpus) + development_notes(data, development, corpus)
    if left_out and settings.tasks:
        notes.append(
            f"Left out of the scenario's tasks, since {','.join(adapters)} cannot be trained for it here: "
            f"{listing(left_out)}."
        )
    chosen = {task: system_for[task] for task in needed_for_tagging(tasks)}
    fields, tagging = fields_of([task.layer for task in chosen], pos), next(iter(chosen))
    adds_xpos = (
        can_carry_xpos(adapters[chosen[tagging]], tagging) and not scenario.pos and can_add_xpos(pos, data, notes)
    )
    xpos = data.reading().corpus["xpos"] if adds_xpos else None
    finds_pos_first = tagging == Task.JOINT and lacks_many_features(corpus)
    if finds_pos_first:
        corpus = with_pos_layer(corpus, xpos)
    if xpos is not None:
        corpus = with_xpos(corpus if tagging.has_features else without_features(corpus), xpos)
        chosen = {Task.JOINT if task == tagging else task: name for task, name in chosen.items()}
        fields.insert(1, "xpos")

    systems = {task: adapters[name].in_run(task, list(chosen), others) for task, name in chosen.items()}
    named = {name: scenario.system(name) for name in scenario.options} | adapters
    if text := UnlabelledText.read(loader, data.reading, named):
        given = text.given_to({task: {name: systems[task]} for task, name in chosen.items()})
        systems = {task: given[task][name] for task, name in chosen.items()}
        notes += text.notes_for(list(systems.values()))
    notes += unused_options(scenario, list(systems.values()))
    inputs = input_files(scenario, data + development, systems.values(), text)
    lexicon_filter = LexiconFilter(corpus, [])
    systems = {task: as_trained(lexicon_filter(settled), task, corpus) for task, settled in systems.items()}
    if finds_pos_first:
        systems[Task.JOINT] = pos_first(systems[Task.JOINT])
    card = new_card(systems.values(), corpus, data, development, text)
    return TrainingPlan(data, pos, corpus, systems, chosen, fields, notes + lexicon_filter.notes, inputs, card)


def training_data(
    scenario: Scenario, *, replaces_corpus: bool
) -> tuple[EvaluationSettings, CorpusLoader, Dataset, Dataset]:
    """The scenario's first evaluation, its loader, its training data and its development data."""
    settings = scenario.each_evaluation()[0].model_copy(
        update={"test": []} | ({"corpus": []} if replaces_corpus else {})
    )
    loader = CorpusLoader(scenario, [settings])
    data = loader.dataset(settings.corpus, "train" if uses_own_split(settings, loader) else None)
    data += loader.added_for_training(settings)
    if not data:
        raise InputError("no training data. Give --train.")
    development = loader.dataset(settings.development, "dev")
    refuse_shared_files(data, development)
    return settings, loader, data, development


def _division_of_tasks(adapters: dict[str, Adapter]) -> dict[Task, str]:
    """The system for each task. Of two, the first tags and the second lemmatizes, or else the other way round."""
    names = list(adapters)
    for tagger, lemmatizer in zip(names, reversed(names), strict=True) if len(names) <= 2 else ():
        wanted = {task: tagger if task.is_tagging else lemmatizer for task in TASKS}
        able = {task: name for task, name in wanted.items() if adapters[name].can(task)}
        if len(names) == 1 or set(able.values()) == set(names):
            return able
    raise InputError(
        f"a model has one tagger and one lemmatizer, and {listing(names) or 'none'} is not that. Name one system, or "
        "two as in crf,lat. To let several vote, see the system vote."
    )
