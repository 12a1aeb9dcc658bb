"""What would help most: a map, a sample of the user's texts, or more annotation. Each is a card with its commands."""

from collections.abc import Sequence
from dataclasses import replace

from evalkit.artifacts.manifest import SAMPLE_SCENARIO
from evalkit.artifacts.recommendation import Recommendation
from evalkit.artifacts.run import Run
from evalkit.reports.blocks import Card, Command
from evalkit.reports.comparison import Comparison, by_evaluation
from evalkit.reports.convention_map import ConventionMap, convention_map
from evalkit.reports.names import task_name
from evalkit.support import shell
from evalkit.support.wording import first_few, listing

_LARGE_SHARE = 0.25  # of a system's errors. A map that mends fewer helps less than annotation would.
_LEAST_GAIN = 0.05  # points
_MOST, _ALSO = "What would help most", "What would also help"

_Used = list[tuple[Comparison, str]]
"""Comparisons, each with the system that the run recommends there."""


def advice(run: Run, comparisons: Sequence[Comparison], model: Recommendation) -> list[Card]:
    """The cards, the most helpful first. They speak of the test data out of domain, if the run has any."""
    index = model.evaluation if run.across_domains is None else run.across_domains
    of_evaluation = by_evaluation(comparisons)[index]
    used = _with_best_system(of_evaluation, model)
    annotate = _more_annotation(run, used) if run.across_domains is None else _sample(run, comparisons, used)
    found = convention_map(of_evaluation)
    if not found or all(found.gain(comparison, system) < _LEAST_GAIN for comparison, system in used):
        return [annotate]
    first, second = annotate, _map(run, found, used)
    if any(found.gain(one, system) > _LARGE_SHARE * (100 - one.accuracy(system)) for one, system in used):
        first, second = second, first
    return [first, replace(second, label=_ALSO)]


def _with_best_system(comparisons: Sequence[Comparison], model: Recommendation) -> _Used:
    """An evaluation's comparison of tags and that of lemmas, where possible for the model's own tasks."""
    by_kind: dict[bool, Comparison] = {}
    for comparison in sorted(comparisons, key=lambda comparison: comparison.task not in model.systems):
        by_kind.setdefault(comparison.task.is_tagging, comparison)
    used = []
    for comparison in (one for one in comparisons if one in by_kind.values()):
        best = comparison.run.best[comparison.task].system
        used.append((comparison, best if best in comparison.outcomes else comparison.ranking[0]))
    return used


def _map(run: Run, found: ConventionMap, used: _Used) -> Card:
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
    return Card(_MOST, "Use a map of the conventions", sentences, commands)


def map_commands(run: Run, found: ConventionMap) -> list[Command]:
    """To score with a map, and to train with it. There are none where the option would replace the maps that the
    scenario's evaluations have for themselves."""
    scenario = run.manifest.scenario
    keys_of_evaluations = {key for evaluation in scenario.get("evaluations", ()) for key in evaluation}

    def command(label: str, key: str, option: str) -> Command:
        maps = _each(option, [*scenario.get(key, ()), found.path])
        words = ["evalkit", "run", "--scenario", run.manifest.scenario_file, *maps, "--out", "mapped"]
        return Command(label, shell.command(words))

    if "score_map" in keys_of_evaluations:
        return []
    commands = [command("Score the same models with it:", "score_map", "--score-map")]
    # After a scoring map, the tags have names that training never sees.
    if "map" not in keys_of_evaluations and "score_map" not in scenario:
        commands.append(command("Or train with it, so that the models follow one convention:", "map", "--map"))
    return commands


def _each(option: str, values: Sequence[str]) -> list[str]:
    return [word for value in values for word in (option, value)]


def _sample(run: Run, comparisons: Sequence[Comparison], used: _Used) -> Card:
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
        label = f"Measure the gain, with {evaluation.test} as the sample:"
        commands = [Command(label, f"evalkit run --scenario {SAMPLE_SCENARIO} --out with-sample")]
    else:
        commands = [Command("Measure the gain, with your own files:", "evalkit run --corpus SAMPLE --train CORPUS")]
    if not run.manifest.scenario.get("unlabelled"):
        sentences.append("Until you have them, plain texts of that kind help with the new words.")
        again = ["evalkit", "run", "--scenario", run.manifest.scenario_file, "--unlabelled", "TEXTS"]
        commands.append(Command("Or learn from unannotated texts:", shell.command([*again, "--out", "with-texts"])))
    return Card(_MOST, "Train on a sample of your texts", sentences, commands)


def _loss_out_of_domain(across: Comparison, system: str, comparisons: Sequence[Comparison]) -> float:
    """The points by which a system scores higher in the domain of its training data; 0 if it was not tested there."""
    training = across.task, across.evaluation.train, across.evaluation.map
    for comparison in comparisons:
        evaluation = comparison.evaluation
        is_same_training = (comparison.task, evaluation.train, evaluation.map) == training
        if evaluation.in_domain and is_same_training and system in comparison.outcomes:
            return comparison.accuracy(system) - across.accuracy(system)
    return 0


def _more_annotation(run: Run, used: _Used) -> Card:
    commands, model = [], run.manifest.one_model
    if model:
        select = shell.command(["evalkit", "select", model.path, "TEXTS", "--words", 2000, "-o", "todo.xlsx"])
        commands.append(Command("Choose the sentences of your texts that will teach it most:", select))
    if model and model.to_train:
        evaluation = run.manifest.evaluations[model.evaluation]
        names = dict.fromkeys(one.name for one in run.manifest.corpora if evaluation.trains_on(one.name))
        # The last corpus sets the conventions, and the newest corrections must not be relabelled.
        data = _each("--train", [*sorted(names, key=lambda name: name == evaluation.test), "todo.xlsx"])
        train = ["evalkit", "train", model.to_train, "--scenario", "train-best.toml", *data, "--out", "better"]
        commands.append(Command("Correct them, and train again:", shell.command(train)))
    sentences = [_on_unknown_words(used)]
    if not run.manifest.scenario.get("unlabelled"):
        sentences.append("Unannotated texts can help with new words too: give them to a run as --unlabelled.")
    return Card(_MOST, "Annotate more text", sentences, commands)


def _on_unknown_words(used: _Used) -> str:
    comparison, system = used[0]
    unknown, wrong = comparison.test_data.oov(comparison.task.layer), comparison.wrong(system)
    share = unknown[comparison.gold.annotated].mean()
    sentence = f"{share:.0%} of the test words are new to the model."
    if share and len(wrong):
        errors = "wrong tags" if comparison.task.is_tagging else "wrong lemmas"
        sentence += f" They account for {unknown[wrong].mean():.0%} of its {errors}."
    return sentence
