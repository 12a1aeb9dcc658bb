"""Trains one model on all of a corpus, and saves it."""

from collections.abc import Callable
from pathlib import Path

from evalkit.adapters.ensemble.calibration import Calibrated
from evalkit.artifacts.saved_model import SavedModel
from evalkit.completion.analyses import keep_analyses
from evalkit.contract import Task
from evalkit.corpora.folders import MODEL_DESCRIPTION
from evalkit.scenario.training_plan import TrainingPlan
from evalkit.support.errors import InputError, blaming
from evalkit.support.output import Output
from evalkit.support.wording import counted
from evalkit.training.sentences import keep_sentences
from evalkit.training.store import Store
from evalkit.training.tokenizers import fit_tokenizer
from evalkit.training.trainer import StoreTrainer


def train(plan: TrainingPlan, seed: int, out: Path, calibrate: bool, progress: Callable[[str], None]) -> SavedModel:
    """Carry out the plan, and save the model in the folder `out`, in place of any earlier one."""
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file, and a model is a folder. Choose another --out.")
    output = Output(plan.inputs)
    output.check(out / MODEL_DESCRIPTION)
    for message in (*(f"train: {file}" for file in plan.data.files), *plan.notes):
        progress(message)
    trainer, corpus = StoreTrainer(Store.default(), seed, progress), plan.corpus
    keys: dict[Task, str] = {}
    for task, adapter in plan.systems.items():
        system = plan.names[task]
        fields = ", ".join(name for name in plan.fields if (name == "lemma") == (task == Task.LEMMA))
        words = int(corpus["pos" if task.is_tagging else "lemma"].annotated.sum())
        progress(f"Training {system} for {fields} on {counted(words, 'word')}")
        with blaming(system):
            keys[task] = trainer.fit(Calibrated(adapter) if calibrate else adapter, task, corpus)

    def write(description: str) -> None:
        with output.writing(out / MODEL_DESCRIPTION) as file:
            file.write_text(description, encoding="utf-8")

    name, tokenizer = ",".join(dict.fromkeys(plan.names.values())), fit_tokenizer(plan.data.reading(), trainer)
    forms, analyses = corpus.forms.vocabulary, keep_analyses(corpus, plan.pos, trainer)
    sentences = keep_sentences(corpus, trainer)
    model = SavedModel(out, name, plan.pos, keys, plan.fields, forms, tokenizer, analyses, sentences, is_trusted=True)
    model.save(trainer, write)
    return model
