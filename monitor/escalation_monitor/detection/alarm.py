"""From scores to levels, and to one alert for each incident."""

from collections.abc import Iterable
from dataclasses import dataclass

from escalation_monitor.detection.activity import FLAT_S
from escalation_monitor.detection.manifest import FusionSettings
from escalation_monitor.messages import AlertEvent, Level

LEAST_MEDIUM_SPAN = 1.0


@dataclass
class Incident:
    number: int
    level: Level
    peak: float
    calm_s: int = 0


class Alarm:
    """An alert starts at a threshold, and ends only after a while well below it."""

    def __init__(self, settings: FusionSettings) -> None:
        self._settings = settings
        self.open = False
        self.incident = Incident(0, "low", 0.0)
        """The open incident, or else the latest."""

    def step(self, score: float, threshold: float) -> tuple[Level, AlertEvent | None]:
        """This second's level, and ``start``, ``update`` or ``end`` if the alert changed."""
        settings, incident = self._settings, self.incident
        if score < threshold - settings.release * self.open:
            incident.calm_s += 1
            return "low", self.end() if incident.calm_s >= settings.calm_s else None
        high = score >= max(settings.high, threshold + LEAST_MEDIUM_SPAN)
        level: Level = "high" if high else "medium"
        if not self.open:
            self.open, self.incident = True, Incident(incident.number + 1, level, score)
            return level, "start"
        incident.calm_s, incident.peak = 0, max(incident.peak, score)
        if high and incident.level != "high":
            incident.level = level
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
    """The alerts that one score a second would raise. Scores do not depend on the threshold."""
    alarm, spans, deaf_s = Alarm(settings), list[Span](), 0
    for second, score in enumerate(scores, 1):
        deaf_s = deaf_s + 1 if score is None else 0
        if score is None:
            event = alarm.end() if deaf_s >= FLAT_S else None
        else:
            event = alarm.step(score, threshold)[1]
        if event == "start":
            spans.append(Span(second, None, alarm.incident.level))
        elif event:
            spans[-1] = Span(spans[-1].start, None if alarm.open else second, alarm.incident.level)
    return spans
