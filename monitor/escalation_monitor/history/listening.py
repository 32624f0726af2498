"""The record of each room's listening: the gaps in it, and its scores by five minutes."""

import time
from collections.abc import Callable, Iterable
from typing import NamedTuple

from escalation_monitor.common import clock
from escalation_monitor.history.store import Store
from escalation_monitor.messages import Score

SUMMARY_S = 300


class Gap(NamedTuple):
    number: int
    started: str
    state: str
    reason: str


class Gaps:
    def __init__(self, store: Store, age: Callable[[], float], last_alive: str) -> None:
        self._store, self._age, self._last_alive = store, age, last_alive
        rows = store.read(
            "SELECT source, rowid, started, state, reason FROM gaps WHERE ended ISNULL"
        )
        self._open = {source: Gap(*gap) for source, *gap in rows}
        self._known = {room for (room,) in store.read("SELECT DISTINCT source FROM gaps")}
        last = store.read("SELECT rowid FROM gaps ORDER BY rowid DESC LIMIT 1")
        self._number: int = last[0][0] if last else 0

    def change_state(self, source: str, when: str, state: str, reason: str) -> None:
        """End the room's gap, if it is in one, and begin another unless it is listening."""
        self.end(source, when)
        if state != "listening":
            self._open[source] = self.add(source, when, None, state, reason)

    def note_absence(self, source: str) -> None:
        """Begin the gap that a monitor, killed while it listened, could not."""
        if source in self._known and source not in self._open:
            self.change_state(source, self._last_alive, "stopped", "the monitor was not running")

    def add(self, source: str, started: str, ended: str | None, state: str, reason: str) -> Gap:
        self._number = max(self._number + 1, int(time.time() * 1000))
        gap = Gap(self._number, started, state, reason)
        self._put(source, gap, ended)
        return gap

    def end(self, source: str, when: str) -> None:
        self._known.discard(source)
        if gap := self._open.pop(source, None):
            self._put(source, gap, max(gap.started, when))

    def end_all_but(self, sources: Iterable[str]) -> None:
        """A room that is no longer configured is not going unheard."""
        for source in self._open.keys() - sources:
            self.end(source, clock.stamp())

    def _put(self, source: str, gap: Gap, ended: str | None) -> None:
        self._store.write(
            "REPLACE INTO gaps (rowid, started, state, reason, source, ended, kept) "
            "VALUES (?, ?, ?, ?, ?, ?, ?)",
            *(*gap, source, ended, self._age()),
            key=("gap", gap.number),
        )


class Scores:
    def __init__(self, store: Store, age: Callable[[], float]) -> None:
        self._store, self._age = store, age
        self._fresh: dict[str, list[float]] = {}
        self._period = int(time.time() // SUMMARY_S)

    @property
    def due(self) -> bool:
        return self._period != time.time() // SUMMARY_S

    def add(self, source: str, score: float) -> None:
        self._fresh.setdefault(source, []).append(score)

    def discard(self, source: str) -> None:
        self._fresh.pop(source, None)

    def peaks(self, source: str, start: float) -> list[tuple[float, Score]]:
        """Unix time and highest score of each five minutes from ``start`` on."""
        query = "SELECT time, peak FROM scores WHERE source = ? AND time >= ? ORDER BY time"
        peaks = dict(self._store.read(query, source, start))
        if scores := self._fresh.get(source):
            now = self._period * SUMMARY_S
            peaks[now] = max(*scores, peaks.get(now, scores[0]))
        return list(peaks.items())

    def summarise(self) -> None:
        for source, scores in self._fresh.items():
            self._store.write(
                "INSERT INTO scores VALUES (?1, ?2, ?3, ?4, ?5, ?6) "
                "ON CONFLICT (source, time) DO UPDATE SET "
                "mean = (mean * seconds + ?4 * ?3) / (seconds + ?3), seconds = seconds + ?3, "
                "peak = max(peak, ?5), kept = ?6 WHERE kept < ?6",
                *(source, self._period * SUMMARY_S, len(scores)),
                *(sum(scores) / len(scores), max(scores), self._age()),
            )
        self._fresh.clear()
        self._period = int(time.time() // SUMMARY_S)
