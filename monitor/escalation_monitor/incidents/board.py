"""The state that every client and output sees, on a device and on a hub alike."""

import secrets
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from escalation_monitor.common import clock
from escalation_monitor.detection.detector import Message
from escalation_monitor.errors import EscalationError
from escalation_monitor.history.journal import History

TREND_S = 600
RECENT_INCIDENTS = 200
WORKING = ("listening", "paused")
EDITABLE = ("acknowledged", "acknowledged_by", "note", "mark")


class CommandError(EscalationError):
    """A client asked for something that cannot be done."""


def envelope(kind: str, source: str | None = None, /, **fields: Any) -> Message:
    return {"type": kind, "source": source, "time": clock.stamp(), **fields}


def unique_prefix() -> str:
    """Keeps alert ids apart across sources, restarts and devices."""
    return f"{secrets.token_hex(6)}-"


@dataclass
class Room:
    status: Message
    reading: Message | None = None
    trend: deque[tuple[float, float | None]] = field(default_factory=lambda: deque(maxlen=TREND_S))
    dropped_s: float = 0

    @property
    def t(self) -> float:
        return float((self.reading or self.status)["t"])


class Board:
    """Belongs to the event loop's thread. A message is never changed once it has been sent."""

    def __init__(self, history: History) -> None:
        self.history = history
        self.rooms: dict[str, Room] = {}
        self.problems: dict[str, str] = {}
        self.incidents = {each["id"]: each for each in history.latest_incidents(RECENT_INCIDENTS)}
        self.subscribers: list[Callable[[Message], None]] = []
        self.routes: dict[str, Callable[[Message], bool]] = {}
        """For each output: offer it an alert or a notice, and learn whether it took it."""
        self.on_edit: Callable[[Message], None] = lambda incident: None

    @property
    def healthy(self) -> bool:
        deaf = any(room.status["state"] not in WORKING for room in self.rooms.values())
        return not deaf and not self.problems

    def room(self, source: str) -> Room:
        if source not in self.rooms:
            raise CommandError(f"there is no source called {source!r}")
        return self.rooms[source]

    def find(self, alert_id: str) -> Message | None:
        return self.incidents.get(alert_id) or self.history.incident(alert_id)

    def open_incidents(self, source: str | None = None) -> list[Message]:
        return [
            each
            for each in self.incidents.values()
            if each["ended"] is None and source in (None, each["source"])
        ]

    def open_alerts(self) -> list[Message]:
        """What a newcomer must be told: the messages of the alerts that have not ended."""
        ids = [each["id"] for each in self.open_incidents()]
        messages = [message for each in ids for message in self.history.alert_messages(each)]
        return sorted(messages, key=lambda message: message["seq"])

    def heartbeat(self) -> Message:
        problems = [{"part": part, "reason": reason} for part, reason in self.problems.items()]
        return envelope("heartbeat", seq=self.history.seq, problems=problems)

    def set_problem(self, part: str, reason: str) -> None:
        """Report trouble that is not one room's state. An empty reason clears it."""
        if reason:
            self.problems[part] = reason
        else:
            self.problems.pop(part, None)

    def send(self, message: Message) -> None:
        for subscriber in self.subscribers:
            subscriber(message)

    def publish(self, message: Message) -> None:
        """Take in a reading, a status or an alert."""
        message = {"time": clock.stamp(), **message}
        takers = {"reading": self._reading, "status": self._status, "alert": self._alert}
        takers[message["type"]](message)

    def end_alert(self, incident: Message, reason: str, when: str | None = None) -> None:
        """End an alert whose detector cannot."""
        room = self.rooms.get(incident["source"])
        kept = {key: incident[key] for key in ("id", "level", "score", "test")}
        ending = envelope("alert", incident["source"], event="end", reason=reason, **kept)
        ending["time"] = max(when or ending["time"], incident["started"])
        self._alert(ending | {"t": room.t if room else 0})

    def notify(
        self, event: str, source: str | None, text: str, alert_id: str | None = None
    ) -> None:
        notice = envelope("notice", source, event=event, text=text, id=alert_id)
        self._store(notice)
        self.history.commit()
        self.send(notice)

    def edit(self, alert_id: str, **changes: Any) -> None:
        """An operator's change to an incident."""
        if (incident := self.find(alert_id)) is None:
            raise CommandError(f"there is no alert {alert_id!r}")
        if "acknowledged" not in changes or not incident["acknowledged"]:
            self.on_edit(self.revise(incident, **changes, edits=incident["edits"] + 1))

    def merge(self, theirs: Message) -> None:
        """Take in the changes made to an incident at the other end, hub or device."""
        if (ours := self.find(theirs["id"])) is None:
            return
        merged = {key: ours[key] for key in EDITABLE}
        if theirs["edits"] > ours["edits"]:
            merged = {key: theirs[key] for key in EDITABLE}
        elif theirs["edits"] == ours["edits"]:
            merged = {key: theirs[key] or ours[key] for key in EDITABLE}
        acknowledging = (each for each in (ours, theirs) if each["acknowledged"])
        first = min(acknowledging, key=lambda each: each["acknowledged"], default=ours)
        merged |= {key: first[key] for key in ("acknowledged", "acknowledged_by")}
        merged["edits"] = max(ours["edits"], theirs["edits"])
        if any(ours[key] != value for key, value in merged.items()):
            self.revise(ours, **merged)

    def revise(self, incident: Message, *first: Message, **changes: Any) -> Message:
        """Store an incident's new record, then send ``first`` and the record."""
        incident = {**incident, **changes, "time": clock.stamp()}
        self.history.put_incident(incident)
        self.history.commit()
        if incident["id"] in self.incidents or incident["ended"] is None:
            self.incidents[incident["id"]] = incident
        if len(self.incidents) > RECENT_INCIDENTS:
            ended = (each for each in self.incidents.values() if each["ended"])
            self.incidents.pop(next(ended, {"id": None})["id"], None)
        for message in (*first, incident):
            self.send(message)
        return incident

    def forget(self, source: str) -> None:
        del self.rooms[source]
        self.history.end_gap(source, clock.stamp())
        self.send(envelope("forgotten", source))

    def _reading(self, reading: Message) -> None:
        room = self.rooms[reading["source"]]
        room.reading = reading
        room.trend.append((round(clock.unix(reading["time"]), 1), reading["score"]))
        if reading["score"] is not None:
            self.history.add_score(reading["source"], reading["score"])
        self.send(reading)

    def _status(self, status: Message) -> None:
        source = status["source"]
        before = self.rooms[source].status if source in self.rooms else {}
        if all(before.get(key) == status[key] for key in status if key not in ("time", "t")):
            return
        if not before:
            self.history.note_absence(source)
        if before.get("state") != status["state"]:
            self.history.change_state(source, status["time"], status["state"], status["reason"])
        room = self.rooms.setdefault(source, Room(status))
        room.status = status
        if status["state"] != "listening":
            room.reading = None
        self.send(status)

    def _alert(self, alert: Message) -> None:
        """Ignores what it already knows, since MQTT delivers at least once."""
        alert = {"test": False, **alert}
        incident = self.find(alert["id"])
        if incident is None and alert["event"] != "start":
            start = {key: value for key, value in alert.items() if key != "reason"}
            self._alert(start | {"event": "start"})
            incident = self.incidents[alert["id"]]
        changes = {"level": alert["level"], "score": alert["score"], "ended": None, "reason": None}
        if incident is None:
            incident = envelope(
                "incident",
                alert["source"],
                **{"id": alert["id"], "test": alert["test"], "started": alert["time"]},
                **{"acknowledged": None, "acknowledged_by": "", "note": "", "mark": None},
                **{"edits": 0, "reminders": 0, "deliveries": {}},
            )
        elif alert["event"] == "end" and incident["ended"] is None:
            changes |= {"ended": alert["time"], "reason": alert["reason"]}
        elif (alert["event"], incident["level"], alert["level"]) != ("update", "medium", "high"):
            return
        pending = {name: {"state": "pending", "detail": ""} for name in self._store(alert)}
        if alert["event"] != "end":
            changes["deliveries"] = incident["deliveries"] | pending
        self.revise(incident, alert, **changes)

    def _store(self, message: Message) -> list[str]:
        """Number an alert or a notice, and queue it for the outputs. Gives their names."""
        self.history.add_event(message)
        return [name for name, offer in self.routes.items() if offer(message)]
