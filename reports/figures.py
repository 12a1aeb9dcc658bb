"""The figures, as SVG whose text stays text, in colours that colour-blind readers can tell apart."""

import warnings
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from io import StringIO
from typing import ParamSpec

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from evalkit.reports.blocks import visible
from evalkit.support.arrays import Array

Arguments = ParamSpec("Arguments")
_WIDTH = 7.0  # inches
_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#000000")  # Okabe and Ito's
_BLUE, _GREY = _COLOURS[0], "#777777"
_LINES = ("-", "--", "-.", ":")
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
        return file.getvalue()[file.getvalue().index("<svg") :]

    return svg


def _panels(count: int, height: float, most_columns: int = 2) -> tuple[Figure, list[Axes]]:
    columns = min(count, most_columns)
    rows = -(-count // columns)
    figure = Figure((_WIDTH if columns > 1 else 0.8 * _WIDTH, height * rows), layout="constrained")
    figure.set_layout_engine("constrained", hspace=0.1, wspace=0.06)
    return figure, [figure.add_subplot(rows, columns, place + 1) for place in range(count)]


@_as_svg
def tradeoff(panels: Mapping[str, pd.DataFrame]) -> Figure:
    """Each frame has `seconds` and `accuracy` by system."""
    most = max(map(len, panels.values()))
    figure, axes = _panels(len(panels), max(2.25, 0.6 + 0.15 * most), 2 if most <= 12 else 1)
    for plot, (title, systems) in zip(axes, panels.items(), strict=True):
        points = systems.assign(seconds=systems["seconds"].clip(lower=0.01))
        points = points.sort_values(["seconds", "accuracy"], ascending=[True, False])
        is_best = points["accuracy"] > points["accuracy"].cummax().shift(fill_value=-1)
        plot.plot(
            *points.loc[is_best, ["seconds", "accuracy"]].to_numpy().T,
            "o-",
            color=_BLUE,
            drawstyle="steps-post",
            lw=1,
        )
        plot.plot(*points.loc[~is_best, ["seconds", "accuracy"]].to_numpy().T, "o", color=_GREY, mfc="white")
        plot.set(xscale="log", title=visible(title, 48), xlabel="seconds to train and tag", ylabel="accuracy, %")
        plot.set_xlim(min(points["seconds"].min() / 2, points["seconds"].max() / 30), points["seconds"].max() * 2)
        plot.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        plot.xaxis.set_minor_formatter(NullFormatter())
        plot.margins(y=0.1)
        _label_at_the_side(plot, points, is_best)
    return figure


def _label_at_the_side(plot: Axes, points: pd.DataFrame, is_best: pd.Series) -> None:
    """Names stand in a column on the right, pushed apart, so that they never cover each other."""
    low, high = plot.get_ylim()
    order = points.sort_values("accuracy", ascending=False)
    step = min(0.09, 1 / len(order))
    heights = ((order["accuracy"] - low) / (high - low)).to_numpy().copy()
    for i in range(1, len(heights)):
        heights[i] = min(heights[i], heights[i - 1] - step)
    heights = np.maximum(heights, step * np.arange(len(heights))[::-1])
    line = {"arrowstyle": "-", "color": "#cccccc", "lw": 0.6, "relpos": (0, 0.5), "shrinkB": 4}
    for name, seconds, accuracy, height in zip(order.index, order["seconds"], order["accuracy"], heights, strict=True):
        plot.annotate(
            visible(name, 20), (seconds, accuracy), (1.03, height), textcoords="axes fraction", va="center",
            color=_BLUE if is_best[name] else "#444444", weight="bold" if is_best[name] else "normal",
            arrowprops=line, zorder=1,
        )  # fmt: skip


@_as_svg
def heatmap(values: pd.DataFrame, *, digits: int = 1, across: str = "", down: str = "") -> Figure:
    """Darker is larger. Each cell has its number, so there is no colour bar."""
    cell = min(0.76, 5.6 / len(values.columns))
    figure = Figure((cell * len(values.columns), 0.25 * len(values)))
    plot = figure.add_axes((0, 0, 1, 1))
    numbers = values.to_numpy(float)
    top = max(np.nan_to_num(numbers).max(), 1e-9)
    plot.pcolormesh(
        np.ma.masked_invalid(numbers),
        cmap="Blues",
        vmin=0,
        vmax=top,
        ec="white",
        lw=0.5,
    )
    for (row, column), number in np.ndenumerate(numbers):
        if not np.isnan(number):
            text = f"{number:.{digits}f}".replace("-", "−")
            colour = "white" if number > 0.6 * top else "black"
            plot.text(
                column + 0.5,
                row + 0.5,
                text,
                ha="center",
                va="center",
                color=colour,
                size=min(8, 22 * cell),
                in_layout=False,
            )
    names = [visible(str(name), 32) for name in values.columns]
    slant = {"rotation": 40, "ha": "left", "rotation_mode": "anchor"} if max(map(len, names)) > 13.5 * cell else {}
    plot.xaxis.tick_top()
    plot.xaxis.set_label_position("top")
    plot.set_xticks(np.arange(len(names)) + 0.5, names, **slant)  # type: ignore[arg-type]
    plot.set_yticks(np.arange(len(values)) + 0.5, [visible(str(name), 48) for name in values.index])
    plot.set(xlabel=across, ylabel=down, ylim=(len(values), 0), frame_on=False)
    plot.tick_params(length=0)
    return figure


@_as_svg
def error_graph(errors: Counter[tuple[str, str]]) -> Figure:
    """The ten gold tags with most errors above, the ten most frequent wrong answers below."""
    figure = Figure((_WIDTH, 1.9))
    plot = figure.add_axes((0, 0, 1, 1), xlim=(-0.6, 9.6), ylim=(-0.1, 1.1))
    plot.set_axis_off()
    places = []
    for side, height in enumerate((1, 0)):
        totals: Counter[str] = Counter()
        for pair, count in errors.items():
            totals[pair[side]] += count
        nodes = totals.most_common(10)
        places.append({tag: place + (10 - len(nodes)) / 2 for place, (tag, _) in enumerate(nodes)})
        is_long = max(len(tag) for tag, _ in nodes) > 8
        for tag, count in nodes:
            share, x, outward = count / errors.total(), places[side][tag], 1 if height else -1
            plot.scatter(x, height, 20 + 500 * share, color=_COLOURS[side], zorder=3, clip_on=False)
            plot.annotate(
                f"{visible(tag, 24)}{'  ' if is_long else chr(10)}{share:.0%}", (x, height), (0, 12 * outward),
                textcoords="offset points", rotation=35 * outward * is_long, rotation_mode="anchor",
                ha="left" if is_long else "center", va="bottom" if height else "top",
            )  # fmt: skip
        plot.text(-0.6, height, ("gold", "predicted")[side], ha="right", va="center", color=_GREY)
    edges = [(pair, count) for pair, count in errors.most_common() if pair[0] in places[0] and pair[1] in places[1]]
    for (gold, predicted), count in reversed(edges):
        if (weight := count / edges[0][1]) >= 0.04:
            plot.plot(
                [places[0][gold], places[1][predicted]],
                [1, 0],
                color="#333333",
                lw=0.4 + 5 * weight,
                alpha=0.2 + 0.6 * weight,
            )
    return figure


@_as_svg
def learning_curves(panels: Mapping[str, Mapping[str, Sequence[float]]]) -> Figure:
    figure, axes = _panels(len(panels), 2.3)
    for plot, (title, curves) in zip(axes, panels.items(), strict=True):
        for task, accuracies in curves.items():
            kind = ("pos", "joint", "lemma").index(task)
            epochs = np.arange(len(accuracies)) + 1
            plot.plot(epochs, accuracies, marker="os^"[kind], ms=3, lw=1, color=_COLOURS[kind], label=task)
        plot.set(title=visible(title, 48), xlabel="epoch", ylabel="development accuracy, %")
        plot.xaxis.set_major_locator(MaxNLocator(integer=True))
        plot.legend(frameon=False, loc="best")
    return figure


@_as_svg
def coverage(panels: Mapping[str, Mapping[str, Array]]) -> Figure:
    """Each curve is the accuracy after checking no word, one word, and so on up to all."""
    figure, axes = _panels(len(panels), 2.4)
    for plot, (title, curves) in zip(axes, panels.items(), strict=True):
        for place, (name, accuracies) in enumerate(curves.items()):
            shares = np.linspace(0, 100, 201)
            points = 100 * np.interp(shares, np.linspace(0, 100, len(accuracies)), accuracies)
            plot.plot(
                shares,
                points,
                lw=1.3,
                ls=_LINES[place % 4],
                color=_COLOURS[place % len(_COLOURS)],
                label=visible(name, 36),
            )
        plot.axhline(99, color=_GREY, lw=0.6, zorder=0)
        plot.set(title=visible(title, 48), xlabel="words checked, least confident first, %", ylabel="accuracy, %")
        plot.legend(frameon=False, loc="lower right")
    return figure


@_as_svg
def size_curves(panels: Mapping[str, Mapping[str, pd.DataFrame]]) -> Figure:
    """Each frame has `words`, and the `mean`, `min` and `max` of the accuracy."""
    figure, axes = _panels(len(panels), 2.4)
    for plot, (title, curves) in zip(axes, panels.items(), strict=True):
        for place, (name, points) in enumerate(curves.items()):
            colour = _COLOURS[place % len(_COLOURS)]
            plot.plot(
                points["words"],
                points["mean"],
                marker="os^D"[place % 4],
                ms=3,
                lw=1,
                color=colour,
                label=visible(name, 30),
            )
            plot.fill_between(points["words"], points["min"], points["max"], color=colour, alpha=0.15, lw=0)
        plot.set(xscale="log", title=visible(title, 48), xlabel="training words", ylabel="accuracy, %")
        plot.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
        plot.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.0f}"))
        plot.xaxis.set_minor_formatter(NullFormatter())
        plot.legend(frameon=False, loc="lower right")
    return figure
