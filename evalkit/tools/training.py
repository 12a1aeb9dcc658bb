"""Trains one model on all of a corpus, and saves it."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from evalkit.adapters.ensemble.calibration import Calibrated
from evalkit.artifacts.saved_model import SavedModel
from evalkit.artifacts.saving import check_place, save_as
from evalkit.completion.analyses import keep_analyses
from evalkit.contract import Task
from evalkit.corpora.corpus import Corpus
from evalkit.scenario.training_plan import TrainingPlan
from evalkit.support.errors import blaming
from evalkit.support.output import Output
from evalkit.support.wording import counted
from evalkit.training.sentences import keep_sentences
from evalkit.training.store import Label, Store
from evalkit.training.tokenizers import fit_tokenizer
from evalkit.training.trainer import MODELS, StoreTrainer


def train(plan: TrainingPlan, seed: int, out: Path, calibrate: bool, progress: Callable[[str], None]) -> SavedModel:
    """Carry out the plan, and save the model in the folder or the zip file `out`, in place of any earlier one."""
    output = Output(plan.inputs)
    check_place(out, output)
    for message in (*(f"train: {file}" for file in plan.data.files), *plan.notes):
        progress(message)
    with _store_for(plan) as store:
        trainer = StoreTrainer(store, seed, progress)
        model = _as_saved_model(plan, _fit_systems(plan, trainer, calibrate), out, trainer)
        return save_as(model, out, trainer, output)


@contextmanager
def _store_for(plan: TrainingPlan) -> Iterator[Store]:
    """A model to go on from may be someone else's, so its parts are kept out of the store that all runs share."""
    if not plan.base:
        store = Store.default().labelled(Label(plan.name, plan.data.name))
        with store.in_use():
            yield store
        return
    with TemporaryDirectory() as folder:
        shutil.copytree(plan.base.model.folder / MODELS, Path(folder, MODELS))
        yield Store(Path(folder))


def _fit_systems(plan: TrainingPlan, trainer: StoreTrainer, calibrate: bool) -> dict[Task, str]:
    keys = {}
    for task, adapter in plan.systems.items():
        system = plan.names[task]
        fields = ", ".join(name for name in plan.fields if (name == "lemma") == (task == Task.LEMMA))
        words = int(plan.corpus["pos" if task.is_tagging else "lemma"].annotated.sum())
        trainer.progress(f"Training {system} for {fields} on {counted(words, 'word')}")
        has_gold = task.layer in plan.corpus  # a network that goes on may get POS tags without features
        with blaming(system):
            keys[task] = trainer.fit(Calibrated(adapter) if calibrate and has_gold else adapter, task, plan.corpus)
    return keys


def _as_saved_model(plan: TrainingPlan, keys: dict[Task, str], out: Path, trainer: StoreTrainer) -> SavedModel:
    """With its tokenizer, and what it keeps of the training data. One that goes on adds to what its base has."""
    known, tokenizer, sentences = plan.corpus, None, None
    if plan.base:
        base, words = plan.base
        known, keys = Corpus.join([plan.corpus, words]), {**base.keys, **keys}
        tokenizer, sentences = base.tokenizer_key, base.sentences_key
    return SavedModel(
        out,
        plan.name,
        plan.pos,
        keys,
        plan.fields,
        known.forms.vocabulary,
        tokenizer_key=tokenizer or fit_tokenizer(plan.data.reading(), trainer),
        analyses_key=keep_analyses(known, plan.pos, trainer),
        sentences_key=keep_sentences([plan.corpus], trainer, sentences),
        card=plan.card.model_dump(),
        is_trusted=not plan.base,
    )
