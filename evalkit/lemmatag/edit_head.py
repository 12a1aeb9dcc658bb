"""A lemmatizer that ranks the edit trees which fit a word, by its context and by the lemma each gives."""

from math import inf

import torch
from torch import Tensor, nn
from torch.nn import functional

from evalkit.candidates import LISTED_BONUS, MAX_CANDIDATES, SEEN_BONUS
from evalkit.lemmatag.batches import IGNORED, Batch
from evalkit.lemmatag.encoder import Encoded
from evalkit.lemmatag.layers import Dropout, Linear
from evalkit.lemmatag.ragged import rows_of
from evalkit.lemmatag.settings import Settings
from evalkit.lemmatag.vocabulary import Vocabulary

_CANDIDATE_SIZE = 48  # the width of a candidate's embedding
_QUERY_HIDDEN = 128
_COUNT_HIDDEN = 16
_COUNT_FEATURES = 12
_LEXICON_FEATURES = 3  # one for each level of `Candidates.listed` above 0
_MASKED_SCORE = -1e4  # finite, so that a word without any candidate gives no NaN
_FEATURE_DROPOUT = 0.2
_CONTEXT_DROPOUT = 0.3
_FOLDED = 6  # among the candidate counts
_SETTLED_SHARE = 0.15  # of the words with a settled form, training ranks this share
_SETTLED_DOUBT = 0.1  # the count that is left for other lemmas of such a form


class EditHead(nn.Module):
    """Scores each of a word's candidate lemmas, as the sum of a score in context and a score from counts.

    Its attribute names are keys of the saved weights. `traits` embeds the sparse features of a candidate, `query`
    turns the word's vector into weights for that embedding and for the counts, and `trust` scores the counts alone.
    """

    def __init__(self, inputs: int, settings: Settings, vocabulary: Vocabulary) -> None:
        super().__init__()
        self.settled_count = settings.settled_count or inf
        self.dropout = Dropout(_FEATURE_DROPOUT)
        self.n_lexicon_features = 0 if vocabulary.lexicon_marks is None else _LEXICON_FEATURES
        n_features = _COUNT_FEATURES + self.n_lexicon_features
        self.query = nn.Sequential(
            Linear(inputs, _QUERY_HIDDEN), nn.ReLU(), Linear(_QUERY_HIDDEN, _CANDIDATE_SIZE + n_features)
        )
        self.traits = nn.EmbeddingBag(vocabulary.candidate_features.size + 1, _CANDIDATE_SIZE, mode="sum", sparse=True)
        nn.init.zeros_(self.traits.weight)
        self.trust = nn.Sequential(nn.Linear(n_features, _COUNT_HIDDEN), nn.Tanh(), nn.Linear(_COUNT_HIDDEN, 1))

    def loss(self, word_vectors: Tensor, encoded: Encoded, batch: Batch) -> Tensor:
        """The cross-entropy, summed over the words whose gold lemma is an allowed candidate."""
        is_drawn = torch.rand(len(word_vectors), device=word_vectors.device) < _SETTLED_SHARE
        words = (is_drawn | ~self._is_settled(_seen_counts(batch))).nonzero()[:, 0]
        gold = batch.gold_candidates[words]
        is_gold = functional.one_hot(gold, MAX_CANDIDATES + 1)[:, :MAX_CANDIDATES].bool()
        scores, is_allowed = self._scores(word_vectors, words, batch, is_gold, encoded.dropped[words])
        targets = gold.masked_fill(~(is_gold & is_allowed).any(1), IGNORED)
        return functional.cross_entropy(scores, targets, ignore_index=IGNORED, reduction="sum")

    def predict(self, word_vectors: Tensor, encoded: Encoded, batch: Batch) -> Tensor:
        """A row for each word, with the probability of each of its candidates."""
        seen = _seen_counts(batch)
        words = (~self._is_settled(seen)).nonzero()[:, 0]
        no_gold = encoded.dropped.new_zeros(len(words), MAX_CANDIDATES)
        scores, is_allowed = self._scores(word_vectors, words, batch, no_gold, encoded.dropped[words])
        probabilities = seen / (seen.sum(1, keepdim=True) + _SETTLED_DOUBT)
        probabilities[words] = scores.softmax(1) * is_allowed
        return probabilities

    def _is_settled(self, seen: Tensor) -> Tensor:
        """For each word, whether its form leaves no doubt about the lemma. Most words are such, and teach little."""
        most = seen.amax(1)
        return (most >= self.settled_count) & (most == seen.sum(1))

    def _scores(
        self, word_vectors: Tensor, words: Tensor, batch: Batch, is_gold: Tensor, dropped: Tensor
    ) -> tuple[Tensor, Tensor]:
        """For these words, each candidate's score, and whether it is allowed. `Candidates` explains the counts."""
        assert batch.candidate_counts is not None and batch.candidate_features is not None
        word_vectors, types = rows_of(word_vectors, words), batch.type_of[words]
        counts = rows_of(batch.candidate_counts, types)
        exists, prior, listed, edit_forms, lemma_forms, lemma_words, folded, exact = counts.unbind(2)
        # A training word is no evidence for itself, and one that word dropout hid must look like a new form.
        folded, exact = ((count - is_gold.float()) * ~dropped[:, None] for count in (folded, exact))
        # The divisors bring all features to a similar range.
        dense = torch.stack([
            prior / 4, prior.exp(), edit_forms.log1p() / 4,
            lemma_forms.clamp(max=1), lemma_forms.log1p() / 2, lemma_words.log1p() / 4,
            *_seen_features(folded), *_seen_features(exact),
            *((listed > level).float() for level in range(self.n_lexicon_features)),
        ], 2)  # fmt: skip

        sparse = batch.candidate_features
        kept = self.dropout(torch.ones_like(sparse.indices, dtype=torch.float32))
        embedded = self.traits(sparse.indices, sparse.offsets, kept).view(-1, MAX_CANDIDATES, _CANDIDATE_SIZE)
        query, weights = self.query(word_vectors).float()[:, None].split([_CANDIDATE_SIZE, dense.shape[2]], 2)
        in_context = (rows_of(embedded, types) * query).sum(2) + (dense * weights).sum(2)

        # The network soon knows its training words by heart, so the counts must often decide alone.
        context_dropout = _CONTEXT_DROPOUT if self.training else 0.0
        has_context = torch.rand(len(word_vectors), 1, device=word_vectors.device) >= context_dropout
        with torch.autocast(dense.device.type, enabled=False):  # too narrow to gain from bf16
            by_counts = 4 * self.trust(dense).squeeze(2) + prior / 2 + SEEN_BONUS * folded.clamp(max=1)
        by_counts = by_counts + LISTED_BONUS * listed
        scores = in_context * has_context + by_counts
        is_allowed = (exists > 0) & (edit_forms + folded > 0)
        return scores.masked_fill(~is_allowed, _MASKED_SCORE), is_allowed


def _seen_counts(batch: Batch) -> Tensor:
    """For each word and candidate, how often training has the form with that lemma."""
    assert batch.candidate_counts is not None
    return rows_of(batch.candidate_counts[..., _FOLDED].contiguous(), batch.type_of)


def _seen_features(counts: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Whether the form was seen with each lemma, the log count, and the smoothed relative frequency."""
    return counts.clamp(max=1), counts.log1p() / 4, counts / (counts.sum(1, keepdim=True) + 0.5)
