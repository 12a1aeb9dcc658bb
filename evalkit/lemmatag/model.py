"""A trained network, and how its choices become tags and lemmas."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch

from evalkit.candidates import Attested
from evalkit.contract import Answer, Details, Model, Task, Trainer
from evalkit.corpora.corpus import Column, Corpus
from evalkit.corpora.nbest import NBest
from evalkit.corpora.tags import POS, categories_in, merge_categories
from evalkit.lemmatag import machine
from evalkit.lemmatag.batches import Examples
from evalkit.lemmatag.decoder import spell
from evalkit.lemmatag.hints import Knowledge
from evalkit.lemmatag.network import Network
from evalkit.lemmatag.settings import Settings
from evalkit.lemmatag.vocabulary import Vocabulary
from evalkit.support.arrays import Array

_BATCH_WORDS = 2000


@dataclass(frozen=True)
class TrainedNetwork(Model):
    settings: Settings
    vocabulary: Vocabulary
    knowledge: Knowledge
    weights: dict[str, Array]
    history: dict[str, Any]
    """The layers learned from, the learning curve, the epoch kept, and the machine."""

    @cached_property
    def _built(self) -> list[Network]:
        return []

    def network(self, trainer: Trainer | None) -> Network:
        """It needs the trainer only to fetch an encoder that it has fine-tuned."""
        if not self._built:
            tuned = None if trainer is None else self.knowledge.encoder_to_tune(trainer)
            network = Network(self.settings, self.vocabulary, tuned)
            network.load_state_dict({name: torch.from_numpy(array) for name, array in self.weights.items()})
            self._built.append(network.to(machine.device_for("cpu" if self.settings.device == "cpu" else "auto")))
        return self._built[0]

    @classmethod
    def load(cls, folder: Path) -> Self:
        model = super().load(folder)
        if model.knowledge.is_frozen:
            model.network(None)  # building it is part of loading, not of tagging
        return model

    def knowing_lemmas_of(self, corpus: Corpus) -> Self:
        """The network reads lemmas by key, so those of held-out sentences can join after training."""
        attested = self.knowledge.attested and Attested.of(corpus)
        return replace(self, knowledge=replace(self.knowledge, attested=attested))

    def predict(self, text: Corpus, trainer: Trainer) -> Mapping[Task, Answer]:
        with machine.threads(self.settings.threads):
            network, hints = self.network(trainer), self.knowledge.about(text, self.settings, trainer)
            device = next(network.parameters()).device
            return annotate(network, Examples(text, self.settings, self.vocabulary, hints, device))

    def parts(self) -> Sequence[str]:
        return self.knowledge.keys

    def details(self) -> Details:
        return Details.model_validate(self.history)


@torch.inference_mode()
def annotate(network: Network, examples: Examples) -> dict[Task, NBest]:
    network.eval()
    chosen: dict[str, Array] = {}
    for batch in examples.batches(examples.by_length(_BATCH_WORDS)):
        for name, choices in network.choose(batch).items():
            if name not in chosen:
                kind = np.float32 if choices.is_floating_point() else np.int32
                chosen[name] = np.empty((len(examples.corpus), *choices.shape[1:]), kind)
            chosen[name][batch.positions] = choices.cpu().numpy()
    answers = _tags(chosen, examples.vocabulary, network.tagger.pos_tags) if network.tagger else {}
    if network.lemmatizer:
        answers[Task.LEMMA] = _lemmas(chosen["lemmas"], examples)
    return answers


def _tags(chosen: dict[str, Array], vocabulary: Vocabulary, pos_tags: list[str]) -> dict[Task, NBest]:
    answers: dict[Task, NBest] = {Task.POS: NBest.coded(chosen["pos"], chosen["pos probabilities"], pos_tags)}
    if vocabulary.tag_layer == "joint":
        answers[Task.JOINT] = answers[Task.PIPELINE] = NBest.coded(
            chosen["joint"], chosen["joint probabilities"], vocabulary.tags
        )
        if vocabulary.components:
            categories = {POS, *categories_in(vocabulary.tags)}
            heads = zip(vocabulary.components.items(), chosen["components"].T, strict=True)
            columns = {name: Column.coded(codes, values) for (name, values), codes in heads if name in categories}
            answers[Task.PIPELINE] = NBest.certain(merge_categories(columns))
    return answers


def _lemmas(chosen: Array, examples: Examples) -> NBest:
    forms, vocabulary, hints = examples.corpus.forms, examples.vocabulary, examples.hints
    if hints.attested and hints.found and examples.evidence is not None:
        return hints.attested.guesses(forms, hints.found, chosen, hints.lexicon)
    codes = vocabulary.character_codes()
    words = zip(chosen, forms.strings(), strict=True)
    return NBest.certain(Column.of(spell(row.tolist(), form, vocabulary.characters, codes) for row, form in words))
