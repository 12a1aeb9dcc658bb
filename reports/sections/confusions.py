"""What is mistaken for what: error graphs, confusion matrices, and the most frequent errors."""

from collections import Counter
from collections.abc import Iterator, Sequence

import pandas as pd

from evalkit.corpora.tags import parts_of, pos_of
from evalkit.reports import figures
from evalkit.reports.blocks import Block, Figure, Table
from evalkit.reports.contest import Contest
from evalkit.results import Run

_SHOWN = 12


def confusions(run: Run, contests: Sequence[Contest]) -> Iterator[Block]:
    with_pos = {contest.index for contest in contests if contest.task == "pos"}
    for contest in contests:
        if contest.task == "pos" or (contest.task == "joint" and contest.index not in with_pos):
            yield from _pos(contest)
        if contest.task == "joint":
            yield from _features(contest)
        if contest.task == "lemma":
            yield from _lemmas(contest)


def _pairs(contest: Contest, system: str) -> Counter[tuple[str, str]]:
    wrong = contest.wrong(system)
    return Counter(zip(contest.gold.take(wrong).strings(), contest.answers[system].take(wrong).strings(), strict=True))


def _pos(contest: Contest) -> Iterator[Block]:
    errors: dict[str, Counter[tuple[str, str]]] = {}
    for system in contest.ranking:
        for (gold, predicted), count in _pairs(contest, system).items():
            if pos_of(gold) != pos_of(predicted):
                errors.setdefault(system, Counter())[pos_of(gold), pos_of(predicted)] += count
    if not errors:
        return
    name, how = (
        contest.evaluation.name,
        "Percentages are shares of the errors, and lines are as thick as they are frequent.",
    )
    if len(errors) > 1:
        caption = f"POS errors of all systems together: {name}. {how}"
        yield Figure(f"error-graph-{contest.id}-all", caption, figures.error_graph(sum(errors.values(), Counter())))
    for rank, (system, pairs) in enumerate(errors.items(), 1):
        yield Figure(
            f"error-graph-{contest.id}-{rank}",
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
            yield Figure(f"confusions-{contest.id}", caption, picture)
        links = {
            (row, tag): {"contest": contest.id, "system": system, "gold": gold, "predicted": tag}
            for row, gold in enumerate(tags)
            for tag in tags
            if (gold, tag) in pairs and contest.task == "pos"
        }
        frame = matrix.rename_axis("gold ↓").reset_index()
        yield Table(f"confusions-{contest.id}-{rank}", caption, frame, links=links, is_detail=True, is_printed=False)


def _features(contest: Contest) -> Iterator[Block]:
    system = contest.ranking[0]
    differences: Counter[tuple[str, ...]] = Counter()
    for (gold, predicted), count in _pairs(contest, system).items():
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
        caption = f"The most frequent feature errors of {system}, where the POS is right: {contest.evaluation.name}."
        yield Table(f"feature-errors-{contest.id}", caption, frame, shown=_SHOWN)


def _lemmas(contest: Contest) -> Iterator[Block]:
    for rank, system in enumerate(contest.ranking, 1):
        wrong = contest.wrong(system)
        columns = (
            column.take(wrong).strings() for column in (contest.text.forms, contest.gold, contest.answers[system])
        )
        errors = Counter(zip(*columns, strict=True)).most_common(200)
        if errors:
            frame = pd.DataFrame([(*error, n) for error, n in errors], columns=["form", "gold", "predicted", "errors"])
            links = {
                (row, "errors"): {
                    "contest": contest.id,
                    "system": system,
                    "word": form,
                    "gold": gold,
                    "predicted": lemma,
                }
                for row, ((form, gold, lemma), _) in enumerate(errors[:_SHOWN])
            }
            caption = f"The most frequent lemma errors of {system}: {contest.evaluation.name}."
            yield Table(
                f"lemma-errors-{contest.id}-{rank}",
                caption,
                frame,
                links=links,
                shown=_SHOWN,
                is_detail=rank > 1,
            )
