"""The tagger (section 2.2): one layer for the whole tag, and one for each of its components."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from evalkit.corpora.corpus import Column
from evalkit.corpora.nbest import TOP_K
from evalkit.corpora.tags import pos_of
from evalkit.lemmatag.batches import IGNORED, Batch
from evalkit.lemmatag.settings import Settings
from evalkit.lemmatag.vocabulary import Vocabulary
from evalkit.support.arrays import offsets_of


class TagLogits(NamedTuple):
    whole: Tensor
    components: Tensor
    """All components' logits, side by side."""


class Tagger(nn.Module):
    membership: Tensor
    pos_of_tag: Tensor

    def __init__(self, settings: Settings, vocabulary: Vocabulary) -> None:
        super().__init__()
        self.settings = settings
        sizes = np.array([len(values) for values in vocabulary.components.values()], np.int64)
        starts = offsets_of(sizes)[:-1]
        self.whole = nn.Linear(settings.hidden, len(vocabulary.tags))
        self.components = nn.Linear(settings.hidden, int(sizes.sum())) if len(sizes) else None
        self.shared = None
        if self.components and settings.compose:
            self.shared = nn.EmbeddingBag(int(sizes.sum()), settings.hidden, mode="sum")
            nn.init.zeros_(self.shared.weight)
        self.width = len(vocabulary.tags) + int(sizes.sum())
        self.pos_tags = list(next(iter(vocabulary.components.values()), dict.fromkeys(map(pos_of, vocabulary.tags))))
        self.sizes = sizes.tolist()
        constants = {
            "membership": starts + vocabulary.component_codes(),
            "pos_of_tag": Column.of(map(pos_of, vocabulary.tags)).codes_in(self.pos_tags).astype(np.int64),
        }
        for name, constant in constants.items():
            self.register_buffer(name, torch.from_numpy(constant), persistent=False)

    def forward(self, outputs: Tensor) -> TagLogits:
        if self.components is None:
            return TagLogits(self.whole(outputs).float(), outputs[:, :0].float())
        weight = self.whole.weight
        if self.shared:
            weight = weight + self.shared(self.membership)
        whole = functional.linear(outputs, weight, self.whole.bias)
        return TagLogits(whole.float(), self.components(outputs).float())

    def loss(self, logits: TagLogits, batch: Batch) -> Tensor:
        parts = zip(self._split(logits), batch.components.unbind(1), strict=True)
        components = sum(self._cross_entropy(*part) for part in parts)
        return self._cross_entropy(logits.whole, batch.tags) + self.settings.component_weight * components

    def choose(self, logits: TagLogits) -> dict[str, Tensor]:
        """For each word: the likeliest whole tags and POS tags, and the best value of each component."""
        parts, whole = self._split(logits), logits.whole.softmax(1)
        pos = whole.new_zeros(len(whole), len(self.pos_tags)).index_add_(1, self.pos_of_tag, whole)
        if parts and self.settings.compose:
            pos = (pos + parts[0].softmax(1)) / 2
        choices = {"components": torch.stack([part.argmax(1) for part in parts], 1)} if parts else {}
        for name, probabilities in (("joint", whole), ("pos", pos)):
            choices[f"{name} probabilities"], choices[name] = probabilities.topk(min(TOP_K, probabilities.shape[1]))
        return choices

    def _split(self, logits: TagLogits) -> tuple[Tensor, ...]:
        return logits.components.split(self.sizes, 1) if self.sizes else ()

    def _cross_entropy(self, logits: Tensor, targets: Tensor) -> Tensor:
        return functional.cross_entropy(
            logits,
            targets,
            ignore_index=IGNORED,
            reduction="sum",
            label_smoothing=self.settings.label_smoothing,
        )
