"""Stores the score of each open alert as it goes, so that a kill loses neither peak nor length."""

import time
from collections.abc import Iterable

from escalation_monitor.common import clock
from escalation_monitor.history.journal import History
from escalation_monitor.history.trace import LEAD_S, Trace
from escalation_monitor.incidents.rooms import Room
from escalation_monitor.messages import Incident, Reading


class Traces:
    def __init__(self, history: History) -> None:
        self._history = history
        self._open: dict[str, tuple[Trace, float]] = {}
        """Each trace, and its alert's start by the monotonic clock."""

    def begin(self, incident: Incident, room: Room) -> None:
        """Take what the room's trend holds of the alert, and of the minute before."""
        start = clock.unix(incident.started)
        end = clock.unix(incident.ended) if incident.ended else float("inf")
        trend = [point for point in room.trend if start - LEAD_S <= point[0] <= end]
        # Until now the alert has only begun, unless a hub has heard of it late.
        fresh = time.time() - start < 1
        threshold = room.status.threshold
        trace = Trace(threshold if isinstance(threshold, float | int) else None, [])
        for unix, score in trend[-LEAD_S - 1 :] if fresh else trend:
            trace.add(min(unix - start, -0.1) if fresh else unix - start, score)
        self._history.put_trace(incident.id, trace)

    def extend(self, incidents: Iterable[Incident], reading: Reading) -> None:
        for incident in incidents:
            if incident.id not in self._open:
                trace = self._history.trace(incident.id) or Trace(None, [])
                age_s = max(time.time() - clock.unix(incident.started), 0)
                self._open[incident.id] = (trace, time.monotonic() - age_s)
            trace, began = self._open[incident.id]
            trace.add(time.monotonic() - began, reading.score)
            self._history.put_trace(incident.id, trace)
            self._history.commit()

    def close(self, alert_id: str) -> None:
        self._open.pop(alert_id, None)
