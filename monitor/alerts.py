"""From scores to levels, and to one alert for each incident."""

from dataclasses import dataclass

from escalation_monitor.manifest import FusionSettings, Level

SENSITIVITIES = range(1, 6)
DEFAULT_SENSITIVITY = 3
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

    def step(self, score: float, threshold: float) -> tuple[Level, str | None]:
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

    def end(self) -> str | None:
        was_open, self.open = self.open, False
        return "end" if was_open else None
