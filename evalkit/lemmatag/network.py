"""The joint network and its loss (sections 2 and 2.4)."""

import torch
from torch import Tensor, nn

from evalkit.lemmatag.batches import Batch
from evalkit.lemmatag.decoder import Decoder, mask_characters
from evalkit.lemmatag.edit_head import EditHead
from evalkit.lemmatag.encoder import Encoded, Encoder
from evalkit.lemmatag.guess_layer import GuessLayer
from evalkit.lemmatag.layers import Dropout, Linear
from evalkit.lemmatag.settings import Settings
from evalkit.lemmatag.tag_head import TagHead, TagLogits
from evalkit.lemmatag.vocabulary import Vocabulary


class Network(nn.Module):
    """A shared encoder with a tagger, a lemmatizer or both, depending on the labels in the vocabulary."""

    def __init__(self, settings: Settings, vocabulary: Vocabulary, tuned: nn.Module | None = None) -> None:
        super().__init__()
        self.settings = settings
        self.encoder = Encoder(settings, vocabulary, tuned)
        self.tagger = TagHead(settings, vocabulary) if vocabulary.tags else None
        self.guesses = GuessLayer(settings, self.tagger) if self.tagger and settings.tag_guesses else None
        self.tag_features: nn.Module | None = None
        self.lemmatizer: Decoder | EditHead | None = None
        if vocabulary.has_lemmas:
            inputs = 2 * settings.hidden  # a word's vector in context, and out of it
            if self.tagger and settings.tag_features:
                project = Linear(self.tagger.width, settings.tag_features)
                self.tag_features = nn.Sequential(project, nn.ReLU(), Dropout(settings.dropout))
                inputs += settings.tag_features
            head = Decoder if settings.lemma_head == "decoder" else EditHead
            self.lemmatizer = head(inputs, settings, vocabulary)

    def losses(self, batch: Batch, *, samples_tags: bool = False) -> dict[str, Tensor]:
        """The weighted losses of the tagger and of the lemmatizer, per word. With `samples_tags`, only a part of a
        large tagset is scored."""
        if isinstance(self.lemmatizer, Decoder) and self.training:
            mask_characters(batch, self.lemmatizer.characters.num_embeddings)
        encoded, logits = self._encode(batch, samples_tags)
        losses = {}
        if self.tagger and logits:
            losses["tags"] = self.tagger.loss(logits, batch)
        if self.lemmatizer:
            loss = self.lemmatizer.loss(self._lemmatizer_input(encoded, logits), encoded, batch)
            losses["lemmas"] = self.settings.lemma_weight * loss
        return {name: loss / len(batch.positions) for name, loss in losses.items()}

    def predict(self, batch: Batch) -> dict[str, Tensor]:
        """What `TagHead.predict` gives for a batch, and under `lemmas` what the lemmatizer's `predict` gives."""
        encoded, logits = self._encode(batch)
        predictions = self.tagger.predict(logits) if self.tagger and logits else {}
        if self.lemmatizer:
            predictions["lemmas"] = self.lemmatizer.predict(self._lemmatizer_input(encoded, logits), encoded, batch)
        return predictions

    def _encode(self, batch: Batch, samples_tags: bool = False) -> tuple[Encoded, TagLogits | None]:
        if not self.tagger:
            return self.encoder(batch), None
        # The lemmatizer's tag features need every tag's logit.
        sample = self.tagger.sample(batch) if samples_tags and not self.settings.tag_features else None
        if not self.guesses:
            encoded = self.encoder(batch)
            return encoded, self.tagger(encoded.outputs, sample)
        evidence = self.guesses.evidence(batch)
        encoded = self.encoder(batch, self.guesses.embed(evidence, batch))
        return encoded, self.guesses.add_to(self.tagger(encoded.outputs, sample), encoded.outputs, evidence, batch)

    def _lemmatizer_input(self, encoded: Encoded, logits: TagLogits | None) -> Tensor:
        """What the lemmatizer knows of a word. No gradient flows back into the tagger."""
        parts = [encoded.outputs, encoded.embedded]
        if self.tag_features and logits:
            parts.append(self.tag_features(torch.cat([logits.whole, logits.components], 1).detach()))
        return torch.cat(parts, 1)
