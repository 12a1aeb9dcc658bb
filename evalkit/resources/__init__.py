"""What systems can draw on beside their training data: lexicons, word vectors and pretrained encoders."""

from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from evalkit.contract import EXPLANATION, Adapter, Trainer
from evalkit.corpora.spelling import Rule
from evalkit.resources.encodings import Encodings, encoding_of
from evalkit.resources.lexicon import Lexicon
from evalkit.resources.vectors import Vectors
from evalkit.support import serialization
from evalkit.support.digests import content_digest


class Resources(NamedTuple):
    """The keys under which the trainer keeps a lexicon and vectors. Each is read once, shared by all folds, and
    saved with a model."""

    lexicon_key: str | None = None
    vectors_key: str | None = None

    @property
    def keys(self) -> list[str]:
        """The keys that are set, for a model's `parts`."""
        return [key for key in self if key]

    def lexicon(self, trainer: Trainer) -> Lexicon | None:
        """The loaded lexicon, if there is one."""
        return trainer.kept(self.lexicon_key, partial(serialization.load, Lexicon)) if self.lexicon_key else None

    def vectors(self, trainer: Trainer) -> Vectors | None:
        """The loaded word vectors, if there are any."""
        return trainer.kept(self.vectors_key, partial(serialization.load, Vectors)) if self.vectors_key else None


@dataclass(frozen=True, kw_only=True)
class UsesLexicons(Adapter):
    """A system that takes the option `lexicons`."""

    lexicons: tuple[Path, ...] = ()
    """Tables of form, tag and lemma, or annotated corpora. They are merged."""
    spelling: tuple[Rule, ...] = ()
    """Differences that a look-up ignores."""
    dropped: tuple[tuple[int, ...], ...] = field(default=(), repr=False, metadata={"is_option": False})
    """For each lexicon, the sentences to pass over, since the training or test data has them. A plan sets it."""
    encodings: Encodings = field(default=(), repr=False, metadata={"is_option": False})
    """Of the resources that are not in UTF-8. A scenario sets it."""

    @property
    def resource_paths(self) -> tuple[Path, ...]:
        return self.lexicons

    def resources_for(self, kind: type["UsesLexicons"]) -> dict[str, Any]:
        """The options that give another kind of system those of its resources that it can use."""
        options: dict[str, Any] = {"lexicons": self.lexicons, "dropped": self.dropped}
        if isinstance(self, UsesVectors) and issubclass(kind, UsesVectors):
            options["vectors"] = self.vectors
        # Without resources, the other two would change the key, but not the model.
        return options | {"spelling": self.spelling, "encodings": self.encodings} if any(options.values()) else {}

    def resources(self, trainer: Trainer) -> Resources:
        """Have the trainer read and keep the files that the options name, and return their keys."""
        if not self.lexicons:
            return Resources()

        def build(folder: Path) -> None:
            serialization.save(Lexicon.read(self.lexicons, self.spelling, self.dropped, self.encodings), folder)

        contents = [content_digest(path) for path in self.lexicons]
        description = ["lexicon", self.spelling, self.dropped, self.encodings, contents]
        return Resources(lexicon_key=trainer.keep(description, build))


@dataclass(frozen=True, kw_only=True)
class UsesVectors(UsesLexicons):
    """A system that takes the options `lexicons` and `vectors`."""

    vectors: Path | None = None
    """A word2vec, GloVe or fastText file."""

    @property
    def resource_paths(self) -> tuple[Path, ...]:
        return (*self.lexicons, *filter(None, [self.vectors]))

    def resources(self, trainer: Trainer) -> Resources:
        resources = super().resources(trainer)
        path = self.vectors
        if not path:
            return resources
        encoding = encoding_of(path, self.encodings)

        def build(folder: Path) -> None:
            vectors = Vectors.read(path, self.spelling, encoding)
            serialization.save(vectors, folder)
            if vectors.note:
                trainer.progress(vectors.note)
                (folder / EXPLANATION).write_text(f"{vectors.note}\n", encoding="utf-8")

        key = trainer.keep(["vectors", self.spelling, encoding, content_digest(path)], build)
        return resources._replace(vectors_key=key)
