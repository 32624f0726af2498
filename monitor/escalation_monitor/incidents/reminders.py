"""Repeats a high alert that nobody has answered, and then passes it to the second contact."""

import time

from escalation_monitor.common import clock
from escalation_monitor.config.settings import AlertSettings
from escalation_monitor.incidents.board import Board
from escalation_monitor.incidents.lifecycle import awaits_answer
from escalation_monitor.incidents.register import STALE_S
from escalation_monitor.messages import Alert, Incident, Message, Notice


class Reminders:
    def __init__(self, settings: AlertSettings, board: Board, *, second_contact: bool) -> None:
        self._settings, self._incidents = settings, board.incidents
        self._steps = settings.repeats + second_contact
        self._due: dict[str, float] = {}
        board.bus.subscribe(self._follow)
        for incident in board.incidents.values():
            # After a long stop, a reminder would send people to a room that is calm again.
            over_s = time.time() - clock.unix(incident.ended) if incident.ended else 0
            if over_s < STALE_S + settings.repeat_after_s * (incident.reminders + 1):
                self._schedule(incident, time.monotonic())

    def tick(self, now: float) -> None:
        for alert_id in [each for each, due in self._due.items() if now >= due]:
            del self._due[alert_id]
            if (incident := self._incidents.find(alert_id)) and self._needs_one(incident):
                self._remind(incident)
                self._due[alert_id] = now + self._settings.repeat_after_s

    def _follow(self, message: Message) -> None:
        if isinstance(message, Alert) and message.event != "end":
            self._schedule(self._incidents.named(message.id), time.monotonic())

    def _schedule(self, incident: Incident, now: float) -> None:
        if self._needs_one(incident):
            self._due.setdefault(incident.id, now + self._settings.repeat_after_s)

    def _needs_one(self, incident: Incident) -> bool:
        high = incident.level == "high"
        return high and awaits_answer(incident) and incident.reminders < self._steps

    def _remind(self, incident: Incident) -> None:
        state = "It has ended." if incident.ended else "It is still going on."
        if incident.unknown:
            state = "The room cannot be heard, so it may still be going on."
        text = (
            f"Nobody has acknowledged the high alert in {incident.source} "
            f"at {clock.local(incident.alerted or incident.started)}. {state}"
        )
        last = incident.reminders >= self._settings.repeats
        with self._incidents.change():
            self._incidents.notify(
                Notice(
                    source=incident.source,
                    event="escalation" if last else "reminder",
                    text=text,
                    id=incident.id,
                )
            )
            incident = self._incidents.named(incident.id)
            self._incidents.revise(incident, reminders=incident.reminders + 1)
