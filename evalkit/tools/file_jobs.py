"""One file to annotate, and the settings of the model that does it, here or on a cluster's worker."""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cache
from os import PathLike
from pathlib import Path
from typing import IO

from evalkit.artifacts.saved_model import SavedModel
from evalkit.corpora.formats import Source
from evalkit.corpora.formats.table.converting import FileOfTables
from evalkit.support.devices import Device
from evalkit.support.digests import content_digest, digest
from evalkit.support.errors import InputError, as_damage
from evalkit.tools.annotator import Annotator, Tagged
from evalkit.tools.corrections import Corrections
from evalkit.tools.output_formats import OutputFormat

Writer = Callable[[IO[bytes]], Tagged]
"""Writes an annotated file to a stream, and returns what the model met in it."""


@dataclass(frozen=True)
class AnnotatorSettings:
    """The options of `evalkit.tag` that say how the model runs. They hold no path, so they can go to any machine."""

    keep: bool
    confidence: bool
    reviews: bool
    jobs: int
    device: Device
    trust: bool
    corrections: Corrections | None

    def open(self, model: PathLike[str] | str, plugins: Sequence[Path], path: Path) -> Annotator:
        """An annotator for the sources below `path`."""
        opened = SavedModel.open(model, trust=self.trust, plugins=plugins, device=self.device)
        return Annotator(
            opened,
            path,
            self.jobs,
            writes_confidence=self.confidence,
            reviews=self.reviews,
            keeps=self.keep,
            corrections=self.corrections,
        )

    def for_client(self) -> "AnnotatorSettings":
        """The client of a cluster need not have a GPU like the workers."""
        return replace(self, device="auto") if self.device == "cuda" else self

    def version(self, model: SavedModel, plugins: Sequence[Path]) -> str:
        """A hash of all that the annotation depends on, apart from the input."""
        files = [file for file in (*sorted(model.files), *plugins) if file.is_file()]
        options = [self.keep, self.confidence, self.corrections and self.corrections.corpus.digest]
        return digest([code_digest(), [content_digest(file) for file in files], *options])


@dataclass(frozen=True)
class FileJob:
    """An input, and how it is written."""

    source: Source
    name: str
    """Its path below the folder that the user named."""
    format: OutputFormat

    @property
    def suffix(self) -> str:
        """The suffix that its output should have."""
        return self.format.suffix_for(self.source)

    def write(self, annotator: Annotator, stream: IO[bytes]) -> Tagged:
        """A `Writer`, given the annotator. It counts this file alone, so that threads may share the annotator."""
        annotator = copy(annotator)
        annotator.tagged = Tagged(annotator.tagged.predicted)
        own = self.source.format
        is_guessed = isinstance(own, FileOfTables) and any(table.is_guessed for table in own.tables)
        stays_a_table = isinstance(self.format.format, FileOfTables)
        try:
            self.format.write(annotator.annotate(self.source, has_guessed_columns=is_guessed and stays_a_table), stream)
        except UnicodeEncodeError as error:
            raise InputError(
                f"a prediction cannot be written in {error.encoding}. Save {self.source.path} as UTF-8."
            ) from None
        return annotator.tagged

    def version(self, annotator_version: str) -> str:
        """A hash of all that its output depends on."""
        options = self.source.options
        with as_damage(self.source.path, "Check that the file is whole"):
            read = [self.name, content_digest(self.source.path), options.given(), sorted(options.named)]
        return digest([annotator_version, read, self.format.format.name, self.format.is_own])


@cache
def code_digest() -> str:
    """A hash of evalkit's source, the same in a checkout and installed, and with any line ends."""
    package = Path(__file__).parents[1]
    is_checkout = not (package / "adapters").is_dir()
    beside = [package.parent / name for name in ("adapters", "corpora", "reports")] if is_checkout else []
    files = [file for folder in (package, *beside) for file in folder.rglob("*.py")]
    return digest(sorted(file.read_text(encoding="utf-8") for file in files))
