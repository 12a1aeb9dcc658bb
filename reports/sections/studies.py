"""What made a difference: resources, options, seeds and the amount of training data."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from evalkit.artifacts.run import Run
from evalkit.metrics.pooling import weighted_mean
from evalkit.metrics.stats import ALPHA
from evalkit.reports import figures
from evalkit.reports.blocks import Block, Figure, Paragraph, Table
from evalkit.reports.comparison import Comparison

_MOST_PANELS = 8
_KEYS = ["evaluation", "task", "sweep"]


def resources(run: Run, comparisons: Sequence[Comparison]) -> Iterator[Block]:
    for index in dict.fromkeys(comparison.index for comparison in comparisons):
        rows = [row for comparison in comparisons if comparison.index == index for row in _gains(comparison)]
        if rows:
            frame = pd.DataFrame(
                rows, columns=["task", "system", "resource", "without", "with", "gain", "OOV gain", "p"]
            )
            caption = (
                f"What each resource adds, with the system's other resources in place: "
                f"{run.manifest.evaluations[index].name}. Bold gains are significant."
            )
            bold = [(row, "gain") for row, p in enumerate(frame["p"]) if p < ALPHA]
            yield Table(f"resources-{index + 1}", caption, frame, groups=2, bold=bold)


def _gains(comparison: Comparison) -> Iterator[tuple[object, ...]]:
    oov = comparison.summary["oov_accuracy"]
    for system, facts in comparison.run.manifest.systems[comparison.task].items():
        for resource, bare in facts.baselines.items():
            if {system, bare} <= comparison.outcomes.keys():
                before, after = comparison.accuracy(bare), comparison.accuracy(system)
                gains = after - before, oov[system] - oov[bare]
                yield comparison.task, system, resource, before, after, *gains, comparison.p(system, bare)


def choices(run: Run, comparisons: Sequence[Comparison]) -> Iterator[Block]:
    firsts = ((c, system, folds[0]) for c in comparisons for system, folds in c.outcomes.items())
    logs = {one.model: (c, system, one.details.log) for c, system, one in firsts if one.details.log}
    for number, (comparison, system, log) in enumerate(logs.values(), 1):
        caption = (
            f"{system} on {comparison.evaluation.train}, first fold. Its accuracies are those on development data."
        )
        yield Table(f"auto-{number}", caption, pd.DataFrame({"step": log}), is_detail=number > 1)


def sweeps(run: Run, comparisons: Sequence[Comparison]) -> Iterator[Block]:
    trials = run.trials
    if not len(trials):
        return
    whole = trials[trials["size"].isna()]
    if len(effects := _effects(whole)):
        yield Paragraph(
            "An option's effect is the gap between its best and its worst value, in points, with each value averaged "
            "over the other options, the seeds and the folds. Values are ranked on development data, on which each "
            "sweep also chose its setting for the tables above. An effect no larger than the seed's is noise."
        )
        yield Table("sweep-effects", "Which option mattered.", effects, groups=3)
    if chosen := list(_chosen(comparisons)):
        frame = pd.DataFrame(chosen, columns=[*_KEYS, "fold", "setting"])
        yield Table(
            "sweep-choices", "The setting that each sweep chose on development data.", frame, groups=3, shown=30
        )
    yield from _learning_curves(trials)
    frame = trials.rename(columns=lambda name: name.removeprefix("option.").replace("_", " ") + " " * ("." in name))
    yield Table("trials", "Every training of the sweeps.", frame, shown=50, is_detail=True, is_printed=False)


def _options(rows: pd.DataFrame) -> list[str]:
    return [name for name in rows.columns if name.startswith("option.") and rows[name].nunique() > 1]


def _on_development(rows: pd.DataFrame, keys: list[str]) -> pd.Series:
    return weighted_mean(rows["development_accuracy"], rows["development_words"], [rows[key] for key in keys])


def _effects(trials: pd.DataFrame) -> pd.DataFrame:
    effects = []
    for keys, rows in trials.groupby(_KEYS, sort=False):
        own: list[tuple[Any, ...]] = []
        for option in [*_options(rows), *["seed"] * (rows["seed"].nunique() > 1)]:
            means = pd.DataFrame(
                {
                    "development_accuracy": _on_development(rows, [option]),
                    "accuracy": weighted_mean(rows["accuracy"], rows["words"], [rows[option]]),
                }
            )
            ranked = means.sort_values("development_accuracy", ascending=False, kind="stable").index
            ends = ("", "") if option == "seed" else (ranked[0], ranked[-1])
            own.append((*keys, option.removeprefix("option."), *ends, *(means.max() - means.min())))
        effects += sorted(own, key=lambda row: -np.nan_to_num(row[-2]))
    return pd.DataFrame(effects, columns=[*_KEYS, "option", "best", "worst", "effect on development", "effect on test"])


def _chosen(comparisons: Sequence[Comparison]) -> Iterator[tuple[object, ...]]:
    for comparison in comparisons:
        for outcome in (
            one for folds in comparison.outcomes.values() for one in folds if one.details.setting is not None
        ):
            yield comparison.evaluation.name, comparison.task, outcome.system, outcome.fold, outcome.details.setting


def _learning_curves(trials: pd.DataFrame) -> Iterator[Block]:
    panels: dict[str, dict[str, pd.DataFrame]] = {}
    worth = []
    for (evaluation, task, sweep), rows in trials.groupby(_KEYS, sort=False):
        if options := _options(rows):  # the curve of the setting that is best on development data
            best = _on_development(rows[rows["size"].isna()], options).fillna(0).idxmax()
            rows = rows[(rows[options] == np.atleast_1d(np.array(best))).all(axis=1)]
        sizes = rows.groupby("size", dropna=False)
        points = (
            sizes["accuracy"]
            .agg(["min", "max"])
            .assign(
                mean=weighted_mean(rows["accuracy"], rows["words"], [rows["size"]]), words=sizes["train_words"].mean()
            )
        )
        if len(points) > 1:
            panels.setdefault(f"{evaluation}, {task}", {})[str(sweep)] = points
            words, accuracies = points["words"].to_numpy(float), points["mean"].to_numpy(float)
            doublings = min(1, np.log2(words[-1] / words[0]))
            earlier = np.interp(np.log2(words[-1]) - doublings, np.log2(words), accuracies)
            gain = (accuracies[-1] - earlier) / doublings if doublings else np.nan
            worth.append((evaluation, task, sweep, round(words[-1]), accuracies[-1], gain))
    if panels:
        caption = "Learning curves. The bands span the seeds and folds."
        yield Figure("training-sizes", caption, figures.size_curves(dict(list(panels.items())[:_MOST_PANELS])))
        caption = (
            "Is more annotation worth it? The last column is what the last doubling of the training data brought, in "
            "points. The next doubling usually brings somewhat less."
        )
        frame = pd.DataFrame(worth, columns=[*_KEYS, "words", "accuracy", "last doubling"])
        yield Table("more-annotation", caption, frame, groups=2)
