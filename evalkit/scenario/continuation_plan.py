"""The plan of `evalkit train --from`: a saved model's network goes on with new data, and predicts the same columns."""

from collections.abc import Iterable, Sequence
from dataclasses import fields, replace
from typing import Any

from evalkit.adapters.continued import CHANGEABLE, Continued
from evalkit.adapters.networks import NeuralSystem
from evalkit.artifacts.card import card_of
from evalkit.artifacts.saved_model import SavedModel
from evalkit.contract import Adapter, Task
from evalkit.corpora.both_columns import (
    carries_xpos,
    plain_features_of,
    with_xpos,
    without_features,
    without_xpos,
    xpos_of,
)
from evalkit.corpora.corpus import Column, Corpus
from evalkit.corpora.layers import fields_of, with_categories
from evalkit.corpora.relabelling import in_own_conventions
from evalkit.corpora.schemes import share_of_known_tags
from evalkit.corpora.tags import NO_FEATURES
from evalkit.lemmatag.model import TrainedNetwork
from evalkit.lemmatag.recalling import recalled_words
from evalkit.scenario.datasets import Dataset
from evalkit.scenario.plan import input_files
from evalkit.scenario.provenance import new_card
from evalkit.scenario.requests import features_asked
from evalkit.scenario.schema import Scenario
from evalkit.scenario.training_plan import Base, TrainingPlan, training_data
from evalkit.support.errors import InputError
from evalkit.support.wording import listing
from evalkit.training.trainer import Predictor


def plan_continuation(
    base: SavedModel, names: Sequence[str], scenario: Scenario, *, replaces_corpus: bool
) -> TrainingPlan:
    """`names` are the systems that the user named, and `replaces_corpus` is as in `plan_training`."""
    options = _changed_options(names, scenario)
    if scenario.unlabelled or scenario.teachers:
        raise InputError("learning from unlabelled text needs the whole corpus. Leave out --unlabelled, or --from.")
    settings, loader, data, development = training_data(scenario, replaces_corpus=replaces_corpus)
    if settings.tasks or scenario.pos not in (None, base.pos):
        raise InputError(
            f"a model that goes on predicts what {base.path} does: {', '.join(base.fields)}. "
            "Leave out --tasks and --pos, or train a new model."
        )
    trainer = base.records
    networks = {task: key for task in base.keys if (key := _network_for(task, base, trainer))}
    if not networks:
        raise InputError(
            f"{base.path} is a model of {base.system}, with no network that can go on. --from needs one of lemmatag."
        )
    (data + development).refuse_spoiled(fields_of([task.layer for task in networks], base.pos))
    notes = list(dict.fromkeys(note for one in (data + development).corpora for note in one.notes))
    known, maps = _training_words(base, networks.values(), trainer), loader.maps(settings.map)
    features = features_asked(settings.features, data, base.pos, maps)
    corpus = in_own_conventions(with_categories(data.layers(base.pos, maps), features))
    corpus = _with_tags_like(known, corpus, data, notes)
    if development:
        held_out = with_categories(development.layers(base.pos, maps), features)
        corpus = replace(corpus, development=_with_tags_like(known, held_out, development, []))
    systems: dict[Task, Adapter] = {
        task: Continued(key, known.only(*trainer.record(key).details.layers), options)
        for task, key in networks.items()
        if ("pos" if task.is_tagging else "lemma") in corpus
    }
    if not systems:
        wanted = fields_of([task.layer for task in networks], base.pos)
        raise InputError(f"the training data has none of {listing(wanted)}, which the network of {base.path} learns.")
    for task in base.keys.keys() - systems.keys():
        reason = "the training data has none" if task in networks else "no network predicts them"
        notes.append(f"The {'tags' if task.is_tagging else 'lemmas'} stay as the model has them, since {reason}.")
    if base.system != names[0]:
        notes.append(f"{base.path} is a model of {base.system}. Its network goes on without the other systems.")
    inputs = [*input_files(scenario, data + development, ()), *base.files]
    chosen = dict.fromkeys(systems, names[0])
    card = new_card(systems.values(), corpus, data, development, None).model_copy(update={"base": card_of(base)})
    return TrainingPlan(
        data, base.pos, corpus, systems, chosen, list(base.fields), notes, inputs, card, Base(base, known)
    )


def _changed_options(names: Sequence[str], scenario: Scenario) -> tuple[tuple[str, Any], ...]:
    """Those that the user gave the network. Its shape and its resources are settled."""
    system = scenario.system(names[0]) if len(names) == 1 else None
    if not isinstance(system, NeuralSystem):
        raise InputError(f"only a network can go on from a model, and {','.join(names)} is none. Name lemmatag.")
    default = type(system)()
    values = {field.name: getattr(system, field.name) for field in fields(system)}
    changed = {name: value for name, value in values.items() if value != getattr(default, name)}
    if settled := [name for name in changed if name not in CHANGEABLE]:
        raise InputError(
            f"a network that goes on keeps its shape and its resources. Leave out {listing(settled)}, or train a new "
            f"model. These options can change: {', '.join(CHANGEABLE)}."
        )
    given = scenario.options.get(names[0], {})  # its default, too, may differ from what the model was trained with
    return tuple(
        (name, value) for name, value in values.items() if name in changed or name in given.keys() & CHANGEABLE
    )


def _network_for(task: Task, base: SavedModel, trainer: Predictor) -> str | None:
    """The key of the first network within a task's model that has learned its layer, and needs no encoder."""
    for key in trainer.with_parts(base.keys[task]):
        record = trainer.record(key)
        if task.layer in record.details.layers and issubclass(trainer.system_of(key), NeuralSystem):
            network = trainer.model(key)
            if isinstance(network, TrainedNetwork) and not network.extractor.encoder_key:
                return key
    return None


def _training_words(base: SavedModel, networks: Iterable[str], trainer: Predictor) -> Corpus:
    """The words that the model was trained on, with their annotation."""
    if base.analyses:
        return base.analyses.as_corpus(base.pos)
    network = trainer.model(next(iter(networks)))
    assert isinstance(network, TrainedNetwork)
    return recalled_words(network, base.forms, trainer)


def _with_tags_like(known: Corpus, corpus: Corpus, data: Dataset, notes: list[str]) -> Corpus:
    """The layers of new data, with joint tags of the same make as the known ones: with or without features and XPOS."""
    if "joint" not in known or "pos" not in corpus:
        return corpus
    if known["joint"].map(plain_features_of).vocabulary == (NO_FEATURES,):
        corpus = without_features(corpus)
    if "joint" not in corpus or not carries_xpos(known["joint"]):
        return corpus
    known_xpos, xpos = known["joint"].map(xpos_of), data.reading().corpus.get("xpos")
    if not xpos.annotated.any() or share_of_known_tags(known_xpos, xpos) < 0.5:
        notes.append("The model keeps its own XPOS tagset, which the training data does not have.")
        xpos = xpos.blanked(xpos.annotated)
    # A word without an XPOS gets that of the words most like it, old or new.
    both = Corpus.join([corpus, known.with_columns(joint=without_xpos(known["joint"]))])
    tags = with_xpos(both, Column.join([xpos, known_xpos]))["joint"]
    return corpus.with_columns(joint=tags.take(slice(len(corpus))))
