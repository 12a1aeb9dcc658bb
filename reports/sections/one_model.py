"""Why the run recommends its model, what each system is, and how the saved model does on running text."""

from collections.abc import Iterator, Sequence
from math import ceil, isnan

import pandas as pd

from evalkit.artifacts.best import TOLERANCE, lead_over
from evalkit.artifacts.manifest import BestModel, OneModel
from evalkit.artifacts.run import Run
from evalkit.contract import Task
from evalkit.metrics.significance import ALPHA
from evalkit.reports import figures
from evalkit.reports.blocks import Block, Card, Cards, Command, Figure, Paragraph, Table
from evalkit.reports.comparison import Comparison
from evalkit.reports.names import layer_name, system_description, task_name
from evalkit.support import shell
from evalkit.support.wording import duration, first_few, listing

TITLE = "Why this model"
_FIELDS = {"upos": "UPOS", "xpos": "XPOS", "feats": "features", "lemma": "lemmas"}


def blocks(run: Run, comparisons: Sequence[Comparison]) -> Iterator[Block]:
    """The reasons for each choice, accuracy against time, the systems, and the saved model."""
    if not run.recommended:
        return
    in_model, panels = run.recommended.systems, {}
    for task in dict.fromkeys([*in_model, *run.best]):
        best = run.best[task]
        deciding = [
            comparison
            for index in best.evaluations
            for comparison in comparisons
            if (comparison.evaluation_index, comparison.task) == (index, task) and best.system in comparison.outcomes
        ]
        if task in in_model or not task.by_category:  # joint tags do the same job
            sentences = [*_on_choice(run, best, deciding), *_on_luck(best, deciding[0])]
            if task not in in_model and best.path:
                sentences.append(f"If you need nothing else, use {best.path}.")
            yield Paragraph(" ".join(sentences))
        if len(points := _accuracy_and_time(deciding[0])):
            panels[deciding[0].name] = points
    if any(facts.has_network for systems in run.manifest.systems.values() for facts in systems.values()):
        yield Paragraph("Each network was trained with one seed. Another seed may change the order of close systems.")
    if panels:
        caption = (
            "Accuracy against time, with 95% intervals. "
            "A point is filled if no other system is both faster and more accurate."
        )
        yield Figure("accuracy-against-time", caption, figures.tradeoff(panels))
    yield _systems(run)
    if run.manifest.one_model:
        yield from _saved_model(run, run.manifest.one_model)


def _on_choice(run: Run, best: BestModel, deciding: list[Comparison]) -> Iterator[str]:
    """`deciding` are the comparisons on which the system was chosen."""
    first, leader = deciding[0], best.most_accurate or best.system
    task, where = first.task, listing([comparison.evaluation.name for comparison in deciding])
    scores = listing([_with_interval(comparison, leader) for comparison in deciding])
    rank = "is the most accurate system" if len(first.ranking) > 1 else "is the only system"
    together = " taken together" if len(deciding) > 1 else ""
    yield f"For {task_name(run, task)}, {leader} {rank} on {where}{together}, with {scores}."
    if best.trainings > 1:
        yield f"Of {best.trainings} sets of training data, {first.evaluation.train} did best on this test data."
    if leader != best.system:
        _, most_lost = lead_over(run, task, best, best.system)
        yield (
            f"But {best.system} is recommended, because it takes {duration(first.seconds[best.system])} instead of "
            f"{duration(first.seconds[leader])}, and loses at most {most_lost:.2f} points (95% interval)."
        )
        return
    others = [other for other in first.ranking if other != leader and all(other in one.outcomes for one in deciding)]
    undecided = [other for other in others if not any(_is_worse(one, other, leader) for one in deciding)]
    close = [other for other in undecided if max(map(abs, lead_over(run, task, best, other))) <= TOLERANCE]
    open_cases = [other for other in undecided if other not in close]
    if close:
        yield f"{first_few(close)} {'is' if len(close) == 1 else 'are'} within half a point of it."
    if open_cases:
        yield f"The test data is too small to show whether it beats {first_few(open_cases)}."
    if others and not undecided:
        yield f"It beats every other system significantly{' on at least one of these' if len(deciding) > 1 else ''}."


def _on_luck(best: BestModel, first: Comparison) -> Iterator[str]:
    """What may flatter the recommended system."""
    if bias := first.flattery(best.system):
        yield (
            f"Choosing the best of {len(first.ranking)} systems on the test data flatters the winner, "
            f"here by about {bias:.1f} points."
        )
    if best.trainings > 1:
        yield "Choosing the training data on the test data may flatter the score too."


def _with_interval(comparison: Comparison, system: str) -> str:
    half = comparison.half_interval(system)
    interval = "in one held-out document" if isnan(half) else f"±\u00a0{half:.2f}"
    return f"{comparison.accuracy(system):.2f}% {interval}"


def _is_worse(comparison: Comparison, system: str, other: str) -> bool:
    return comparison.accuracy(system) < comparison.accuracy(other) and comparison.p_value(system, other) < ALPHA


def _accuracy_and_time(comparison: Comparison) -> pd.DataFrame:
    intervals = [comparison.half_interval(system) for system in comparison.ranking]
    points = comparison.summary[["accuracy"]].assign(seconds=comparison.seconds, interval=intervals)
    return points.dropna(subset="seconds")


def _systems(run: Run) -> Table:
    """A system has several rows if it differs between tasks, as a vote does."""
    tasks_of: dict[str, dict[str, list[str]]] = {}
    for task, systems in run.manifest.systems.items():
        for system in systems:
            tasks_of.setdefault(system, {}).setdefault(system_description(run, task, system), []).append(task)
    rows = [
        (system, description if len(variants) == 1 else f"{description} (For {listing(tasks)}.)")
        for system, variants in tasks_of.items()
        for description, tasks in variants.items()
    ]
    return Table("systems", "The systems of this run.", pd.DataFrame(rows, columns=["system", "what it is"]))


def _saved_model(run: Run, model: OneModel) -> Iterator[Block]:
    evaluation = run.manifest.evaluations[model.evaluation]
    test_part = f"the first fold of {evaluation.name}" if len(evaluation.folds) > 1 else evaluation.name
    sentences = [f"It splits running text, and gives {listing([_FIELDS[name] for name in model.fields])}."]
    if len(evaluation.folds) > 1:
        sentences.append("It is the model of the first fold, so it has not learned from that fold's test part.")
    if Task.JOINT in model.systems and Task.POS in run.best:
        sentences.append(
            "It predicts the POS together with the features, so its POS score differs from that of the task pos."
        )
    if not model.from_text:
        sentences.append("It was not tested on running text, where its tokenizer's errors will lower the figures.")
    commands = []
    if model.to_train:
        train = ["evalkit", "train", model.to_train, "--scenario", "train-best.toml", "--out", "MODEL"]
        commands.append(Command("Train it on all the training data:", shell.command(train)))
    yield Cards([Card("The saved model", model.path, [*sentences, *_on_checking(run, model)], commands)])

    frame = run.best_model.assign(layer=[layer_name(run, layer) for layer in run.best_model["layer"]])
    frame = frame.rename(columns={"gold_tokens": "gold tokens", "running_text": "running text"})
    caption = f"{model.path} on {test_part}: the accuracy on gold tokens"
    if model.from_text:
        yield Table("best-model", f"{caption}, and the F1 when it has to split the text itself.", frame)
    else:
        yield Table("best-model", f"{caption}.", frame.drop(columns="running text"))


def _on_checking(run: Run, model: OneModel) -> Iterator[str]:
    to_check = run.calibration.set_index(["task", "evaluation"])["to_check"]
    for task in (task for task in model.systems if task in run.best):
        evaluation = run.manifest.evaluations[run.best[task].evaluations[0]]
        if share := to_check.get((task, evaluation.name)):
            yield (
                f"To get 99% of the {'tags' if task.is_tagging else 'lemmas'} of {evaluation.test} right, "
                f"check the {ceil(round(share, 6))}% of the words that it is least sure of."
            )
