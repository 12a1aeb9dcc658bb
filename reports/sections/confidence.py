"""How far the best models' confidence can be trusted, and how much a corrector must check."""

from collections.abc import Iterator, Sequence

import pandas as pd

from evalkit.artifacts.run import Run
from evalkit.metrics.calibration import ReliabilityCurve, after_checking, reliability_curve
from evalkit.reports import figures
from evalkit.reports.blocks import Block, Figure, Paragraph, Table
from evalkit.reports.comparison import Comparison
from evalkit.support.arrays import Array

TITLE = "Confidence"
_FEWEST_WORDS_IN_BIN = 10


def blocks(run: Run, comparisons: Sequence[Comparison]) -> Iterator[Block]:
    """The calibration of each task's best system, its reliability diagram, and accuracy against coverage."""
    if not len(run.calibration):
        return
    yield Paragraph(
        "A model can say how sure it is of each word (evalkit tag --confidence). This section checks that on the first "
        "fold's test part: of the words of which it is 80% sure, 80% should be right. The calibration error is the "
        "average gap between the two, in points. Out of domain, a model is usually too sure."
    )
    names = {
        "confidence": "mean confidence",
        "calibration_error": "calibration error",
        "to_check": "% to check for 99%",
    }
    frame = run.calibration.assign(in_domain=run.calibration["in_domain"].map({True: "in", False: "out"}))
    frame = frame[["task", "system", "evaluation", "in_domain", "accuracy", *names]]
    yield Table(
        "calibration",
        "How true the confidence is, and how many words to check.",
        frame.rename(columns=names | {"in_domain": "domain"}),
        group_columns=2,
    )
    yield from _reliability(run)
    yield _coverage(run)


def _reliability(run: Run) -> Iterator[Block]:
    panels: dict[str, dict[str, ReliabilityCurve]] = {}
    rows = []
    for model, evaluation, confidence, right in _confidences(run):
        curve = reliability_curve(confidence, right)
        bins = zip(100 * curve.confidence, 100 * curve.accuracy, curve.words, strict=True)
        rows += [(model, evaluation, *values) for values in bins]
        is_drawn = curve.words >= _FEWEST_WORDS_IN_BIN
        if is_drawn.any():
            panels.setdefault(model, {})[evaluation] = ReliabilityCurve(*(values[is_drawn] for values in curve))
    if panels:
        caption = (
            "Accuracy against confidence, in ten bins. Below the diagonal, a system is too sure. "
            f"Bins of fewer than {_FEWEST_WORDS_IN_BIN} words are not drawn."
        )
        yield Figure("reliability", caption, figures.reliability_diagram(panels))
    frame = pd.DataFrame(rows, columns=["model", "evaluation", "mean confidence", "accuracy", "words"])
    caption = "Every bin of confidence, with its words."
    yield Table("reliability", caption, frame, group_columns=2, is_folded=True, is_printed=False)


def _coverage(run: Run) -> Figure:
    panels: dict[str, dict[str, Array]] = {}
    for model, evaluation, confidence, right in _confidences(run):
        panels.setdefault(model, {})[evaluation] = after_checking(confidence, right)
    caption = "The accuracy after someone has corrected the least certain words. The line marks 99%."
    return Figure("accuracy-against-coverage", caption, figures.coverage(panels))


def _confidences(run: Run) -> Iterator[tuple[str, str, Array, Array]]:
    """For each calibrated model and evaluation: their names, each word's confidence, and whether it is right."""
    for calibration in run.manifest.calibrations:
        if calibration.confidence:
            evaluation = run.manifest.evaluations[calibration.evaluation]
            yield f"{calibration.system}, {calibration.task}", evaluation.name, *run.confidence(calibration)
