"""Counts catches and false alerts, the same way for a model's build and for users' recordings."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from escalation_monitor.detection.alarm import replay
from escalation_monitor.detection.manifest import FusionSettings

LATE_S = 5
"""An alert this soon after a row's end still catches it."""
TAIL_S = 30
"""Until then the long window holds the row, so an alert is late rather than false."""


@dataclass(frozen=True)
class Trace:
    """One recording's score for each second, and the (start, end) of each row in it."""

    scores: Sequence[float | None]
    rows: Sequence[tuple[float, float]]


@dataclass
class Tally:
    rows: int = 0
    delays: list[float] = field(default_factory=list)
    """One for each row caught, in seconds."""
    high: int = 0
    repeats: int = 0
    false_alerts: int = 0
    ordinary_s: int = 0

    @property
    def caught(self) -> float | None:
        return len(self.delays) / self.rows if self.rows else None

    @property
    def false_per_hour(self) -> float | None:
        return self.false_alerts / self.ordinary_s * 3600 if self.ordinary_s else None


def tally(traces: Iterable[Trace], settings: FusionSettings, threshold: float) -> Tally:
    total = Tally()
    for trace in traces:
        spans = replay(trace.scores, settings, threshold)
        explained: set[int] = set()
        for start, end in trace.rows:
            total.rows += 1
            hits = [span for span in spans if start <= span.start <= end + LATE_S]
            # An alert still open from an earlier row has already told people of this one.
            hits = [
                span
                for span in spans
                if span.start in explained and span.start < start < (span.end or float("inf"))
            ] + hits
            total.delays += [max(0.0, span.start - start) for span in hits[:1]]
            total.high += any(span.level == "high" for span in hits)
            total.repeats += max(0, len(hits) - 1)
            explained.update(range(-int(-start // 1), int(end + TAIL_S) + 1))
        total.false_alerts += sum(span.start not in explained for span in spans)
        total.ordinary_s += sum(
            score is not None and second not in explained
            for second, score in enumerate(trace.scores, 1)
        )
    return total
