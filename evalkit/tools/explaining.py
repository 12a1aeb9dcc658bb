"""`evalkit explain`: a model's card, and what its systems have written for people to read."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from textwrap import wrap
from typing import Any

from evalkit.artifacts.card import Card, Measurement, card_of
from evalkit.artifacts.manifest import ALL_LAYERS
from evalkit.artifacts.saved_model import SavedModel
from evalkit.completion.analyses import load_analyses
from evalkit.contract import NO_ANSWER, Task
from evalkit.corpora.corpus import MISSING, Column, Corpus
from evalkit.corpora.tags import split_features
from evalkit.support.errors import InputError
from evalkit.support.wording import counted, file_size, listing
from evalkit.training.trainer import Predictor

_MOST_FILES, _MOST_TAGS = 20, 100
_MOST_FORMS_TO_TAG = 20_000
_WIDTH = 100


def explain(model: SavedModel) -> str:
    """The card as text."""
    trainer = model.records
    with model.reading():
        card = card_of(model)
        parts = [trainer.record(part).system for key in model.keys.values() for part in trainer.with_parts(key)]
        sections = {
            "Systems": list(_systems(model, trainer)),
            "Layers": list(_layers(model, trainer)),
            "Made from": [*_inputs(card), *([] if model.card else _unnamed_resources(parts))],
            "Accuracy": _accuracy(card, model.pos),
            "Versions": list(_versions(model, card, parts)),
        }
    size = sum(file.stat().st_size for file in model.files if file.is_file())
    texts = ["\n".join([title, *(f"  {line}" for line in lines), ""]) for title, lines in sections.items()]
    return "\n".join([f"{model.path}: {model.system}, {file_size(size)}\n", *texts, *model.readable_parts()])


def _systems(model: SavedModel, trainer: Predictor) -> Iterator[str]:
    def name(key: str) -> str:
        record = trainer.record(key)
        members = dict.fromkeys(name(part) for part in record.parts if trainer.record(part).system)
        system: str = record.system["system"]
        if system == "calibrated":
            return f"{', '.join(members)}, with calibrated confidence"
        members.pop(system, None)  # its own earlier stage
        return f"{system} ({', '.join(members)})" if members else system

    yield f"tokenizer: {'learned from the training data' if model.tokenizer_key else 'general rules'}"
    for task, key in model.keys.items():
        yield f"{', '.join(one for one in model.fields if (one == 'lemma') == (task == Task.LEMMA))}: {name(key)}"


def _layers(model: SavedModel, trainer: Predictor) -> Iterator[str]:
    yield f"form: {counted(len(model.forms), 'known form')}"
    columns: Mapping[str, Column] = {}
    if model.analyses_key:
        columns = load_analyses(model.analyses_key, trainer).columns
    elif model.fields != ["lemma"]:
        with suppress(InputError):  # it may need trust, a plug-in or PyTorch
            forms = Corpus.of([[form] for form in model.forms[:_MOST_FORMS_TO_TAG]])
            columns = {name: one for name, one in model.annotate(forms).fields.items() if name != "lemma"}
            yield "It lists no tagsets. These are the tags that it gives to its known forms, so it may have more."
    for field in model.fields:
        values = sorted(set(columns[field].vocabulary) - {MISSING, NO_ANSWER}) if field in columns else []
        if field not in columns:
            yield field
        elif field == "lemma":
            yield f"lemma: {counted(len(values), 'known lemma')}"
        elif field == "feats":
            yield f"feats: {counted(len(values), 'combination')}"
            yield from _features(values)
        else:
            yield f"{field}: {counted(len(values), 'tag')}"
            yield from _wrapped("", values)


def _features(combinations: list[str]) -> Iterator[str]:
    by_category: dict[str, list[str]] = {}
    for feature in sorted({feature for one in combinations for feature in split_features(one)}):
        category, _, value = feature.rpartition("=")
        by_category.setdefault(category, []).append(value)
    for category, values in by_category.items():
        yield from _wrapped(f"{category}: " if category else "", values)


def _wrapped(title: str, tags: list[str]) -> list[str]:
    """Tags can be commas themselves, so only spaces stand between them."""
    rest = [f"and {len(tags) - _MOST_TAGS:,} more"] if len(tags) > _MOST_TAGS else []
    text = title + " ".join([*tags[:_MOST_TAGS], *rest])
    return wrap(text, _WIDTH, initial_indent="  ", subsequent_indent="  ", break_on_hyphens=False)


def _inputs(card: Card) -> Iterator[str]:
    if not card.inputs:
        yield "Not recorded: it was saved by an earlier release."
    for one in card.inputs:
        sizes = [counted(n, unit) for n, unit in ((one.sentences, "sentence"), (one.words, "word")) if n is not None]
        yield f"{one.role}: {', '.join([one.name, *sizes])}"
        if one.is_relabelled:
            yield "  relabelled automatically, into the conventions of the maker's own corpus"
        yield f"  licence: {one.licence or 'not known'}"
        for file in one.files[:_MOST_FILES]:
            facts = [] if file.size is None else [counted(file.size, "byte"), f"SHA-256 {file.sha256}"]
            yield f"  {', '.join([file.name, *facts])}"
        if len(one.files) > _MOST_FILES:
            yield f"  and {len(one.files) - _MOST_FILES:,} more"
    if card.words is not None:
        yield f"It was trained on {counted(card.words, 'annotated word')}."
    if card.base:
        yield "It went on from a model that was made from:"
        yield from (f"  {line}" for line in _inputs(card.base))


def _unnamed_resources(systems: list[dict[str, Any]]) -> list[str]:
    """An older model's records have only the hashes of its resources."""
    kinds = {"lexicons": "a lexicon", "vectors": "word vectors"}
    used = [kind for option, kind in kinds.items() if any(system.get(option) for system in systems)]
    return [f"It holds {listing(used)}, of which it knows no name or licence."] if used else []


def _accuracy(card: Card, pos: str) -> list[str]:
    if not card.measurements:
        return ["Not measured. `evalkit run` measures its models, and `evalkit score` any output."]
    lines = [line for one in card.measurements for line in _measurement(one, pos)]
    return [*lines, "The run chose this model by its test results, so they may flatter it a little."]


def _measurement(measured: Measurement, pos: str) -> Iterator[str]:
    names = {"pos": pos, "joint": f"{pos} with feats", ALL_LAYERS: "all layers"}
    yield f"on {measured.test} ({measured.method})"
    for layer, accuracy in measured.on_gold_tokens.items():
        from_text = f"; from running text, F1 {measured.from_text[layer]:.2f}" if layer in measured.from_text else ""
        yield f"  {names.get(layer, layer)}: {accuracy:.2f}% of {counted(measured.words[layer], 'word')}{from_text}"
    if units := [f"{unit} {f1:.2f}" for unit, f1 in measured.from_text.items() if unit not in measured.on_gold_tokens]:
        yield f"  the tokenizer's F1: {', '.join(units)}"


def _versions(model: SavedModel, card: Card, systems: list[dict[str, Any]]) -> Iterator[str]:
    yield ", ".join([f"model format {model.format}", *(f"{name} {version}" for name, version in card.versions.items())])
    yield from dict.fromkeys(
        f"{one['system']}: {version}" for one in systems if (version := one.get("installed version"))
    )
