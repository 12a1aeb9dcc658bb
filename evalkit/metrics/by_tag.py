"""Scores and confusions of single tags. Words that the gold does not annotate never count."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from evalkit.corpora.corpus import MISSING, Column


def precision_and_recall(gold: Column, predicted: Column) -> pd.DataFrame:
    """`precision`, `recall` and `F1` in percent, and `support`, indexed by tag with the most frequent first.

    A tag that is never predicted has NaN for its precision, and one that the gold lacks has NaN for its recall.
    """
    from sklearn.metrics import precision_recall_fscore_support  # slow to import

    gold, predicted = gold.take(gold.annotated), predicted.take(gold.annotated)
    tags = sorted({*gold.vocabulary, *predicted.vocabulary} - {MISSING})
    # Each distinct pair of codes goes in once, weighted by its words, which keeps a million words quick.
    n_codes = len(tags) + 1  # the last stands for a missing prediction
    pair_of_word = gold.codes_in(tags).astype(np.int64) * n_codes + predicted.codes_in(tags)
    pairs, words = np.unique(pair_of_word, return_counts=True)
    gold_codes, predicted_codes = np.divmod(pairs, n_codes)
    precision, recall, f1, support = precision_recall_fscore_support(
        gold_codes,
        predicted_codes,
        labels=np.arange(len(tags)),
        average=None,
        sample_weight=words,
        zero_division=np.nan,
    )
    scores = pd.DataFrame(
        {"precision": 100 * precision, "recall": 100 * recall, "F1": 100 * f1, "support": support.astype(int)},
        index=pd.Index(tags, name="tag"),
    )
    return scores.sort_values("support", ascending=False, kind="stable")


def confusion_counts(gold: Column, predicted: Column, tags: Sequence[str]) -> pd.DataFrame:
    """The confusion matrix of these tags, with a row for each gold tag and a column for each predicted one."""
    from sklearn.metrics import confusion_matrix  # slow to import

    scored = gold.annotated
    codes = np.arange(len(tags) + 1)  # the last stands for all other tags
    matrix = confusion_matrix(gold.codes_in(tags)[scored], predicted.codes_in(tags)[scored], labels=codes)
    return pd.DataFrame(matrix[: len(tags), : len(tags)], index=list(tags), columns=list(tags))
