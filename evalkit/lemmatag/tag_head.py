"""The tagger (section 2.2): one layer for the whole tag, and one for each of its components."""

from math import log
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from evalkit.corpora.corpus import Column
from evalkit.corpora.nbest import TOP_K
from evalkit.corpora.tags import POS, pos_of
from evalkit.lemmatag.batches import IGNORED, Batch
from evalkit.lemmatag.layers import Linear, linear
from evalkit.lemmatag.ragged import rows_of
from evalkit.lemmatag.settings import Settings
from evalkit.lemmatag.vocabulary import POS_COMPONENT, Vocabulary
from evalkit.support.arrays import offsets_of

_LARGEST_LOGIT = 60  # its exponential is still a float
_SAMPLE_SIZE, _LEAST_RANDOM_TAGS = 512, 128
_LEAST_SAVING = 1.5  # a tagset is sampled if it is so many times the size of the sample


class TagLogits(NamedTuple):
    """The tag head's scores, a row for each word."""

    whole: Tensor
    components: Tensor
    """All components' logits, side by side."""
    column_of: Tensor
    """For each tag, its column in `whole`; -1 if only a sample was scored, and it is not in that."""


class TagSample(NamedTuple):
    """The part of a large tagset that one training step scores."""

    tags: Tensor
    correction: Tensor
    """Added to their logits, so that those drawn at random stand for all that were left out."""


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
        self.whole = Linear(settings.hidden, len(vocabulary.tags))
        self.components = Linear(settings.hidden, int(sizes.sum())) if len(sizes) else None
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
            "membership": starts + vocabulary.component_codes,
            "component_starts": starts,
            "component_of": np.eye(len(sizes), dtype=np.float32).repeat(sizes, 0),
            "pos_of_tag": Column.of(map(pos_of, vocabulary.tags)).codes_in(self.pos_tags).astype(np.int64),
        }
        for name, constant in constants.items():
            self.register_buffer(name, torch.from_numpy(constant), persistent=False)

    def forward(self, outputs: Tensor, sample: TagSample | None = None) -> TagLogits:
        """The logits for the encoder's vector of each word."""
        weight: Tensor = self.whole.weight
        bias: Tensor = self.whole.bias
        membership = self.membership
        column_of = torch.arange(len(weight), device=weight.device)
        if sample:
            column_of = torch.full_like(column_of, -1).index_put_((sample.tags,), column_of[: len(sample.tags)])
            weight, membership = rows_of(weight, sample.tags), membership[sample.tags]
            bias = rows_of(bias, sample.tags) + sample.correction
        if self.shared:  # each tag also gets the weights of its components, so rare tags learn from frequent ones
            weight = weight + self.shared(membership)
        components = self.components(outputs) if self.components else outputs[:, :0]
        return TagLogits(linear(outputs, weight, bias).float(), components.float(), column_of)

    def sample(self, batch: Batch) -> TagSample | None:
        """For a sampled softmax (Jean et al. 2015): the batch's gold tags, and random others. None if the tagset is so
        small that this would save nothing."""
        n_tags = self.whole.out_features
        gold = batch.tags[batch.tags != IGNORED].unique()
        size = max(_SAMPLE_SIZE, len(gold) + _LEAST_RANDOM_TAGS)
        if n_tags < _LEAST_SAVING * size:
            return None
        shuffled = torch.randperm(n_tags, device=gold.device)
        others = shuffled[~torch.isin(shuffled, gold)]
        drawn = others[: size - len(gold)]
        correction = torch.zeros(size, device=gold.device)
        correction[len(gold) :] = log(len(others) / len(drawn))
        return TagSample(torch.cat([gold, drawn]), correction)

    def loss(self, logits: TagLogits, batch: Batch) -> Tensor:
        """The cross-entropy of the whole tags plus the weighted ones of the components, summed over the words."""
        gold = logits.column_of[batch.tags.clamp(min=0)].masked_fill(batch.tags == IGNORED, IGNORED)
        loss = self._cross_entropy(logits.whole, gold)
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
        if self.settings.pos_agreement:
            whole = functional.normalize(whole * pos[:, self.pos_of_tag], p=1)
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
