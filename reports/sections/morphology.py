"""Feature categories one by one, and tags together with lemmas."""

from collections.abc import Iterator, Sequence

import pandas as pd

from evalkit.artifacts.run import Run
from evalkit.contract import Task
from evalkit.metrics.pooling import pooled
from evalkit.reports import figures
from evalkit.reports.blocks import Block, Figure, Table
from evalkit.reports.comparison import Comparison

TITLE = "Features and combinations"
_CATEGORIES_IN_HEATMAP = 16


def blocks(run: Run, comparisons: Sequence[Comparison]) -> Iterator[Block]:
    """Pipeline against joint tagging, the accuracy of each category, and the combined accuracy."""
    yield from _pipeline_against_joint(run)
    for comparison in comparisons:
        if comparison.task.has_features:
            yield from _categories(comparison)
    yield from _combined(run, comparisons)


def _pipeline_against_joint(run: Run) -> Iterator[Block]:
    pipeline, joint = Task.PIPELINE.value, Task.JOINT.value
    scores = run.summary[run.summary["task"].isin([pipeline, joint])]
    scores = scores.pivot_table("accuracy", index=["evaluation", "system"], columns="task", sort=False).dropna()
    if len(scores) and set(scores.columns) == {pipeline, joint}:
        frame = scores[[pipeline, joint]].assign(gain=scores[joint] - scores[pipeline]).reset_index()
        bold = [(row, joint if gain > 0 else pipeline) for row, gain in enumerate(frame["gain"]) if gain]
        caption = "Pipeline against joint: one tagger for each category, or one for the whole tag."
        yield Table("pipeline-against-joint", caption, frame, group_columns=1, bold=bold)


def _categories(comparison: Comparison) -> Iterator[Block]:
    rows = comparison.rows_of(comparison.run.categories)
    if not len(rows):
        return
    scores = pooled(rows, ["category", "system"]).pivot_table(
        ["accuracy", "oov_accuracy"], index="category", columns="system", sort=False, dropna=False
    )
    hardest_first = pd.DataFrame(scores["accuracy"]).mean(axis=1).sort_values(kind="stable").index
    scores = scores.loc[hardest_first]
    errors = 100 - pd.DataFrame(scores["accuracy"])[comparison.ranking]
    caption = f"Errors by feature category, in percent of all words: {comparison.name}."
    links = {
        (row, system): {"comparison": comparison.id, "system": system, "difference": category}
        for row, category in enumerate(errors.index)
        for system in comparison.ranking
    }
    name, is_folded = f"features-{comparison.id}", comparison.task.by_category
    frame = errors.reset_index()
    yield Table(f"{name}-errors", caption, frame, links=links, is_shaded=True, is_folded=is_folded, is_printed=False)
    svg = figures.heatmap(errors.head(_CATEGORIES_IN_HEATMAP))
    yield Figure(name, caption, svg, is_folded=is_folded, is_on_page=False)
    for measure, words in (("accuracy", "all"), ("oov_accuracy", "OOV")):
        frame = pd.DataFrame(scores[measure])[comparison.ranking].reset_index()
        caption = f"Accuracy by feature category, on {words} words: {comparison.name}."
        yield Table(f"{name}-{words}", caption, frame, is_folded=True)


def _combined(run: Run, comparisons: Sequence[Comparison]) -> Iterator[Block]:
    pairs = run.combined
    if not len(pairs):
        return
    lemmas = {comparison.evaluation.name: comparison for comparison in comparisons if comparison.task == Task.LEMMA}
    lemmatizers = [
        _lemmatizer_for(tagger, lemmas[evaluation])
        for tagger, evaluation in zip(pairs["system"], pairs["evaluation"], strict=True)
    ]
    keys = ["evaluation", "system", "lemmatizer"]
    scores = pooled(pairs[pairs["lemmatizer"] == lemmatizers], [*keys, "task"]).pivot_table(
        ["accuracy", "oov_accuracy"], index=keys, columns="task", sort=False
    )
    headings = zip(scores.columns.get_level_values(0), scores.columns.get_level_values("task"), strict=True)
    scores.columns = pd.Index([task if measure == "accuracy" else f"{task}, OOV" for measure, task in headings])
    caption = "Combined accuracy: words whose lemma and tag are both right."
    yield Table("combined", caption, scores.reset_index().rename(columns={"system": "tagger"}), group_columns=1)


def _lemmatizer_for(tagger: str, lemmas: Comparison) -> str:
    """The tagger itself if it lemmatizes, else the best single lemmatizer."""
    if tagger in lemmas.outcomes:
        return tagger
    best, *_ = lemmas.single_systems or lemmas.ranking
    return best
