"""A made-up ward, for a first look: stored scores in place of microphones, and a week behind it."""

import itertools
import random
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Literal

from escalation_monitor.api import shared_model
from escalation_monitor.common import clock
from escalation_monitor.common.version import VERSION
from escalation_monitor.config.settings import Config
from escalation_monitor.detection.alarm import Alarm
from escalation_monitor.detection.description import FusionSettings
from escalation_monitor.detection.model import Model
from escalation_monitor.history.journal import History
from escalation_monitor.history.trace import Trace
from escalation_monitor.incidents.board import Board
from escalation_monitor.incidents.controls import Rooms, action_of
from escalation_monitor.messages import (
    DEFAULT_SENSITIVITY,
    Action,
    Alert,
    AlertEvent,
    CommandError,
    Erase,
    Incident,
    Level,
    Pause,
    Reading,
    Result,
    Resume,
    RoomCommand,
    SetSensitivity,
    State,
    Status,
)

FUSION = FusionSettings()
DEAF_ROOM, QUIET_ROOM = "Garden room", "Activity room"
UNPLUGGED = "the microphone is unplugged"
PAST_S = 120
"""How much of each room's chart is there at the start."""


def _scores(text: str) -> list[float]:
    return [float(each) for each in text.split()]


# One score a second.
CALM = _scores("""
    -9.1 -9.3 -9.0 -8.6 -8.1 -7.9 -8.2 -8.7 -9.0 -9.2 -9.4 -9.1 -8.8 -8.9 -8.4 -7.6 -6.9 -6.7 -7.1
    -7.8 -8.3 -8.8 -9.1 -9.0 -9.3 -9.5 -9.4 -9.0 -8.5 -8.6 -8.9 -8.4 -8.0 -8.3 -8.8 -9.2 -9.0
""")
LIVELY = _scores("""
    -8.2 -7.4 -6.1 -5.2 -4.6 -4.9 -5.8 -6.3 -5.5 -4.1 -3.2 -2.6 -2.9 -3.8 -5.0 -6.2 -6.8 -6.4 -7.1
    -7.9 -8.4
""")
ROW = _scores("""
    -8.3 -7.2 -5.6 -3.9 -2.1 -0.6 1.2 2.8 4.1 5.6 6.8 7.4 7.1 6.5 7.0 7.9 8.6 8.9 8.3 7.5 7.7 8.2
    7.8 6.9 6.1 6.6 7.3 6.8 5.7 4.4 4.8 5.3 4.2 2.7 1.1 -0.4 -1.9 -3.3 -4.8 -6.0 -7.1 -7.9 -8.5
""")
SCRIPTS = {
    "Day room": (CALM * 3 + LIVELY)[6 - PAST_S :] + ROW + CALM * 5,
    "Dining room": LIVELY + CALM + CALM[::-1],
    "Reception": CALM[::-1] + CALM + LIVELY[::-1],
    "East corridor": CALM,
    QUIET_ROOM: LIVELY + LIVELY[::-1] + CALM,
    DEAF_ROOM: [],
}
BUSY_HOURS = {
    "Day room": (10, 14, 16, 16, 17, 17, 19),
    "Dining room": (8, 12, 12, 17),
    "Reception": (11, 15),
    "East corridor": (2, 21),
    QUIET_ROOM: (11, 14, 14),
}


@dataclass
class _Room:
    scores: Iterator[float]
    alarm: Alarm = field(default_factory=lambda: Alarm(FUSION))
    sensitivity: int = DEFAULT_SENSITIVITY
    paused_until: float = 0
    t: int = 0

    @property
    def threshold(self) -> float:
        return FUSION.thresholds[self.sensitivity - 1]


class Demo(Rooms):
    mode: Literal["device", "hub"] = "device"
    name = "demonstration"
    demo = True

    def __init__(self, config: Config, board: Board, history: History) -> None:
        self._board, self._history = board, history
        self._model_name = config.model
        self._rooms = {name: _Room(itertools.cycle(script)) for name, script in SCRIPTS.items()}
        with board.incidents.change():
            _store_a_week(board, history)

    def recover(self) -> None:
        for seconds_ago in range(PAST_S, 0, -1):
            self._step(time.time() - seconds_ago)

    def model(self) -> Model:
        return shared_model(self._model_name)

    def tick(self) -> bool:
        self._step(time.time())
        return True

    async def obey(self, command: RoomCommand) -> Result:
        room = self._rooms[command.source]
        match command:
            case Pause():
                room.paused_until = time.time() + command.seconds
                self._alert(command.source, room.alarm.end(), "paused")
            case Resume():
                room.paused_until = 0
            case SetSensitivity():
                room.sensitivity = command.sensitivity
            case Erase():
                self._board.incidents.erase(action_of(command))
                return Result()
            case _:
                raise CommandError("a demonstration has no microphones")
        with self._board.incidents.change():
            self._history.add_action(action_of(command))
        self._publish_status(command.source)
        return Result()

    def _step(self, now: float) -> None:
        for name, room in self._rooms.items():
            if self._publish_status(name) == "listening":
                room.t, score = room.t + 1, next(room.scores)
                level, event = room.alarm.step(score, room.threshold)
                self._board.publish(
                    Reading(
                        source=name,
                        t=room.t,
                        level=level,
                        score=score,
                        dbfs=-30 + score,
                        heads={},
                        time=clock.stamp(now),
                    )
                )
                self._alert(name, event, "calm")

    def _alert(self, name: str, event: AlertEvent | None, reason: str) -> None:
        room = self._rooms[name]
        if event:
            self._board.publish(
                Alert(
                    source=name,
                    t=room.t,
                    id=f"demo-{list(SCRIPTS).index(name)}-{room.alarm.row.number}",
                    event=event,
                    level=room.alarm.row.level,
                    score=room.alarm.row.peak,
                    reason=reason if event == "end" else "",
                )
            )

    def _publish_status(self, name: str) -> State:
        room = self._rooms[name]
        paused = time.time() < room.paused_until
        state: State = "paused" if paused else "unavailable" if name == DEAF_ROOM else "listening"
        self._board.publish(
            Status(
                source=name,
                t=room.t,
                state=state,
                reason=UNPLUGGED if state == "unavailable" else "",
                sensitivity=room.sensitivity,
                paused_until=clock.stamp(room.paused_until) if paused else None,
                threshold=room.threshold,
                quiet=name == QUIET_ROOM,
                quiet_until=None,
                model="made-up scores",
                version=VERSION,
                commands=True,
            )
        )
        return state


def _store_a_week(board: Board, history: History) -> None:
    chance = random.Random(1)
    today = datetime.now().replace(hour=0, minute=0, second=0, microsecond=0)

    def at(days_ago: int, hour: float) -> float:
        return (today + timedelta(days=-days_ago, hours=hour)).timestamp()

    starts = [
        (at(days_ago, hour + chance.random()), room)
        for days_ago in range(7)
        for room, hours in BUSY_HOURS.items()
        for hour in hours
        if chance.random() < 0.4
    ]
    for start, room in sorted(starts):
        if start < time.time() - 600:
            incident, trace = _past_alert(room, start, chance)
            board.incidents.adopt(incident, trace=trace)

    history.gaps.add(
        DEAF_ROOM, clock.stamp(at(3, 13)), clock.stamp(at(3, 17.5)), "unavailable", UNPLUGGED
    )
    history.gaps.add("Day room", clock.stamp(at(2, 15)), clock.stamp(at(2, 16)), "paused", "")
    for when, room, action, detail in (
        (at(4, 9.2), "Dining room", "sensitivity", "to 2"),
        (at(2, 15), "Day room", "pause", "for 60 min"),
        (at(1, 9.1), "Dining room", "sensitivity", "to 3"),
    ):
        history.add_action(
            Action(time=clock.stamp(when), source=room, by="Day desk", action=action, detail=detail)
        )


def _past_alert(room: str, start: float, chance: random.Random) -> tuple[Incident, Trace]:
    """The stored row, flattened by chance. The weaker it is, the likelier to be marked false."""
    strength = chance.uniform(0.58, 1)
    scores = [*CALM, *CALM, *(round((score + 9) * strength - 9, 1) for score in ROW), *CALM]
    alarm, threshold = Alarm(FUSION), FUSION.thresholds[DEFAULT_SENSITIVITY - 1]
    seconds = {alarm.step(score, threshold)[1]: second for second, score in enumerate(scores)}
    first, last = seconds["start"], seconds["end"]
    level: Level = alarm.row.level
    quiet = room == QUIET_ROOM
    desk = "Day desk" if 7 <= datetime.fromtimestamp(start).hour < 19 else "Night desk"
    incident = Incident(
        source=room,
        id=f"demo-{start:.3f}",
        started=clock.stamp(start),
        ended=clock.stamp(start + last - first),
        reason="calm",
        level=level,
        score=alarm.row.peak,
        quiet=quiet,
        acknowledged=None if quiet else clock.stamp(start + chance.uniform(6, 70)),
        acknowledged_by="" if quiet else desk,
        mark=None if chance.random() < 0.2 else "real" if level == "high" else "false",
    )
    shown = range(first - 60, last + 1)
    return incident, Trace(threshold, [(second - first, scores[second]) for second in shown])
