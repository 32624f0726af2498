"""Everything that ``evaluate -o`` leaves in its folder."""

import functools
import json
import math
import os
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from escalation_monitor.commands.summary import Span, audacity_lines
from escalation_monitor.errors import DataError
from escalation_tools.evaluation.events import Event, Outcome, Trace, judge
from escalation_tools.evaluation.figures import Evaluation, plot_curve, table
from escalation_tools.reports.pages import embedded, render
from escalation_tools.sheets import write_sheet

PAGE, EVENTS, FIGURES, LABELS = "report.html", "events.csv", "figures.json", "alerts"
COLUMNS = ("file", "start", "end", "outcome", "delay", "peak", "level", "already_open")
CURVE = [step / 2 for step in range(20, -15, -1)]
POINTS = 600
CONTEXT_S = 30


@dataclass(frozen=True)
class Recording:
    name: str
    trace: Trace
    outcome: Outcome

    def count(self, outcome: str) -> int:
        return sum(event.outcome == outcome for event in self.outcome.events)

    def badness(self) -> tuple[float, ...]:
        delays = (event.delay or 0 for event in self.outcome.events)
        missed = self.count("missed")
        return missed + self.count("false"), missed, self.outcome.false_s, max(delays, default=0)

    def around(self, event: Event) -> tuple[int, int]:
        end = min(math.ceil(event.end) + CONTEXT_S, len(self.trace.scores))
        return max(0, int(event.start) - CONTEXT_S), end

    @functools.cached_property
    def alerts(self) -> list[tuple[Span, str]]:
        """Each with its level, and with how it was counted as its text."""
        kinds: dict[float, str] = {}
        for event in self.outcome.events:
            for number, alert in enumerate(event.alerts):
                kind = "false" if event.outcome == "false" else "repeat" if number else "caught"
                kinds.setdefault(alert.start, kind)
        length = len(self.trace.scores)
        return [
            (Span(alert.start, alert.end or length, kinds.get(alert.start, "late")), alert.level)
            for alert in self.outcome.alerts
        ]

    def bars(self, start: int, end: int) -> list[tuple[str, Span]]:
        """The rows and alerts between two times, each with how it was counted as its text."""
        events = (e for e in self.outcome.events if e.start <= end and e.end >= start)
        rows = [("Row", Span(e.start, e.end, e.outcome)) for e in events if e.outcome != "false"]
        return rows + [("Alert", s) for s, _ in self.alerts if s.start <= end and s.end >= start]

    def line(self, start: int, end: int) -> str:
        """The scores as an SVG path, in seconds. Where seconds share a point, the highest shows."""
        scores = np.array(self.trace.scores[start:end], float)
        step = math.ceil(len(scores) / POINTS)
        path, pen = [], "M"
        for number, score in enumerate(np.fmax.reduceat(scores, range(0, len(scores), step))):
            if not math.isnan(score):
                path.append(f"{pen}{start + number * step + 1} {-score:.1f}")
            pen = "M" if math.isnan(score) else "L"
        return "".join(path)


def check_folder(folder: Path) -> None:
    """An earlier evaluation's files may be replaced, but nobody else's."""
    folder.mkdir(parents=True, exist_ok=True)
    for name in (
        () if (folder / FIGURES).exists() and (folder / LABELS).is_dir() else (PAGE, EVENTS)
    ):
        if (folder / name).exists():
            raise DataError(f"{folder / name} is in the way; name a new folder")


def write(folder: Path, evaluation: Evaluation, sensitivity: int) -> None:
    settings = evaluation.settings
    threshold = settings.thresholds[sensitivity - 1]
    recordings = [
        Recording(str(path), trace, judge(trace, settings, threshold))
        for path, trace in evaluation.traces.items()
    ]
    curve = [evaluation.at(each) for each in CURVE]
    document = {"model": evaluation.model, "sensitivities": evaluation.steps, "curve": curve}
    (folder / FIGURES).write_text(json.dumps(document, indent=1), encoding="utf-8")
    _write_labels(folder / LABELS, recordings)
    write_sheet(folder / EVENTS, COLUMNS, _events(recordings))
    write_sheet(folder / "curve.csv", list(curve[0]), curve)
    plot_curve(curve, evaluation.steps, folder / "curve.png")
    page = render(
        "evaluation.html",
        evaluation=evaluation,
        table=table(evaluation.steps),
        curve=embedded((folder / "curve.png").read_bytes(), "png"),
        sensitivity=sensitivity,
        threshold=threshold,
        recordings=sorted(recordings, key=Recording.badness, reverse=True),
    )
    (folder / PAGE).write_text(page, encoding="utf-8", errors="replace")


def _events(recordings: Iterable[Recording]) -> Iterable[dict[str, object]]:
    for recording in recordings:
        for event in recording.outcome.events:
            numbers = {name: getattr(event, name) for name in ("start", "end", "delay", "peak")}
            yield {
                "file": recording.name,
                "outcome": event.outcome,
                "level": event.alerts[0].level if event.alerts else "",
                "already_open": "yes" * event.early,
                **{name: f"{round(x, 2):.10g}" for name, x in numbers.items() if x is not None},
            }


def _write_labels(folder: Path, recordings: list[Recording]) -> None:
    """Namesakes keep as much of their path as tells them apart."""
    folder.mkdir(exist_ok=True)
    for stale in folder.rglob("*.alerts.txt"):
        stale.unlink()
    paths = [Path(os.path.abspath(recording.name)) for recording in recordings]  # noqa: PTH100
    stems = Counter(path.stem.casefold() for path in paths)
    root = os.path.commonpath([path.parent for path in paths])
    for path, recording in zip(paths, recordings, strict=True):
        name = path.stem if stems[path.stem.casefold()] == 1 else path.relative_to(root)
        spans = (span._replace(text=f"{span.text} ({level})") for span, level in recording.alerts)
        (file := folder / f"{name}.alerts.txt").parent.mkdir(parents=True, exist_ok=True)
        file.write_text("".join(f"{line}\n" for line in audacity_lines(spans)), encoding="utf-8")
