"""A corpus as its distinct annotated words, which are far fewer than its words."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from evalkit.corpora.corpus import Column, Corpus, distinct_rows
from evalkit.support.arrays import Array


class Analysis(NamedTuple):
    """A lower-cased form with its annotation, any of which may be missing."""

    form: str
    lemma: str
    pos: str
    joint: str


@dataclass(frozen=True)
class DistinctAnalyses:
    """The analyses of a corpus."""

    counts: dict[Analysis, int]
    """The most frequent first."""
    of_word: Array
    """For each word, the position of its analysis in `counts`."""

    @classmethod
    def of(cls, corpus: Corpus) -> "DistinctAnalyses":
        """Count them."""
        columns = [corpus.forms.map(str.lower), corpus.get("lemma"), corpus.get("pos"), corpus.get("joint")]
        words, kinds, counts = distinct_rows(columns)
        order = np.argsort(-counts, kind="stable")
        analyses = map(Analysis, *(column.take(words[order]).strings() for column in columns))
        return cls(dict(zip(analyses, counts[order].tolist(), strict=True)), np.argsort(order)[kinds])

    def by_form(self, layer: str) -> dict[str, list[Analysis]]:
        """For each form, those of its analyses that have this layer, the most frequent first."""
        groups = defaultdict(list)
        for analysis in self.counts:
            if getattr(analysis, layer):
                groups[analysis.form].append(analysis)
        return dict(groups)

    def column(self, values: Iterable[str]) -> Column:
        """From a value for each analysis, to one for each word."""
        return Column.coded(self.of_word, list(values))
