"""Makes sure that someone knows: of a high alert that nobody took, and of a deaf monitor."""

import time

from escalation_monitor.common import clock
from escalation_monitor.config.settings import AlertSettings
from escalation_monitor.incidents.board import Board
from escalation_monitor.messages import WORKING, Incident, Message, NoticeEvent

STALE_S = 3_600


class Chaser:
    def __init__(self, settings: AlertSettings, board: Board, *, second_contact: bool) -> None:
        self._settings, self._board = settings, board
        self._steps = settings.repeats + second_contact
        self._due: dict[str, float] = {}
        self._troubled_since: dict[str, float] = {}
        self._announced: dict[str, str | None] = board.history.recall("announced", {})
        board.subscribers.append(self._follow)
        for incident in board.incidents.values():
            # After a long stop, a reminder would send people to a room that is calm again.
            if time.time() - clock.unix(incident.time) < STALE_S + settings.repeat_after_s:
                self._follow(incident)

    def tick(self, now: float) -> None:
        for alert_id in [each for each, due in self._due.items() if now >= due]:
            del self._due[alert_id]
            if incident := self._board.find(alert_id):
                self._remind(incident)
        self._announce_deafness(now)

    def _follow(self, incident: Message) -> None:
        if not isinstance(incident, Incident) or incident.level != "high" or incident.test:
            return
        if incident.acknowledged or incident.reminders >= self._steps:
            self._due.pop(incident.id, None)
        else:
            self._due.setdefault(incident.id, time.monotonic() + self._settings.repeat_after_s)

    def _remind(self, incident: Incident) -> None:
        event: NoticeEvent = (
            "reminder" if incident.reminders < self._settings.repeats else "escalation"
        )
        text = (
            f"Nobody has acknowledged the high alert in {incident.source} "
            f"at {clock.local(incident.started)}. "
            + ("It has ended." if incident.ended else "It is still going on.")
        )
        self._board.notify(event, incident.source, text, incident.id)
        self._board.revise(incident, reminders=incident.reminders + 1)

    def _announce_deafness(self, now: float) -> None:
        board = self._board
        troubles: dict[str, tuple[str | None, str]] = {
            f"problem {part}": (None, f"The monitor has trouble with {part}: {reason}")
            for part, reason in board.problems.items()
        }
        for name, room in board.rooms.items():
            state, reason = room.status.state, room.status.reason
            if state not in WORKING:
                troubles[f"room {name}"] = (name, f"{name} is not being heard: {reason or state}")
        self._troubled_since = {key: self._troubled_since.get(key, now) for key in troubles}

        for key, (source, text) in troubles.items():
            # A hub that has lost its broker says so once, not once for every room.
            if (
                source
                and "broker" in board.problems
                and board.rooms[source].status.state == "offline"
            ):
                self._troubled_since[key] = now
            overdue = now - self._troubled_since[key] >= self._settings.deaf_after_s
            if overdue and key not in self._announced:
                self._announced[key] = source
                self._announce("deaf", source, text)
        for key in self._announced.keys() - troubles.keys():
            source = self._announced.pop(key)
            if source is None:
                self._announce(
                    "recovered", None, f"The trouble with {key.partition(' ')[2]} is over"
                )
            elif source in board.rooms:
                state = board.rooms[source].status.state
                self._announce("recovered", source, f"{source} is back, and {state}")

    def _announce(self, event: NoticeEvent, source: str | None, text: str) -> None:
        self._board.history.remember("announced", self._announced)
        self._board.notify(event, source, text)
