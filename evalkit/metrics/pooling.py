"""Accuracies over several folds. The words are pooled: a mean of folds would let 26 words weigh as much as 218."""

import pandas as pd


def pooled(rows: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """From rows with `words`, `accuracy`, `oov_words` and `oov_accuracy`, those four columns over the words of each
    group, indexed by `keys`."""
    counts = rows[[*keys, "words", "oov_words"]].assign(
        right=(rows["accuracy"] * rows["words"] / 100).round(),
        oov_right=(rows["oov_accuracy"] * rows["oov_words"] / 100).round(),
    )
    sums = counts.groupby(keys, sort=False).sum().astype(int)
    return sums[["words", "oov_words"]].assign(
        accuracy=100 * sums["right"] / sums["words"], oov_accuracy=100 * sums["oov_right"] / sums["oov_words"]
    )


def weighted_mean(accuracies: pd.Series, words: pd.Series, by: list[pd.Series]) -> pd.Series:
    """The mean of `accuracies` in each group of `by`, weighted by `words`. Missing accuracies do not count."""
    weights = words.astype(float).fillna(1).where(accuracies.notna())
    sums = pd.DataFrame({"right": accuracies * weights, "words": weights}).groupby(by, sort=False, dropna=False).sum()
    return sums["right"] / sums["words"]
