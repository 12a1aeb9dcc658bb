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
    """Keys of the trainer's. Each resource is read once, shared by all folds, and saved with a model."""

    lexicon_key: str | None = None
    vectors_key: str | None = None

    @property
    def keys(self) -> list[str]:
        return [key for key in self if key]

    def lexicon(self, trainer: Trainer) -> Lexicon | None:
        return trainer.kept(self.lexicon_key, partial(serialization.load, Lexicon)) if self.lexicon_key else None

    def vectors(self, trainer: Trainer) -> Vectors | None:
        return trainer.kept(self.vectors_key, partial(serialization.load, Vectors)) if self.vectors_key else None


@dataclass(frozen=True, kw_only=True)
class UsesLexicons(Adapter):
    lexicons: tuple[Path, ...] = ()
    """Tables of form, tag and lemma, or annotated corpora. They are merged."""
    spelling: tuple[Rule, ...] = ()
    """Differences that a look-up ignores."""
    dropped: tuple[tuple[int, ...], ...] = field(default=(), repr=False, metadata={"is_option": False})
    """For each lexicon, the sentences to pass over, since the training or test data has them. A plan sets it."""

    def resources(self, trainer: Trainer) -> Resources:
        if not self.lexicons:
            return Resources()
        what = ["lexicon", self.spelling, self.dropped, [content_digest(path) for path in self.lexicons]]
        return Resources(
            trainer.keep(
                what, lambda new: serialization.save(Lexicon.read(self.lexicons, self.spelling, self.dropped), new)
            )
        )


@dataclass(frozen=True, kw_only=True)
class UsesVectors(UsesLexicons):
    vectors: Path | None = None
    """A word2vec, GloVe or fastText file."""

    def resources(self, trainer: Trainer) -> Resources:
        resources, path = super().resources(trainer), self.vectors
        if not path:
            return resources
        what = ["vectors", self.spelling, content_digest(path)]
        key = trainer.keep(what, lambda new: serialization.save(Vectors.read(path, self.spelling), new))
        return resources._replace(vectors_key=key)
