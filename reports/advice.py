"""What would help most: a map, a sample of the user's texts, or more annotation. Each is a card with its commands."""

import shlex
from collections.abc import Iterator, Sequence

from evalkit.artifacts.manifest import SAMPLE_SCENARIO
from evalkit.artifacts.recommendation import Recommendation
from evalkit.artifacts.run import Run
from evalkit.reports.blocks import Card, Command
from evalkit.reports.comparison import Comparison, by_evaluation
from evalkit.reports.convention_map import ConventionMap, convention_map
from evalkit.reports.names import task_name
from evalkit.support.wording import first_few, listing

_LARGE_SHARE = 0.25  # of a system's errors. A map that mends fewer helps less than annotation would.
_LEAST_GAIN = 0.05  # points


def advice(run: Run, comparisons: Sequence[Comparison], model: Recommendation) -> list[Card]:
    """The cards, the most helpful first. They speak of the test data out of domain, if the run has any."""
    index = model.evaluation if run.across_domains is None else run.across_domains
    of_evaluation = by_evaluation(comparisons)[index]
    used = _with_best_system(of_evaluation, model)
    found = convention_map(of_evaluation)
    mends_much = found and any(
        found.gain(one, system) > _LARGE_SHARE * (100 - one.accuracy(system)) for one, system in used
    )
    labels = ["What would help most", "What would also help"]
    if mends_much:
        labels.reverse()
    annotate = _more_annotation if run.across_domains is None else _sample
    cards = [annotate(labels[0], run, comparisons, used)]
    if found and any(found.gain(one, system) >= _LEAST_GAIN for one, system in used):
        cards.insert(0 if mends_much else 1, _map(labels[1], run, found, used))
    return cards


_Used = list[tuple[Comparison, str]]


def _with_best_system(comparisons: Sequence[Comparison], model: Recommendation) -> _Used:
    """An evaluation's comparisons of tags and of lemmas, each with the system that the run recommends there."""
    by_kind: dict[bool, Comparison] = {}
    for comparison in sorted(comparisons, key=lambda comparison: comparison.task not in model.systems):
        by_kind.setdefault(comparison.task.is_tagging, comparison)
    used = []
    for comparison in (one for one in comparisons if one in by_kind.values()):
        best = comparison.run.best[comparison.task].system
        used.append((comparison, best if best in comparison.outcomes else comparison.ranking[0]))
    return used


def _map(label: str, run: Run, found: ConventionMap, used: _Used) -> Card:
    gains = [
        f"{gain:.1f} points on {task_name(run, comparison.task)}"
        for comparison, system in used
        if (gain := found.gain(comparison, system)) >= _LEAST_GAIN
    ]
    sentences = [
        f"The training and the test data follow different conventions, which costs {listing(gains)}.",
        f"This map {first_few(found.entries, 4)}.",
        "It was made from the test part, so say so if you publish its scores.",
    ]
    commands = map_commands(run, found)[:1]
    if not commands:
        sentences.append("Add it to this evaluation's score_map in your scenario.")
    return Card(label, "Use a map of the conventions", sentences, commands)


def map_commands(run: Run, found: ConventionMap) -> list[Command]:
    """To score with a map, and to train with it. There are none where the option would replace the maps that the
    scenario's evaluations have for themselves."""
    scenario = run.manifest.scenario

    def command(label: str, key: str) -> Iterator[Command]:
        if not any(key in evaluation for evaluation in scenario.get("evaluations", ())):
            options = [
                word for name in (*scenario.get(key, ()), found.path) for word in (f"--{key.replace('_', '-')}", name)
            ]
            yield Command(
                label,
                shlex.join(["evalkit", "run", "--scenario", run.manifest.scenario_file, *options, "--out", "mapped"]),
            )

    commands = list(command("Score the same models with it:", "score_map"))
    if commands and "score_map" not in scenario:  # else it has the names that the tags get only when they are scored
        commands += command("Or train with it, so that the models follow one convention:", "map")
    return commands


def _sample(label: str, run: Run, comparisons: Sequence[Comparison], used: _Used) -> Card:
    evaluation = used[0][0].evaluation
    losses = [
        f"{loss:.1f} points on {task_name(run, comparison.task)}"
        for comparison, system in used
        if (loss := _loss_out_of_domain(comparison, system, comparisons)) >= _LEAST_GAIN
    ]
    sentences = [
        f"On {evaluation.test}, the systems lose {listing(losses)} against their scores in domain."
        if losses
        else _on_unknown_words(used),
        "Even 2,000 annotated words of the new kind often help more than another system would.",
    ]
    if (run.folder / SAMPLE_SCENARIO).is_file():
        command = Command(
            f"Measure the gain, with {evaluation.test} as the sample:",
            f"evalkit run --scenario {SAMPLE_SCENARIO} --out with-sample",
        )
    else:
        command = Command(
            "Measure the gain, with your sample and your training data:", "evalkit run --corpus SAMPLE --train CORPUS"
        )
    return Card(label, "Train on a sample of your texts", sentences, [command])


def _loss_out_of_domain(across: Comparison, system: str, comparisons: Sequence[Comparison]) -> float:
    """The points by which a system scores higher in the domain of its training data; 0 if it was not tested there."""
    training = across.task, across.evaluation.train, across.evaluation.map
    for comparison in comparisons:
        evaluation = comparison.evaluation
        is_same_training = (comparison.task, evaluation.train, evaluation.map) == training
        if evaluation.in_domain and is_same_training and system in comparison.outcomes:
            return comparison.accuracy(system) - across.accuracy(system)
    return 0


def _more_annotation(label: str, run: Run, comparisons: Sequence[Comparison], used: _Used) -> Card:
    commands, model = [], run.manifest.one_model
    if model:
        select = f"evalkit select {model.path} TEXTS --words 2000 -o todo.xlsx"
        commands.append(Command("Choose the sentences of your texts that will teach it most:", select))
    if model and model.to_train:
        trained_on = run.manifest.evaluations[model.evaluation].train
        names = dict.fromkeys(corpus.name for corpus in run.manifest.corpora if f"+{corpus.name}+" in f"+{trained_on}+")
        data = [word for name in (*sorted(names, key=trained_on.rindex), "todo.xlsx") for word in ("--train", name)]
        train = ["evalkit", "train", model.to_train, "--scenario", "train-best.toml", *data, "--out", "better"]
        commands.append(Command("Correct them, and train again:", shlex.join(train)))
    return Card(label, "Annotate more text", [_on_unknown_words(used)], commands)


def _on_unknown_words(used: _Used) -> str:
    comparison, system = used[0]
    unknown, wrong = comparison.test_data.oov(comparison.task.layer), comparison.wrong(system)
    share = unknown[comparison.gold.annotated].mean()
    errors = (
        f", and they make {unknown[wrong].mean():.0%} of the errors in {task_name(comparison.run, comparison.task)}"
        if share and len(wrong)
        else ""
    )
    return f"The training data lacks the forms of {share:.0%} of the test words{errors}."
