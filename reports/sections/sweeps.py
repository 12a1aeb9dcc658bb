"""What made a difference in a sweep: options, seeds and the amount of training data."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from evalkit.artifacts.run import Run
from evalkit.metrics.pooling import weighted_mean
from evalkit.reports import figures
from evalkit.reports.blocks import Block, Figure, Paragraph, Table
from evalkit.reports.comparison import Comparison
from evalkit.support.arrays import Array

TITLE = "Sweeps"
_MOST_PANELS = 8
_KEYS = ["evaluation", "task", "sweep"]
_OPTION_PREFIX = "option."


def blocks(run: Run, comparisons: Sequence[Comparison]) -> Iterator[Block]:
    """Each option's effect, the settings that were chosen, learning curves, and every trial."""
    trials = run.trials
    if not len(trials):
        return
    on_all_data = trials[trials["size"].isna()]
    if len(effects := _effects(on_all_data)):
        yield Paragraph(
            "An option's effect is the gap in points between its best and its worst value. Each value's accuracy is "
            "averaged over the other options, the seeds and the folds. The values are ranked on development data, "
            "where each sweep also chose its setting. An effect that is no larger than the seed's is noise."
        )
        yield Table("sweep-effects", "Which option mattered.", effects, group_columns=3)
    if chosen := list(_chosen(comparisons)):
        frame = pd.DataFrame(chosen, columns=[*_KEYS, "fold", "setting"])
        yield Table(
            "sweep-choices",
            "The setting that each sweep chose on development data.",
            frame,
            group_columns=3,
            rows_shown=30,
        )
    yield from _learning_curves(trials)
    frame = trials.rename(columns=_heading)
    yield Table("trials", "Every training of the sweeps.", frame, rows_shown=50, is_folded=True, is_printed=False)


def _heading(column: str) -> str:
    """An option's heading ends in a space, which keeps it apart from a column of the same name, such as `size`."""
    heading = column.removeprefix(_OPTION_PREFIX).replace("_", " ")
    return f"{heading} " if column.startswith(_OPTION_PREFIX) else heading


def _varied_options(trials: pd.DataFrame) -> list[str]:
    return [name for name in trials.columns if name.startswith(_OPTION_PREFIX) and trials[name].nunique() > 1]


def _on_development(trials: pd.DataFrame, keys: list[str]) -> pd.Series:
    return weighted_mean(trials["development_accuracy"], trials["development_words"], [trials[key] for key in keys])


def _on_test(trials: pd.DataFrame, key: str) -> pd.Series:
    return weighted_mean(trials["accuracy"], trials["words"], [trials[key]])


class _Effect(NamedTuple):
    """An option's best and worst value, and the gap between its values in points."""

    option: str
    best: Any
    worst: Any
    on_development: float
    on_test: float


def _effects(trials: pd.DataFrame) -> pd.DataFrame:
    """For each sweep, a row for each option and for the seed, the largest effect first."""
    rows = []
    for keys, of_sweep in trials.groupby(_KEYS, sort=False):
        options = _varied_options(of_sweep)
        if of_sweep["seed"].nunique() > 1:
            options.append("seed")
        effects = [_effect(of_sweep, option) for option in options]
        effects.sort(key=lambda effect: -np.nan_to_num(effect.on_development))
        rows += [(*keys, *effect) for effect in effects]
    return pd.DataFrame(rows, columns=[*_KEYS, "option", "best", "worst", "effect on development", "effect on test"])


def _effect(trials: pd.DataFrame, option: str) -> _Effect:
    means = pd.DataFrame({"development": _on_development(trials, [option]), "test": _on_test(trials, option)})
    ranked = means.sort_values("development", ascending=False, kind="stable").index
    best, worst = ("", "") if option == "seed" else (ranked[0], ranked[-1])
    gaps = means.max() - means.min()
    return _Effect(option.removeprefix(_OPTION_PREFIX), best, worst, gaps["development"], gaps["test"])


def _chosen(comparisons: Sequence[Comparison]) -> Iterator[tuple[object, ...]]:
    """A row for each fold of each sweep, with the setting that won."""
    for comparison in comparisons:
        for system, outcomes in comparison.outcomes.items():
            for outcome in outcomes:
                if outcome.details.setting is not None:
                    yield comparison.evaluation.name, comparison.task, system, outcome.fold, outcome.details.setting


def _learning_curves(trials: pd.DataFrame) -> Iterator[Block]:
    panels: dict[str, dict[str, pd.DataFrame]] = {}
    rows = []
    for (evaluation, task, sweep), of_sweep in trials.groupby(_KEYS, sort=False):
        points = _accuracy_by_size(_of_best_setting(of_sweep))
        if len(points) > 1:
            panels.setdefault(f"{evaluation}, {task}", {})[str(sweep)] = points
            words, accuracies = points["words"].to_numpy(float), points["mean"].to_numpy(float)
            gain = _gain_of_last_doubling(words, accuracies)
            rows.append((evaluation, task, sweep, round(words[-1]), accuracies[-1], gain))
    if panels:
        caption = "Learning curves. The bands span the seeds and folds."
        yield Figure("training-sizes", caption, figures.size_curves(dict(list(panels.items())[:_MOST_PANELS])))
        caption = (
            "Is more annotation worth it? The last column is what the last doubling of the training data brought, in "
            "points. The next doubling usually brings somewhat less."
        )
        frame = pd.DataFrame(rows, columns=[*_KEYS, "words", "accuracy", "last doubling"])
        yield Table("more-annotation", caption, frame, group_columns=2)


def _of_best_setting(trials: pd.DataFrame) -> pd.DataFrame:
    """The trials of the setting that, trained on all the data, is best on development data."""
    options = _varied_options(trials)
    if not options:
        return trials
    best = _on_development(trials[trials["size"].isna()], options).fillna(0).idxmax()
    return trials[(trials[options] == np.atleast_1d(np.array(best))).all(axis=1)]


def _accuracy_by_size(trials: pd.DataFrame) -> pd.DataFrame:
    """For each size of the training data, its `words`, and the `min`, `max` and `mean` of the accuracy."""
    sizes = trials.groupby("size", dropna=False)
    extremes = sizes["accuracy"].agg(["min", "max"])
    return extremes.assign(mean=_on_test(trials, "size"), words=sizes["train_words"].mean())


def _gain_of_last_doubling(words: Array, accuracies: Array) -> float:
    """In points, from a curve in order of size. A curve that spans less than a doubling is extrapolated."""
    doublings = min(1, np.log2(words[-1] / words[0]))
    earlier = np.interp(np.log2(words[-1]) - doublings, np.log2(words), accuracies)
    return (accuracies[-1] - earlier) / doublings if doublings else np.nan
