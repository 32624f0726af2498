"""The state that every client and output sees, on a device and on a hub alike."""

import secrets
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from msgspec.structs import asdict, replace

from escalation_monitor.common import clock
from escalation_monitor.history.journal import History
from escalation_monitor.messages import (
    WORKING,
    Alert,
    CommandError,
    CoreMessage,
    Delivery,
    Forgotten,
    Heartbeat,
    Incident,
    Message,
    News,
    Notice,
    NoticeEvent,
    Problem,
    Reading,
    Status,
)

TREND_S = 600
RECENT_INCIDENTS = 200
EDITABLE = ("acknowledged", "acknowledged_by", "note", "mark")


def unique_prefix() -> str:
    """Keeps alert ids apart across sources, restarts and devices."""
    return f"{secrets.token_hex(6)}-"


@dataclass
class Room:
    status: Status
    reading: Reading | None = None
    trend: deque[tuple[float, float | None]] = field(default_factory=lambda: deque(maxlen=TREND_S))
    dropped_s: float = 0

    @property
    def t(self) -> float:
        return (self.reading or self.status).t


class Board:
    """Belongs to the event loop's thread. A message is never changed once it has been sent."""

    def __init__(self, history: History) -> None:
        self.history = history
        self.rooms: dict[str, Room] = {}
        self.problems: dict[str, str] = {}
        self.incidents = {each.id: each for each in history.latest_incidents(RECENT_INCIDENTS)}
        self.subscribers: list[Callable[[Message], None]] = []
        self.routes: dict[str, Callable[[News], bool]] = {}
        """For each output: offer it an alert or a notice, and learn whether it took it."""
        self.on_edit: Callable[[Incident], None] = lambda incident: None

    @property
    def healthy(self) -> bool:
        deaf = any(room.status.state not in WORKING for room in self.rooms.values())
        return not deaf and not self.problems

    def room(self, source: str) -> Room:
        if source not in self.rooms:
            raise CommandError(f"there is no source called {source!r}")
        return self.rooms[source]

    def find(self, alert_id: str) -> Incident | None:
        return self.incidents.get(alert_id) or self.history.incident(alert_id)

    def open_incidents(self, source: str | None = None) -> list[Incident]:
        return [
            each
            for each in self.incidents.values()
            if each.ended is None and source in (None, each.source)
        ]

    def open_alerts(self) -> list[Alert]:
        """What a newcomer must be told: the messages of the alerts that have not ended."""
        ids = [each.id for each in self.open_incidents()]
        messages = [message for each in ids for message in self.history.alert_messages(each)]
        return sorted(messages, key=lambda message: message.seq)

    def heartbeat(self) -> Heartbeat:
        problems = [Problem(part, reason) for part, reason in self.problems.items()]
        return Heartbeat(seq=self.history.seq, problems=problems)

    def set_problem(self, part: str, reason: str) -> None:
        """Report trouble that is not one room's state. An empty reason clears it."""
        if reason:
            self.problems[part] = reason
        else:
            self.problems.pop(part, None)

    def send(self, message: Message) -> None:
        for subscriber in self.subscribers:
            subscriber(message)

    def publish(self, message: CoreMessage) -> None:
        message = replace(message, time=message.time or clock.stamp())
        match message:
            case Reading():
                self._reading(message)
            case Status():
                self._status(message)
            case Alert():
                self._alert(message)

    def end_alert(self, incident: Incident, reason: str, when: str | None = None) -> None:
        """End an alert whose detector cannot."""
        room = self.rooms.get(incident.source)
        kept = {key: getattr(incident, key) for key in ("source", "id", "level", "score", "test")}
        when = max(when or clock.stamp(), incident.started)
        self._alert(Alert(event="end", reason=reason, time=when, t=room.t if room else 0, **kept))

    def notify(
        self, event: NoticeEvent, source: str | None, text: str, alert_id: str | None = None
    ) -> None:
        notice = self.history.add_event(Notice(source=source, event=event, text=text, id=alert_id))
        self._offer(notice)
        self.history.commit()
        self.send(notice)

    def edit(self, alert_id: str, **changes: Any) -> None:
        """An operator's change to an incident."""
        if (incident := self.find(alert_id)) is None:
            raise CommandError(f"there is no alert {alert_id!r}")
        if "acknowledged" not in changes or not incident.acknowledged:
            self.on_edit(self.revise(incident, **changes, edits=incident.edits + 1))

    def merge(self, edited: Any) -> None:
        """Take in the changes made to an incident at the other end, hub or device."""
        if (incident := self.find(edited.id)) is None:
            return
        ours, theirs = asdict(incident), asdict(edited)
        merged = {key: ours[key] for key in EDITABLE}
        if theirs["edits"] > ours["edits"]:
            merged = {key: theirs[key] for key in EDITABLE}
        elif theirs["edits"] == ours["edits"]:
            merged = {key: theirs[key] or ours[key] for key in EDITABLE}
        acknowledging = (end for end in (ours, theirs) if end["acknowledged"])
        first = min(acknowledging, key=lambda end: end["acknowledged"], default=ours)
        merged |= {key: first[key] for key in ("acknowledged", "acknowledged_by")}
        merged["edits"] = max(ours["edits"], theirs["edits"])
        if any(ours[key] != value for key, value in merged.items()):
            self.revise(incident, **merged)

    def revise(self, incident: Incident, *first: Message, **changes: Any) -> Incident:
        """Store an incident's new record, then send ``first`` and the record."""
        incident = self.history.put_incident(replace(incident, **changes, time=clock.stamp()))
        self.history.commit()
        if incident.id in self.incidents or incident.ended is None:
            self.incidents[incident.id] = incident
        if len(self.incidents) > RECENT_INCIDENTS:
            ended = (each.id for each in self.incidents.values() if each.ended)
            self.incidents.pop(next(ended, ""), None)
        for message in (*first, incident):
            self.send(message)
        return incident

    def forget(self, source: str) -> None:
        del self.rooms[source]
        self.history.end_gap(source, clock.stamp())
        self.send(Forgotten(source=source))

    def _reading(self, reading: Reading) -> None:
        room = self.rooms[reading.source]
        room.reading = reading
        room.trend.append((round(clock.unix(reading.time), 1), reading.score))
        if reading.score is not None:
            self.history.add_score(reading.source, reading.score)
        self.send(reading)

    def _status(self, status: Status) -> None:
        source = status.source
        before = self.rooms[source].status if source in self.rooms else None
        if before and replace(before, time=status.time, t=status.t) == status:
            return
        if not before:
            self.history.note_absence(source)
        if not before or before.state != status.state:
            self.history.change_state(source, status.time, status.state, status.reason)
        room = self.rooms.setdefault(source, Room(status))
        room.status = status
        if status.state != "listening":
            room.reading = None
        self.send(status)

    def _alert(self, alert: Alert) -> None:
        """Ignores what it already knows, since MQTT delivers at least once."""
        alert = replace(alert, test=bool(alert.test))
        incident = self.find(alert.id)
        if incident is None and alert.event != "start":
            self._alert(replace(alert, event="start", reason=""))
            incident = self.incidents[alert.id]
        changes: dict[str, Any] = {"level": alert.level, "score": alert.score}
        changes |= {"ended": None, "reason": None}
        if incident is None:
            incident = Incident(
                source=alert.source,
                id=alert.id,
                test=bool(alert.test),
                started=alert.time,
                **changes,
            )
        elif alert.event == "end" and incident.ended is None:
            changes |= {"ended": alert.time, "reason": alert.reason}
        elif (alert.event, incident.level, alert.level) != ("update", "medium", "high"):
            return
        alert = self.history.add_event(alert)
        pending = dict.fromkeys(self._offer(alert), Delivery("pending"))
        if alert.event != "end":
            changes["deliveries"] = incident.deliveries | pending
        self.revise(incident, alert, **changes)

    def _offer(self, message: News) -> list[str]:
        """Queue an alert or a notice for the outputs. Gives their names."""
        return [name for name, offer in self.routes.items() if offer(message)]
