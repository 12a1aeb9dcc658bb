"""A pretrained Hugging Face encoder, as a vector for each word of a sentence."""

import json
import threading
from collections.abc import Iterable, Iterator, Sequence
from math import ceil
from pathlib import Path
from typing import Any, NamedTuple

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
_BATCH_PADDING = 100  # pieces; on a CPU, one more batch costs about as much as these
_END_CHARACTERS = 100  # of a longer form, only so many at each end go to the tokenizer
_MARGIN_DIVISOR = 8  # at each cut end of a window, an eighth of its pieces are only context
_LEAST_PIECES = 10  # a real tokenizer has more, beside its special tokens
_NO_WORD = -1
_PADDING = -1
_NO_CODE = {"trust_remote_code": False}
_SETTINGS = "evalkit-encoder.json"
_CONVERTING = threading.Lock()  # threads that tag share one encoder

transformers.logging.set_verbosity_error()  # the unused heads and layers are no news
transformers.logging.disable_progress_bar()


class _Window(NamedTuple):
    pieces: list[int]
    word_ids: list[int]
    """The word whose vector each piece goes into. Pieces that are only context have `_NO_WORD`."""


def install(source: str, layers: int, folder: Path, *, allows_bf16: bool = False) -> None:
    """Copy the lower `layers` of an encoder into a folder, in half precision; 0 takes two thirds. `source` is a
    folder or a name on the hub. With `allows_bf16`, it will compute in bf16 on a CPU where that is fast."""
    try:
        config = AutoConfig.from_pretrained(source, **_NO_CODE)
        if config.is_encoder_decoder:
            raise ValueError("it is an encoder with a decoder")
        _cut_layers(config, layers or ceil(2 * config.num_hidden_layers / 3))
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
    (folder / _SETTINGS).write_text(json.dumps({"allows_bf16": allows_bf16}), encoding="utf-8")


def _cut_layers(config: Any, layers: int) -> None:
    """Keep the lower layers, and cut each setting that has a value for every layer. Architectures name those as they
    like, such as `layer_types` or `attention_window`, so they are known by their length."""
    before = config.num_hidden_layers
    for name, value in config.to_dict().items():
        if isinstance(value, list | tuple) and len(value) == before and not name.endswith("token_id"):
            setattr(config, name, value[:layers])
    config.num_hidden_layers = min(layers, before)


def _has_fast_bf16(device: torch.device) -> bool:
    """A CPU without these instructions emulates bf16, which is slower than fp32."""
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


class PretrainedEncoder(nn.Module):
    """The encoder that `install` put into a folder. It reads long sentences in overlapping windows."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.model: Any = AutoModel.from_pretrained(
            folder, dtype=torch.float32, use_safetensors=True, local_files_only=True, **_NO_CODE
        )
        self.tokenizer: Any = AutoTokenizer.from_pretrained(folder, local_files_only=True, **_NO_CODE)
        settings = folder / _SETTINGS  # an encoder that was saved without them computes in fp32, as it always did
        self.allows_bf16 = settings.is_file() and json.loads(settings.read_bytes())["allows_bf16"]
        positions = getattr(self.model.config, "max_position_embeddings", None)
        if positions is None or positions <= 0:  # relative positions have no limit, which XLNet writes as -1
            positions = _LONGEST_WINDOW
        positions -= 2  # RoBERTa skips two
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
        is_bf16 = self.allows_bf16 and _has_fast_bf16(self.model.device)
        if self.allows_bf16:
            self._convert_matrices(torch.bfloat16 if is_bf16 else torch.float32)  # it may have moved to a GPU
        if not is_bf16:
            return self._word_vectors(sentences)
        # Only the matrix products are rounded. Sums and norms stay in fp32, so errors do not pile up over the layers.
        with torch.autocast("cpu", torch.bfloat16):
            return self._word_vectors(sentences)

    def _convert_matrices(self, dtype: torch.dtype) -> None:
        """Autocast alone would convert them in every call, which takes longer than reading a sentence."""
        with _CONVERTING:
            for module in self.model.modules():
                if isinstance(module, nn.Linear) and module.weight.dtype != dtype:
                    module.to(dtype)

    def _word_vectors(self, sentences: Sequence[Sequence[str]]) -> Tensor:
        device = self.model.device
        n_words = sum(map(len, sentences))
        sums = torch.zeros(n_words, self.width, device=device)
        counts = torch.zeros(n_words, 1, device=device)
        # Few large batches suit a GPU. They also suit training, where each makes a gradient for the whole vocabulary.
        most_padding = _BATCH_PADDING if device.type == "cpu" and not self.training else _BATCH_PIECES
        for batch in _batches(self._windows(sentences), most_padding):
            pieces = _padded([window.pieces for window in batch], _PADDING).to(device)
            word_ids = _padded([window.word_ids for window in batch], _NO_WORD).to(device)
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


def _batches(windows: Iterable[_Window], most_padding: int) -> Iterator[list[_Window]]:
    """Windows of about one length together. A batch ends before it gets too large, or needs too much padding."""
    batch: list[_Window] = []
    pieces = 0
    for window in sorted(windows, key=lambda window: len(window.pieces)):
        padding = len(batch) * len(window.pieces) - pieces
        if batch and (padding > most_padding or pieces + len(window.pieces) > _BATCH_PIECES):
            yield batch
            batch, pieces = [], 0
        batch.append(window)
        pieces += len(window.pieces)
    if batch:
        yield batch


def _padded(rows: list[list[int]], value: int) -> Tensor:
    return nn.utils.rnn.pad_sequence([torch.tensor(row) for row in rows], batch_first=True, padding_value=value)
