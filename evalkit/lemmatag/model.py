"""A trained network, and how its outputs become tags and lemmas."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch

from evalkit.contract import Details, Model, Task, Trainer
from evalkit.corpora.corpus import Column, Corpus
from evalkit.corpora.nbest import NBest
from evalkit.corpora.tags import merge_categories
from evalkit.lemmatag import hardware
from evalkit.lemmatag.batches import Examples
from evalkit.lemmatag.decoder import lemma_from_symbols
from evalkit.lemmatag.features import FeatureExtractor
from evalkit.lemmatag.network import Network
from evalkit.lemmatag.partner import Partner
from evalkit.lemmatag.settings import Settings
from evalkit.lemmatag.vocabulary import Vocabulary
from evalkit.support.arrays import Array

_BATCH_WORDS = 2000


@dataclass(frozen=True)
class TrainedNetwork(Model):
    """What is saved of a network. The torch module is built from it on first use."""

    settings: Settings
    vocabulary: Vocabulary
    extractor: FeatureExtractor = field(metadata={"stored_as": "knowledge"})
    weights: dict[str, Array]
    history: dict[str, Any]
    """The layers learned from, the learning curve, the epoch kept, and the hardware."""
    partners: dict[Task, Partner] = field(default_factory=dict)

    @cached_property
    def _built(self) -> list[Network]:
        """Holds the module once it is built. It is a list because the dataclass is frozen."""
        return []

    def network(self, trainer: Trainer | None) -> Network:
        """The torch module with its weights. The trainer is needed only for a fine-tuned encoder."""
        if not self._built:
            tuned = None if trainer is None else self.extractor.encoder_to_tune(trainer)
            network = Network(self.settings, self.vocabulary, tuned)
            network.load_state_dict({name: torch.from_numpy(array) for name, array in self.weights.items()})
            self._built.append(network.to(hardware.inference_device(self.settings.device)))
        return self._built[0]

    @classmethod
    def load(cls, folder: Path) -> Self:
        model = super().load(folder)
        if model.extractor.is_frozen:
            model.network(None)  # building it is part of loading, not of tagging
        return model

    def with_counts_of(self, corpus: Corpus) -> Self:
        """The same network, with its candidate lemmas and guessed tags drawn from this corpus. So those of held-out
        sentences can join after training."""
        return replace(self, extractor=self.extractor.with_counts_of(corpus, self.settings))

    def with_partners(self, partners: Sequence[Partner], development: Corpus | None, trainer: Trainer) -> Self:
        """The same network with these systems beside it, but for those that do too badly on the development data."""
        if development and partners:
            answers = self._answers(development, trainer)
            partners = [partner for partner in partners if partner.keeps_up(answers, development, trainer)]
        return replace(self, partners={partner.task: partner for partner in partners})

    def predict(self, text: Corpus, trainer: Trainer) -> Mapping[Task, NBest]:
        answers = self._answers(text, trainer)
        for partner in self.partners.values():
            answers = partner.joined(answers, text, trainer)
        return answers

    def _answers(self, text: Corpus, trainer: Trainer) -> dict[Task, NBest]:
        with hardware.threads(self.settings.threads):
            network = self.network(trainer)
            features = self.extractor.extract(text, self.settings, trainer)
            device = next(network.parameters()).device
            return annotate(network, Examples(text, self.settings, self.vocabulary, features, device))

    def parts(self) -> Sequence[str]:
        return [*self.extractor.keys, *(partner.key for partner in self.partners.values())]

    def details(self) -> Details:
        return Details.model_validate(self.history)


@torch.inference_mode()
def annotate(network: Network, examples: Examples) -> dict[Task, NBest]:
    """Run a network over examples, and return the n-best answers for each task that it learned."""
    network.eval()
    outputs: dict[str, Array] = {}
    in_bf16 = network.settings.tagging_precision == "auto" and hardware.has_fast_bf16(examples.device)
    with torch.autocast(examples.device.type, torch.bfloat16, enabled=in_bf16):
        for batch in examples.batches(examples.by_length(_BATCH_WORDS)):
            for name, output in network.predict(batch).items():
                if name not in outputs:
                    kind = np.float32 if output.is_floating_point() else np.int32
                    outputs[name] = np.empty((len(examples.corpus), *output.shape[1:]), kind)
                outputs[name][batch.positions] = output.cpu().numpy()
    answers = _tags(outputs, examples.vocabulary, network.tagger.pos_tags) if network.tagger else {}
    if network.lemmatizer:
        answers[Task.LEMMA] = _lemmas(outputs["lemmas"], examples)
    return answers


def _tags(outputs: dict[str, Array], vocabulary: Vocabulary, pos_tags: list[str]) -> dict[Task, NBest]:
    answers: dict[Task, NBest] = {Task.POS: NBest.coded(outputs["pos"], outputs["pos probabilities"], pos_tags)}
    if vocabulary.tag_layer == "joint":
        answers[Task.JOINT] = answers[Task.PIPELINE] = NBest.coded(
            outputs["joint"], outputs["joint probabilities"], vocabulary.tags
        )
        if vocabulary.components:
            categories = vocabulary.categories
            heads = zip(vocabulary.components.items(), outputs["components"].T, strict=True)
            columns = {name: Column.coded(codes, values) for (name, values), codes in heads if name in categories}
            answers[Task.PIPELINE] = NBest.certain(merge_categories(columns))
    return answers


def _lemmas(outputs: Array, examples: Examples) -> NBest:
    """`outputs` has the edit head's probabilities of candidates, or the decoder's character codes."""
    forms = examples.corpus.forms
    vocabulary = examples.vocabulary
    features = examples.features
    if features.attested and features.candidates and examples.candidate_counts is not None:
        return features.attested.nbest(forms, features.candidates, outputs, features.lexicon)
    codes = vocabulary.character_codes()
    words = zip(outputs, forms.strings(), strict=True)
    return NBest.certain(
        Column.of(lemma_from_symbols(row.tolist(), form, vocabulary.characters, codes) for row, form in words)
    )
