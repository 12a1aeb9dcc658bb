"""The first screen: which system to use, how good it is, and what it costs."""

import shlex
from collections.abc import Iterator, Sequence
from math import isnan

from evalkit.artifacts.manifest import BestModel
from evalkit.artifacts.run import Run
from evalkit.metrics.scoring import Score
from evalkit.metrics.stats import ALPHA
from evalkit.reports import figures
from evalkit.reports.blocks import Block, Figure, Paragraph, Verdict, Verdicts
from evalkit.reports.comparison import Comparison
from evalkit.support.wording import duration, listing


def answer(run: Run, comparisons: Sequence[Comparison]) -> Iterator[Block]:
    if run.manifest.note:
        yield Paragraph(run.manifest.note, is_warning=True)
    for system, error in dict.fromkeys((outcome.system, outcome.error) for outcome in run.failed):
        tasks = dict.fromkeys(o.task for o in run.failed if (o.system, o.error) == (system, error))
        yield Paragraph(f"{system} failed on {listing(list(tasks))}: {error}", is_warning=True)
    if run.waiting:
        systems = listing(list(dict.fromkeys(outcome.system for outcome in run.waiting)))
        yield Paragraph(f"This run is unfinished: results of {systems} are still missing.", is_warning=True)
    verdicts, panels = [], {}
    for task, best in run.best.items():
        own = [comparison for comparison in comparisons if comparison.task == task]
        deciding = [
            comparison
            for comparison in own
            if comparison.index in best.evaluations and best.system in comparison.outcomes
        ]
        verdicts.append(_verdict(run, best, deciding, own))
        points = deciding[0].summary[["accuracy"]].assign(seconds=deciding[0].seconds).dropna()
        if len(points):
            panels[deciding[0].name] = points
    yield Verdicts(verdicts)
    if panels:
        caption = "Accuracy against time. No other system beats a filled point on both."
        yield Figure("accuracy-against-time", caption, figures.tradeoff(panels))


def _verdict(run: Run, best: BestModel, deciding: list[Comparison], comparisons: list[Comparison]) -> Verdict:
    first, system = deciding[0], best.system
    row, facts = first.summary.loc[system].to_dict(), run.manifest.systems[first.task]
    scores = [_with_interval(comparison, system) for comparison in deciding]
    domain = "in domain; texts of another kind will score lower" if first.evaluation.in_domain else "out of domain"
    sentences = [f"{listing(scores)} ({domain})."]
    if best.trainings > 1:
        sentences.append(
            f"Of {best.trainings} sets of training data, {first.evaluation.train} did best on this test data."
        )
    at_home = (
        c
        for c in comparisons
        if c.evaluation.in_domain and c.evaluation.map == first.evaluation.map and system in c.outcomes
    )
    if not first.evaluation.in_domain and (
        home := next((c for c in at_home if c.evaluation.train == first.evaluation.train), None)
    ):
        drop = home.accuracy(system) - row["accuracy"]
        sentences.append(f"That is {abs(drop):.1f} points {'below' if drop >= 0 else 'above'} its score in domain.")
    if best.path:
        speed = row["words"] / row["folds"] / max(row["tag_seconds"], 1e-6)
        sentences.append(
            f"It trains in {duration(row['train_seconds'])} and tags {float(f'{speed:.2g}'):,.0f} words a second."
        )
    calibrated = run.calibration.set_index(["task", "evaluation"])["to_check"]
    if to_check := calibrated.get((first.task, first.evaluation.name)):
        sentences.append(f"To reach 99%, check the {to_check:.0f}% of the words of which it is least sure.")
    if facts[system].is_vote and first.singles:
        single = first.singles[0]
        sentences.append(f"The best single system is {single}, with {first.accuracy(single):.2f}%.")
    level = [
        other
        for other in first.ranking
        if other != system
        and all(other in c.outcomes for c in deciding)
        and not any(_is_worse(c, other, system) for c in deciding)
    ]
    if level:
        sentences.append(f"On these texts it cannot be told apart from {listing(level)}.")
        costs = first.seconds.loc[[system, *level]].dropna()
        if len(costs) > 1:
            sentences.append(f"The fastest of these is {costs.idxmin()} ({duration(costs.min())}).")
    elif len(first.ranking) > 1:
        where = " on at least one test corpus" * (len(deciding) > 1)
        sentences.append(f"On these texts every other system is significantly worse{where}.")
    if any(facts[one].has_network for one in (system, *level, *first.ranking[1:2])):
        sentences.append("This rests on one seed of a network.")
    overall = sum((comparison.marks[system].score() for comparison in deciding), Score())
    commands = []
    if best.path:
        recipe = str(run.folder / f"train-{first.task}.toml")
        commands = [
            shlex.join(["evalkit", "tag", str(run.folder / best.path), "TEXT"]),
            shlex.join(["evalkit", "train", system, "--scenario", recipe, "--out", "MODEL"]),
        ]
    return Verdict(
        f"{first.task.description} ({first.task})", f"{system}: {overall.accuracy:.2f}%", sentences, commands
    )


def _with_interval(comparison: Comparison, system: str) -> str:
    half = comparison.half_interval(system)
    interval = "in one held-out document" if isnan(half) else f"± {half:.2f}"
    return f"{comparison.accuracy(system):.2f}% {interval} on {comparison.evaluation.name}"


def _is_worse(comparison: Comparison, system: str, other: str) -> bool:
    return comparison.p(system, other) < ALPHA and comparison.ranking.index(system) > comparison.ranking.index(other)
