"""A model as a folder or a zip file that can be moved: a small store of its own, and a description."""

import json
import warnings
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple
from unicodedata import normalize

import numpy as np

from evalkit.adapters.ensemble.calibration import CalibratedModel
from evalkit.adapters.ensemble.domain import FAR
from evalkit.artifacts.model_archive import UnpackedModel, is_archive, unpack
from evalkit.artifacts.saving import check_place, save_as
from evalkit.completion.analyses import Analyses, load_analyses
from evalkit.contract import EXPLANATION, NO_ANSWER, Adapter, Task
from evalkit.corpora.corpus import Column, Corpus
from evalkit.corpora.folders import MODEL_DESCRIPTION
from evalkit.corpora.layers import fields_of, to_fields
from evalkit.corpora.normalization import known_words
from evalkit.corpora.running_text import words_in
from evalkit.support.arrays import Array
from evalkit.support.devices import DEVICES, Device, tagging_on
from evalkit.support.errors import InputError, UnreliableConfidence, as_damage, blaming, unknown
from evalkit.support.output import Output
from evalkit.support.versions import FORMAT, read_versioned
from evalkit.training import registry
from evalkit.training.sentences import load_sentences
from evalkit.training.store import Store
from evalkit.training.trainer import MODELS, Predictor

if TYPE_CHECKING:
    import pandas as pd

    from evalkit.tokenizer import Tokenizer

_MOST_UNPICKLED = 4  # models that a process keeps loaded
_FIELDS = frozenset(["lemma", "upos", "xpos", "feats"])


class Annotation(NamedTuple):
    """What a model predicts for a text: a column for each field."""

    fields: dict[str, Column]
    confidence: dict[str, Array]
    """Of the `tag` and of the `lemma`."""


@dataclass(frozen=True)
class SavedModel:
    """A trained model. Get one from `SavedModel.open` or `evalkit.train`."""

    folder: Path
    """Where its files lie. For a zip file, that is a temporary folder."""
    system: str
    pos: str
    """The column that its POS tags belong in. Beside `upos`, its joint tags may carry the XPOS."""
    keys: Mapping[Task, str]
    fields: Sequence[str]
    """The columns that it predicts."""
    forms: Sequence[str] = field(repr=False)
    """The forms of the training data."""
    tokenizer_key: str | None
    analyses_key: str | None
    """A model of format 1 has neither."""
    sentences_key: str | None = None
    is_trusted: bool = False
    device: Device = "auto"
    card: Mapping[str, Any] | None = field(default=None, repr=False)
    """Its `Card` as JSON values, which tagging need not parse. An older model has none."""
    format: int = FORMAT
    archive: UnpackedModel | None = field(default=None, repr=False)

    @classmethod
    def open(
        cls,
        folder: PathLike[str] | str,
        *,
        trust: bool = False,
        plugins: Sequence[Path | str] = (),
        device: Device = "auto",
    ) -> "SavedModel":
        """Open a folder or a zip file. `trust` lets an outside program read its own model file. `plugins` are the
        files of its systems. `device` is where its networks run, as in `evalkit.tag`."""
        if device not in DEVICES:
            raise unknown("device", str(device), DEVICES)
        registry.load_plugins(map(Path, plugins))
        archive = unpack(Path(folder)) if is_archive(Path(folder)) and Path(folder).is_file() else None
        with _naming(archive):
            model = cls._described_in(archive.folder if archive else Path(folder))
        return replace(model, is_trusted=trust, device=device, archive=archive)

    @classmethod
    def _described_in(cls, folder: Path) -> "SavedModel":
        path = folder / MODEL_DESCRIPTION
        if not path.is_file():
            raise InputError(f"{folder} holds no model. Name what `evalkit train` saved, or one in a run's models/.")
        saved = read_versioned(path)
        with as_damage(path, "Copy the model again, or train it again"):
            system, pos, forms = saved["system"], saved["pos"], saved["forms"]
            keys = {Task(task): key for task, key in saved["keys"].items()}
            tokenizer, analyses = saved.get("tokenizer"), saved.get("analyses")
            sentences = saved.get("sentences")
            if pos not in ("upos", "xpos") or not keys:
                raise ValueError("it names no POS column or no model")
            fields = saved.get("fields") or fields_of([task.layer for task in keys], pos)
            names = [system, *keys.values(), *(key for key in (tokenizer, analyses, sentences) if key is not None)]
            if not all(map(_is_list_of_strings, (names, forms, fields))) or not _FIELDS.issuperset(fields):
                raise ValueError("a name, a form or a field is not valid")
        card, format = saved.get("card"), int(saved["format"])
        return cls(folder, system, pos, keys, fields, forms, tokenizer, analyses, sentences, card=card, format=format)

    def copy_to(self, path: Path | str) -> None:
        """Save the same model as another folder or zip file, in place of any earlier one."""
        output = Output()
        check_place(Path(path), output)
        with self.reading():
            save_as(self, Path(path), self.records, output)

    def description(self) -> str:
        """The JSON that `open` reads."""
        described = {"system": self.system, "pos": self.pos, "keys": self.keys, "fields": self.fields}
        extras = {"tokenizer": self.tokenizer_key, "analyses": self.analyses_key, "sentences": self.sentences_key}
        return json.dumps({"format": self.format, **described, **extras, "card": self.card, "forms": self.forms})

    def __fspath__(self) -> str:
        """So that it can be given wherever a model's path is."""
        return str(self.path)

    def __reduce__(self) -> tuple[Callable[..., "SavedModel"], tuple[object, ...]]:
        """A pickle only says where the model is, so sending it along with each item of work is cheap."""
        parts = (part for key in self.keys.values() for part in self._trainer.with_parts(key))
        systems = registry.origins(self._trainer.system_of(part) for part in parts if self._trainer.record(part).system)
        return _unpickled, (self.path.absolute(), tuple(self.all_keys), systems, self.is_trusted, self.device)

    @property
    def path(self) -> Path:
        """The folder or the zip file that holds it."""
        return self.archive.path if self.archive else self.folder

    @property
    def files(self) -> list[Path]:
        """Those that it was opened from."""
        return [self.path] if self.archive else self.unpacked_files

    @property
    def unpacked_files(self) -> list[Path]:
        return [self.folder / MODEL_DESCRIPTION, *(self.folder / MODELS).rglob("*")]

    @cached_property
    def records(self) -> Predictor:
        """A trainer for reading what it is made of. It has loaded no system, so it needs no trust and no plug-in."""
        return Predictor(Store(self.folder), is_trusted=False)

    @cached_property
    def tokenizer(self) -> "Tokenizer":
        """Its own, or for a model that has none, the general rules with its forms."""
        from evalkit.tokenizer import Tokenizer  # tokenized input does without it
        from evalkit.training.tokenizers import load_tokenizer

        if self.tokenizer_key:
            return load_tokenizer(self.tokenizer_key, self._trainer)
        return Tokenizer.default(self.forms)

    @property
    def analyses(self) -> Analyses | None:
        """Those of its training data."""
        return load_analyses(self.analyses_key, self._trainer) if self.analyses_key else None

    @property
    def sentences(self) -> Array:
        """The `letter_keys` of the annotated sentences of its corpus. An older model has none."""
        return load_sentences(self.sentences_key, self._trainer) if self.sentences_key else np.zeros(0, np.int64)

    @property
    def respells(self) -> bool:
        """Whether it sees words as its training data spells them. A model of format 1 does not."""
        return self.tokenizer_key is not None

    @cached_property
    def knows(self) -> Callable[[Corpus], Array]:
        """For each word of a text, whether training had it."""
        if self.respells:
            # One of its own normalizers has to respell the text anyway. It may have seen only some of the forms.
            parts = (part for key in self.keys.values() for part in self._trainer.with_parts(key))
            for key in filter(None, (self._trainer.record(part).normalizer for part in parts)):
                if len((normalizer := self._trainer.normalizer(key)).forms) == len(self.forms):
                    return normalizer.knows
            return known_words(self.forms)
        forms = frozenset(self.forms)
        return lambda text: text.forms.where(forms.__contains__)

    @cached_property
    def is_calibrated(self) -> bool:
        return all(self._trainer.system_of(key).capabilities.is_calibrated for key in self.keys.values())

    def is_far_from(self, text: Corpus) -> bool:
        """Whether a text is so unlike the data that it was calibrated on that its confidences cannot be relied on."""
        domain = getattr(self._trainer.model(next(iter(self.keys.values()))), "domain", None)
        return domain is not None and domain.distance(text) > FAR

    def annotate(self, text: Corpus, *, with_confidence: bool = True) -> Annotation:
        """Threads may call it at once. They share the loaded model."""
        trainer, keys = self._trainer.sibling(), self.keys if with_confidence else self._uncalibrated_keys
        with blaming(self.system), tagging_on(self.device):
            nbests = {task.layer: trainer.predict_nbest(key, task, text) for task, key in keys.items()}
        confidence = {"lemma" if layer == "lemma" else "tag": one.confidence for layer, one in nbests.items()}
        answers = {layer: one.answer for layer, one in nbests.items()}
        fields = to_fields(answers, self.pos, with_features="feats" in self.fields)
        for name in self.fields:
            if name not in fields:
                fields[name] = Column.coded(np.zeros(len(text), np.int32), [NO_ANSWER])
        return Annotation({name: fields[name] for name in self.fields}, confidence if with_confidence else {})

    def tag(self, sentences: str | Sequence[Sequence[str]]) -> "pd.DataFrame":
        """Annotate running text, or tokenized sentences. One row per word, with `sentence`, `form`, the predicted
        fields and, if the model is calibrated, `tag_confidence` and `lemma_confidence`.

        It warns with `UnreliableConfidence` if the text is far from the data that the model was calibrated on.
        Running text also gives each word's `token`, and its offsets `start` and `end` in the string.
        """
        from evalkit.support.data_frames import data_frame  # `evalkit tag` does without pandas

        places: dict[str, Any] = {}
        if isinstance(sentences, str):
            sentences, places = words_in(sentences, self.tokenizer.split(sentences))
        forms = list(chain.from_iterable(sentences))
        if any(isinstance(sentence, str) for sentence in sentences) or not all(forms):
            raise InputError("give a string, or a list of sentences, each a list of words that are not empty.")
        columns: dict[str, Any] = {"sentence": np.arange(len(sentences)).repeat(list(map(len, sentences)))}
        columns |= {"form": forms} | {name: [] for name in self.fields}
        if forms:
            text = Corpus.of([[normalize("NFC", form) for form in one] for one in sentences if one])
            annotation = self.annotate(text)
            if self.is_far_from(text):
                warnings.warn(UnreliableConfidence(), stacklevel=2)
            columns |= {name: column.strings() for name, column in annotation.fields.items()}
            if self.is_calibrated:
                columns |= {f"{name}_confidence": values.copy() for name, values in annotation.confidence.items()}
        columns |= {name: values if name == "token" else np.array(values, np.int64) for name, values in places.items()}
        return data_frame(columns)

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Around the reading of its files. Whatever goes wrong there becomes one error."""
        with _naming(self.archive), as_damage(self.folder, "Copy the model again, or train it again"):
            yield

    def readable_parts(self) -> list[str]:
        """What its systems have written for people to read, such as rules."""
        files = [file for file in sorted(self.folder.glob(f"{MODELS}/*/{EXPLANATION}")) if not file.is_symlink()]
        return [file.read_text(encoding="utf-8", errors="replace") for file in files]

    @cached_property
    def _uncalibrated_keys(self) -> dict[Task, str]:
        """Calibration takes time, and never changes an answer."""
        models = {task: self._trainer.model(key) for task, key in self.keys.items()}
        return {
            task: one.system if isinstance(one, CalibratedModel) else self.keys[task] for task, one in models.items()
        }

    @property
    def all_keys(self) -> list[str]:
        """Those of its systems, and of what else it keeps."""
        return [*self.keys.values(), *filter(None, [self.tokenizer_key, self.analyses_key, self.sentences_key])]

    @cached_property
    def _trainer(self) -> Predictor:
        trainer = Predictor(Store(self.folder), is_trusted=self.is_trusted)
        with self.reading(), tagging_on(self.device):
            for part in (inner for key in self.all_keys for inner in trainer.with_parts(key)):
                if trainer.record(part).system:  # refuse before any output is written
                    trainer.model(part)
        return trainer


@contextmanager
def _naming(archive: UnpackedModel | None) -> Iterator[None]:
    """Errors speak of the user's zip file, and not of the temporary folder."""
    try:
        yield
    except InputError as error:
        if not archive or str(archive.folder) not in str(error):
            raise
        raise InputError(str(error).replace(str(archive.folder), str(archive.path))) from None


@lru_cache(_MOST_UNPICKLED)
def _unpickled(
    path: Path, keys: tuple[str, ...], systems: tuple[Path | type[Adapter], ...], trust: bool, device: Device
) -> SavedModel:
    """Cached, so that a worker loads a model once, however many items bring it."""
    for system in systems:
        if not isinstance(system, Path):
            registry.register(system)
    model = SavedModel.open(path, trust=trust, plugins=[one for one in systems if isinstance(one, Path)], device=device)
    if set(model.all_keys) != set(keys):
        raise InputError(f"{path} has held another model since this one was pickled. Open it again.")
    return model


def _is_list_of_strings(value: object) -> bool:
    return isinstance(value, list) and set(map(type, value)) <= {str}


def needed_for_tagging(tasks: Collection[Task]) -> list[Task]:
    """The tasks of one model, the tagging first. One task fills each column, and a joint tag brings its own POS."""
    tagging = next((task for task in (Task.JOINT, Task.PIPELINE, Task.POS) if task in tasks), None)
    return [task for task in (tagging, Task.LEMMA) if task and task in tasks]
