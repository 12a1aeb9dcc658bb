"""What is mistaken for what: error graphs, confusion matrices, and the most frequent errors."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from evalkit.artifacts.run import Run
from evalkit.contract import Task
from evalkit.corpora.tags import parts_of, pos_of
from evalkit.metrics.by_tag import confusion_counts
from evalkit.reports import figures
from evalkit.reports.blocks import Block, Figure, Table
from evalkit.reports.comparison import Comparison, judging_pos

TITLE = "Confusions"
_TAGS_IN_MATRIX = 12
_ROWS_SHOWN = 12
_MOST_ROWS = 200


def blocks(run: Run, comparisons: Sequence[Comparison]) -> Iterator[Block]:
    """The confusions of POS tags, of features and of lemmas."""
    for_pos = judging_pos(comparisons)
    for comparison in comparisons:
        if comparison in for_pos:
            errors = {system: pairs for system in comparison.ranking if (pairs := _pos_errors(comparison, system))}
            yield from _error_graphs(comparison, errors)
            yield from _matrices(comparison, errors)
        if comparison.task.has_features and not comparison.task.by_category:
            yield from _features(comparison)
        if comparison.task == Task.LEMMA:
            yield from _lemmas(comparison)


def _errors(comparison: Comparison, system: str) -> Counter[tuple[str, str]]:
    """How often the system made each error, as (gold, predicted)."""
    wrong = comparison.wrong(system)
    gold, predicted = comparison.gold.take(wrong), comparison.answers[system].take(wrong)
    return Counter(zip(gold.strings(), predicted.strings(), strict=True))


def _pos_errors(comparison: Comparison, system: str) -> Counter[tuple[str, str]]:
    errors: Counter[tuple[str, str]] = Counter()
    for (gold, predicted), count in _errors(comparison, system).items():
        if pos_of(gold) != pos_of(predicted):
            errors[pos_of(gold), pos_of(predicted)] += count
    return errors


def _error_graphs(comparison: Comparison, errors: dict[str, Counter[tuple[str, str]]]) -> Iterator[Block]:
    evaluation = comparison.evaluation.name
    if len(errors) > 1:
        caption = (
            f"POS errors of all systems together: {evaluation}. "
            "Percentages are shares of the errors, and lines are as thick as they are frequent."
        )
        yield Figure(f"error-graph-{comparison.id}-all", caption, figures.error_graph(sum(errors.values(), Counter())))
    for rank, (system, pairs) in enumerate(errors.items(), 1):
        caption = f"POS errors of {system}: {evaluation}."
        yield Figure(f"error-graph-{comparison.id}-{rank}", caption, figures.error_graph(pairs), is_folded=rank > 1)


def _matrices(comparison: Comparison, errors: dict[str, Counter[tuple[str, str]]]) -> Iterator[Block]:
    """A table for each system, and a heatmap for the best. Only the cells with errors are filled."""
    for rank, (system, pairs) in enumerate(errors.items(), 1):
        tags = _most_confused(pairs)
        wrong = comparison.wrong(system)
        gold_pos = comparison.gold.take(wrong).map(pos_of)
        predicted_pos = comparison.answers[system].take(wrong).map(pos_of)
        counts = confusion_counts(gold_pos, predicted_pos, tags)
        is_diagonal = np.eye(len(tags), dtype=bool)  # a wrong joint tag can have the right POS
        matrix = counts.mask((counts == 0) | is_diagonal)
        caption = f"Confusions of {system} among the {len(tags)} tags with most errors: {comparison.evaluation.name}."
        if rank == 1:
            svg = figures.heatmap(matrix, digits=0, xlabel="predicted", ylabel="gold")
            yield Figure(f"confusions-{comparison.id}", caption, svg)
        links = {
            (row, tag): {"comparison": comparison.id, "system": system, "gold": gold, "predicted": tag}
            for row, gold in enumerate(tags)
            for tag in tags
            if (gold, tag) in pairs and comparison.task == Task.POS
        }
        frame = matrix.astype("Int64").rename_axis("gold ↓").reset_index()
        yield Table(f"confusions-{comparison.id}-{rank}", caption, frame, links=links, is_folded=True, is_printed=False)


def _most_confused(errors: Counter[tuple[str, str]]) -> list[str]:
    """The tags that take part in most errors, as the gold or as the prediction."""
    involved: Counter[str] = Counter()
    for (gold, predicted), count in errors.items():
        involved[gold] += count
        involved[predicted] += count
    return sorted(involved, key=lambda tag: (-involved[tag], tag))[:_TAGS_IN_MATRIX]


def _features(comparison: Comparison) -> Iterator[Block]:
    system = comparison.ranking[0]
    differences: Counter[tuple[str, str, str]] = Counter()
    for (gold, predicted), count in _errors(comparison, system).items():
        if pos_of(gold) == pos_of(predicted):
            differences[pos_of(gold), _features_only_in(gold, predicted), _features_only_in(predicted, gold)] += count
    if differences:
        rows = [(*difference, count) for difference, count in differences.most_common(_MOST_ROWS)]
        frame = pd.DataFrame(rows, columns=["POS", "gold", "predicted", "errors"])
        caption = f"The most frequent feature errors of {system}, where the POS is right: {comparison.evaluation.name}."
        yield Table(f"feature-errors-{comparison.id}", caption, frame, rows_shown=_ROWS_SHOWN)


def _features_only_in(tag: str, other: str) -> str:
    features = set(parts_of(tag).values()) - set(parts_of(other).values())
    return " ".join(sorted(features)) or "none"


def _lemmas(comparison: Comparison) -> Iterator[Block]:
    for rank, system in enumerate(comparison.ranking, 1):
        wrong = comparison.wrong(system)
        columns = (
            column.take(wrong).strings()
            for column in (comparison.text.forms, comparison.gold, comparison.answers[system])
        )
        errors = Counter(zip(*columns, strict=True)).most_common(_MOST_ROWS)
        if errors:
            frame = pd.DataFrame(
                [(*error, count) for error, count in errors], columns=["form", "gold", "predicted", "errors"]
            )
            links = {
                (row, "errors"): {
                    "comparison": comparison.id,
                    "system": system,
                    "word": form,
                    "gold": gold,
                    "predicted": lemma,
                }
                for row, ((form, gold, lemma), _) in enumerate(errors[:_ROWS_SHOWN])
            }
            caption = f"The most frequent lemma errors of {system}: {comparison.evaluation.name}."
            yield Table(
                f"lemma-errors-{comparison.id}-{rank}",
                caption,
                frame,
                links=links,
                rows_shown=_ROWS_SHOWN,
                is_folded=rank > 1,
            )
