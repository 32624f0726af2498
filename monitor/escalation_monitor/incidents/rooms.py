"""Each room's latest status and readings, and the record of when it was not heard."""

import time
from collections import deque
from dataclasses import dataclass, field

from msgspec.structs import replace

from escalation_monitor.common import clock
from escalation_monitor.history.journal import History
from escalation_monitor.incidents.bus import Bus
from escalation_monitor.messages import CommandError, Forgotten, Reading, Score, Status

TREND_S = 600
HELD_UP_S = 4
"""A room that is listening and gives no reading for longer than this was not heard."""


@dataclass
class Room:
    status: Status
    reading: Reading | None = None
    read_at: float = 0
    """When that reading came, by the monotonic clock."""
    trend: deque[tuple[float, Score]] = field(default_factory=lambda: deque(maxlen=TREND_S))
    dropped_s: float = 0

    @property
    def t(self) -> float:
        return (self.reading or self.status).t

    @property
    def held_up_s(self) -> float:
        """How long it has gone without a reading while it seemed to listen, if that is too long."""
        waited_s = time.monotonic() - self.read_at
        listening = self.reading and self.status.state == "listening"
        return waited_s if listening and waited_s > HELD_UP_S else 0


class RoomStates(dict[str, Room]):
    def __init__(self, history: History, bus: Bus) -> None:
        self._history, self._bus = history, bus

    def named(self, source: str) -> Room:
        if source not in self:
            raise CommandError(f"there is no room called {source!r}")
        return self[source]

    def take_reading(self, reading: Reading) -> None:
        room = self[reading.source]
        if room.held_up_s:
            times = (_last_heard(room, reading.time), reading.time)
            self._history.gaps.add(reading.source, *times, "overloaded", "the monitor was held up")
        room.reading, room.read_at = reading, time.monotonic()
        room.trend.append((round(clock.unix(reading.time), 1), reading.score))
        if reading.score is not None:
            self._history.scores.add(reading.source, reading.score)
        self._bus.send(reading)

    def take_status(self, status: Status) -> bool:
        """Says whether it was news."""
        room = self.get(status.source)
        if room and replace(room.status, time=status.time, t=status.t) == status:
            return False
        if not room:
            self._history.gaps.note_absence(status.source)
        if not room or room.status.state != status.state:
            # It takes a few seconds to notice that a room is not heard, or a freeze's whole length.
            since = status.time
            if room and room.reading and room.status.state == "listening":
                since = _last_heard(room, status.time)
            self._history.gaps.change_state(status.source, since, status.state, status.reason)
            if room:
                room.reading = None
        room = self.setdefault(status.source, Room(status))
        room.status = status
        self._bus.send(status)
        return True

    def forget(self, source: str) -> None:
        del self[source]
        self._history.gaps.end(source, clock.stamp())
        self._bus.send(Forgotten(source=source))


def _last_heard(room: Room, now: str) -> str:
    return clock.stamp(clock.unix(now) - (time.monotonic() - room.read_at))
