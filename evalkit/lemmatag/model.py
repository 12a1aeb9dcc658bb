"""A trained network, and how its choices become tags and lemmas."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch

from evalkit.candidates import Lexicon
from evalkit.contract import Model, Task, Trainer
from evalkit.corpora.corpus import Array, Column, Corpus
from evalkit.corpora.tags import POS, categories_in, merge_categories
from evalkit.lemmatag import machine
from evalkit.lemmatag.batches import Examples
from evalkit.lemmatag.decoder import spell
from evalkit.lemmatag.network import Network
from evalkit.lemmatag.settings import Settings
from evalkit.lemmatag.vocabulary import Vocabulary

_BATCH_WORDS = 2000


@dataclass(frozen=True)
class TrainedNetwork(Model):
    settings: Settings
    vocabulary: Vocabulary
    lexicon: Lexicon | None
    weights: dict[str, Array]
    history: dict[str, Any]
    """The layers learned from, the learning curve, the epoch kept, and the machine."""

    @cached_property
    def network(self) -> Network:
        network = Network(self.settings, self.vocabulary)
        network.load_state_dict({name: torch.from_numpy(array) for name, array in self.weights.items()})
        return network.to(machine.device_for("cpu" if self.settings.device == "cpu" else "auto"))

    @classmethod
    def load(cls, folder: Path) -> Self:
        model = super().load(folder)
        model.network.eval()  # building the network is part of loading, not of tagging
        return model

    def predict(self, text: Corpus, trainer: Trainer) -> Mapping[Task, Column]:
        with machine.threads(self.settings.threads):
            found = self.lexicon.candidates(text.forms.vocabulary, self.settings.threads) if self.lexicon else None
            device = next(self.network.parameters()).device
            examples = Examples(text, self.settings, self.vocabulary, self.lexicon, found, device)
            return annotate(self.network, examples, self.lexicon)

    def details(self) -> dict[str, Any]:
        return self.history


@torch.inference_mode()
def annotate(network: Network, examples: Examples, lexicon: Lexicon | None) -> dict[Task, Column]:
    network.eval()
    chosen: dict[str, Array] = {}
    for batch in examples.batches(examples.by_length(_BATCH_WORDS)):
        for name, choices in network.choose(batch).items():
            if name not in chosen:
                chosen[name] = np.empty((len(examples.corpus), *choices.shape[1:]), np.int32)
            chosen[name][batch.positions] = choices.cpu().numpy()
    answers = {}
    if network.tagger:
        answers = _tags(chosen["tags"], examples.vocabulary, network.tagger.pos_tags)
    if network.lemmatizer:
        answers["lemma"] = _lemmas(chosen["lemmas"], examples, lexicon)
    return answers


def _tags(chosen: Array, vocabulary: Vocabulary, pos_tags: list[str]) -> dict[Task, Column]:
    answers: dict[Task, Column] = {"pos": Column.coded(chosen[:, 1], pos_tags)}
    if vocabulary.tag_layer == "joint":
        answers["joint"] = answers["pipeline"] = Column.coded(chosen[:, 0], vocabulary.tags)
        if vocabulary.components:
            categories = {POS, *categories_in(vocabulary.tags)}
            heads = zip(vocabulary.components.items(), chosen[:, 2:].T, strict=True)
            columns = {name: Column.coded(codes, values) for (name, values), codes in heads if name in categories}
            answers["pipeline"] = merge_categories(columns)
    return answers


def _lemmas(chosen: Array, examples: Examples, lexicon: Lexicon | None) -> Column:
    forms, vocabulary = examples.corpus.forms, examples.vocabulary
    if lexicon and examples.found and examples.evidence is not None:
        return lexicon.spell(forms, examples.found, chosen)
    codes = vocabulary.character_codes()
    words = zip(chosen, forms.strings(), strict=True)
    return Column.of(spell(symbols.tolist(), form, vocabulary.characters, codes) for symbols, form in words)
