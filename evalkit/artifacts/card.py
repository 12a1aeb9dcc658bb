"""What a saved model says of its making. It travels with the model, so it holds no absolute path.

The names of the fields are part of the saved format.
"""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from pydantic import BaseModel

from evalkit.artifacts.manifest import EvaluationFacts, OneModel, manifest_path
from evalkit.artifacts.saved_model import SavedModel
from evalkit.contract import Task
from evalkit.corpora.folders import MODEL_DESCRIPTION
from evalkit.support.ledger import Ledger
from evalkit.support.paths import short_names, without_folders
from evalkit.training.trainer import StoreTrainer

if TYPE_CHECKING:
    from evalkit.artifacts.run import Run


class FileFacts(BaseModel):
    """A file as it lay on the disk. Older runs know only the name."""

    name: str
    size: int | None = None
    sha256: str | None = None


class Input(BaseModel):
    """A corpus, a text or a resource that a model was made from."""

    role: str
    name: str
    files: list[FileFacts] = []
    sentences: int | None = None
    words: int | None = None
    licence: str | None = None
    is_relabelled: bool = False
    """Whether it was translated into the conventions of the user's own corpus."""


class Measurement(BaseModel):
    """The accuracy of this very model on one test part, in percent."""

    test: str
    method: str
    on_gold_tokens: dict[str, float]
    """By layer."""
    words: dict[str, int]
    """How many were scored in each layer."""
    from_text: dict[str, float] = {}
    """The F1 from running text, by layer and for the tokenizer's units."""


class Card(BaseModel):
    """A model's inputs, accuracy and versions."""

    inputs: list[Input] = []
    words: int | None = None
    """How many it was trained on. A run's model has not seen the test part of its corpus."""
    measurements: list[Measurement] = []
    versions: dict[str, str] = {}
    base: "Card | None" = None
    """That of the model which it went on from. It is empty if that had none."""


def card_of(model: SavedModel) -> Card:
    """Its own. An older model has none, but the run that it lies in knows much of that."""
    if model.card:
        with model.reading():
            return Card.model_validate(model.card)
    folder = model.path.resolve().parent.parent
    if not manifest_path(folder).is_file():
        return Card()
    from evalkit.artifacts.run import Run  # it imports pandas

    run, description = Run(folder), f"models/{model.path.resolve().name}/{MODEL_DESCRIPTION}"
    best = run.manifest.one_model
    is_best = best and description.startswith(f"{best.path}/") and Ledger.inside(folder).is_unedited(description)
    measured = measurements_in(run, model.keys, model.records, best if is_best else None)
    if not measured:  # the model is not the run's own
        return Card()
    evaluation = run.manifest.evaluations[next(iter(measured))]
    corpora = [one for one in run.manifest.corpora if evaluation.trains_on(one.name)]
    inputs = [
        Input(
            role="the run's corpus",
            name=without_folders(one.name),
            files=[FileFacts(name=name) for name in short_names(one.files).values()],
            sentences=one.sentences,
            words=one.words,
        )
        for one in corpora
    ]
    versions = {name: version for name, version in run.manifest.machine.items() if name not in ("system", "cores")}
    words = evaluation.folds[0].train_words
    return Card(inputs=inputs, words=words, measurements=list(measured.values()), versions=versions)


def measurements_in(
    run: "Run", keys: Mapping[Task, str], trainer: StoreTrainer, as_one: OneModel | None = None
) -> dict[int, Measurement]:
    """By evaluation, what a run measured of the model with these keys. `as_one` has the scores of its best model."""
    found: dict[int, Measurement] = {}
    for task, key in keys.items():
        record = trainer.record(key)
        same = {key, *(record.parts if record.system["system"] == "calibrated" else ())}  # it changes no answer
        for outcome in (one for one in run.done if one.task == task and one.model in same):
            facts, score = run.manifest.evaluations[outcome.evaluation], run.matches(outcome).score()
            measured = found.setdefault(outcome.evaluation, _blank(facts, outcome.fold))
            measured.on_gold_tokens[task.layer], measured.words[task.layer] = score.accuracy, score.words
    if as_one:
        measured = found[as_one.evaluation] = _blank(run.manifest.evaluations[as_one.evaluation], 1)
        for layer, f_score in as_one.on_gold_tokens.items():
            measured.on_gold_tokens[layer], measured.words[layer] = f_score.f1, f_score.gold
        measured.from_text = {layer: f_score.f1 for layer, f_score in as_one.from_text.items()}
    return dict(sorted(found.items()))


def _blank(evaluation: EvaluationFacts, fold: int) -> Measurement:
    method = [f"{'in' if evaluation.in_domain else 'out of'} domain"]
    if len(evaluation.folds) > 1:
        method.append(f"number {fold} of {evaluation.method}")
    else:
        method.append(evaluation.method)
    if evaluation.map:
        method.append(f"with the maps {', '.join(map(without_folders, evaluation.map.split(', ')))}")
    test = "+".join(map(without_folders, evaluation.test.split("+")))
    return Measurement(test=test, method="; ".join(method), on_gold_tokens={}, words={})
