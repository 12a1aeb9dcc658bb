"""What systems can draw on beside their training data: lexicons, word vectors and pretrained encoders."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from evalkit.contract import Adapter, Trainer
from evalkit.corpora.files import name_of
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

    def without_each_resource(self) -> Iterator[tuple[str, Adapter]]:
        for path in self.lexicons:
            yield name_of(path), self.throughout(partial(_without, path))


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

    def without_each_resource(self) -> Iterator[tuple[str, Adapter]]:
        yield from super().without_each_resource()
        if self.vectors:
            yield self.vectors.name, self.throughout(partial(_without, self.vectors))


def _without(resource: Path, system: Adapter) -> Adapter:
    """With no resource left, it is the bare system, which the store may have already."""
    if not isinstance(system, UsesLexicons):
        return system
    rest = replace(system, lexicons=tuple(path for path in system.lexicons if path != resource))
    if isinstance(rest, UsesVectors) and rest.vectors == resource:
        rest = replace(rest, vectors=None)
    has_resources = rest.lexicons or (isinstance(rest, UsesVectors) and rest.vectors)
    return rest if has_resources else replace(rest, spelling=())
