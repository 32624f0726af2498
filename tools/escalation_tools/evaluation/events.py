"""Counts catches and false alerts, the same way for a model's build and for users' recordings."""

import bisect
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from escalation_monitor.detection.alarm import Span, replay
from escalation_monitor.detection.description import FusionSettings

EARLY_S = 30
"""An alert that starts this long before a row, and lasts into it, is early rather than false."""
LATE_S = 5
"""An alert this soon after a row's end still catches it."""
TAIL_S = 30
"""Until then the long window holds the row, so an alert is late rather than false."""


@dataclass(frozen=True)
class Trace:
    """One recording's score for each second, and the (start, end) of each row in it."""

    scores: Sequence[float | None]
    rows: Sequence[tuple[float, float]]


@dataclass(frozen=True)
class Event:
    """A row, with the alerts that told of it, or a false alert."""

    outcome: Literal["caught", "missed", "false"]
    start: float
    end: float
    peak: float | None
    alerts: Sequence[Span] = ()

    @property
    def delay(self) -> float | None:
        return max(0.0, self.alerts[0].start - self.start) if self.outcome == "caught" else None

    @property
    def early(self) -> bool:
        """The alert was already open when the row started."""
        return self.outcome == "caught" and self.alerts[0].start < self.start


@dataclass(frozen=True)
class Outcome:
    """What one threshold makes of one recording."""

    alerts: list[Span]
    events: list[Event]
    ordinary_s: int
    false_s: int
    """The part of the ordinary time in which an alert was open."""


@dataclass
class Tally:
    rows: int = 0
    delays: list[float] = field(default_factory=list)
    """One for each row caught, in seconds."""
    early: int = 0
    high: int = 0
    repeats: int = 0
    false_alerts: int = 0
    false_s: int = 0
    ordinary_s: int = 0

    @property
    def caught(self) -> float | None:
        return len(self.delays) / self.rows if self.rows else None

    @property
    def false_per_hour(self) -> float | None:
        return self.false_alerts / self.ordinary_s * 3600 if self.ordinary_s else None


def judge(trace: Trace, settings: FusionSettings, threshold: float) -> Outcome:
    """A row is caught if an alert starts in it, or is open and kept open by it.

    So a lower threshold never catches fewer.
    """
    alerts = replay(trace.scores, settings, threshold)
    starts = [alert.start for alert in alerts]
    scores = np.array([None, *trace.scores], float)  # Indexed by the second that each ends at.
    explained, alerting = np.zeros((2, len(scores)), bool)

    def peak(start: float, end: float) -> float:
        seconds = scores[math.ceil(start) : int(end) + 1]
        return float(np.fmax.reduce(seconds, initial=-np.inf))

    def end_of(alert: Span) -> float:
        return alert.end or len(trace.scores)

    events = []
    for start, end in trace.rows:
        first = bisect.bisect_left(starts, start)
        hits = alerts[first : bisect.bisect_right(starts, end + LATE_S)]
        for before in alerts[max(first - 1, 0) : first]:
            if peak(start, min(end_of(before), end + LATE_S)) >= threshold - settings.release:
                hits.insert(0, before)
                if start - before.start <= EARLY_S:
                    explained[int(before.start) : math.ceil(start)] = True
        highest = peak(start, end + LATE_S)
        heard = highest if math.isfinite(highest) else None
        events.append(Event("caught" if hits else "missed", start, end, heard, hits))
        explained[math.ceil(start) : int(end + TAIL_S) + 1] = True
    for alert in alerts:
        start, end = alert.start, end_of(alert)
        alerting[int(start) : int(end)] = True
        if not explained[int(start)]:
            events.append(Event("false", start, end, peak(start, end), [alert]))
    ordinary = ~explained & ~np.isnan(scores)
    events.sort(key=lambda event: event.start)
    return Outcome(alerts, events, int(ordinary.sum()), int((ordinary & alerting).sum()))


def tally(traces: Iterable[Trace], settings: FusionSettings, threshold: float) -> Tally:
    total = Tally()
    for trace in traces:
        outcome = judge(trace, settings, threshold)
        total.ordinary_s += outcome.ordinary_s
        total.false_s += outcome.false_s
        for event in outcome.events:
            if event.outcome == "false":
                total.false_alerts += 1
                continue
            total.rows += 1
            total.delays += [] if event.delay is None else [event.delay]
            total.early += event.early
            total.high += any(alert.level == "high" for alert in event.alerts)
            total.repeats += max(0, len(event.alerts) - 1)
    return total
