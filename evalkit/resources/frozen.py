"""A frozen encoder's vectors. Each sentence's are computed once, and then serve every fold and task."""

import hashlib
import json
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from random import Random

import numpy as np
import torch

from evalkit.contract import Trainer
from evalkit.corpora.corpus import Corpus
from evalkit.support.arrays import Array, offsets_of
from evalkit.support.atomic import replacing
from evalkit.support.digests import content_digest, digest

_SHARD_WORDS = 20_000
_KEY_DIGITS = 20
_GROUPS_PER_DOUBLING = 3  # of a sentence's length
_HALF_LIMIT = 6e4  # a little below the largest float16


def vectors_of(text: Corpus, name: str, encoder: Callable[[], torch.nn.Module], trainer: Trainer) -> Array:
    """A row for each word. The encoder is loaded only if the cache of this name lacks a sentence."""
    sentences = text.sentences()
    keys = [hashlib.sha256("\n".join(sentence).encode()).hexdigest()[:_KEY_DIGITS] for sentence in sentences]
    with trainer.cache(name) as folder:
        has_cache = folder is not None
    if not has_cache:
        return _uncached(keys, sentences, encoder())
    # Sentences alike in length need little padding. Each such group has a lock of its own, and trainings take
    # the groups in different orders, so that they share the work instead of waiting.
    groups: dict[int, dict[str, list[str]]] = {}
    for key, sentence in zip(keys, sentences, strict=True):
        groups.setdefault(round(_GROUPS_PER_DOUBLING * np.log2(len(sentence))), {})[key] = sentence
    found: dict[str, Array] = {}
    total = len(set(keys))
    for group, missing in Random().sample(list(groups.items()), len(groups)):
        with trainer.cache(f"{name} {group}") as folder:
            for index in sorted(folder.glob("[!.]*.json")) if folder else ():
                with suppress(OSError, ValueError, KeyError, TypeError):  # a damaged shard's sentences stay missing
                    trainer.charge(_read_shard(index, missing, found))
            waiting = list(missing.items())
            sentence_length = 2 ** (group / _GROUPS_PER_DOUBLING)
            size = max(round(_SHARD_WORDS / sentence_length), 1)
            for start in range(0, len(waiting), size):
                found |= _encode(dict(waiting[start : start + size]), encoder(), folder)
                if len(text) > _SHARD_WORDS:
                    trainer.progress(f"encoded {len(found) / total:.0%} of the sentences")
    return np.concatenate([found[key] for key in keys])


def _uncached(keys: list[str], sentences: list[list[str]], encoder: torch.nn.Module) -> Array:
    """With no work to share, the encoder gets many sentences at once, and so can make fuller batches."""
    distinct = sorted(dict(zip(keys, sentences, strict=True)).items(), key=lambda item: len(item[1]))
    shards: dict[int, dict[str, list[str]]] = {}
    words = 0
    for key, sentence in distinct:
        shards.setdefault(words // _SHARD_WORDS, {})[key] = sentence
        words += len(sentence)
    found: dict[str, Array] = {}
    for shard in shards.values():
        found |= _encode(shard, encoder, None)
    return np.concatenate([found[key] for key in keys])


def _read_shard(index: Path, missing: dict[str, list[str]], found: dict[str, Array]) -> float:
    """Move a shard's sentences from `missing` to `found`, and return the seconds that they once cost."""
    shard = json.loads(index.read_text(encoding="utf-8"))
    if shard["checksum"] != content_digest(index.with_suffix(".npy")):
        return 0.0
    vectors = np.load(index.with_suffix(".npy"), mmap_mode="r")
    words = 0
    for key in shard["starts"].keys() & missing.keys():
        found[key] = vectors[shard["starts"][key] :][: len(missing.pop(key))]
        words += len(found[key])
    return shard["seconds"] * words / len(vectors)


def _encode(sentences: dict[str, list[str]], encoder: torch.nn.Module, folder: Path | None) -> dict[str, Array]:
    """The vectors of each sentence, by its key. They are also written as a shard, if there is a folder."""
    started = time.perf_counter()
    with torch.no_grad():  # not inference mode, since the encoder may convert its weights, which outlive this
        vectors = encoder.eval()(list(sentences.values())).clamp(-_HALF_LIMIT, _HALF_LIMIT).half().cpu().numpy()
    offsets = offsets_of([len(sentence) for sentence in sentences.values()])
    if folder:
        index: dict[str, object] = {
            "seconds": time.perf_counter() - started,
            "starts": dict(zip(sentences, offsets.tolist(), strict=False)),
        }
        path = folder / digest(list(sentences))
        with replacing(path.with_suffix(".npy")) as file:
            np.save(file, vectors)
        index["checksum"] = content_digest(path.with_suffix(".npy"))
        with replacing(path.with_suffix(".json")) as file:  # last, since it says that the shard is whole
            file.write_text(json.dumps(index), encoding="utf-8")
    return dict(zip(sentences, np.split(vectors, offsets[1:-1]), strict=True))
