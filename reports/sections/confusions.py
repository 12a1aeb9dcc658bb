"""What is mistaken for what: ranked lists, confusion matrices and error graphs."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from evalkit.artifacts.run import Run
from evalkit.contract import Task
from evalkit.corpora.tags import pos_of
from evalkit.metrics.by_tag import confusion_counts
from evalkit.reports import figures
from evalkit.reports.blocks import Block, Figure, Filter, Table
from evalkit.reports.comparison import Comparison, judging_pos
from evalkit.reports.wrong_words import as_change, difference

TITLE = "Confusions"
_TAGS_IN_MATRIX = 12
_ROWS_SHOWN = 15
_MOST_ROWS = 200


def blocks(run: Run, comparisons: Sequence[Comparison]) -> Iterator[Block]:
    """The confusions of POS tags, of features and of lemmas."""
    for_pos = judging_pos(comparisons)
    for comparison in comparisons:
        if comparison in for_pos:
            errors = {system: pairs for system in comparison.ranking if (pairs := _pos_errors(comparison, system))}
            yield from _ranked_lists(comparison, errors)
            yield from _matrices(comparison, errors)
            yield from _error_graphs(comparison, errors)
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


def _ranked_lists(comparison: Comparison, errors: dict[str, Counter[tuple[str, str]]]) -> Iterator[Block]:
    """For each system, its confusions of POS tags, the most frequent first."""
    gold_pos = comparison.gold.map(pos_of)
    support = dict(zip(gold_pos.vocabulary, gold_pos.counts.tolist(), strict=True))
    for rank, (system, pairs) in enumerate(errors.items(), 1):
        ranked, total = pairs.most_common(_MOST_ROWS), pairs.total()
        rows = [(gold, tag, count, 100 * count / total, 100 * count / support[gold]) for (gold, tag), count in ranked]
        yield _list(
            f"pos-errors-{comparison.id}-{rank}",
            f"The most frequent POS confusions of {system}: {comparison.evaluation.name}.",
            pd.DataFrame(rows, columns=["gold", "predicted", "errors", "% of errors", "% of gold tag"]),
            [_link(comparison, system, gold=gold, predicted=tag) for (gold, tag), _ in ranked],
            is_best=rank == 1,
        )


def _list(name: str, caption: str, frame: pd.DataFrame, links: Sequence[Filter], *, is_best: bool) -> Table:
    """A ranked list, whose column `errors` has the links. Only the best system's is open, and printed."""
    cells = {(row, "errors"): link for row, link in enumerate(links[:_ROWS_SHOWN])}
    return Table(name, caption, frame, links=cells, rows_shown=_ROWS_SHOWN, is_folded=not is_best, is_printed=is_best)


def _link(comparison: Comparison, system: str, **values: str) -> Filter:
    return {"comparison": comparison.id, "system": system, **values}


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
    """A shaded table for each system, and for print a heatmap of the best. Only the cells with errors are filled."""
    for rank, (system, pairs) in enumerate(errors.items(), 1):
        tags = _most_confused(pairs)
        wrong = comparison.wrong(system)
        gold_pos = comparison.gold.take(wrong).map(pos_of)
        predicted_pos = comparison.answers[system].take(wrong).map(pos_of)
        counts = confusion_counts(gold_pos, predicted_pos, tags)
        is_diagonal = np.eye(len(tags), dtype=bool)  # a wrong joint tag can have the right POS
        matrix = counts.mask((counts == 0) | is_diagonal)
        caption = f"Confusions of {system} among the {len(tags)} tags with most errors: {comparison.evaluation.name}."
        links = {
            (row, tag): _link(comparison, system, gold=gold, predicted=tag)
            for row, gold in enumerate(tags)
            for tag in tags
            if (gold, tag) in pairs
        }
        frame = matrix.astype("Int64").rename_axis("gold ↓").reset_index()
        name = f"confusions-{comparison.id}"
        legend = " Columns are the predicted tags." if rank == 1 else ""
        yield Table(
            f"{name}-{rank}", caption + legend, frame, links=links, is_shaded=True, is_folded=rank > 1, is_printed=False
        )
        if rank == 1:
            svg = figures.heatmap(matrix, digits=0, xlabel="predicted", ylabel="gold")
            yield Figure(name, caption, svg, is_on_page=False)


def _most_confused(errors: Counter[tuple[str, str]]) -> list[str]:
    """The tags that take part in most errors, as the gold or as the prediction."""
    involved: Counter[str] = Counter()
    for (gold, predicted), count in errors.items():
        involved[gold] += count
        involved[predicted] += count
    return sorted(involved, key=lambda tag: (-involved[tag], tag))[:_TAGS_IN_MATRIX]


def _features(comparison: Comparison) -> Iterator[Block]:
    """For each system, the features that it gets wrong where the POS is right."""
    for rank, system in enumerate(comparison.ranking, 1):
        differences: Counter[tuple[str, str, str]] = Counter()
        for (gold, predicted), count in _errors(comparison, system).items():
            if pos_of(gold) == pos_of(predicted):
                differences[pos_of(gold), *difference(gold, predicted)] += count
        if rows := [(*error, count) for error, count in differences.most_common(_MOST_ROWS)]:
            yield _list(
                f"feature-errors-{comparison.id}-{rank}",
                f"The most frequent feature errors of {system}, where the POS is right: {comparison.evaluation.name}.",
                pd.DataFrame(rows, columns=["POS", "gold", "predicted", "errors"]),
                [_link(comparison, system, gold=pos, difference=as_change(gold, tag)) for pos, gold, tag, _ in rows],
                is_best=rank == 1,
            )


def _lemmas(comparison: Comparison) -> Iterator[Block]:
    for rank, system in enumerate(comparison.ranking, 1):
        wrong = comparison.wrong(system)
        columns = (comparison.text.forms, comparison.gold, comparison.answers[system])
        forms, golds, lemmas = (column.take(wrong).strings() for column in columns)
        errors = Counter(zip(forms, golds, lemmas, strict=True))
        if rows := [(*error, count) for error, count in errors.most_common(_MOST_ROWS)]:
            yield _list(
                f"lemma-errors-{comparison.id}-{rank}",
                f"The most frequent lemma errors of {system}: {comparison.evaluation.name}.",
                pd.DataFrame(rows, columns=["form", "gold", "predicted", "errors"]),
                [_link(comparison, system, word=form, gold=gold, predicted=lemma) for form, gold, lemma, _ in rows],
                is_best=rank == 1,
            )
