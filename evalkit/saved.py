"""A model as a folder that can be moved: a small store of its own, and a description."""

import json
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

from evalkit.contract import LAYER, Task
from evalkit.corpora.corpus import Column, Corpus
from evalkit.corpora.errors import InputError
from evalkit.corpora.files import replacing
from evalkit.corpora.layers import to_fields
from evalkit.manifest import FORMAT, check_format
from evalkit.store import Store
from evalkit.trainer import MODELS, StoreTrainer

_DESCRIPTION = "evalkit-model.json"


@dataclass(frozen=True)
class SavedModel:
    folder: Path
    system: str
    pos: str
    """The column that its POS tags belong in."""
    keys: Mapping[Task, str]
    forms: Sequence[str]
    """The forms of the training data."""

    @classmethod
    def open(cls, folder: Path | str) -> "SavedModel":
        path = Path(folder) / _DESCRIPTION
        if not path.is_file():
            raise InputError(f"{folder} holds no model. Name a folder from `evalkit train`, or one in a run's models/.")
        saved = json.loads(path.read_text(encoding="utf-8"))
        check_format(saved, path)
        return cls(Path(folder), saved["system"], saved["pos"], saved["keys"], saved["forms"])

    def save(self, trainer: StoreTrainer) -> None:
        """Copy the models from the trainer's store. An earlier model there stays whole until this one is."""
        claim(self.folder)
        parts = {part for key in self.keys.values() for part in trainer.with_parts(key)}
        store = Store(self.folder)
        for key in parts:
            store.obtain(MODELS, key, partial(_copy, trainer.store.path(MODELS, key)))
        saved = {"format": FORMAT, "system": self.system, "pos": self.pos, "keys": self.keys, "forms": self.forms}
        with replacing(self.folder / _DESCRIPTION) as file:
            file.write_text(json.dumps(saved), encoding="utf-8")
        store.keep_only(MODELS, parts)

    def annotate(self, text: Corpus) -> dict[str, Column]:
        """The predicted fields: any of `lemma`, `upos` or `xpos`, and `feats`."""
        tasks = [task for task in self.keys if task != "pipeline" or "joint" not in self.keys]
        if any(LAYER[task] == "joint" for task in tasks):
            tasks = [task for task in tasks if task != "pos"]
        return to_fields({LAYER[t]: self._trainer.predict(self.keys[t], t, text) for t in tasks}, self.pos)

    @cached_property
    def _trainer(self) -> StoreTrainer:
        return StoreTrainer(Store(self.folder), 0, keep_predictions=False)


def claim(folder: Path) -> None:
    """Refuse a place where saving a model could replace something else."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, and a model is a folder. Choose another --out.")


def remove(folder: Path) -> None:
    """Delete a model, and leave any other file in its folder."""
    if (folder / _DESCRIPTION).exists():
        (folder / _DESCRIPTION).unlink()
        Store(folder).keep_only(MODELS, ())
        if not any(folder.iterdir()):
            folder.rmdir()


def _copy(source: Path, folder: Path) -> None:
    shutil.copytree(source, folder, dirs_exist_ok=True)
