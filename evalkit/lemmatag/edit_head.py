"""A lemmatizer that ranks the edit trees which fit a word, by its context and by the lemma each gives."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from evalkit.candidates import LISTED_BONUS, SEEN_BONUS, WIDTH
from evalkit.lemmatag.batches import IGNORED, Batch
from evalkit.lemmatag.encoder import Dropout, Encoded
from evalkit.lemmatag.ragged import rows_of
from evalkit.lemmatag.vocabulary import Vocabulary

_SIZE = 48
_FEATURES, _LISTED = 12, 3
_EXCLUDED = -1e4
_WITHOUT_CONTEXT = 0.3


class EditHead(nn.Module):
    def __init__(self, inputs: int, vocabulary: Vocabulary) -> None:
        super().__init__()
        self.dropout, self.has_lexicon = Dropout(0.2), vocabulary.listed is not None
        features = _FEATURES + _LISTED * self.has_lexicon
        self.query = nn.Sequential(nn.Linear(inputs, 128), nn.ReLU(), nn.Linear(128, _SIZE + features))
        self.traits = nn.EmbeddingBag(vocabulary.traits.size + 1, _SIZE, mode="sum", sparse=True)
        nn.init.zeros_(self.traits.weight)
        self.trust = nn.Sequential(nn.Linear(features, 16), nn.Tanh(), nn.Linear(16, 1))

    def loss(self, word: Tensor, encoded: Encoded, batch: Batch) -> Tensor:
        is_gold = functional.one_hot(batch.places, WIDTH + 1)[:, :WIDTH].bool()
        scores, is_open = self._scores(word, batch, is_gold, encoded.dropped)
        targets = batch.places.masked_fill(~(is_gold & is_open).any(1), IGNORED)
        return functional.cross_entropy(scores, targets, ignore_index=IGNORED, reduction="sum")

    def choose(self, word: Tensor, encoded: Encoded, batch: Batch) -> Tensor:
        """The chance of each of a word's candidates."""
        nothing = encoded.dropped.new_zeros(len(word), WIDTH)
        scores, is_open = self._scores(word, batch, nothing, encoded.dropped)
        return scores.softmax(1) * is_open

    def _scores(self, word: Tensor, batch: Batch, own: Tensor, dropped: Tensor) -> tuple[Tensor, Tensor]:
        """Scores, and which candidates are open. A training word does not count as evidence for itself."""
        assert batch.evidence is not None and batch.traits is not None
        exists, prior, listed, edit_forms, lemma_forms, lemma_words, *seen = batch.evidence[batch.type_of].unbind(2)
        folded, exact = ((count - own.float()) * ~dropped[:, None] for count in seen)
        features = torch.stack([
            prior / 4, prior.exp(), edit_forms.log1p() / 4,
            lemma_forms.clamp(max=1), lemma_forms.log1p() / 2, lemma_words.log1p() / 4,
            *(feature for count in (folded, exact) for feature in _seen_features(count)),
            *((listed > level).float() for level in range(_LISTED * self.has_lexicon)),
        ], 2)  # fmt: skip
        kept = self.dropout(torch.ones_like(batch.traits.rows, dtype=torch.float32))
        traits = self.traits(batch.traits.rows, batch.traits.offsets, kept).view(-1, WIDTH, _SIZE)
        query, weights = self.query(word).float()[:, None].split([_SIZE, features.shape[2]], 2)
        in_context = (rows_of(traits, batch.type_of) * query).sum(2) + (features * weights).sum(2)
        # The network soon knows its training words by heart, so the counts must often decide alone.
        has_context = torch.rand(len(word), 1, device=word.device) >= _WITHOUT_CONTEXT * self.training
        by_counts = 4 * self.trust(features).squeeze(2) + prior / 2 + SEEN_BONUS * folded.clamp(max=1)
        by_counts = by_counts + LISTED_BONUS * listed
        scores = in_context * has_context + by_counts
        is_open = (exists > 0) & (edit_forms + folded > 0)
        return scores.masked_fill(~is_open, _EXCLUDED), is_open


def _seen_features(counts: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    return counts.clamp(max=1), counts.log1p() / 4, counts / (counts.sum(1, keepdim=True) + 0.5)
