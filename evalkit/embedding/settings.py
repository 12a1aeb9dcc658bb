"""How to train vectors."""

from collections.abc import Sequence
from dataclasses import dataclass

from evalkit.corpora.spelling import checked_rules
from evalkit.support.errors import InputError, unknown

KINDS = ("fasttext", "skipgram", "cbow", "glove", "levy", "komninos")


@dataclass(frozen=True)
class EmbeddingSettings:
    """The settings of `evalkit embed`. A bad value raises an `InputError`."""

    kind: str = "fasttext"
    size: int = 100
    window: int = 2
    """A narrow one groups words by their grammar, a wide one by their topic."""
    epochs: int = 15
    least_count: int = 2
    """Rarer words get no vector."""
    spelling: Sequence[str] = ()
    """The rules by which forms are respelled first."""
    seed: int = 0
    jobs: int = 1

    def __post_init__(self) -> None:
        if self.kind not in KINDS:
            raise unknown("kind of vectors", self.kind, KINDS)
        checked_rules(self.spelling)
        if min(self.size, self.window, self.epochs, self.least_count, self.jobs) < 1:
            raise InputError("size, window, epochs, least_count and jobs must be positive.")
