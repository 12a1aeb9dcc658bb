"""The errors that the page carries: all of them if they fit, and else a sample that serves every link."""

import base64
import json
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import product
from typing import Any
from urllib.parse import urlencode

import numpy as np
import pandas as pd

from evalkit.artifacts.errors import REACH
from evalkit.corpora.corpus import Corpus
from evalkit.reports.blocks import ErrorList, Filter, visible
from evalkit.reports.wrong_words import SEPARATOR, WrongWords
from evalkit.support.arrays import Array, offsets_of

_CHOSEN_FROM_A_LIST = ("comparison", "system")
_LEAST_BYTES_PER_WORD = 8  # real text takes about twice that, so a huge run is not packed whole in vain


@dataclass(frozen=True)
class PackedErrors:
    """What filters.js unpacks: JSON, compressed, in base 64."""

    text: str = ""
    words_held: int = 0
    words: int = 0


def address_of(link: Filter) -> str:
    """The link's place in the page. A filter takes what stands in quotes exactly."""
    values = {field: value if field in _CHOSEN_FROM_A_LIST else f'"{visible(value)}"' for field, value in link.items()}
    return f"#errors?{urlencode(values)}"


class PageErrors:
    """The wrong words of all comparisons, and which of them each of the page's links leads to."""

    def __init__(self, errors: ErrorList, links: Iterable[Filter]) -> None:
        self._tables = [WrongWords(comparison) for comparison in errors.searched]
        self._priorities = [_priorities(table) for table in self._tables]
        choices = product([None, *errors.comparisons], [None, *errors.systems])
        lists = [{field: v for field, v in zip(_CHOSEN_FROM_A_LIST, choice, strict=True) if v} for choice in choices]
        self._totals = {address_of(link): self._serve(link) for link in (*links, *lists)}

    def has_any(self, link: Filter) -> bool:
        """Whether the link leads to an error."""
        return self._totals[address_of(link)] > 0

    def packed(self, most_bytes: int) -> PackedErrors:
        """As many words as fit. Each link's first example is among them in any case."""
        priorities = np.concatenate(self._priorities)
        total, least = int(np.isfinite(priorities).sum()), int((priorities == 0).sum())
        shuffled = np.random.default_rng(0).permutation(len(priorities))  # so that ties favour no comparison
        ranking = shuffled[np.argsort(priorities[shuffled], kind="stable")]
        count = max(least, min(total, most_bytes // _LEAST_BYTES_PER_WORD))
        while True:
            is_held = np.zeros(len(priorities), bool)
            is_held[ranking[:count]] = True
            text = _compressed(self._data(is_held, is_whole=count == total))
            if len(text) <= most_bytes or count == least:
                return PackedErrors(text, count, total)
            # Fewer words share fewer sentences, so the size falls more slowly than their number.
            count = max(least, int(0.97 * count * (max(most_bytes, 0) / len(text)) ** 1.5))

    def _serve(self, link: Filter) -> int:
        """Put a link's examples ahead of the other words, and count them."""
        total = 0
        for table, priorities in zip(self._tables, self._priorities, strict=True):
            words = table.found_by(link)
            priorities[words] = np.minimum(priorities[words], 0.1 * np.arange(len(words)) / np.sqrt(len(words) or 1))
            total += len(words)
        return total

    def _data(self, is_held: Array, *, is_whole: bool) -> dict[str, Any]:
        sentences: dict[str, int] = {}  # tasks, folds and evaluations share them
        masks = np.split(is_held, offsets_of([len(priorities) for priorities in self._priorities])[1:-1])
        tables = [_as_data(table, mask, sentences) for table, mask in zip(self._tables, masks, strict=True)]
        return {
            "tables": tables,
            "sentences": list(sentences),
            "reach": REACH,
            "totals": None if is_whole else self._totals,
        }


def _priorities(table: WrongWords) -> Array:
    """For each test word, how soon a sample takes it; infinite if no system got it wrong.

    A confusion with n errors has its k-th example at about k / √n, so rare ones get a turn too. So does each form.
    """
    priorities = np.full(len(table.comparison.gold), np.inf)
    for fields in (["gold", "predicted"], ["word"]):
        groups = pd.Series(table.words).groupby([table.fields[field].codes for field in fields])
        rank, size = groups.cumcount().to_numpy(), groups.transform("size").to_numpy()
        np.minimum.at(priorities, table.words, (rank + 0.2) / np.sqrt(size))
    return priorities


def _as_data(table: WrongWords, is_held: Array, sentences: dict[str, int]) -> dict[str, Any]:
    """The rows of the words that are held, column by column. The forms are left to the sentences, which are added to
    `sentences`."""
    comparison, rows = table.comparison, np.flatnonzero(is_held[table.words])
    words, text = table.words[rows], comparison.text
    used, sentence_of = np.unique(text.sentence_of[words], return_inverse=True)
    numbers = [sentences.setdefault(sentence, len(sentences)) for sentence in _sentences(text, used)]
    fold_ends = np.cumsum([fold.test_words for fold in comparison.evaluation.folds])
    rising = {
        "item": np.unique(words, return_inverse=True)[1],
        "sentence": np.array(numbers, int)[sentence_of],
        "line": comparison.test_data.lines[words],
        "fold": np.searchsorted(fold_ends, words, side="right") + 1,
    }
    fields = {name: column.take(rows) for name, column in table.fields.items() if name != "word"}
    fields["file"] = comparison.files.take(words)
    return {
        "id": comparison.id,
        "name": comparison.name,
        "folds": len(fold_ends),
        "position": words - text.offsets[text.sentence_of[words]],
        "steps": {name: np.diff(values, prepend=0) for name, values in rising.items()},  # these compress well
        "fields": {name: {"values": column.vocabulary, "codes": column.codes} for name, column in fields.items()},
    }


def _sentences(text: Corpus, sentences: Array) -> list[str]:
    part = text.only().take(sentences)
    return [SEPARATOR.join(forms) for forms in part.with_columns(form=part.forms.map(visible)).sentences()]


def _compressed(data: dict[str, Any]) -> str:
    text = json.dumps(data, ensure_ascii=False, separators=(",", ":"), default=np.ndarray.tolist)
    return base64.b64encode(zlib.compress(text.encode(), level=5)).decode()
