"""The shared encoder (section 2.1 of Kondratyuk et al. 2018)."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from evalkit.lemmatag.batches import Batch
from evalkit.lemmatag.ragged import Bidirectional, Ragged, rows_of
from evalkit.lemmatag.settings import Settings
from evalkit.lemmatag.vocabulary import CONTROLS, Vocabulary

_MARKS_DROPPED = 0.7
_PRETRAINED_DROPPED, _PRETRAINED_NORM = 0.3, 8.0


class Encoded(NamedTuple):
    characters: Tensor | None
    """e^c: a vector for each character of each distinct form."""
    embedded: Tensor
    """e^w: each word, out of context."""
    outputs: Tensor
    """o^w: each word in its sentence."""
    dropped: Tensor
    """The words that word dropout made unknown."""


class RecurrentSpeller(nn.Module):
    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.rnn = Bidirectional(settings.characters, settings.character_size, settings.character_hidden)

    def forward(self, characters: Tensor, spellings: Ragged) -> tuple[Tensor, Tensor]:
        forward, backward = self.rnn(characters, spellings)
        final = [rows_of(forward, spellings.last), rows_of(backward, spellings.first)]
        return torch.cat([forward, backward], 1), torch.cat(final, 1)


class ConvolutionalSpeller(nn.Module):
    """Windows of five characters, then the maximum over the word (Labeau et al. 2015)."""

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.filters = nn.Linear(5 * settings.character_size, 2 * settings.character_hidden)

    def forward(self, characters: Tensor, spellings: Ragged) -> tuple[Tensor, Tensor]:
        word = torch.repeat_interleave(spellings.tensor(spellings.lengths))
        windows = torch.arange(len(word), device=word.device)[:, None] + torch.arange(-2, 3, device=word.device)
        windows = windows.clamp(spellings.first[word, None], spellings.last[word, None])
        outputs = self.filters(rows_of(characters, windows).flatten(1)).tanh()
        return outputs, rows_of(outputs, spellings.rows[0]).max(1).values


class Pretrained(nn.Module):
    """Projects ready-made vectors. They are standardised first, since an encoder's have a few huge dimensions."""

    def __init__(self, width: int, settings: Settings) -> None:
        super().__init__()
        self.standardise = nn.BatchNorm1d(width, momentum=0.02, affine=False)
        self.project, self.dropout = nn.Linear(width, settings.hidden), Dropout(_PRETRAINED_DROPPED)
        self.scale = _PRETRAINED_NORM / width**0.5

    def forward(self, vectors: Tensor) -> Tensor:
        if self.training and len(vectors) > 1:
            self.standardise(vectors.detach())  # only to move the running figures: a batch's own are too noisy
        mean, variance = self.standardise.running_mean, self.standardise.running_var
        assert mean is not None and variance is not None
        return self.project(self.dropout((vectors - mean) * (self.scale * (variance + 1e-5).rsqrt())))


class Encoder(nn.Module):
    def __init__(self, settings: Settings, vocabulary: Vocabulary, tuned: nn.Module | None) -> None:
        super().__init__()
        self.settings, self.tuned = settings, tuned
        spelled = 0 if settings.characters == "none" else 2 * settings.character_hidden
        word_size = spelled if settings.summed and spelled else settings.word_size
        self.characters = nn.Embedding(CONTROLS + len(vocabulary.characters), settings.character_size)
        speller = ConvolutionalSpeller if settings.characters == "cnn" else RecurrentSpeller
        self.speller = speller(settings) if spelled else None
        self.words = nn.Embedding(vocabulary.words.size + 1, word_size, sparse=True)  # the last is <unk>
        self.marks = nn.EmbeddingBag(vocabulary.marks.size + 1, word_size, mode="sum", sparse=True)
        nn.init.normal_(self.words.weight, std=0.02)
        nn.init.normal_(self.marks.weight, std=0.02)
        parts = [spelled, word_size * (settings.words != "none"), word_size * bool(settings.marks)]
        width = max(parts) if settings.summed else sum(parts)
        self.project = nn.Identity() if width == settings.hidden else nn.Linear(width, settings.hidden)
        each_way = settings.hidden if settings.summed else settings.hidden // 2
        self.layers = nn.ModuleList(Bidirectional("lstm", settings.hidden, each_way) for _ in range(settings.depth))
        self.dropout = Dropout(settings.dropout)
        self.listed = self.pretrained = None
        if vocabulary.listed:
            self.listed = nn.EmbeddingBag(vocabulary.listed.size + 1, settings.hidden, mode="sum", sparse=True)
            nn.init.zeros_(self.listed.weight)
        if ready := vocabulary.pretrained + getattr(tuned, "width", 0):
            self.pretrained = Pretrained(ready, settings)

    def forward(self, batch: Batch) -> Encoded:
        settings, parts, characters = self.settings, [], None
        chance = torch.rand(len(batch.type_of), device=batch.type_of.device)
        dropped = chance < settings.word_dropout * self.training
        if self.speller:
            embedded = self.characters(batch.characters)
            characters, spelled = self.speller(self.dropout(embedded), batch.spellings)
            parts.append(rows_of(spelled, batch.type_of))
        if settings.words != "none":
            unknown = self.words.num_embeddings - 1
            parts.append(self.words(batch.words[batch.type_of].masked_fill(dropped, unknown)))
        if settings.marks:
            kept = self.dropout(torch.ones_like(batch.marks.rows, dtype=torch.float32))
            marks = rows_of(self.marks(batch.marks.rows, batch.marks.offsets, kept), batch.type_of)
            # Affixes would give a dropped word away, so they mostly go with it.
            is_kept = chance >= _MARKS_DROPPED * settings.word_dropout * self.training
            parts.append(marks * is_kept[:, None])
        embedded = self.project(self.dropout(self._merge(parts)))
        if self.listed and batch.listed:
            kept = self.dropout(torch.ones_like(batch.listed.rows, dtype=torch.float32))
            embedded = embedded + rows_of(self.listed(batch.listed.rows, batch.listed.offsets, kept), batch.type_of)
        if self.pretrained:
            tuned = [self.tuned(batch.text())] if self.tuned else []
            embedded = embedded + self.pretrained(torch.cat([*batch.pretrained, *tuned], 1))
        outputs = embedded
        for layer in self.layers:
            outputs = outputs + self.dropout(self._merge(layer(outputs, batch.sentences)))
        return Encoded(characters, embedded, outputs, dropped)

    def _merge(self, parts: list[Tensor]) -> Tensor:
        return sum(parts[1:], parts[0]) if self.settings.summed else torch.cat(parts, 1)


class Dropout(nn.Module):
    """Inverted dropout from random bytes, eight to a draw: torch's own is several times slower on a CPU."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.threshold = min(round(256 * rate), 255)

    def forward(self, inputs: Tensor) -> Tensor:
        if not self.training or not self.threshold:
            return inputs
        draws = torch.empty(-(-inputs.numel() // 8), dtype=torch.int64, device=inputs.device)
        chance = draws.random_(-(2**63), None).view(torch.uint8)[: inputs.numel()].view(inputs.shape)
        return inputs * (chance >= self.threshold).to(inputs.dtype).mul_(256 / (256 - self.threshold))
