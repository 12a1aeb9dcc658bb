"""A model as a folder that can be moved: a small store of its own, and a description."""

import json
import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, NamedTuple
from unicodedata import normalize

from pydantic import BaseModel, Field

from evalkit.contract import EXPLANATION, Task
from evalkit.corpora.corpus import Column, Corpus
from evalkit.corpora.folders import MODEL_DESCRIPTION
from evalkit.corpora.layers import fields_of, to_fields
from evalkit.support.arrays import Array
from evalkit.support.errors import InputError, as_damage, blaming
from evalkit.support.versions import FORMAT, read_versioned
from evalkit.training import registry
from evalkit.training.store import Store
from evalkit.training.trainer import MODELS, StoreTrainer

if TYPE_CHECKING:
    import pandas as pd


class _Description(BaseModel):
    system: str
    pos: Literal["upos", "xpos"]
    keys: Annotated[dict[Task, str], Field(min_length=1)]
    forms: list[str]


class Annotation(NamedTuple):
    """What a model predicts for a text: a column for each field."""

    fields: dict[str, Column]
    confidence: dict[str, Array]
    """Of the `tag` and of the `lemma`."""


@dataclass(frozen=True)
class SavedModel:
    """A trained model in its folder. Get one from `SavedModel.open` or `evalkit.train`."""

    folder: Path
    system: str
    pos: str
    """The column that its POS tags belong in."""
    keys: Mapping[Task, str]
    forms: Sequence[str]
    """The forms of the training data."""
    is_trusted: bool = False

    @classmethod
    def open(cls, folder: Path | str, *, trust: bool = False, plugins: Sequence[Path | str] = ()) -> "SavedModel":
        """`trust` lets an outside program read its own model file. `plugins` are the files of its systems."""
        registry.load_plugins(map(Path, plugins))
        path = Path(folder) / MODEL_DESCRIPTION
        if not path.is_file():
            raise InputError(f"{folder} holds no model. Name a folder from `evalkit train`, or one in a run's models/.")
        saved = read_versioned(path)
        with as_damage(path, "Copy the model again, or train it again"):
            described = _Description.model_validate(saved)
        return cls(Path(folder), described.system, described.pos, described.keys, described.forms, trust)

    def save(self, trainer: StoreTrainer, write_description: Callable[[str], None]) -> None:
        """Copy the models from the trainer's store. An earlier model there stays whole until this one is."""
        parts = {part for key in self.keys.values() for part in trainer.with_parts(key)}
        store = Store(self.folder)
        store.refuse_links(MODELS)
        for key in parts:
            store.obtain(MODELS, key, partial(shutil.copytree, trainer.store.path(MODELS, key), dirs_exist_ok=True))
        described = {"system": self.system, "pos": self.pos, "keys": self.keys, "forms": self.forms}
        write_description(json.dumps({"format": FORMAT, **described}))
        store.keep_only(MODELS, parts)

    @property
    def files(self) -> list[Path]:
        return [self.folder / MODEL_DESCRIPTION, *(self.folder / MODELS).rglob("*")]

    @property
    def fields(self) -> list[str]:
        """The columns that it predicts."""
        return fields_of([task.layer for task in self.keys], self.pos)

    @property
    def is_calibrated(self) -> bool:
        return all(self._trainer.system_of(key).capabilities.is_calibrated for key in self.keys.values())

    def annotate(self, text: Corpus) -> Annotation:
        """Threads may call it at once. They share the loaded model."""
        trainer = self._trainer.sibling()
        with blaming(self.system):
            nbests = {task.layer: trainer.predict_nbest(key, task, text) for task, key in self.keys.items()}
        confidence = {"lemma" if layer == "lemma" else "tag": one.confidence for layer, one in nbests.items()}
        return Annotation(to_fields({layer: one.answer for layer, one in nbests.items()}, self.pos), confidence)

    def tag(self, sentences: Sequence[Sequence[str]]) -> "pd.DataFrame":
        """Annotate tokenized sentences. One row per word, with `sentence`, `form`, the predicted fields and,
        if the model is calibrated, `tag_confidence` and `lemma_confidence`."""
        import pandas as pd  # `evalkit tag` does without it

        forms = [form for sentence in sentences for form in sentence]
        if isinstance(sentences, str) or any(isinstance(sentence, str) for sentence in sentences) or not all(forms):
            raise InputError("give a list of sentences, each a list of words that are not empty.")
        text = Corpus.of([[normalize("NFC", form) for form in sentence] for sentence in sentences if sentence])
        annotation = self.annotate(text) if forms else Annotation({}, {})
        fields: dict[str, Any] = {name: column.strings() for name, column in annotation.fields.items()}
        if self.is_calibrated:
            fields |= {f"{name}_confidence": values for name, values in annotation.confidence.items()}
        numbers = [number for number, sentence in enumerate(sentences) for _ in sentence]
        return pd.DataFrame(
            {"sentence": numbers, "form": forms, **fields},
            columns=["sentence", "form", *dict.fromkeys([*self.fields, *fields])],
        )

    def readable_parts(self) -> list[str]:
        """What its systems have written for people to read, such as rules."""
        files = [file for file in sorted(self.folder.glob(f"{MODELS}/*/{EXPLANATION}")) if not file.is_symlink()]
        return [file.read_text(encoding="utf-8", errors="replace") for file in files]

    @cached_property
    def _trainer(self) -> StoreTrainer:
        trainer = StoreTrainer(Store(self.folder), 0, records_costs=False, is_trusted=self.is_trusted)
        with as_damage(self.folder, "Copy the model again, or train it again"):
            for part in (inner for key in self.keys.values() for inner in trainer.with_parts(key)):
                if trainer.record(part).system:  # refuse before any output is written
                    trainer.model(part)
        return trainer
