"""The shared encoder (section 2.1 of Kondratyuk et al. 2018)."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from evalkit.lemmatag.batches import Batch, EmbeddingBagInput
from evalkit.lemmatag.character_maxima import WindowMaxima
from evalkit.lemmatag.layers import Dropout, Linear
from evalkit.lemmatag.ragged import Bidirectional, Ragged, rows_of
from evalkit.lemmatag.settings import Settings
from evalkit.lemmatag.vocabulary import CONTROLS, Vocabulary
from evalkit.support.arrays import offsets_of

_MARKS_DROPPED = 0.7  # of the words that word dropout hides, this share loses its marks too
_PRETRAINED_DROPOUT = 0.3
_PRETRAINED_NORM = 8.0  # the typical length of a pretrained vector, once it is standardised and scaled
_FILTER_WIDTH = 5  # characters
_LARGEST_TABLED_ALPHABET = 1000  # for Chinese, the table would cost more than it saves
_MAX_MODE = 2  # of `torch.embedding_bag`


class Encoded(NamedTuple):
    """The encoder's output for a batch, with the paper's symbols."""

    characters: Tensor | None
    """e^c: a vector for each character of each distinct form."""
    embedded: Tensor
    """e^w: each word, out of context."""
    outputs: Tensor
    """o^w: each word in its sentence."""
    dropped: Tensor
    """The words that word dropout made unknown."""


class RecurrentCharacterEncoder(nn.Module):
    """A bidirectional GRU or LSTM over a word's characters."""

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.rnn = Bidirectional(settings.characters, settings.character_size, settings.character_hidden)

    def forward(self, characters: Tensor, spellings: Ragged) -> tuple[Tensor, Tensor]:
        """From embedded characters, a vector for each character and one for each word: the two final states."""
        forward, backward = self.rnn(characters, spellings)
        final = [rows_of(forward, spellings.last), rows_of(backward, spellings.first)]
        return torch.cat([forward, backward], 1), torch.cat(final, 1)


class ConvolutionalCharacterEncoder(nn.Module):
    """Windows of five characters, then the maximum over the word (Labeau et al. 2015)."""

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.filters = Linear(_FILTER_WIDTH * settings.character_size, 2 * settings.character_hidden)
        self.gives_characters = settings.lemma_head == "decoder"

    def forward(self, characters: Tensor, spellings: Ragged) -> tuple[Tensor | None, Tensor]:
        """From embedded characters, a vector for each character if the decoder needs them, and one for each word."""
        outputs = self.filters(rows_of(characters, spellings.windows(_FILTER_WIDTH)).flatten(1))
        positions = torch.arange(len(outputs), device=outputs.device)
        # A bag finds the maxima quickly, but its gradient is far slower than that of `gather`.
        *_, strongest = torch.embedding_bag(outputs.detach(), positions, spellings.first, mode=_MAX_MODE)
        maxima = outputs.gather(0, strongest)
        return outputs.tanh() if self.gives_characters else None, maxima.tanh()

    def by_table(self, alphabet: Tensor, characters: Tensor, spellings: Ragged) -> Tensor:
        """The same vector for each word, from the embeddings of the alphabet and the characters' codes, on a CPU."""
        with torch.autocast("cpu", enabled=False):
            table = alphabet @ self.filters.weight.T.unflatten(0, (_FILTER_WIDTH, -1))
        windows = characters.numpy()[spellings.windows(_FILTER_WIDTH).numpy()]
        maxima = WindowMaxima.apply(table.contiguous(), windows, offsets_of(spellings.lengths))
        return (maxima + self.filters.bias).tanh()


class GatedConvolution(nn.Module):
    """A gated linear unit over each word and its two neighbours (Dauphin et al. 2017)."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.filters = Linear(3 * width, 2 * width)

    def forward(self, words: Tensor, sentences: Ragged) -> Tensor:
        """A new vector for each word."""
        return functional.glu(self.filters(rows_of(words, sentences.windows(3)).flatten(1)))


class PretrainedProjection(nn.Module):
    """Projects ready-made vectors. They are standardised first, since an encoder's have a few huge dimensions."""

    def __init__(self, width: int, settings: Settings) -> None:
        super().__init__()
        self.standardise = nn.BatchNorm1d(width, momentum=0.02, affine=False)
        self.project = Linear(width, settings.hidden)
        self.dropout = Dropout(_PRETRAINED_DROPOUT)
        self.scale = _PRETRAINED_NORM / width**0.5

    def forward(self, vectors: Tensor) -> Tensor:
        """From a pretrained vector for each word, one of the network's width."""
        if self.training and len(vectors) > 1:
            # This call only updates the running statistics. Those of a single batch are too noisy to use.
            self.standardise(vectors.detach())
        mean, variance = self.standardise.running_mean, self.standardise.running_var
        assert mean is not None and variance is not None
        return self.project(self.dropout((vectors - mean) * (self.scale * (variance + 1e-5).rsqrt())))


class Encoder(nn.Module):
    """Gives each word a vector in its context. `tuned` is a pretrained encoder that is trained along with it.

    Its attribute names are keys of the saved weights. `speller` is the character encoder, and `listed` embeds what a
    lexicon says of a form.
    """

    def __init__(self, settings: Settings, vocabulary: Vocabulary, tuned: nn.Module | None) -> None:
        super().__init__()
        self.settings = settings
        self.tuned = tuned
        character_width = 0 if settings.characters == "none" else 2 * settings.character_hidden
        word_size = character_width if settings.summed and character_width else settings.word_size
        self.characters = nn.Embedding(CONTROLS + len(vocabulary.characters), settings.character_size)
        kind = ConvolutionalCharacterEncoder if settings.characters == "cnn" else RecurrentCharacterEncoder
        self.speller = kind(settings) if character_width else None
        self.words = nn.Embedding(vocabulary.words.size + 1, word_size, sparse=True)  # the last is <unk>
        self.marks = nn.EmbeddingBag(vocabulary.marks.size + 1, word_size, mode="sum", sparse=True)
        nn.init.normal_(self.words.weight, std=0.02)
        nn.init.normal_(self.marks.weight, std=0.02)
        widths = [character_width]
        if settings.words != "none":
            widths.append(word_size)
        if settings.marks:
            widths.append(word_size)
        width = max(widths) if settings.summed else sum(widths)
        self.project = nn.Identity() if width == settings.hidden else Linear(width, settings.hidden)
        each_way = settings.hidden if settings.summed else settings.hidden // 2
        self.layers = nn.ModuleList(Bidirectional("lstm", settings.hidden, each_way) for _ in range(settings.depth))
        self.convolutions = nn.ModuleList(GatedConvolution(settings.hidden) for _ in range(settings.convolutions))
        self.dropout = Dropout(settings.dropout)
        self.listed = self.pretrained = None
        if vocabulary.lexicon_marks:
            self.listed = nn.EmbeddingBag(vocabulary.lexicon_marks.size + 1, settings.hidden, mode="sum", sparse=True)
            nn.init.zeros_(self.listed.weight)
        if pretrained_width := vocabulary.pretrained_width + getattr(tuned, "width", 0):
            self.pretrained = PretrainedProjection(pretrained_width, settings)

    def forward(self, batch: Batch, guessed: Tensor | None = None) -> Encoded:
        """Embed each word of a batch, and read the sentences with residual layers. `guessed` is added to the words."""
        settings = self.settings
        word_dropout = settings.word_dropout if self.training else 0.0
        draws = torch.rand(len(batch.type_of), device=batch.type_of.device)
        dropped = draws < word_dropout
        parts = []
        characters = None
        if self.speller:
            characters, type_vectors = self._read_characters(batch)
            parts.append(rows_of(type_vectors, batch.type_of))
        if settings.words != "none":
            unknown = self.words.num_embeddings - 1
            parts.append(self.words(batch.words[batch.type_of].masked_fill(dropped, unknown)))
        if settings.marks:
            marks = rows_of(self._sum_with_dropout(self.marks, batch.marks), batch.type_of)
            # Affixes would give a dropped word away, so they mostly go with it.
            is_kept = draws >= _MARKS_DROPPED * word_dropout
            parts.append(marks * is_kept[:, None])
        embedded = self.project(self.dropout(self._merge(parts)))
        if self.listed and batch.lexicon_marks:
            embedded = embedded + rows_of(self._sum_with_dropout(self.listed, batch.lexicon_marks), batch.type_of)
        if self.pretrained:
            tuned = [self.tuned(batch.text())] if self.tuned else []
            embedded = embedded + self.pretrained(torch.cat([*batch.pretrained, *tuned], 1))
        if guessed is not None:
            embedded = embedded + guessed
        outputs = embedded
        for convolution in self.convolutions:
            outputs = outputs + self.dropout(convolution(outputs, batch.sentences))
        for layer in self.layers:
            outputs = outputs + self.dropout(self._merge(layer(outputs, batch.sentences)))
        return Encoded(characters, embedded, outputs, dropped)

    def _read_characters(self, batch: Batch) -> tuple[Tensor | None, Tensor]:
        """A vector for each character if the decoder needs them, and one for each type."""
        encoder, alphabet, codes = self.speller, self.characters.weight, batch.characters
        assert encoder is not None
        if not (self.settings.character_table and isinstance(encoder, ConvolutionalCharacterEncoder)):
            return encoder(self.dropout(self.characters(codes)), batch.spellings)
        if codes.is_cpu and len(alphabet) <= _LARGEST_TABLED_ALPHABET and not encoder.gives_characters:
            return None, encoder.by_table(alphabet, codes, batch.spellings)
        return encoder(self.characters(codes), batch.spellings)

    def _sum_with_dropout(self, table: nn.EmbeddingBag, features: EmbeddingBagInput) -> Tensor:
        """Sum each item's embeddings. Dropout removes whole features."""
        kept = self.dropout(torch.ones_like(features.indices, dtype=torch.float32))
        return table(features.indices, features.offsets, kept)

    def _merge(self, parts: list[Tensor]) -> Tensor:
        return sum(parts[1:], parts[0]) if self.settings.summed else torch.cat(parts, 1)
