"""Accuracy: overall, on unknown words, over the folds, by tagset, and without sense numbers."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from evalkit.artifacts.run import Run
from evalkit.contract import Task
from evalkit.metrics.pooling import pooled
from evalkit.metrics.significance import ALPHA
from evalkit.reports import figures
from evalkit.reports.blocks import Block, Figure, Paragraph, Table
from evalkit.reports.comparison import Comparison, by_evaluation
from evalkit.support.wording import listing

TITLE = "Accuracy"


def blocks(run: Run, comparisons: Sequence[Comparison]) -> Iterator[Block]:
    """A table for each evaluation, and the tables and heatmaps that compare evaluations."""
    if not comparisons:
        return
    yield Paragraph(
        "Accuracy is the percentage of the test words that are right, over all folds. OOV is the same for the words "
        "whose form the training data lacks. ± gives the 95% interval. The spread is the best fold less the worst."
    )
    yield Paragraph(
        f"If p is below {ALPHA}, a system is worse than the best by more than chance. The other systems are bold. That "
        "does not prove them as good, since the test data may be too small to tell. The files tables/pairs-*.csv "
        "compare every pair of systems, and show how large each difference may be. The test is over sentences, so it "
        "holds for these texts. p is corrected for the number of pairs (Holm), and the intervals are not."
    )
    for index, of_evaluation in by_evaluation(comparisons).items():
        yield _accuracy_table(f"accuracy-{index + 1}", of_evaluation)
        yield from (_pairs_table(comparison) for comparison in of_evaluation if len(comparison.ranking) > 1)
    yield from _remarks(run)
    yield from _oov_drop(comparisons)
    yield from _spread(comparisons)
    yield from _tagsets(run)
    yield from _senses(run)


def _accuracy_table(name: str, comparisons: list[Comparison]) -> Table:
    rows: list[dict[str, object]] = []
    bold, links = [], {}
    for comparison in comparisons:
        best = comparison.ranking[0]
        for system in comparison.ranking:
            scores = comparison.summary.loc[system].to_dict()
            p_value = comparison.p_value(system, best)
            row_number = len(rows)
            if p_value >= ALPHA:
                bold += [(row_number, "system"), (row_number, "accuracy")]
            links[row_number, "accuracy"] = {"comparison": comparison.id, "system": system}
            rows.append(
                {
                    "task": comparison.task,
                    "system": system,
                    "accuracy": scores["accuracy"],
                    "±": comparison.half_interval(system),
                    "OOV": scores["oov_accuracy"],
                    "spread": scores["spread"],
                    "p": np.nan if system == best else p_value,
                    "words": scores["words"],
                    "OOV words": scores["oov_words"],
                }
            )
    evaluation, frame = comparisons[0].evaluation, pd.DataFrame(rows)
    if len(evaluation.folds) == 1:
        frame = frame.drop(columns="spread")
    caption = f"{evaluation.name}, {'in' if evaluation.in_domain else 'out of'} domain. {_unit(comparisons[0])}"
    return Table(name, caption, frame, group_columns=1, bold=bold, links=links)


def _pairs_table(comparison: Comparison) -> Table:
    rows = [
        (
            system,
            other,
            comparison.accuracy(system) - comparison.accuracy(other),
            *comparison.interval_of_difference(system, other),
            comparison.p_value(system, other),
        )
        for system, other in combinations(comparison.ranking, 2)
    ]
    frame = pd.DataFrame(rows, columns=["system", "against", "lead", "at least", "at most", "p"])
    caption = f"Every pair of systems: the lead in points, its 95% interval, and p. {comparison.name}."
    bold = [(row, "lead") for row, p in enumerate(frame["p"]) if p < ALPHA]
    return Table(f"pairs-{comparison.id}", caption, frame, group_columns=1, bold=bold, is_folded=True, is_printed=False)


def _unit(comparison: Comparison) -> str:
    """A sentence that says what the intervals rest on."""
    if comparison.document_of is None:
        return "± is over sentences."
    documents = int(comparison.document_of.max()) + 1
    if documents > 1:
        return f"± is over the {documents:,} documents that were held out."
    return "There is no ±, since one document cannot show how documents differ. More folds would."


def _remarks(run: Run) -> Iterator[Block]:
    tasks_by_remark: dict[str, list[str]] = {}
    for task, systems in run.manifest.systems.items():
        for name, facts in systems.items():
            for remark in facts.remarks:
                tasks_by_remark.setdefault(f"{name} {remark}", []).append(task)
    if tasks_by_remark:
        yield Paragraph(" ".join(f"For {listing(tasks)}, {remark}." for remark, tasks in tasks_by_remark.items()))


def _oov_drop(comparisons: Sequence[Comparison]) -> Iterator[Block]:
    drops = _by_system(
        {
            comparison.name: comparison.summary["accuracy"] - comparison.summary["oov_accuracy"]
            for comparison in comparisons
        }
    )
    if drops.notna().any(axis=None):
        yield Figure("oov-drop", "How many points lower the accuracy is on OOV words.", figures.heatmap(drops))


def _spread(comparisons: Sequence[Comparison]) -> Iterator[Block]:
    with_folds = [comparison for comparison in comparisons if len(comparison.evaluation.folds) > 1]
    spreads = _by_system({comparison.name: comparison.summary["spread"] for comparison in with_folds})
    if len(spreads):
        caption = "The spread over the folds: the best fold less the worst, in points."
        yield Figure("spread", caption, figures.heatmap(spreads, digits=2 if len(spreads.columns) < 12 else 1))


def _tagsets(run: Run) -> Iterator[Block]:
    pos = run.summary[run.summary["task"] == Task.POS]
    pos = pos.assign(data=pos["test"].where(pos["train"] == pos["test"], pos["train"] + " → " + pos["test"]))
    mapped = pos[pos.groupby("data")["map"].transform("nunique") > 1].replace({"map": {"": "full tagset"}})
    if len(mapped):
        frame = mapped.pivot_table("accuracy", ["data", "system"], "map", sort=False).reset_index()
        yield Table("tagsets", "POS accuracy with the full and the simplified tagsets.", frame, group_columns=1)


def _senses(run: Run) -> Iterator[Block]:
    if len(run.without_senses):
        bare = pooled(run.without_senses, ["evaluation", "system"])["accuracy"].rename("without senses")
        strict = run.summary[run.summary["task"] == Task.LEMMA].set_index(["evaluation", "system"])["accuracy"]
        frame = pd.concat([strict.rename("with senses"), bare], axis=1, join="inner").reset_index()
        yield Table("senses", "Lemma accuracy with and without sense numbers such as moc-1.", frame, group_columns=1)


def _by_system(rows: dict[str, pd.Series]) -> pd.DataFrame:
    """A frame with these rows and a column for each system."""
    return pd.concat(rows, axis=1).T if rows else pd.DataFrame()
