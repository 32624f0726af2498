"""From scores to levels, and to one alert for each row."""

from collections.abc import Iterable
from dataclasses import dataclass

from escalation_monitor.detection.description import CALM_SCORE, FusionSettings
from escalation_monitor.messages import AlertEvent, Level

LEAST_MEDIUM_SPAN = 1.0
UNHEARD_S = 20
"""An alert outlasts this many seconds without a score, such as the other party's turn in a call."""
LINGER = 4
"""An alert also ends after this many times ``calm_s`` just below its threshold."""


@dataclass
class Row:
    number: int
    level: Level
    peak: float
    calm_s: int = 0
    below_s: int = 0
    unheard_s: int = 0


class Alarm:
    """An alert starts at a threshold, and ends only after a while below it."""

    def __init__(self, settings: FusionSettings) -> None:
        self._settings = settings
        self.open = False
        self.row = Row(0, "low", 0.0)
        """The open alert's, or else the latest's."""

    def step(self, score: float | None, threshold: float) -> tuple[Level | None, AlertEvent | None]:
        """This second's level, and ``start``, ``update`` or ``end`` if the alert changed."""
        settings, row = self._settings, self.row
        row.unheard_s = row.unheard_s + 1 if score is None else 0
        if score is None:
            return None, self.end() if row.unheard_s >= UNHEARD_S else None
        # The margin shrinks with the threshold's height above calm, so calm can always meet it.
        margin = settings.release * min(1, 1 - threshold / CALM_SCORE)
        calm = score < threshold - margin * self.open
        row.calm_s = row.calm_s + 1 if calm else 0
        row.below_s = row.below_s + 1 if score < threshold else 0
        over = row.calm_s >= settings.calm_s or row.below_s >= LINGER * settings.calm_s
        if calm or over:
            return "low", self.end() if over else None
        high = score >= max(settings.high, threshold + LEAST_MEDIUM_SPAN)
        level: Level = "high" if high else "medium"
        if not self.open:
            self.open, self.row = True, Row(row.number + 1, level, score)
            return level, "start"
        row.peak = max(row.peak, score)
        if high and row.level != "high":
            row.level = level
            return level, "update"
        return level, None

    def end(self) -> AlertEvent | None:
        was_open, self.open = self.open, False
        return "end" if was_open else None


@dataclass
class Span:
    """An alert, in seconds of audio. ``end`` is None if it outlasts the audio."""

    start: float
    end: float | None
    level: Level


def replay(
    scores: Iterable[float | None], settings: FusionSettings, threshold: float
) -> list[Span]:
    """The alerts that one score a second would raise.

    Exact at the threshold in force when they were scored. At another it is close: the room's
    baseline would have stood still at other moments.
    """
    alarm, spans = Alarm(settings), list[Span]()
    for second, score in enumerate(scores, 1):
        event = alarm.step(score, threshold)[1]
        if event == "start":
            spans.append(Span(second, None, alarm.row.level))
        elif event:
            spans[-1] = Span(spans[-1].start, None if alarm.open else second, alarm.row.level)
    return spans
