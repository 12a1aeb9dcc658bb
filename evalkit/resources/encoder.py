"""A pretrained Hugging Face encoder, as a vector for each word of a sentence."""

from collections.abc import Iterator, Sequence
from math import ceil
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from evalkit.support.errors import InputError, extra

with extra("transformer", "transformer runs a pretrained encoder"):
    import transformers
    from transformers import AutoConfig, AutoModel, AutoTokenizer

_AVERAGED_LAYERS = 4
_LONGEST_WINDOW = 512  # pieces
_LONGEST_WORD = 16  # pieces
_BATCH_PIECES = 1500
_END_CHARACTERS = 100  # of a longer form, only so many at each end go to the tokenizer
_MARGIN_DIVISOR = 8  # at each cut end of a window, an eighth of its pieces are only context
_LEAST_PIECES = 10  # a real tokenizer has more, beside its special tokens
_NO_WORD = -1
_PADDING = -1
_NO_CODE = {"trust_remote_code": False}

transformers.logging.set_verbosity_error()  # the unused heads and layers are no news
transformers.logging.disable_progress_bar()


class _Window(NamedTuple):
    pieces: list[int]
    word_ids: list[int]
    """The word whose vector each piece goes into. Pieces that are only context have `_NO_WORD`."""


def install(source: str, layers: int, folder: Path) -> None:
    """Copy the lower `layers` of an encoder into a folder, in half precision; 0 takes two thirds. `source` is a
    folder or a name on the hub."""
    try:
        config = AutoConfig.from_pretrained(source, **_NO_CODE)
        config.num_hidden_layers = min(layers or ceil(2 * config.num_hidden_layers / 3), config.num_hidden_layers)
        if config.is_encoder_decoder:
            raise ValueError("it is an encoder with a decoder")
        model, loading = AutoModel.from_pretrained(
            source, config=config, dtype=torch.float16, output_loading_info=True, **_NO_CODE
        )
        tokenizer = AutoTokenizer.from_pretrained(source, **_NO_CODE)
    except (OSError, ValueError, AttributeError) as error:
        raise InputError(
            f"the encoder {source} cannot be loaded: {str(error).splitlines()[0]} Check its name and the network, or "
            'download it elsewhere and give its folder, as encoder = "PATH". A model\'s own code is never run.'
        ) from None
    # transformers makes up for missing files with an empty vocabulary or with random weights.
    if sum(piece not in tokenizer.all_special_tokens for piece in tokenizer.get_vocab()) < _LEAST_PIECES:
        raise InputError(
            f"the encoder {source} has no tokenizer files, so every word would be unknown to it. Put its "
            "tokenizer.json or vocab.txt beside its weights, as tokenizer.save_pretrained does."
        )
    if missing := sorted(name for name in loading["missing_keys"] if "pooler" not in name):
        raise InputError(f"the encoder {source} lacks some of its weights, such as {missing[0]}. Download it again.")
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)


class PretrainedEncoder(nn.Module):
    """The encoder that `install` put into a folder. It reads long sentences in overlapping windows."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.model: Any = AutoModel.from_pretrained(
            folder, dtype=torch.float32, use_safetensors=True, local_files_only=True, **_NO_CODE
        )
        self.tokenizer: Any = AutoTokenizer.from_pretrained(folder, local_files_only=True, **_NO_CODE)
        positions = getattr(self.model.config, "max_position_embeddings", _LONGEST_WINDOW) - 2  # RoBERTa skips two
        # Encoding one word with and without special tokens shows which of them open and close a sequence.
        marked = self.tokenizer.encode("a", add_special_tokens=True)
        bare = self.tokenizer.encode("a", add_special_tokens=False)
        start = marked.index(bare[0])
        self.opening, self.closing = marked[:start], marked[start + len(bare) :]
        longest = min(positions, self.tokenizer.model_max_length, _LONGEST_WINDOW)
        self.window_size = longest - len(self.opening) - len(self.closing)

    @property
    def width(self) -> int:
        """The size of a word's vector."""
        return self.model.config.hidden_size

    def forward(self, sentences: Sequence[Sequence[str]]) -> Tensor:
        """A row for each word of the sentences: the mean over its pieces and over the last few layers."""
        windows = sorted(self._windows(sentences), key=lambda window: len(window.pieces))
        device = self.model.device
        n_words = sum(map(len, sentences))
        sums = torch.zeros(n_words, self.width, device=device)
        counts = torch.zeros(n_words, 1, device=device)
        batch_of = np.cumsum([len(window.pieces) for window in windows]) // _BATCH_PIECES
        for batch in np.split(np.arange(len(windows)), np.flatnonzero(np.diff(batch_of)) + 1):
            pieces = _padded([windows[i].pieces for i in batch], _PADDING).to(device)
            word_ids = _padded([windows[i].word_ids for i in batch], _NO_WORD).to(device)
            is_real = pieces != _PADDING
            padded = pieces.masked_fill(~is_real, self.tokenizer.pad_token_id or 0)
            layers = self.model(padded, attention_mask=is_real.long(), output_hidden_states=True).hidden_states
            has_word = word_ids != _NO_WORD
            vectors = torch.stack([layer[has_word] for layer in layers[-_AVERAGED_LAYERS:]]).mean(0).float()
            sums = sums.index_add_(0, word_ids[has_word], vectors)
            counts.index_add_(0, word_ids[has_word], torch.ones_like(vectors[:, :1]))
        return sums / counts

    def _pieces(self, forms: list[str]) -> dict[str, list[int]]:
        """Of a very long word, the two ends. One for which the tokenizer gives nothing is unknown."""
        spaced = [f" {form[:_END_CHARACTERS]}{form[_END_CHARACTERS:][-_END_CHARACTERS:]}" for form in forms]
        encoded = self.tokenizer(spaced, add_special_tokens=False, split_special_tokens=True)["input_ids"]
        half = min(_LONGEST_WORD, self.window_size // 4) // 2  # no word fills more than a quarter of a window
        unknown = [self.tokenizer.unk_token_id or 0]
        return {form: ids[:half] + ids[half:][-half:] or unknown for form, ids in zip(forms, encoded, strict=True)}

    def _windows(self, sentences: Sequence[Sequence[str]]) -> Iterator[_Window]:
        pieces_of = self._pieces(list({form for sentence in sentences for form in sentence}))
        margin = self.window_size // _MARGIN_DIVISOR
        first_word = 0
        for sentence in sentences:
            pieces = [piece for form in sentence for piece in pieces_of[form]]
            word_ids = [word for word, form in enumerate(sentence, first_word) for _ in pieces_of[form]]
            step = self.window_size if len(pieces) <= self.window_size else self.window_size - 2 * margin
            for start in range(0, len(pieces), step):
                left = max(start - margin, 0)
                window = [*self.opening, *pieces[left : left + self.window_size], *self.closing]
                window_ids = [_NO_WORD] * (len(self.opening) + start - left) + word_ids[start : start + step]
                yield _Window(window, window_ids + [_NO_WORD] * (len(window) - len(window_ids)))
            first_word += len(sentence)


def _padded(rows: list[list[int]], value: int) -> Tensor:
    return nn.utils.rnn.pad_sequence([torch.tensor(row) for row in rows], batch_first=True, padding_value=value)
