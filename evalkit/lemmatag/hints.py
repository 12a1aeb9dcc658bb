"""What is known of a text before the network reads it: from the training data's lemmas, and from resources."""

from copy import deepcopy
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch

from evalkit.candidates import Attested, Candidates
from evalkit.contract import Trainer
from evalkit.corpora.corpus import Corpus
from evalkit.lemmatag import machine
from evalkit.lemmatag.settings import Settings
from evalkit.resources import Resources, frozen
from evalkit.resources.lexicon import Lexicon
from evalkit.support.arrays import Array


class Hints(NamedTuple):
    attested: Attested | None = None
    found: Candidates | None = None
    lexicon: Lexicon | None = None
    vectors: Array | None = None
    """A row for each type."""
    contextual: Array | None = None
    """A row for each word, from a frozen encoder."""


@dataclass(frozen=True)
class Knowledge:
    attested: Attested | None
    resources: Resources
    encoder: str | None
    """The key of a pretrained encoder."""
    is_frozen: bool

    @property
    def keys(self) -> list[str]:
        return [*self.resources.keys, *filter(None, [self.encoder])]

    def about(self, text: Corpus, settings: Settings, trainer: Trainer) -> Hints:
        forms, lexicon, vectors = (
            text.forms.vocabulary,
            self.resources.lexicon(trainer),
            self.resources.vectors(trainer),
        )
        found = self.attested.candidates(forms, lexicon, settings.threads) if self.attested else None
        static = vectors.of(forms) * np.float32(vectors.width**0.5) if vectors else None
        contextual = None
        if (key := self.encoder) and self.is_frozen:
            device = machine.device_for("cpu" if settings.device == "cpu" else "auto")
            contextual = frozen.vectors_of(text, key, lambda: _encoder(key, trainer).to(device), trainer)
        return Hints(self.attested, found, lexicon, static, contextual)

    def encoder_to_tune(self, trainer: Trainer) -> torch.nn.Module | None:
        """A copy of its own, since training changes it."""
        return deepcopy(_encoder(self.encoder, trainer)) if self.encoder and not self.is_frozen else None


def _encoder(key: str, trainer: Trainer) -> torch.nn.Module:
    from evalkit.resources.encoder import PretrainedEncoder  # it needs an extra

    return trainer.kept(key, PretrainedEncoder)
