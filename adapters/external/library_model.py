"""What spaCy and Stanza are given to train on, and what their models share."""

import shutil
from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from threading import Lock
from typing import Any, Self

from evalkit.contract import EXPLANATION, Model, Task, Trainer
from evalkit.corpora.both_columns import xpos_of
from evalkit.corpora.corpus import MISSING, Column, Corpus
from evalkit.support import serialization

FILES = "pipeline"
"""The subfolder for the library's own files."""
OUT_OF_TIME = "It was cut short by time_limit"
_ONE_AT_A_TIME = Lock()  # both libraries change their vocabularies or caches as they tag


@dataclass(frozen=True)
class Training:
    """One training by a library."""

    corpus: Corpus
    development: Corpus
    folder: Path
    """An empty one. The model goes into its subfolder `FILES`."""
    seed: int
    deadline: float
    """By `time.monotonic`."""
    progress: Callable[[str], None]


@dataclass(frozen=True)
class LibraryModel(Model):
    """A pipeline in the library's own files."""

    layers: list[str]
    log: list[str]
    """How each training ended."""
    folder: Path | None = field(default=None, kw_only=True)
    """Where the library's files lie now."""
    pipeline: Any = field(default=None, kw_only=True)
    """The library's object, which was read from them."""

    @abstractmethod
    def read_pipeline(self, folder: Path) -> Any:
        """Have the library load its files."""

    @abstractmethod
    def annotate(self, text: Corpus) -> Mapping[Task, Column]:
        """The pipeline's answers for each of the layers."""

    def predict(self, text: Corpus, trainer: Trainer) -> Mapping[Task, Column]:
        with _ONE_AT_A_TIME:
            return self.annotate(text)

    def with_files_in(self, folder: Path) -> Self:
        """The same model, with its pipeline loaded from the subfolder `FILES`."""
        return replace(self, folder=folder / FILES, pipeline=self.read_pipeline(folder / FILES))

    def save(self, folder: Path) -> None:
        assert self.folder
        serialization.save(replace(self, folder=None, pipeline=None), folder)
        shutil.copytree(self.folder, folder / FILES)
        (folder / EXPLANATION).write_text("".join(f"{line}\n" for line in self.log), encoding="utf-8")

    @classmethod
    def load(cls, folder: Path) -> Self:
        return serialization.load(cls, folder).with_files_in(folder)


def carried_xpos(tags: Column) -> Column:
    """The XPOS of each joint tag. It is not annotated where a tag carries none."""
    return tags.map(lambda tag: MISSING if xpos_of(tag) == "_" else xpos_of(tag))
