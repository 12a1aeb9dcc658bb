"""The first screen: the one model to use. Then its fast alternative, and what would help most."""

from collections.abc import Iterator, Sequence
from math import isnan

from evalkit.artifacts.manifest import ALL_LAYERS, FAST_SCENARIO
from evalkit.artifacts.recommendation import TAG_AND_LEMMA, Recommendation, what_it_adds
from evalkit.artifacts.run import Run
from evalkit.reports.advice import advice
from evalkit.reports.blocks import Block, Card, Cards, Command, Paragraph
from evalkit.reports.comparison import Comparison, by_evaluation
from evalkit.reports.names import layer_name, members_of, task_name
from evalkit.support import shell
from evalkit.support.wording import counted, duration, listing

TITLE = "The answer"


def blocks(run: Run, comparisons: Sequence[Comparison]) -> Iterator[Block]:
    """The model's card comes before the failures, whose messages may be long."""
    if run.manifest.note:
        yield Paragraph(run.manifest.note, is_warning=True)
    if model := run.recommended:
        yield Cards([_model_to_use(run, model, comparisons)], is_main=True)
    yield from _warnings(run)
    if model:
        yield Cards([*_fast_alternative(run, model), *advice(run, comparisons, model)])


def _warnings(run: Run) -> Iterator[Block]:
    for system, error in dict.fromkeys((result.system, result.error) for result in run.failed):
        tasks = dict.fromkeys(result.task for result in run.failed if (result.system, result.error) == (system, error))
        yield Paragraph(f"{system} failed on {listing(list(tasks))}: {error}", is_warning=True)
    if run.waiting:
        systems = listing(list(dict.fromkeys(outcome.system for outcome in run.waiting)))
        yield Paragraph(f"This run is unfinished: results of {systems} are still missing.", is_warning=True)


def _model_to_use(run: Run, model: Recommendation, comparisons: Sequence[Comparison]) -> Card:
    label = "The model to use"
    if run.waiting or run.failed:
        label += ", of those that have finished"
    sentences = [
        _on_test_data(run, model, comparisons),
        *_on_intervals(run, model, comparisons),
        *_on_flattery(run, model, comparisons),
        *_on_other_domain(run, model, comparisons),
        *_on_votes(run, model),
    ]
    if model.seconds is None:
        sentences.append("It ran elsewhere, so this run has no model of it and does not know its cost.")
    else:
        size = f"{model.megabytes:,.0f}" if (model.megabytes or 0) >= 1 else "under 1"
        sentences.append(f"Training and testing it takes {duration(model.seconds)}, and it needs {size} MB of disk.")
    return Card(label, model.name, sentences, list(_tag_commands(run, model)), _scores(run, model))


def _scores(run: Run, model: Recommendation) -> list[tuple[str, str]]:
    names = {"joint": "with features", ALL_LAYERS: TAG_AND_LEMMA}
    return [(names.get(layer) or layer_name(run, layer), f"{score:.2f}%") for layer, score in model.accuracy.items()]


def _on_intervals(run: Run, model: Recommendation, comparisons: Sequence[Comparison]) -> Iterator[str]:
    intervals = [
        f"±\u00a0{half:.1f} points on {task_name(run, one.task)}"
        for one in by_evaluation(comparisons)[model.evaluation]
        if (system := model.systems.get(one.task)) in one.outcomes and not isnan(half := one.half_interval(system))
    ]
    if intervals:
        yield f"The 95% interval is {listing(intervals)}."


def _on_votes(run: Run, model: Recommendation) -> Iterator[str]:
    votes = [(task, system) for task, system in model.systems.items() if run.manifest.systems[task][system].is_vote]
    if len(votes) == 1:
        task, system = votes[0]
        yield f"{system} is a majority vote of {members_of(run, task, system)}."
    elif votes:
        yield "A vote gives each word the majority answer of several systems."


def _on_test_data(run: Run, model: Recommendation, comparisons: Sequence[Comparison]) -> str:
    evaluation = run.manifest.evaluations[model.evaluation]
    scored = max(int(one.gold.annotated.sum()) for one in by_evaluation(comparisons)[model.evaluation])
    tested = f"That is its accuracy on {counted(scored, 'word')} of {evaluation.test}"
    if evaluation.train != evaluation.test:
        tested += f", after training on {evaluation.train}"
    mapped = f", with the map {evaluation.map}" if evaluation.map else ""
    warning = " Texts of another kind will score lower." if run.across_domains is None else ""
    return f"{tested} ({'in' if evaluation.in_domain else 'out of'} domain){mapped}.{warning}"


def _on_flattery(run: Run, model: Recommendation, comparisons: Sequence[Comparison]) -> Iterator[str]:
    biases = [
        comparison.flattery(model.systems[comparison.task])
        for comparison in comparisons
        if comparison.task in model.systems
        and comparison.evaluation_index == model.evaluation == run.best[comparison.task].evaluations[0]
    ]
    if any(biases):
        yield f"It was chosen on these words, which flatters it by about {max(biases):.1f} points."


def _on_other_domain(run: Run, model: Recommendation, comparisons: Sequence[Comparison]) -> Iterator[str]:
    """The scores on a second test corpus that decided. It may be the only one out of domain, if features cannot be
    scored there."""
    deciding = (index for best in run.best.values() for index in best.evaluations if index != model.evaluation)
    index = next((index for index in deciding if not run.manifest.evaluations[index].in_domain), None)
    if index is None:
        return
    across = by_evaluation(comparisons)[index]
    system_for = {task.is_tagging: system for task, system in model.systems.items()}
    scores = [
        f"{comparison.accuracy(system):.2f}% on {task_name(run, comparison.task)}"
        for comparison in across
        if (system := system_for.get(comparison.task.is_tagging)) in comparison.outcomes
        and not comparison.task.by_category
    ]
    if scores:
        yield f"On {across[0].evaluation.test} (out of domain), its systems get {listing(scores)}."


def _tag_commands(run: Run, model: Recommendation) -> Iterator[Command]:
    saved = run.manifest.one_model
    if saved and saved.systems == model.systems:
        yield Command(
            "In this report's folder, annotate a file TEXT:",
            shell.command(["evalkit", "tag", saved.path, "TEXT", "-o", "tagged.conllu"]),
        )
        return
    for task in model.systems:  # the first release saved a model for each task only
        if path := run.best[task].path:
            label = f"In this report's folder, add the {what_it_adds(task)} to a file TEXT:"
            yield Command(label, shell.command(["evalkit", "tag", path, "TEXT", "-o", f"{task}.conllu"]))


def _fast_alternative(run: Run, model: Recommendation) -> Iterator[Card]:
    label, fast, saved = "The fast alternative", run.fast, run.manifest.one_model
    if model.seconds is None:
        return
    if not fast or fast.seconds is None:
        yield Card(label, "There is none", ["No other model of this run would save much time."])
        return
    changes = [
        f"{fast.accuracy[task.layer]:.2f}% on {task_name(run, task)}"
        for task in fast.systems
        if task.layer in fast.accuracy
    ]
    sentences = [
        f"Training and testing it takes {duration(fast.seconds)} instead of {duration(model.seconds)}.",
        f"On the same words it gets {listing(changes)}.",
    ]
    commands = []
    if saved and saved.to_train_fast:
        train = ["evalkit", "train", saved.to_train_fast, "--scenario", FAST_SCENARIO, "--out", "fast"]
        commands.append(Command("Train it on all the data:", shell.command(train)))
    yield Card(label, fast.name, sentences, commands)
