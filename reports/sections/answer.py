"""The first screen: which system to use, how good it is, and what it costs."""

import shlex
from collections.abc import Iterator, Sequence
from math import isnan

from evalkit.artifacts.manifest import BestModel
from evalkit.artifacts.run import Run
from evalkit.metrics.scoring import Score
from evalkit.metrics.significance import ALPHA
from evalkit.reports import figures
from evalkit.reports.blocks import Block, Card, Cards, Command, Figure, Paragraph
from evalkit.reports.comparison import Comparison
from evalkit.reports.sections import one_model
from evalkit.support.wording import duration, listing

TITLE = "The answer"


def blocks(run: Run, comparisons: Sequence[Comparison]) -> Iterator[Block]:
    """The run's warnings, the one best model, a recommendation for each task, and accuracy against time."""
    yield from _warnings(run)
    model = run.manifest.one_model
    recommendations, panels = [one_model.recommendation(run, model)] if model else [], {}
    for task, best in run.best.items():
        of_task = [comparison for comparison in comparisons if comparison.task == task]
        deciding = [
            comparison
            for comparison in of_task
            if comparison.evaluation_index in best.evaluations and best.system in comparison.outcomes
        ]
        recommendations.append(_recommendation(run, best, deciding, of_task))
        first = deciding[0]
        points = first.summary[["accuracy"]].assign(seconds=first.seconds).dropna()
        if len(points):
            panels[first.name] = points
    yield Cards(recommendations)
    if panels:
        caption = "Accuracy against time. No other system beats a filled point on both."
        yield Figure("accuracy-against-time", caption, figures.tradeoff(panels))


def _warnings(run: Run) -> Iterator[Block]:
    if run.manifest.note:
        yield Paragraph(run.manifest.note, is_warning=True)
    for system, error in dict.fromkeys((result.system, result.error) for result in run.failed):
        tasks = dict.fromkeys(result.task for result in run.failed if (result.system, result.error) == (system, error))
        yield Paragraph(f"{system} failed on {listing(list(tasks))}: {error}", is_warning=True)
    if run.waiting:
        systems = listing(list(dict.fromkeys(outcome.system for outcome in run.waiting)))
        yield Paragraph(f"This run is unfinished: results of {systems} are still missing.", is_warning=True)


def _recommendation(run: Run, best: BestModel, deciding: list[Comparison], of_task: list[Comparison]) -> Card:
    """`deciding` are the comparisons on which the best system was chosen, and `of_task` all those of its task."""
    first, task = deciding[0], deciding[0].task
    sentences = [
        *_on_accuracy(best, deciding),
        *_on_domain(best.system, first, of_task),
        *_on_effort(run, best, first),
        *_on_other_systems(run, best.system, deciding),
    ]
    overall = sum((comparison.matches[best.system].score() for comparison in deciding), Score())
    commands = []
    if best.path:
        scenario = str(run.folder / f"train-{task}.toml")
        commands = [
            Command("Annotate a text:", shlex.join(["evalkit", "tag", str(run.folder / best.path), "TEXT"])),
            Command(
                "Train it:", shlex.join(["evalkit", "train", best.system, "--scenario", scenario, "--out", "MODEL"])
            ),
        ]
    return Card(f"{task.description} ({task})", f"{best.system}: {overall.accuracy:.2f}%", sentences, commands)


def _on_accuracy(best: BestModel, deciding: list[Comparison]) -> Iterator[str]:
    evaluation = deciding[0].evaluation
    scores = [_with_interval(comparison, best.system) for comparison in deciding]
    domain = "in domain; texts of another kind will score lower" if evaluation.in_domain else "out of domain"
    yield f"{listing(scores)} ({domain})."
    if best.trainings > 1:
        yield f"Of {best.trainings} sets of training data, {evaluation.train} did best on this test data."


def _on_domain(system: str, first: Comparison, of_task: list[Comparison]) -> Iterator[str]:
    """How a score out of domain compares with that of the same training data in domain."""
    if first.evaluation.in_domain:
        return
    for comparison in of_task:
        evaluation = comparison.evaluation
        is_same_training = (evaluation.train, evaluation.map) == (first.evaluation.train, first.evaluation.map)
        if evaluation.in_domain and is_same_training and system in comparison.outcomes:
            drop = comparison.accuracy(system) - first.accuracy(system)
            yield f"That is {abs(drop):.1f} points {'below' if drop >= 0 else 'above'} its score in domain."
            return


def _on_effort(run: Run, best: BestModel, first: Comparison) -> Iterator[str]:
    if best.path:
        row = first.summary.loc[best.system].to_dict()
        speed = row["words"] / row["folds"] / max(row["tag_seconds"], 1e-6)
        rounded_speed = float(f"{speed:.2g}")
        yield f"It trains in {duration(row['train_seconds'])} and tags {rounded_speed:,.0f} words a second."
    calibrated = run.calibration.set_index(["task", "evaluation"])["to_check"]
    if to_check := calibrated.get((first.task, first.evaluation.name)):
        yield f"To reach 99%, check the {to_check:.0f}% of the words of which it is least sure."


def _on_other_systems(run: Run, system: str, deciding: list[Comparison]) -> Iterator[str]:
    first = deciding[0]
    facts = run.manifest.systems[first.task]
    if facts[system].is_vote and first.single_systems:
        single = first.single_systems[0]
        yield f"The best single system is {single}, with {first.accuracy(single):.2f}%."
    tied = [
        other
        for other in first.ranking
        if other != system
        and all(other in comparison.outcomes for comparison in deciding)
        and not any(_is_worse(comparison, other, system) for comparison in deciding)
    ]
    if tied:
        yield f"On these texts it cannot be told apart from {listing(tied)}."
        seconds = first.seconds.loc[[system, *tied]].dropna()
        if len(seconds) > 1:
            yield f"The fastest of these is {seconds.idxmin()} ({duration(seconds.min())})."
    elif len(first.ranking) > 1:
        where = " on at least one test corpus" if len(deciding) > 1 else ""
        yield f"On these texts every other system is significantly worse{where}."
    runner_up = first.ranking[1:2]
    if any(facts[name].has_network for name in (system, *tied, *runner_up)):
        yield "This rests on one seed of a network."


def _with_interval(comparison: Comparison, system: str) -> str:
    half = comparison.half_interval(system)
    interval = "in one held-out document" if isnan(half) else f"± {half:.2f}"
    return f"{comparison.accuracy(system):.2f}% {interval} on {comparison.evaluation.name}"


def _is_worse(comparison: Comparison, system: str, other: str) -> bool:
    ranks_lower = comparison.ranking.index(system) > comparison.ranking.index(other)
    return ranks_lower and comparison.p_value(system, other) < ALPHA
