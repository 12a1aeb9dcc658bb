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

_SHARD = 20_000  # words


def vectors_of(text: Corpus, name: str, encoder: Callable[[], torch.nn.Module], trainer: Trainer) -> Array:
    """A row for each word. The encoder is loaded only if the cache of this name lacks a sentence."""
    sentences = text.sentences()
    keys = [hashlib.sha256("\n".join(sentence).encode()).hexdigest()[:20] for sentence in sentences]
    # Sentences alike in length need little padding. Each such group has a lock of its own, and trainings take
    # the groups in different orders, so that they share the work in place of waiting.
    groups: dict[int, dict[str, list[str]]] = {}
    for key, sentence in zip(keys, sentences, strict=True):
        groups.setdefault(round(3 * np.log2(len(sentence))), {})[key] = sentence
    found, total = dict[str, Array](), len(set(keys))
    for length, missing in Random().sample(list(groups.items()), len(groups)):
        with trainer.cache(f"{name} {length}") as folder:
            for index in sorted(folder.glob("[!.]*.json")) if folder else ():
                with suppress(OSError, ValueError, KeyError, TypeError):  # a damaged shard's sentences stay missing
                    trainer.charge(_take(index, missing, found))
            waiting, size = list(missing.items()), max(round(_SHARD / 2 ** (length / 3)), 1)
            for start in range(0, len(waiting), size):
                found |= _encode(dict(waiting[start : start + size]), encoder(), folder)
                if len(text) > _SHARD:
                    trainer.progress(f"encoded {len(found) / total:.0%} of the sentences")
    return np.concatenate([found[key] for key in keys])


def _take(index: Path, missing: dict[str, list[str]], found: dict[str, Array]) -> float:
    """Move a shard's sentences from `missing` to `found`, and return the seconds that they once cost."""
    shard, words = json.loads(index.read_text(encoding="utf-8")), 0
    if shard["checksum"] != content_digest(index.with_suffix(".npy")):
        return 0.0
    vectors = np.load(index.with_suffix(".npy"), mmap_mode="r")
    for key in shard["starts"].keys() & missing.keys():
        found[key] = vectors[shard["starts"][key] :][: len(missing.pop(key))]
        words += len(found[key])
    return shard["seconds"] * words / len(vectors)


def _encode(sentences: dict[str, list[str]], encoder: torch.nn.Module, folder: Path | None) -> dict[str, Array]:
    started = time.perf_counter()
    with torch.inference_mode():
        vectors = encoder.eval()(list(sentences.values())).clamp(-6e4, 6e4).half().cpu().numpy()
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
