"""The figures, as SVG whose text stays text, in colours that colour-blind readers can tell apart.

seaborn is always given the axes to draw on, so pyplot opens no figure and chooses no backend.
"""

import warnings
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from io import StringIO
from math import ceil
from textwrap import fill
from typing import Any, ParamSpec

import matplotlib
import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from evalkit.metrics.calibration import TARGET_ACCURACY, ReliabilityCurve
from evalkit.reports.blocks import visible
from evalkit.support.arrays import Array

Arguments = ParamSpec("Arguments")
_WIDTH = 7.0  # inches
_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#000000")  # Okabe and Ito's
_BLUE, _ORANGE, *_ = _COLOURS
_GREY = "#777777"
_LINE_STYLES = ("-", "--", "-.", ":")
_MARKERS = ("o", "s", "^", "D")
_LAYERS = ("pos", "joint", "lemma")
_TAGS_IN_GRAPH = 10
_FAINTEST_EDGE = 0.04  # of the most frequent confusion
_TITLE_WIDTH = 38  # characters
_LEAST_SPAN = 5  # points, on an axis of accuracy
_STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "evalkit",
    "text.parse_math": False,
    "text.usetex": False,
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "font.size": 8.5,
    "axes.titlesize": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
}


def _as_svg(draw: Callable[Arguments, Figure]) -> Callable[Arguments, str]:
    """Make a function that draws a figure return it as SVG. The style holds only during the call."""

    @wraps(draw)
    def svg(*args: Arguments.args, **kwargs: Arguments.kwargs) -> str:
        with matplotlib.rc_context(_STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
            warnings.filterwarnings("ignore", ".*(missing from font|does not support)")  # the viewer's fonts set it
            file = StringIO()
            draw(*args, **kwargs).savefig(
                file,
                format="svg",
                bbox_inches="tight",
                metadata={"Date": None, "Creator": None, "Format": None, "Type": None},
            )
        document = file.getvalue()
        return document[document.index("<svg") :]

    return svg


def _panels(count: int, height: float, most_columns: int = 2) -> tuple[Figure, list[Axes]]:
    """A figure with a grid of so many panels, each `height` inches high."""
    columns = min(count, most_columns)
    rows = ceil(count / columns)
    figure = Figure((_WIDTH if columns > 1 else 0.8 * _WIDTH, height * rows), layout="constrained")
    figure.set_layout_engine("constrained", hspace=0.1, wspace=0.06)
    return figure, [figure.add_subplot(rows, columns, number) for number in range(1, count + 1)]


def _title(text: str) -> str:
    """In lines that fit a panel. A long one loses its middle, since the task comes last."""
    text = visible(text)
    return fill(
        text if len(text) <= 2 * _TITLE_WIDTH else f"{text[:_TITLE_WIDTH]}…{text[-_TITLE_WIDTH:]}", _TITLE_WIDTH
    )


def _nth(styles: Sequence[str], index: int) -> str:
    """The style of the curve with this index. The styles repeat when they run out."""
    return styles[index % len(styles)]


def _curve(axes: Axes, x: Array, y: Array, **style: Any) -> None:
    """Draw the points as they are. seaborn averages nothing and bootstraps no band, so the result never varies."""
    sns.lineplot(x=x, y=y, ax=axes, estimator=None, errorbar=None, sort=False, legend=False, markeredgewidth=0, **style)


def _widen_accuracy_axis(axes: Axes) -> None:
    """Span at least a few points, so that a trifling difference is not drawn as a cliff."""
    low, high = axes.get_ylim()
    if high - low < _LEAST_SPAN:
        low = np.clip((low + high - _LEAST_SPAN) / 2, 0, max(high, 100) - _LEAST_SPAN)
        axes.set_ylim(low, low + _LEAST_SPAN)


@_as_svg
def tradeoff(panels: Mapping[str, pd.DataFrame]) -> Figure:
    """Accuracy against time, with the Pareto front.

    Each panel's frame has `seconds`, `accuracy` and half its `interval`, by system."""
    most_systems = max(map(len, panels.values()))
    height = max(2.25, 0.6 + 0.15 * most_systems)
    figure, grid = _panels(len(panels), height, most_columns=2 if most_systems <= 12 else 1)
    for axes, (title, systems) in zip(grid, panels.items(), strict=True):
        points = systems.assign(seconds=systems["seconds"].clip(lower=0.01))
        points = points.sort_values(["seconds", "accuracy"], ascending=[True, False])
        seconds, accuracy = points["seconds"], points["accuracy"]
        is_on_front = accuracy > accuracy.cummax().shift(fill_value=-1)
        front = seconds[is_on_front].to_numpy(), accuracy[is_on_front].to_numpy()
        _curve(axes, *front, marker="o", markersize=7, color=_BLUE, drawstyle="steps-post", linewidth=1)
        axes.plot(seconds[~is_on_front], accuracy[~is_on_front], "o", color=_GREY, markerfacecolor="white", zorder=1.5)
        lowest, highest = ((accuracy + sign * points["interval"].fillna(0)).clip(0, 100) for sign in (-1, 1))
        axes.vlines(seconds, lowest, highest, color=_GREY, linewidth=0.8, zorder=1)
        axes.set(xscale="log", title=_title(title), xlabel="seconds to train and tag", ylabel="accuracy, %")
        axes.set_xlim(min(seconds.min() / 2, max(seconds.max() / 100, 0.005)), seconds.max() * 2)
        axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        axes.xaxis.set_minor_formatter(NullFormatter())
        axes.margins(y=0.1)
        _widen_accuracy_axis(axes)
        _label_at_the_side(axes, points, is_on_front)
    return figure


def _label_at_the_side(axes: Axes, points: pd.DataFrame, is_on_front: pd.Series) -> None:
    """Names stand in a column on the right, pushed apart, so that they never cover each other."""
    low, high = axes.get_ylim()
    ranked = points.sort_values("accuracy", ascending=False)
    step = min(0.09, 1 / len(ranked))
    heights = ((ranked["accuracy"] - low) / (high - low)).to_numpy().copy()
    for rank in range(1, len(heights)):
        heights[rank] = min(heights[rank], heights[rank - 1] - step)
    heights = np.maximum(heights, step * np.arange(len(heights))[::-1])
    line = {"arrowstyle": "-", "color": "#cccccc", "lw": 0.6, "relpos": (0, 0.5), "shrinkB": 4}
    for name, seconds, accuracy, height in zip(
        ranked.index, ranked["seconds"], ranked["accuracy"], heights, strict=True
    ):
        axes.annotate(
            visible(name, 20),
            xy=(seconds, accuracy),
            xytext=(1.03, height),
            textcoords="axes fraction",
            va="center",
            color=_BLUE if is_on_front[name] else "#444444",
            weight="bold" if is_on_front[name] else "normal",
            arrowprops=line,
            zorder=1,
        )


@_as_svg
def heatmap(values: pd.DataFrame, *, digits: int = 1, xlabel: str = "", ylabel: str = "") -> Figure:
    """A frame of numbers, where darker is larger and NaN is blank. Each cell has its number, so there is no bar."""
    cell_width = min(0.76, 5.6 / len(values.columns))  # inches
    figure = Figure((cell_width * len(values.columns), 0.25 * len(values)))
    axes = figure.add_axes((0, 0, 1, 1))
    numbers = values.to_numpy(float)
    darkest = max(np.nan_to_num(numbers).max(), 1e-9)
    sns.heatmap(
        numbers,
        ax=axes,
        cmap="Blues",
        vmin=0,
        vmax=darkest,
        cbar=False,
        linewidths=0.5,
        annot=np.array([[f"{number:.{digits}f}".replace("-", "−") for number in row] for row in numbers]),
        fmt="",
        annot_kws={"size": min(8, 22 * cell_width), "in_layout": False},
        xticklabels=False,  # seaborn would set long names upright, so they are set below
        yticklabels=False,
    )
    for text, number in zip(axes.texts, numbers[~np.isnan(numbers)], strict=True):
        text.set_color("white" if number > 0.6 * darkest else "black")  # seaborn's white is faint on middle blues
    names = [visible(str(name), 32) for name in values.columns]
    names_fit = max(map(len, names)) <= 13.5 * cell_width  # characters to the inch
    slant: dict[str, Any] = {} if names_fit else {"rotation": 40, "ha": "left", "rotation_mode": "anchor"}
    axes.xaxis.tick_top()
    axes.xaxis.set_label_position("top")
    axes.set_xticks(np.arange(len(names)) + 0.5, names, **slant)
    axes.set_yticks(np.arange(len(values)) + 0.5, [visible(str(name), 48) for name in values.index], rotation=0)
    axes.set(xlabel=xlabel, ylabel=ylabel, frame_on=False)
    axes.tick_params(length=0)
    return figure


@_as_svg
def error_graph(errors: Counter[tuple[str, str]]) -> Figure:
    """From counts of (gold, predicted): the ten gold tags with most errors above, the ten wrong answers below."""
    figure = Figure((_WIDTH, 1.9))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(-0.6, _TAGS_IN_GRAPH - 0.4), ylim=(-0.1, 1.1))
    axes.set_axis_off()
    by_gold: Counter[str] = Counter()
    by_predicted: Counter[str] = Counter()
    for (gold, predicted), count in errors.items():
        by_gold[gold] += count
        by_predicted[predicted] += count
    gold_x = _row_of_tags(axes, by_gold, is_gold=True)
    predicted_x = _row_of_tags(axes, by_predicted, is_gold=False)
    edges = [
        (gold_x[gold], predicted_x[predicted], count)
        for (gold, predicted), count in errors.most_common()
        if gold in gold_x and predicted in predicted_x
    ]
    highest_count = max((count for _, _, count in edges), default=1)
    for top_x, bottom_x, count in reversed(edges):
        weight = count / highest_count
        if weight >= _FAINTEST_EDGE:
            axes.plot([top_x, bottom_x], [1, 0], color="#333333", linewidth=0.4 + 5 * weight, alpha=0.2 + 0.6 * weight)
    return figure


def _row_of_tags(axes: Axes, errors: Counter[str], *, is_gold: bool) -> dict[str, float]:
    """Draw the upper or the lower row of an error graph, and return each tag's x."""
    y, outward, colour = (1, 1, _BLUE) if is_gold else (0, -1, _ORANGE)
    tags = [tag for tag, _ in errors.most_common(_TAGS_IN_GRAPH)]
    margin = (_TAGS_IN_GRAPH - len(tags)) / 2
    x_of = {tag: margin + index for index, tag in enumerate(tags)}
    is_slanted = max(map(len, tags)) > 8
    separator = "  " if is_slanted else "\n"
    shares = np.array([errors[tag] for tag in tags]) / errors.total()
    axes.scatter(list(x_of.values()), [y] * len(tags), s=20 + 500 * shares, color=colour, zorder=3, clip_on=False)
    for (tag, x), share in zip(x_of.items(), shares, strict=True):
        axes.annotate(
            f"{visible(tag, 24)}{separator}{share:.0%}",
            xy=(x, y),
            xytext=(0, 12 * outward),
            textcoords="offset points",
            rotation=35 * outward if is_slanted else 0,
            rotation_mode="anchor",
            ha="left" if is_slanted else "center",
            va="bottom" if is_gold else "top",
        )
    axes.text(-0.6, y, "gold" if is_gold else "predicted", ha="right", va="center", color=_GREY)
    return x_of


@_as_svg
def learning_curves(panels: Mapping[str, Mapping[str, Sequence[float]]]) -> Figure:
    """A panel for each network, from each layer's development accuracy after each epoch."""
    figure, grid = _panels(len(panels), 2.3)
    for axes, (title, curves) in zip(grid, panels.items(), strict=True):
        for layer, accuracies in curves.items():
            index = _LAYERS.index(layer)  # a layer looks the same in all panels
            epochs = np.arange(len(accuracies)) + 1
            style = {"marker": _MARKERS[index], "markersize": 4, "linewidth": 1, "color": _COLOURS[index]}
            _curve(axes, epochs, np.array(accuracies, float), label=layer, **style)
        axes.set(title=_title(title), xlabel="epoch", ylabel="development accuracy, %")
        _widen_accuracy_axis(axes)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.legend(frameon=False, loc="best")
    return figure


@_as_svg
def coverage(panels: Mapping[str, Mapping[str, Array]]) -> Figure:
    """Accuracy against the words checked. Each curve is the accuracy after no word, one word, and so on up to all."""
    figure, grid = _panels(len(panels), 2.4)
    checked = np.linspace(0, 100, 201)
    for axes, (title, curves) in zip(grid, panels.items(), strict=True):
        for index, (name, accuracies) in enumerate(curves.items()):
            percentages = 100 * np.interp(checked, np.linspace(0, 100, len(accuracies)), accuracies)
            style = {"linewidth": 1.3, "linestyle": _nth(_LINE_STYLES, index), "color": _nth(_COLOURS, index)}
            _curve(axes, checked, percentages, label=visible(name, 36), **style)
        axes.axhline(100 * TARGET_ACCURACY, color=_GREY, linewidth=0.6, zorder=0)
        axes.set(title=_title(title), xlabel="words checked, least confident first, %", ylabel="accuracy, %")
        _widen_accuracy_axis(axes)
        axes.legend(frameon=False, loc="lower right")
    return figure


@_as_svg
def reliability_diagram(panels: Mapping[str, Mapping[str, ReliabilityCurve]]) -> Figure:
    """Accuracy against mean confidence, with the diagonal on which a calibrated model lies."""
    figure, grid = _panels(len(panels), 2.4)
    for axes, (title, curves) in zip(grid, panels.items(), strict=True):
        for index, (name, curve) in enumerate(curves.items()):
            style = {"linewidth": 1.3, "linestyle": _nth(_LINE_STYLES, index), "color": _nth(_COLOURS, index)}
            markers = {"marker": _nth(_MARKERS, index), "markersize": 4, "clip_on": False}
            _curve(axes, 100 * curve.confidence, 100 * curve.accuracy, label=visible(name, 36), **style, **markers)
        axes.plot([0, 100], [0, 100], color=_GREY, linewidth=0.6, zorder=0)
        axes.set(title=_title(title), xlabel="mean confidence, %", ylabel="accuracy, %")
        axes.set(xlim=(0, 100), ylim=(0, 100))
        axes.legend(frameon=False, loc="best")
    return figure


@_as_svg
def size_curves(panels: Mapping[str, Mapping[str, pd.DataFrame]]) -> Figure:
    """Accuracy against training words. Each frame has `words`, and the `mean`, `min` and `max` of the accuracy."""
    figure, grid = _panels(len(panels), 2.4)
    for axes, (title, curves) in zip(grid, panels.items(), strict=True):
        for index, (name, points) in enumerate(curves.items()):
            colour, words = _nth(_COLOURS, index), points["words"].to_numpy(float)
            style = {"marker": _nth(_MARKERS, index), "markersize": 4, "linewidth": 1, "color": colour}
            _curve(axes, words, points["mean"].to_numpy(float), label=visible(name, 30), **style)
            axes.fill_between(words, points["min"], points["max"], color=colour, alpha=0.15, linewidth=0)
        axes.set(xscale="log", title=_title(title), xlabel="training words", ylabel="accuracy, %")
        _widen_accuracy_axis(axes)
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
        axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.0f}"))
        axes.xaxis.set_minor_formatter(NullFormatter())
        axes.legend(frameon=False, loc="lower right")
    return figure
