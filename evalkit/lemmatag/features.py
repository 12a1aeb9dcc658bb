"""The network's inputs beside the forms: candidate lemmas, lexicon entries and pretrained vectors."""

from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import torch

from evalkit.candidates import Attested, Candidates
from evalkit.contract import Trainer
from evalkit.corpora.corpus import Corpus
from evalkit.lemmatag import hardware
from evalkit.lemmatag.settings import Settings
from evalkit.lemmatag.tag_guesses import TagGuesser
from evalkit.resources import Resources, frozen
from evalkit.resources.lexicon import Lexicon
from evalkit.support.arrays import Array


class InputFeatures(NamedTuple):
    """What is looked up for one text before the network reads it. Whatever a model does not use is None."""

    attested: Attested | None = None
    candidates: Candidates | None = None
    """The candidate lemmas of each type."""
    lexicon: Lexicon | None = None
    static_vectors: Array | None = None
    """A row for each type."""
    contextual_vectors: Array | None = None
    """A row for each word, from a frozen encoder."""
    tag_guesser: TagGuesser | None = None


@dataclass(frozen=True)
class FeatureExtractor:
    """The sources of `InputFeatures`. It is saved with the model."""

    attested: Attested | None
    """The edit trees and lemmas of the training data."""
    resources: Resources
    encoder_key: str | None = field(metadata={"stored_as": "encoder"})
    """The trainer's key of a pretrained encoder."""
    is_frozen: bool
    """False if training fine-tunes that encoder."""
    tag_guesser: TagGuesser | None = None

    def with_counts_of(self, corpus: Corpus, settings: Settings) -> "FeatureExtractor":
        """With what the settings need of a training corpus: its edits and lemmas, and its tags."""
        needs_lemmas = "lemma" in corpus and (settings.lemma_head == "edits" or "guesses" in settings.marks)
        layer = next((layer for layer in ("joint", "pos") if layer in corpus), None)
        return replace(
            self,
            attested=Attested.of(corpus) if needs_lemmas else None,
            tag_guesser=TagGuesser.of(corpus.forms, corpus[layer]) if layer and settings.tag_guesses else None,
        )

    @property
    def keys(self) -> list[str]:
        """The trainer's keys of all the resources that it needs."""
        return [*self.resources.keys, self.encoder_key] if self.encoder_key else self.resources.keys

    def extract(self, text: Corpus, settings: Settings, trainer: Trainer) -> InputFeatures:
        """Look the forms of a text up in each source."""
        forms = text.forms.vocabulary
        lexicon = self.resources.lexicon(trainer)
        vectors = self.resources.vectors(trainer)
        candidates = self.attested.candidates(forms, lexicon, settings.threads) if self.attested else None
        # The vectors have length one. Scaled like this, their components have a variance of about one.
        static = vectors.of(forms) * np.float32(vectors.width**0.5) if vectors else None
        contextual = None
        if (key := self.encoder_key) and self.is_frozen:
            device = hardware.inference_device(settings.device)
            contextual = frozen.vectors_of(text, key, lambda: _load_encoder(key, trainer).to(device), trainer)
        return InputFeatures(self.attested, candidates, lexicon, static, contextual, self.tag_guesser)

    def encoder_to_tune(self, trainer: Trainer) -> torch.nn.Module | None:
        """The pretrained encoder if it is to be fine-tuned. It is a copy, since other models share the original."""
        if not self.encoder_key or self.is_frozen:
            return None
        return deepcopy(_load_encoder(self.encoder_key, trainer))


def _load_encoder(key: str, trainer: Trainer) -> torch.nn.Module:
    from evalkit.resources.encoder import PretrainedEncoder  # it needs an extra

    return trainer.kept(key, PretrainedEncoder)
