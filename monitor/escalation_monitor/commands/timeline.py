"""Draws a recording's scores and alerts. Importing it needs matplotlib, which is an extra."""

import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MultipleLocator

from escalation_monitor.commands.summary import Summary
from escalation_monitor.common.files import replacing
from escalation_monitor.sources.decoding import player_time

COLUMNS = 1200
TICKS_S = (1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21_600)
SCORE, ALERT, ROW, UNHEARD = "#1f4e79", "#d1495b", "#edae49", "#c8c8c8"


def draw(
    axes: Axes,
    scores: Sequence[float | None],
    alerts: Iterable[Sequence[float]],
    rows: Iterable[Sequence[float]] = (),
) -> None:
    """``scores`` has one a second. ``alerts``, and labelled ``rows``, are (start, end) in seconds.

    A long recording is drawn as the range of each column's seconds, so that no peak is lost.
    """
    values = np.array(scores, float)
    length = len(values)
    starts = np.arange(0, length, max(1, -(-length // COLUMNS)))
    if length > COLUMNS:
        low, high = np.fmin.reduceat(values, starts), np.fmax.reduceat(values, starts)
        axes.fill_between(starts, low, high, color=SCORE, linewidth=0.6, step="post", label="score")
    else:
        axes.plot(starts + 1, values, color=SCORE, linewidth=1.2, label="score")
    unheard = np.logical_and.reduceat(np.isnan(values), starts) if length else starts
    edges = np.append(starts, length)[np.diff(unheard, prepend=0, append=0).nonzero()]
    for spans, band, colour, alpha, label in (
        (edges.reshape(-1, 2), (-11, 22), UNHEARD, 1, "no usable signal"),
        (alerts, (-11, 22), ALERT, 0.35, "alert"),
        (rows, (-11, 1.5), ROW, 1, "labelled row"),
    ):
        if bars := [(start, end - start) for start, end in spans]:
            # Its edge keeps a bar visible when it is narrower than a pixel.
            axes.broken_barh(bars, band, color=colour, alpha=alpha, label=label, zorder=0.5)
    axes.set(xlim=(0, max(length, 1)), ylim=(-11, 11), yticks=(-10, 0, 10))
    tick = next((each for each in TICKS_S if length <= 12 * each), 86_400 * (length // 10**6 + 1))
    axes.xaxis.set_major_locator(MultipleLocator(tick))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda seconds, _: player_time(max(seconds, 0))))
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize="small")


def save(summaries: Sequence[Summary], path: Path) -> None:
    """One timeline for each, in the format that the path's ending names."""
    figure = Figure(figsize=(14, 2.2 * len(summaries)), layout="constrained")
    for number, summary in enumerate(summaries, 1):
        axes = figure.add_subplot(len(summaries), 1, number)
        draw(axes, summary.scores, [(start, end.t) for start, end in summary.alerts])
        axes.set_title(summary.headline(), loc="left", parse_math=False)
    with replacing(path) as draft, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # A name in a script the font lacks.
        figure.savefig(draft, format=path.suffix[1:].lower())
