"""Tells people, once, of a room, a device or a part that is not working, and of its return.

Trouble is judged by its share of a window, so a source that works now and then is still told.
"""

from collections import deque
from dataclasses import dataclass, field
from typing import Any

from escalation_monitor.history.journal import History
from escalation_monitor.incidents.board import Board
from escalation_monitor.messages import WORKING, Notice

# Each is a multiple of `deaf_after_s`.
WINDOW = 3
STEADY = 0.25
"""How long it must work without a break to be back."""
STEADY_AFTER_RELAPSE = 10
RELAPSE = 30


@dataclass
class _Watch:
    """Its clock stands still while nobody can tell, as in a pause."""

    clock: float = 0
    spells: deque[list[float]] = field(default_factory=deque)
    """When each spell of trouble began and ended."""
    back_at: float = -float("inf")
    relapsed: bool = False

    def advance(self, step: float, troubled: bool, window_s: float) -> None:
        if troubled and not (self.spells and self.spells[-1][1] == self.clock):
            self.spells.append([self.clock, self.clock])
        self.clock += step
        if troubled:
            self.spells[-1][1] = self.clock
        while len(self.spells) > 1 and self.spells[0][1] < self.clock - window_s:
            self.spells.popleft()

    def troubled_s(self, window_s: float) -> float:
        return sum(max(end - max(start, self.clock - window_s), 0) for start, end in self.spells)

    @property
    def steady_s(self) -> float:
        return self.clock - (self.spells[-1][1] if self.spells else 0)


class Deafness:
    """A subject is "room NAME", "device NAME" or "problem PART"."""

    def __init__(self, deaf_after_s: float, board: Board, history: History) -> None:
        self._after_s, self._board, self._history = deaf_after_s, board, history
        self._announced: dict[str, None] = dict.fromkeys(history.recall("announced", {}))
        self._watches: dict[str, _Watch] = {}
        self._now = 0.0

    def tick(self, now: float) -> None:
        step, self._now = now - self._now, now
        offline: dict[str, list[str]] = {}
        for name, room in self._board.rooms.items():
            if room.status.state == "offline":
                offline.setdefault(name.partition("/")[0], []).append(name)
        troubles = self._troubles(offline)
        for subject in dict.fromkeys([*troubles, *self._watches, *self._announced]):
            if subject in troubles or self._is_working(subject, offline):
                watch = self._watches.get(subject)
                self._judge(subject, troubles.get(subject), step if watch else 0)

    def _troubles(self, offline: dict[str, list[str]]) -> dict[str, str]:
        """What to say of each. A lost broker or a dead device is one cause, and one notice."""
        problems, rooms = self._board.problems, self._board.rooms
        troubles = {
            f"problem {part}": f"The monitor has trouble with {part}: {reason}"
            for part, reason in problems.items()
            if not (part == "output mqtt" and "broker" in problems)
        }
        for device, names in offline.items() if "broker" not in problems else ():
            what = (
                f"{names[0]} is" if len(names) == 1 else f"The {len(names)} rooms of {device} are"
            )
            troubles[f"device {device}"] = (
                f"{what} not being heard: {rooms[names[0]].status.reason}"
            )
        for name, room in rooms.items():
            if (state := room.status.state) not in (*WORKING, "offline"):
                troubles[f"room {name}"] = (
                    f"{name} is not being heard: {room.status.reason or state}"
                )
        return troubles

    def _is_working(self, subject: str, offline: dict[str, list[str]]) -> bool:
        """Of one that shows no trouble. What is paused, hidden or forgotten is not known to be."""
        kind, _, name = subject.partition(" ")
        if kind == "problem":
            return name not in self._board.problems and name.partition("/")[0] not in offline
        if not self._rooms_of(subject):
            self._watches.pop(subject, None)
            self._set_announced(subject, False)
            return False
        if kind == "device":
            return name not in offline
        return self._board.rooms[name].status.state == "listening"

    def _judge(self, subject: str, trouble: str | None, step: float) -> None:
        after_s, watch = self._after_s, self._watches.setdefault(subject, _Watch())
        watch.advance(step, trouble is not None, WINDOW * after_s)
        if subject in self._announced:
            needed_s = after_s * (STEADY_AFTER_RELAPSE if watch.relapsed else STEADY)
            if not trouble and watch.steady_s >= needed_s:
                self._watches[subject] = _Watch(back_at=0)
                self._announce(subject, self._recovery(subject), deaf=False)
        elif trouble and watch.troubled_s(WINDOW * after_s) >= after_s:
            watch.relapsed = watch.clock - watch.back_at < RELAPSE * after_s
            self._announce(subject, trouble, deaf=True)
        elif watch.steady_s > (RELAPSE if watch.back_at == 0 else WINDOW) * after_s:
            del self._watches[subject]

    def _recovery(self, subject: str) -> str:
        kind, _, name = subject.partition(" ")
        if kind == "problem":
            return f"The trouble with {name} is over"
        rooms = self._rooms_of(subject)
        if len(rooms) > 1:
            return f"{name} is back in contact"
        state = self._board.rooms[rooms[0]].status.state
        return f"{rooms[0]} is back{', and' if state in WORKING else ' in contact, but'} {state}"

    def _rooms_of(self, subject: str) -> list[str]:
        kind, _, name = subject.partition(" ")
        if kind == "device":
            return [each for each in self._board.rooms if each.startswith(f"{name}/")]
        return [name] if kind == "room" and name in self._board.rooms else []

    def _announce(self, subject: str, text: str, *, deaf: bool) -> None:
        rooms = self._rooms_of(subject)
        about: dict[str, Any] = {"source": rooms[0]} if len(rooms) == 1 else {}
        if subject.startswith("device "):
            about["rooms"] = rooms
        with self._board.incidents.change():
            self._set_announced(subject, deaf)
            notice = Notice(event="deaf" if deaf else "recovered", text=text, **about)
            self._board.incidents.notify(notice)

    def _set_announced(self, subject: str, announced: bool) -> None:
        self._announced.pop(subject, None)
        self._announced |= {subject: None} if announced else {}
        self._history.remember("announced", self._announced)
