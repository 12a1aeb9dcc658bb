"""A pretrained Hugging Face encoder, as a vector for each word of a sentence."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from evalkit.support.errors import InputError, extra

with extra("transformer", "transformer runs a pretrained encoder"):
    import transformers
    from transformers import AutoConfig, AutoModel, AutoTokenizer

_AVERAGED = 4  # layers
_LONGEST_WINDOW, _LONGEST_WORD, _BATCH = 512, 16, 1500  # pieces
_CONTEXT = 8  # a window that is cut from a longer sentence gives up this fraction at each cut end
_LEAST_PIECES = 10
_NO_CODE = {"trust_remote_code": False}

transformers.logging.set_verbosity_error()  # the unused heads and layers are no news
transformers.logging.disable_progress_bar()


class _Window(NamedTuple):
    pieces: list[int]
    owners: list[int]
    """The word whose vector each piece goes into. Pieces that are only context have -1."""


def install(source: str, layers: int, folder: Path) -> None:
    """Copy the lower layers of an encoder, in half precision. Without a number, it takes two thirds."""
    try:
        config = AutoConfig.from_pretrained(source, **_NO_CODE)
        config.num_hidden_layers = min(layers or -(-2 * config.num_hidden_layers // 3), config.num_hidden_layers)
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
    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.model: Any = AutoModel.from_pretrained(
            folder, dtype=torch.float32, use_safetensors=True, local_files_only=True, **_NO_CODE
        )
        self.tokenizer: Any = AutoTokenizer.from_pretrained(folder, local_files_only=True, **_NO_CODE)
        positions = getattr(self.model.config, "max_position_embeddings", _LONGEST_WINDOW) - 2  # RoBERTa skips two
        marked, bare = (self.tokenizer.encode("a", add_special_tokens=special) for special in (True, False))
        start = marked.index(bare[0])
        self.opening, self.closing = marked[:start], marked[start + len(bare) :]
        self.room = min(positions, self.tokenizer.model_max_length, _LONGEST_WINDOW) - len(marked) + len(bare)

    @property
    def width(self) -> int:
        return self.model.config.hidden_size

    def forward(self, sentences: Sequence[Sequence[str]]) -> Tensor:
        """Each word's mean over its pieces and over the last few layers."""
        windows = sorted(self._windows(sentences), key=lambda window: len(window.pieces))
        device, words = self.model.device, sum(map(len, sentences))
        sums, counts = torch.zeros(words, self.width, device=device), torch.zeros(words, 1, device=device)
        batch_of = np.cumsum([len(window.pieces) for window in windows]) // _BATCH
        for batch in np.split(np.arange(len(windows)), np.flatnonzero(np.diff(batch_of)) + 1):
            pieces, owners = (
                nn.utils.rnn.pad_sequence([torch.tensor(windows[i][part]) for i in batch], True, -1).to(device)
                for part in (0, 1)
            )
            padded = pieces.masked_fill(pieces < 0, self.tokenizer.pad_token_id or 0)
            layers = self.model(padded, attention_mask=(pieces >= 0).long(), output_hidden_states=True).hidden_states
            is_owned = owners >= 0
            vectors = torch.stack([layer[is_owned] for layer in layers[-_AVERAGED:]]).mean(0).float()
            sums = sums.index_add_(0, owners[is_owned], vectors)
            counts.index_add_(0, owners[is_owned], torch.ones_like(vectors[:, :1]))
        return sums / counts

    def _pieces(self, forms: list[str]) -> dict[str, list[int]]:
        """Of a very long word, the two ends. One for which the tokenizer gives nothing is unknown."""
        spaced = [f" {form[:100]}{form[100:][-100:]}" for form in forms]
        encoded = self.tokenizer(spaced, add_special_tokens=False, split_special_tokens=True)["input_ids"]
        half, unknown = min(_LONGEST_WORD, self.room // 4) // 2, [self.tokenizer.unk_token_id or 0]
        return {form: own[:half] + own[half:][-half:] or unknown for form, own in zip(forms, encoded, strict=True)}

    def _windows(self, sentences: Sequence[Sequence[str]]) -> Iterator[_Window]:
        pieces_of = self._pieces(list({form for sentence in sentences for form in sentence}))
        first, margin = 0, self.room // _CONTEXT
        for sentence in sentences:
            pieces = [piece for form in sentence for piece in pieces_of[form]]
            owners = [word for word, form in enumerate(sentence, first) for _ in pieces_of[form]]
            step = self.room if len(pieces) <= self.room else self.room - 2 * margin
            for start in range(0, len(pieces), step):
                left = max(start - margin, 0)
                window = [*self.opening, *pieces[left : left + self.room], *self.closing]
                owned = [-1] * (len(self.opening) + start - left) + owners[start : start + step]
                yield _Window(window, owned + [-1] * (len(window) - len(owned)))
            first += len(sentence)
