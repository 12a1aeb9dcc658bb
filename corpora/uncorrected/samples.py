"""The record of what `evalkit select` has written on this machine."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from evalkit.corpora.corpus import Corpus
from evalkit.support.arrays import Array
from evalkit.support.atomic import replacing
from evalkit.support.paths import cache_folder


@dataclass(frozen=True)
class Sample:
    """The sentences of a file to correct, with the model's annotation."""

    corpus: Corpus
    confidence: Mapping[str, Array]
    """For each word, in its `tag` and its `lemma`."""
    is_marked: Array
    """For each word, whether it was marked for a second look."""

    def remember(self) -> None:
        """Keep it in evalkit's own folder."""
        record = {
            "columns": {name: self.corpus.sentences(name) for name in self.corpus.columns},
            "confidence": {layer: values.tolist() for layer, values in self.confidence.items()},
            "is_marked": self.is_marked.tolist(),
        }
        # It is only a safeguard, so the command must not fail for it.
        with suppress(OSError), replacing(_folder() / f"{self.corpus.digest}.json") as file:
            file.write_text(json.dumps(record), "utf-8")

    @classmethod
    def remembered(cls) -> Iterator["Sample"]:
        """All that were kept."""
        for file in sorted(_folder().glob("*.json")):
            with suppress(OSError, ValueError, KeyError):  # a damaged record must not stop all reading
                record = json.loads(file.read_bytes())
                corpus = Corpus.of(record["columns"].pop("form"), **record["columns"])
                confidence = {layer: np.array(values) for layer, values in record["confidence"].items()}
                yield cls(corpus, confidence, np.array(record["is_marked"]))


def _folder() -> Path:
    return cache_folder() / "written" / "samples"
