"""How far the best models' confidence can be trusted, and how much a corrector must check."""

from collections.abc import Iterator, Sequence

from evalkit.artifacts.run import Run
from evalkit.metrics import stats
from evalkit.reports import figures
from evalkit.reports.blocks import Block, Figure, Paragraph, Table
from evalkit.reports.comparison import Comparison
from evalkit.support.arrays import Array


def confidence(run: Run, comparisons: Sequence[Comparison]) -> Iterator[Block]:
    if not len(run.calibration):
        return
    yield Paragraph(
        "Each task's best system says how sure it is of each word (evalkit tag --confidence). That is calibrated on "
        "development data and measured here on the first fold's test part. The calibration error is the mean gap "
        "between confidence and accuracy, in points. Out of domain, a system is usually too sure."
    )
    names = {
        "confidence": "mean confidence",
        "calibration_error": "calibration error",
        "to_check": "% to check for 99%",
    }
    frame = run.calibration.assign(in_domain=run.calibration["in_domain"].map({True: "in", False: "out"}))
    frame = frame[["task", "system", "evaluation", "in_domain", "accuracy", *names]]
    yield Table("calibration", "Calibration.", frame.rename(columns=names | {"in_domain": "domain"}), groups=2)
    panels: dict[str, dict[str, Array]] = {}
    for one in run.manifest.calibrations:
        if one.confidence:
            curves = panels.setdefault(f"{one.system}, {one.task}", {})
            curves[run.manifest.evaluations[one.evaluation].name] = stats.after_checking(*run.confidence(one))
    caption = "Accuracy against coverage: the text after a corrector has checked some of it. The line marks 99%."
    yield Figure("accuracy-against-coverage", caption, figures.coverage(panels))
