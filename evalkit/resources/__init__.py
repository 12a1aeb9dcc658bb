"""What systems can draw on beside their training data: lexicons, word vectors and pretrained encoders."""

from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NamedTuple

from evalkit.contract import Adapter, Trainer
from evalkit.corpora.spelling import Rule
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

    def resources(self, trainer: Trainer) -> Resources:
        """Have the trainer read and keep the files that the options name, and return their keys."""
        if not self.lexicons:
            return Resources()

        def build(folder: Path) -> None:
            serialization.save(Lexicon.read(self.lexicons, self.spelling, self.dropped), folder)

        description = ["lexicon", self.spelling, self.dropped, [content_digest(path) for path in self.lexicons]]
        return Resources(lexicon_key=trainer.keep(description, build))


@dataclass(frozen=True, kw_only=True)
class UsesVectors(UsesLexicons):
    """A system that takes the options `lexicons` and `vectors`."""

    vectors: Path | None = None
    """A word2vec, GloVe or fastText file."""

    def resources(self, trainer: Trainer) -> Resources:
        resources = super().resources(trainer)
        path = self.vectors
        if not path:
            return resources
        description = ["vectors", self.spelling, content_digest(path)]
        key = trainer.keep(description, lambda folder: serialization.save(Vectors.read(path, self.spelling), folder))
        return resources._replace(vectors_key=key)
