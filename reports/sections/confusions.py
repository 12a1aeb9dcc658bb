"""What is mistaken for what: error graphs, confusion matrices, and the most frequent errors."""

from collections import Counter
from collections.abc import Iterator, Sequence

import pandas as pd

from evalkit.artifacts.run import Run
from evalkit.contract import Task
from evalkit.corpora.tags import parts_of, pos_of
from evalkit.reports import figures
from evalkit.reports.blocks import Block, Figure, Table
from evalkit.reports.comparison import Comparison

_SHOWN = 12


def confusions(run: Run, comparisons: Sequence[Comparison]) -> Iterator[Block]:
    with_pos = {comparison.index for comparison in comparisons if comparison.task == Task.POS}
    for comparison in comparisons:
        if comparison.task == Task.POS or (comparison.task == Task.JOINT and comparison.index not in with_pos):
            yield from _pos(comparison)
        if comparison.task == Task.JOINT:
            yield from _features(comparison)
        if comparison.task == Task.LEMMA:
            yield from _lemmas(comparison)


def _pairs(comparison: Comparison, system: str) -> Counter[tuple[str, str]]:
    wrong = comparison.wrong(system)
    return Counter(
        zip(comparison.gold.take(wrong).strings(), comparison.answers[system].take(wrong).strings(), strict=True)
    )


def _pos(comparison: Comparison) -> Iterator[Block]:
    errors: dict[str, Counter[tuple[str, str]]] = {}
    for system in comparison.ranking:
        for (gold, predicted), count in _pairs(comparison, system).items():
            if pos_of(gold) != pos_of(predicted):
                errors.setdefault(system, Counter())[pos_of(gold), pos_of(predicted)] += count
    if not errors:
        return
    name, how = (
        comparison.evaluation.name,
        "Percentages are shares of the errors, and lines are as thick as they are frequent.",
    )
    if len(errors) > 1:
        caption = f"POS errors of all systems together: {name}. {how}"
        yield Figure(f"error-graph-{comparison.id}-all", caption, figures.error_graph(sum(errors.values(), Counter())))
    for rank, (system, pairs) in enumerate(errors.items(), 1):
        yield Figure(
            f"error-graph-{comparison.id}-{rank}",
            f"POS errors of {system}: {name}.",
            figures.error_graph(pairs),
            rank > 1,
        )
    for rank, (system, pairs) in enumerate(errors.items(), 1):
        counts = pd.Series(pairs)
        involved = counts.groupby(level=0).sum().add(counts.groupby(level=1).sum(), fill_value=0)
        tags = list(involved.sort_values(ascending=False, kind="stable").index[:_SHOWN])
        matrix = pd.DataFrame([[pairs.get((gold, tag)) for tag in tags] for gold in tags], tags, tags, dtype="Int64")
        caption = f"Confusions of {system} among the {len(tags)} tags with most errors: {name}."
        if rank == 1:
            picture = figures.heatmap(matrix.astype(float), digits=0, across="predicted", down="gold")
            yield Figure(f"confusions-{comparison.id}", caption, picture)
        links = {
            (row, tag): {"comparison": comparison.id, "system": system, "gold": gold, "predicted": tag}
            for row, gold in enumerate(tags)
            for tag in tags
            if (gold, tag) in pairs and comparison.task == Task.POS
        }
        frame = matrix.rename_axis("gold ↓").reset_index()
        yield Table(f"confusions-{comparison.id}-{rank}", caption, frame, links=links, is_detail=True, is_printed=False)


def _features(comparison: Comparison) -> Iterator[Block]:
    system = comparison.ranking[0]
    differences: Counter[tuple[str, ...]] = Counter()
    for (gold, predicted), count in _pairs(comparison, system).items():
        if pos_of(gold) == pos_of(predicted):
            right, wrong = (set(parts_of(tag).values()) for tag in (gold, predicted))
            differences[
                pos_of(gold), *(" ".join(sorted(only)) or "none" for only in (right - wrong, wrong - right))
            ] += count
    if differences:
        frame = pd.DataFrame(
            [(*key, n) for key, n in differences.most_common(200)],
            columns=["POS", "gold", "predicted", "errors"],
        )
        caption = f"The most frequent feature errors of {system}, where the POS is right: {comparison.evaluation.name}."
        yield Table(f"feature-errors-{comparison.id}", caption, frame, shown=_SHOWN)


def _lemmas(comparison: Comparison) -> Iterator[Block]:
    for rank, system in enumerate(comparison.ranking, 1):
        wrong = comparison.wrong(system)
        columns = (
            column.take(wrong).strings()
            for column in (comparison.text.forms, comparison.gold, comparison.answers[system])
        )
        errors = Counter(zip(*columns, strict=True)).most_common(200)
        if errors:
            frame = pd.DataFrame([(*error, n) for error, n in errors], columns=["form", "gold", "predicted", "errors"])
            links = {
                (row, "errors"): {
                    "comparison": comparison.id,
                    "system": system,
                    "word": form,
                    "gold": gold,
                    "predicted": lemma,
                }
                for row, ((form, gold, lemma), _) in enumerate(errors[:_SHOWN])
            }
            caption = f"The most frequent lemma errors of {system}: {comparison.evaluation.name}."
            yield Table(
                f"lemma-errors-{comparison.id}-{rank}",
                caption,
                frame,
                links=links,
                shown=_SHOWN,
                is_detail=rank > 1,
            )
