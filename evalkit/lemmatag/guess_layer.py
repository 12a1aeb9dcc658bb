"""How the network uses the guesses of `tag_guesses`: as a part of each word's vector, and in its tags' scores."""

import torch
from torch import Tensor, nn

from evalkit.lemmatag.batches import Batch
from evalkit.lemmatag.layers import Linear
from evalkit.lemmatag.settings import Settings
from evalkit.lemmatag.tag_guesses import N_EVIDENCE
from evalkit.lemmatag.tag_head import TagHead, TagLogits

_DROPOUT = 0.3
_INITIAL_TRUST = 0.3
_SCALE = 4  # of the trust, so that it is learned faster


class GuessLayer(nn.Module):
    """Reads the guesses below the encoder, and adds them to the logits above it."""

    values_of_tag: Tensor
    """For each tag, the indices of its components' values; without components, its own."""

    def __init__(self, settings: Settings, tagger: TagHead) -> None:
        super().__init__()
        values = tagger.membership if tagger.sizes else torch.arange(tagger.whole.out_features)[:, None]
        self.register_buffer("values_of_tag", values, persistent=False)
        self.n_values = sum(tagger.sizes) or len(values)
        self.project = Linear(self.n_values + N_EVIDENCE - 1, settings.hidden, bias=False)
        self.trust = Linear(settings.hidden, N_EVIDENCE)
        nn.init.zeros_(self.trust.weight)
        nn.init.constant_(self.trust.bias, _INITIAL_TRUST)

    def evidence(self, batch: Batch) -> Tensor:
        """The batch's evidence. In training, some words lose theirs, so that the network also learns to do without."""
        assert batch.guess_evidence is not None
        evidence = batch.guess_evidence
        return evidence * (torch.rand_like(evidence[:, :1, :1]) >= _DROPOUT) if self.training else evidence

    def embed(self, evidence: Tensor, batch: Batch) -> Tensor:
        """A vector for each word, from the probability of each value, such as `Case=Nom`, and the best guess's."""
        values = self.values_of_tag[batch.guessed_tags]
        shares = evidence[..., :1].expand(values.shape)
        by_value = evidence.new_zeros(len(values), self.n_values).scatter_add_(1, values.flatten(1), shares.flatten(1))
        return self.project(torch.cat([by_value, evidence[:, 0, 1:]], 1))

    def add_to(self, logits: TagLogits, outputs: Tensor, evidence: Tensor, batch: Batch) -> TagLogits:
        """The logits with a bonus for each guess. The word's vector in its sentence says how far to trust them."""
        assert batch.guessed_tags is not None
        bonus = _SCALE * (evidence * self.trust(outputs).float()[:, None]).sum(2)
        columns = logits.column_of[batch.guessed_tags]
        return logits._replace(whole=logits.whole.scatter_add(1, columns.clamp(min=0), bonus * (columns >= 0)))
