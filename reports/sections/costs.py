"""Time and memory, and how the networks' training went."""

from collections.abc import Iterator, Sequence

from evalkit.artifacts.run import Run
from evalkit.contract import Details
from evalkit.reports import figures
from evalkit.reports.blocks import Block, Figure, Paragraph, Table
from evalkit.reports.comparison import Comparison
from evalkit.support.wording import counted, listing

TITLE = "Costs"
_MOST_PANELS = 6
_LAYER_NAMES = {"pos": "POS tags", "joint": "features", "lemma": "lemmas"}


def blocks(run: Run, comparisons: Sequence[Comparison]) -> Iterator[Block]:
    """A table of costs for each evaluation, and the networks' learning curves."""
    if not comparisons:
        return
    yield Paragraph(
        "Times are for one fold, and leave out compiling. A system that is made of others includes their time. A "
        "model that does several tasks shows its whole time under each. Memory is the most that training used."
    )
    names = {
        "train_seconds": "train, s", "load_seconds": "load, s", "tag_seconds": "tag, s",
        "peak_megabytes": "memory, MB", "model_megabytes": "model, MB",
    }  # fmt: skip
    for index, (name, rows) in enumerate(run.summary.groupby("evaluation", sort=False), 1):
        frame = rows.assign(peak_megabytes=rows["peak_megabytes"].round().astype("Int64"))
        frame = frame[["task", "system", *names]].rename(columns=names)
        yield Table(f"costs-{index}", f"Costs: {name}.", frame, group_columns=1, is_folded=index > 1)
    yield from _networks(comparisons)


def _networks(comparisons: Sequence[Comparison]) -> Iterator[Block]:
    networks = {}  # by model, since one model may serve several comparisons
    for comparison in comparisons:
        for system, (first_fold, *_) in comparison.outcomes.items():
            if first_fold.details.curve:
                networks[first_fold.model] = f"{system} for {comparison.evaluation.name}", first_fold.details
    panels: dict[str, dict[str, list[float]]] = {}
    for name, details in networks.values():
        if name in panels:
            namesakes = sum(other.startswith(name) for other in panels)
            name += f" ({namesakes + 1})"
        layers = listing([_LAYER_NAMES[layer] for layer in details.layers])
        machine = f"{details.device}, {details.precision}, {counted(details.threads, 'thread')}"
        yield Paragraph(
            f"{name}: learned from {layers} ({machine}). Epoch {details.epoch} of {len(details.curve)} was kept, "
            f"by {details.development_words:,} development words."
        )
        curves = _curves(details)
        if curves and len(panels) < _MOST_PANELS:
            panels[name] = curves
    if panels:
        yield Figure(
            "learning-curves",
            "Learning curves of the networks, on the first fold.",
            figures.learning_curves(panels),
        )


def _curves(details: Details) -> dict[str, list[float]]:
    """For each layer that was measured, its development accuracy after each epoch."""
    curves: dict[str, list[float]] = {}
    for epoch in details.curve:
        for layer, accuracy in (("pos", epoch.pos), ("joint", epoch.joint), ("lemma", epoch.lemma)):
            if accuracy is not None:
                curves.setdefault(layer, []).append(accuracy)
    return curves
