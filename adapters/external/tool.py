"""What the adapters of outside programs share. A program sees only harmless words and coded tags, and its
output is checked against its input word by word."""

import os
import shutil
from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import ClassVar, Self

from evalkit.adapters.external.codes import Codes, disguise, reveal
from evalkit.adapters.external.process import ToolError
from evalkit.adapters.installed import NeedsInstalling
from evalkit.contract import Capabilities, Model, Task, Trainer, bound_to, require
from evalkit.corpora.corpus import Column, Corpus
from evalkit.corpora.tags import pos_of
from evalkit.support import serialization
from evalkit.support.atomic import replacing
from evalkit.support.digests import content_digest, digest
from evalkit.support.errors import InputError
from evalkit.support.paths import cache_folder

Sentences = list[list[str]]
TaggedSentences = list[list[tuple[str, str]]]

_LONGEST_SENTENCE = 900
_LEMMA_FIELD = 2  # a multitask program answers with the POS, the features and the lemma


@dataclass(frozen=True)
class Tool(NeedsInstalling):
    """An outside program as a system. A subclass says how to call it, in `train` and `tag`."""

    capabilities = Capabilities(needs_trust=True)
    splits_tags: ClassVar[bool] = False
    """Whether the program takes a tag's POS and features apart. A multitask one gets the lemma after them."""
    how_to_get: ClassVar[str]

    path: Path | None = field(default=None, metadata={"in_key": False})
    """Where the program is. By default, the environment variable `EVALKIT_<NAME>` says."""
    time_limit: float = field(default=86_400, metadata={"in_key": False})
    """Seconds, for each call."""

    def __post_init__(self) -> None:
        require(self.time_limit > 0, "time_limit must be positive")

    @abstractmethod
    def train(self, sentences: TaggedSentences, task: Task, folder: Path) -> str:
        """Leave the program's model in the folder, under names that start with `model`. Return what it printed."""

    @abstractmethod
    def tag(self, sentences: Sentences, model: Path, folder: Path) -> tuple[Iterable[tuple[str, str]], str]:
        """Each word as the program gives it back, with its tag; and what the program printed."""

    def files(self, program: Path) -> Sequence[Path]:
        """What the program's version is a hash of."""
        return [program]

    def installed(self) -> Path | None:
        """Where the program is if the user names no path, or None."""
        return None

    @property
    def program(self) -> Path:
        """Where the program is. Raises an error that says how to get it, if it is not there."""
        named = os.environ.get(f"EVALKIT_{self.name.upper()}")
        program = self.path or (Path(named).absolute() if named else self.installed())
        if not program or not all(file.exists() for file in self.files(program)):
            raise InputError(f"{self.name} is not found{f' at {program}' if program else ''}. {self.how_to_get}")
        return program

    def version(self) -> str:
        """What tells this build of the program from others."""
        return f"{self.name} with the hash {digest([content_digest(file) for file in self.files(self.program)])[:12]}"

    def obstacle(self) -> str | None:
        try:
            self.version()
        except InputError as error:
            return str(error)
        return None

    def installed_version(self) -> str | None:
        return None if self.obstacle() else self.version()

    @classmethod
    def model_type(cls) -> type[Model]:
        return bound_to(cls, ToolModel)

    def fit(self, corpus: Corpus, task: Task, trainer: Trainer) -> Model:
        layers = [layer for layer in ("joint", "pos") if layer in corpus][:1]  # a joint tag includes the POS
        if "lemma" in corpus:
            layers.append("lemma")
        corpus = corpus.without_gaps(layers[0])
        codes = Codes({})
        tags = corpus.get("joint" if "joint" in corpus else "pos")
        labels = tags.map(partial(codes.code, split=self.splits_tags))
        if self.capabilities.multitask:
            codes.stand_in_for_classes(corpus.forms, labels)
            labels = labels.zip(corpus.get("lemma"), lambda tag, lemma: f"{tag}\t{disguise(lemma) or '_'}")
        pairs = zip(_pieces(corpus, corpus.forms.map(disguise)), _pieces(corpus, labels), strict=True)
        folder = trainer.scratch() / "training"
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        messages = self.train([list(zip(*pair, strict=True)) for pair in pairs], task, folder)
        if not any(file.stat().st_size for file in folder.glob("model*")):
            raise ToolError(f"{self.name} wrote no model", messages)
        version = self.version()
        with replacing(_whereabouts(version)) as note:
            note.write_bytes(os.fsencode(self.program))
        return bound_to(type(self), ToolModel)("", self.time_limit, layers, codes, [folder], version)


@dataclass(frozen=True)
class ToolModel(Model):
    """The files that a program wrote in training, and the codes of its tags."""

    adapter: ClassVar[type[Tool]]

    program: str
    """Older models have the program's path here."""
    time_limit: float
    layers: list[str]
    codes: Codes
    folder: list[Path] = field(default_factory=list)
    """Where the program's own files lie now."""
    version: str = ""

    def predict(self, text: Corpus, trainer: Trainer) -> Mapping[Task, Column]:
        tool = self.adapter(self._known_program(), self.time_limit)
        words = text.forms.map(disguise)
        with TemporaryDirectory() as folder:
            output, messages = tool.tag(_pieces(text, words), self.folder[0].absolute(), Path(folder))
            try:
                pairs = list(output)
            except (OSError, IndexError, ValueError):
                raise ToolError(f"{tool.name} wrote no output that can be read", messages) from None
        for number, (word, (echo, _)) in enumerate(zip(words.strings(), pairs, strict=False), 1):
            if word != echo:
                raise ToolError(f"{tool.name} gave back {echo!r} as word {number:,}, which is {word!r}", messages)
        if len(pairs) != len(text):
            raise ToolError(f"{tool.name} gave back {len(pairs):,} of {len(text):,} words", messages)
        answers = Column.of(answer for _, answer in pairs)
        columns: dict[Task, Column] = {}
        if "lemma" in self.layers:
            columns[Task.LEMMA] = answers.zip(
                text.forms, lambda answer, form: reveal(answer.split("\t")[_LEMMA_FIELD], form)
            )
        try:
            if "joint" in self.layers:
                columns[Task.JOINT] = answers.map(partial(self.codes.decode, split=tool.splits_tags))
            if self.layers[0] != "lemma":
                columns[Task.POS] = answers.map(lambda answer: pos_of(self.codes.decode(answer, split=False)))
        except KeyError as tag:
            raise ToolError(f"{tool.name} gave {tag}, which is no tag that it was trained on", messages) from None
        return columns

    def _known_program(self) -> Path | None:
        """The program that trained it, if that was on this machine and is still there."""
        note = _whereabouts(self.version)
        program = os.fsdecode(note.read_bytes()) if note.is_file() else self.program
        return Path(program) if program and Path(program).exists() else None

    def save(self, folder: Path) -> None:
        serialization.save(replace(self, folder=[]), folder)
        for file in self.folder[0].glob("model*"):
            shutil.copy(file, folder)

    @classmethod
    def load(cls, folder: Path) -> Self:
        return replace(serialization.load(cls, folder), folder=[folder])


def _whereabouts(version: str) -> Path:
    """The file that says where a program lies on this machine. A model is passed on, and so must hold no such path."""
    return cache_folder() / "programs" / digest(version)


def _pieces(corpus: Corpus, column: Column) -> Sentences:
    """Sentences, with long ones cut up: Lapos would drop their ends."""
    sentences = corpus.with_columns(form=column).sentences()
    return [s[start : start + _LONGEST_SENTENCE] for s in sentences for start in range(0, len(s), _LONGEST_SENTENCE)]
