"""A frozen encoder's vectors. Each sentence's are computed once, and then serve every fold and task."""

import hashlib
import json
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch

from evalkit.contract import Trainer
from evalkit.corpora.corpus import Array, Corpus, digest, offsets_of
from evalkit.corpora.files import replacing

_SHARD = 20_000  # words


def vectors_of(text: Corpus, name: str, encoder: Callable[[], torch.nn.Module], trainer: Trainer) -> Array:
    """A row for each word. The encoder is loaded only if the cache of this name lacks a sentence."""
    sentences = text.sentences()
    keys = [hashlib.sha256("\n".join(sentence).encode()).hexdigest()[:20] for sentence in sentences]
    missing, found = dict(zip(keys, sentences, strict=True)), dict[str, Array]()
    with trainer.cache(name) as folder:
        for index in sorted(folder.glob("[!.]*.json")) if folder else ():
            trainer.charge(_take(index, missing, found))
        waiting = sorted(missing, key=lambda key: len(missing[key]))  # alike in length, so with little padding
        shard_of = np.cumsum([len(missing[key]) for key in waiting], dtype=int) // _SHARD
        for shard in np.unique(shard_of).tolist():
            own = {waiting[place]: missing[waiting[place]] for place in np.flatnonzero(shard_of == shard)}
            found |= _encode(own, encoder(), folder)
            if shard_of[-1]:
                trainer.progress(f"encoding, part {shard + 1}/{shard_of[-1] + 1}")
    return np.concatenate([found[key] for key in keys])


def _take(index: Path, missing: dict[str, list[str]], found: dict[str, Array]) -> float:
    """Move a shard's sentences from `missing` to `found`, and return the seconds that they once cost."""
    shard, words = json.loads(index.read_text(encoding="utf-8")), 0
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
        index = {
            "seconds": time.perf_counter() - started,
            "starts": dict(zip(sentences, offsets.tolist(), strict=False)),
        }
        path = folder / digest(list(sentences))
        with replacing(path.with_suffix(".npy")) as file:
            np.save(file, vectors)
        with replacing(path.with_suffix(".json")) as file:  # last, since it says that the shard is whole
            file.write_text(json.dumps(index), encoding="utf-8")
    return dict(zip(sentences, np.split(vectors, offsets[1:-1]), strict=True))
