"""A tally as figures with 95% intervals, and as a curve."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy import stats

from escalation_tools.evaluation.events import Tally

Figures = dict[str, Any]


def summarise(total: Tally) -> Figures:
    """The intervals take rows and false alerts to be independent of each other."""
    hours = total.ordinary_s / 3600
    figures: Figures = {
        "rows": total.rows,
        "ordinary_hours": round(hours, 3),
        "false_alerts": total.false_alerts,
        "repeated_alerts": total.repeats,
        "reached_high": total.high,
    }
    estimates: dict[str, Sequence[float | None]] = dict.fromkeys(
        ("caught", "false_alerts_per_hour", "median_delay_s"), (None,) * 3
    )
    if total.rows:
        interval = stats.binomtest(len(total.delays), total.rows).proportion_ci()
        estimates["caught"] = total.caught, *interval
    if hours:
        # Garwood's exact interval for a Poisson count.
        ends = stats.gamma.ppf([0.025, 0.975], [total.false_alerts, total.false_alerts + 1])
        estimates["false_alerts_per_hour"] = total.false_per_hour, *(np.nan_to_num(ends) / hours)
    if total.delays:
        interval = stats.quantile_test(total.delays).confidence_interval()
        estimates["median_delay_s"] = float(np.median(total.delays)), *interval
    for name, values in estimates.items():
        for suffix, value in zip(("", "_low", "_high"), values, strict=True):
            known = value is not None and np.isfinite(value)
            figures[name + suffix] = round(float(value or 0), 3) if known else None
    return figures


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
