"""Figures. They are made without pyplot, so they leave a notebook's own plots alone."""

import functools
import textwrap
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from tfmodels.progress import log

if TYPE_CHECKING:
    from tfmodels.evaluation.report import TaskReport

_MOST_NAMES = 30
_LONGEST_NAME = 24


def history_figure(history: pd.DataFrame) -> Figure:
    figure = _figure("The network's learning curves", 8, 2.6)
    for axes, metric in zip(figure.subplots(1, 2), ("loss", "accuracy"), strict=True):
        # With several tasks, Keras gives each one's accuracy but not their mean.
        training = history.get(metric, history.filter(regex=f"^(?!val_).*_{metric}$").mean(axis=1))
        axes.plot(training, marker=".", label="training")
        if f"val_{metric}" in history:
            axes.plot(history[f"val_{metric}"], marker=".", label="validation")
        axes.set(xlabel="epoch", title=f"The network's {metric}")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.legend(frameon=False)
    return figure


def report_figure(report: TaskReport) -> Figure:
    """Reliability and coverage, under the confusion matrix and each domain's or class's score."""
    names = min(max(len(report.confusion), len(report.domains) or len(report.classes)), _MOST_NAMES)
    height = max(2.4, 1.2 + 0.2 * names)
    figure = _figure("Confusion, scores, reliability and coverage", 9.5, height + 2.8)
    grid = figure.add_gridspec(2, height_ratios=[height, 2.8])
    above, below = figure.add_subfigure(grid[0]), figure.add_subfigure(grid[1])
    *left, right = above.subplots(1, 2 if len(report.confusion) else 1, squeeze=False)[0]
    if left:
        _confusion(left[0], report.confusion)
    if len(report.domains) > 1:
        _bars(right, report.domains["accuracy"], "Accuracy by domain")
    else:
        _bars(right, report.classes["f1"], "F1 by class")

    reliability, coverage = below.subplots(1, 2)
    bins, covered = report.reliability, report.coverage.dropna().drop_duplicates("rows")
    reliability.plot([0, 1], [0, 1], color="lightgrey", zorder=0)
    sizes = 8 + 150 * bins["rows"] / max(bins["rows"].sum(), 1)
    reliability.scatter(bins["confidence"], bins["accuracy"], sizes)
    reliability.set(title="Reliability", xlabel="confidence", ylabel="accuracy")
    coverage.plot(covered["covered"], covered["accuracy"], marker="o")
    for threshold, line in covered.iterrows():
        place = (line["covered"], line["accuracy"])
        coverage.annotate(f"{threshold:g}", place, (4, 4), textcoords="offset points", size=8)
    coverage.set(title="Coverage at each threshold", xlabel="rows answered", ylabel="accuracy")
    coverage.margins(0.12)
    coverage.set_ylim(top=min(coverage.get_ylim()[1], 1.01))
    for axes in (reliability, coverage):
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter(PercentFormatter(1, decimals=0))
    return figure


def confusion_figure(confusion: pd.DataFrame) -> Figure:
    side = 3.5 + 0.2 * min(len(confusion), _MOST_NAMES)
    figure = _figure("Confusion", side, side)
    _confusion(figure.subplots(), confusion)
    return figure


def as_pixels(figure: Figure) -> np.ndarray:
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    return np.asarray(canvas.buffer_rgba())


def _figure(label: str, width: float, height: float) -> Figure:
    figure = Figure((width, height), dpi=90, layout="constrained", facecolor="white")
    figure.set_label(label)
    return figure


def _confusion(axes: Axes, confusion: pd.DataFrame) -> None:
    counts, title = confusion.to_numpy(), "Confusion"
    shown = np.arange(len(counts))
    if len(counts) > _MOST_NAMES:
        mistakes = counts.sum(axis=0) + counts.sum(axis=1) - 2 * counts.diagonal()
        shown = np.sort(np.argsort(-mistakes, kind="stable")[:_MOST_NAMES])
        title = f"The {_MOST_NAMES} most confused"
    totals, counts = counts.sum(axis=1, keepdims=True)[shown], counts[np.ix_(shown, shown)]
    shares = counts / np.maximum(totals, 1)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    for row, column in zip(*counts.nonzero(), strict=True):
        colour = "white" if shares[row, column] > 0.6 else "black"
        size = 9 if len(shown) <= 12 else 6
        axes.text(
            column, row, counts[row, column], color=colour, size=size, ha="center", va="center"
        )
    names, style = _names(confusion.index[shown])
    axes.set_xticks(
        range(len(shown)), names, rotation=45, ha="right", rotation_mode="anchor", **style
    )
    axes.set_yticks(range(len(shown)), names, **style)
    axes.set(title=title, xlabel="predicted", ylabel="true")


def _bars(axes: Axes, scores: pd.Series, title: str) -> None:
    shown = scores.sort_values(kind="stable").iloc[:_MOST_NAMES]
    names, style = _names(shown.index)
    axes.barh(range(len(shown)), shown)
    axes.set_yticks(range(len(shown)), names, **style)
    axes.set(title=title + f", lowest {_MOST_NAMES}" * (len(scores) > len(shown)), xlim=(0, 1))
    axes.xaxis.set_major_formatter(PercentFormatter(1))


def _names(labels: Iterable[object]) -> tuple[list[str], dict[str, Any]]:
    """Users' labels, shortened, and how to draw them as plain text in any script."""
    names = [textwrap.shorten(str(label).rpartition(" > ")[2], 10**6) for label in labels]
    names = [x if len(x) <= _LONGEST_NAME else x[: _LONGEST_NAME - 1] + "…" for x in names]
    families = _families(frozenset(map(ord, "".join(names))))
    if not families:
        log.warning(
            "No installed font has these labels' letters, so plots number them. Install Noto Sans "
            "CJK for Chinese (fonts-noto-cjk on Debian and Ubuntu), or Noto Sans for other scripts."
        )
        names = [name if name.isascii() else f"#{at + 1}" for at, name in enumerate(names)]
    return names, {"family": families or "DejaVu Sans", "parse_math": False, "size": 8}


def _families(letters: frozenset[int]) -> list[str]:
    """Font families that have all the `letters` between them, or none."""
    families = ["DejaVu Sans"]  # which comes with Matplotlib
    missing = letters - _letters(font_manager.findfont(families[0]))
    # Not Matplotlib's own list, which lacks fonts that were installed after its first run.
    for path in sorted(font_manager.findSystemFonts(), key=_plainest) if missing else []:
        if missing & _letters(path):
            font_manager.fontManager.addfont(path)
            families.append(font_manager.get_font(path).family_name)
            missing -= _letters(path)
        if not missing:
            break
    return [] if missing else families


def _plainest(path: str) -> tuple[bool, bool, str]:
    return "Sans" not in path, "Regular" not in path, path


@functools.cache
def _letters(path: str) -> frozenset[int]:
    try:
        font = font_manager.get_font(path)
        return frozenset(font.get_charmap() if font.scalable else ())
    except OSError, RuntimeError:  # a font that FreeType cannot draw
        return frozenset()
