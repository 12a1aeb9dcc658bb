"""The tagger (section 2.2): one layer for the whole tag, and one for each of its components."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from evalkit.corpora.corpus import Column
from evalkit.corpora.nbest import TOP_K
from evalkit.corpora.tags import POS, pos_of
from evalkit.lemmatag.batches import IGNORED, Batch
from evalkit.lemmatag.settings import Settings
from evalkit.lemmatag.vocabulary import POS_COMPONENT, Vocabulary
from evalkit.support.arrays import offsets_of

_LARGEST_LOGIT = 60  # its exponential is still a float


class TagLogits(NamedTuple):
    """The tag head's scores, a row for each word."""

    whole: Tensor
    components: Tensor
    """All components' logits, side by side."""


class TagHead(nn.Module):
    """Linear layers over the encoder's output, which score whole tags and their components."""

    membership: Tensor
    """For each tag, the indices of its values among those of all components."""
    component_starts: Tensor
    component_of: Tensor
    """For each of those values, its component, as a one-hot row."""
    pos_of_tag: Tensor
    """For each tag, the index of its POS in `pos_tags`."""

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
        if vocabulary.components:
            self.pos_tags = list(vocabulary.components[POS])
        else:
            self.pos_tags = list(dict.fromkeys(map(pos_of, vocabulary.tags)))
        self.sizes = sizes.tolist()
        constants = {
            "membership": starts + vocabulary.component_codes(),
            "component_starts": starts,
            "component_of": np.eye(len(sizes), dtype=np.float32).repeat(sizes, 0),
            "pos_of_tag": Column.of(map(pos_of, vocabulary.tags)).codes_in(self.pos_tags).astype(np.int64),
        }
        for name, constant in constants.items():
            self.register_buffer(name, torch.from_numpy(constant), persistent=False)

    def forward(self, outputs: Tensor) -> TagLogits:
        """The logits for the encoder's vector of each word."""
        if self.components is None:
            return TagLogits(self.whole(outputs).float(), outputs[:, :0].float())
        weight = self.whole.weight
        if self.shared:  # each tag also gets the weights of its components, so rare tags learn from frequent ones
            weight = weight + self.shared(self.membership)
        whole = functional.linear(outputs, weight, self.whole.bias)
        return TagLogits(whole.float(), self.components(outputs).float())

    def loss(self, logits: TagLogits, batch: Batch) -> Tensor:
        """The cross-entropy of the whole tags plus the weighted ones of the components, summed over the words."""
        loss = self._cross_entropy(logits.whole, batch.tags)
        return loss + self.settings.component_weight * self._component_loss(logits, batch) if self.sizes else loss

    def _component_loss(self, logits: TagLogits, batch: Batch) -> Tensor:
        """The cross-entropies of all components at once. One call for each would take longer than the layers do."""
        with torch.autocast(logits.whole.device.type, enabled=False):
            scores = logits.components.clamp(-_LARGEST_LOGIT, _LARGEST_LOGIT)
            normalisers = (scores.exp() @ self.component_of).log()
            means = scores @ (self.component_of / self.component_of.sum(0))
        gold = scores.gather(1, self.component_starts + batch.components.clamp(min=0))
        losses = normalisers - torch.lerp(gold, means, self.settings.label_smoothing)
        return (losses * (batch.components != IGNORED)).sum()

    def predict(self, logits: TagLogits) -> dict[str, Tensor]:
        """For each word: the n-best whole tags as `joint` and POS tags as `pos`, with `joint probabilities` and `pos
        probabilities`, and the best value of each of the `components`."""
        parts = self._split(logits)
        whole = logits.whole.softmax(1)
        # The probability of a POS is the sum over the tags that have it.
        pos = whole.new_zeros(len(whole), len(self.pos_tags)).index_add_(1, self.pos_of_tag, whole)
        if parts and self.settings.compose:
            pos = (pos + parts[POS_COMPONENT].softmax(1)) / 2
        predictions = {"components": torch.stack([part.argmax(1) for part in parts], 1)} if parts else {}
        for name, probabilities in (("joint", whole), ("pos", pos)):
            predictions[f"{name} probabilities"], predictions[name] = probabilities.topk(
                min(TOP_K, probabilities.shape[1])
            )
        return predictions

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
