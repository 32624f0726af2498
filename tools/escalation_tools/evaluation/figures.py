"""Tallies as figures with 95% intervals, as a table and as a curve."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy import special

from escalation_monitor.detection.description import FusionSettings
from escalation_monitor.messages import SENSITIVITIES
from escalation_tools.evaluation.events import Tally, Trace, tally

Figures = dict[str, Any]


@dataclass
class Evaluation:
    model: str
    settings: FusionSettings
    traces: Mapping[Path, Trace]
    remarks: Sequence[str]

    def at(self, threshold: float) -> Figures:
        total = tally(self.traces.values(), self.settings, threshold)
        return {"threshold": threshold} | summarise(total)

    @functools.cached_property
    def steps(self) -> list[Figures]:
        thresholds = zip(SENSITIVITIES, self.settings.thresholds, strict=True)
        return [{"sensitivity": step} | self.at(threshold) for step, threshold in thresholds]

    def headline(self) -> str:
        rows, hours = self.steps[0]["rows"], self.steps[0]["ordinary_hours"]
        return f"Recordings: {len(self.traces)}. Rows: {rows}. Ordinary sound: {hours:.2f} h."


def summarise(total: Tally) -> Figures:
    """The intervals take rows and false alerts to be independent of each other."""
    hours = total.ordinary_s / 3600
    figures: Figures = {
        "rows": total.rows,
        "ordinary_hours": round(hours, 3),
        "false_alerts": total.false_alerts,
        "repeated_alerts": total.repeats,
        "reached_high": total.high,
        "already_open": total.early,
        "time_in_alert": round(total.false_s / total.ordinary_s, 4) if hours else None,
    }
    estimates: dict[str, Sequence[float | None]] = dict.fromkeys(
        ("caught", "false_alerts_per_hour", "median_delay_s"), (None,) * 3
    )
    if total.rows:
        # Clopper and Pearson's exact interval for a share.
        caught, missed = len(total.delays), total.rows - len(total.delays)
        low = special.betaincinv(caught, missed + 1, 0.025) if caught else 0
        high = special.betaincinv(caught + 1, missed, 0.975) if missed else 1
        estimates["caught"] = total.caught, low, high
    if hours:
        # Garwood's exact interval for a Poisson count.
        ends = special.gammaincinv([total.false_alerts, total.false_alerts + 1], [0.025, 0.975])
        estimates["false_alerts_per_hour"] = total.false_per_hour, *(np.nan_to_num(ends) / hours)
    if total.delays:
        # The number of delays below the median is binomial, which gives the ranks of the ends.
        delays, count = sorted(total.delays), len(total.delays)
        rank = int((special.bdtr(range(count), count, 0.5) <= 0.025).sum())
        interval = (delays[rank - 1], delays[-rank]) if rank else (None, None)
        estimates["median_delay_s"] = float(np.median(delays)), *interval
    for name, values in estimates.items():
        for suffix, value in zip(("", "_low", "_high"), values, strict=True):
            known = value is not None and np.isfinite(value)
            figures[name + suffix] = round(float(value or 0), 3) if known else None
    return figures


def table(steps: Sequence[Figures]) -> list[list[str]]:
    """The headings, then a line for each sensitivity."""

    def cell(step: Figures, name: str, form: str) -> str:
        value, low, high = (step.get(name + suffix) for suffix in ("", "_low", "_high"))
        interval = "" if low is None or high is None else f" ({low:{form}} to {high:{form}})"
        return f"{'-' if value is None else format(value, form)}{interval}"

    columns = {
        "sensitivity": ("sensitivity", "d"),
        "caught (95% interval)": ("caught", ".0%"),
        "false alerts an hour": ("false_alerts_per_hour", ".1f"),
        "median delay, s": ("median_delay_s", ".1f"),
        "repeats": ("repeated_alerts", "d"),
        "already open": ("already_open", "d"),
        "time in alert": ("time_in_alert", ".1%"),
    }
    return [list(columns), *([cell(step, *each) for each in columns.values()] for step in steps)]


def plot_curve(curve: Sequence[Figures], steps: Sequence[Figures], path: Path) -> None:
    from matplotlib.figure import Figure

    def points(rows: Sequence[Figures]) -> tuple[list[float], list[float]]:
        rates = [row["false_alerts_per_hour"] or 0 for row in rows]
        return rates, [100 * (row["caught"] or 0) for row in rows]

    figure = Figure(figsize=(6, 4), layout="constrained")
    axes = figure.subplots()
    axes.plot(*points(curve), color="grey", label="any threshold")
    for step in steps:
        axes.plot(*points([step]), "o", label=f"sensitivity {step['sensitivity']}")
    axes.set_xscale("symlog", linthresh=1)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.set(xlabel="False alerts an hour", ylabel="Rows caught (%)", ylim=(-2, 102))
    axes.set_xlim(left=-0.05)
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    figure.savefig(path, dpi=130)
