"""The running monitor's history: alerts, the outbox, gaps in listening and score summaries."""

import json
import time
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec.structs import replace

from escalation_monitor.common import clock
from escalation_monitor.fitting.store import EXPIRY_DAYS
from escalation_monitor.history import FOLDER
from escalation_monitor.history.store import Store
from escalation_monitor.messages import Alert, Incident, News, Notice, Numbered, Score

DAY_S = 86_400
SUMMARY_S = 300
PRUNE_S = 3_600
PAGE = 200
UNSTORED = 5_000
LONGEST_ABSENCE_S = 7 * DAY_S

Stored = TypeVar("Stored", Alert, Notice, Incident)


class History:
    """Nothing reaches the disk before ``commit``, which ``tend`` calls every five minutes."""

    def __init__(self, state_dir: Path, *, keep_days: float) -> None:
        self._store = Store(state_dir / FOLDER)
        self._keep_s = keep_days * DAY_S
        self._unstored: dict[object, Numbered] = {}
        self._scores: dict[str, list[float]] = {}
        self._period = int(time.time() // SUMMARY_S)
        last = self.recall("clock", {"seq": 0, "age": 0, "time": time.time()})
        self.seq: int = last["seq"]
        self.last_alive = clock.stamp(last["time"])
        absence = min(max(time.time() - last["time"], 0), min(LONGEST_ABSENCE_S, self._keep_s / 2))
        self._epoch: float = time.monotonic() - last["age"] - absence
        self._pruned_at = -float("inf")

    @property
    def age(self) -> float:
        """Seconds since the history began. A jump of the wall clock must not expire it all."""
        return time.monotonic() - self._epoch

    @property
    def problem(self) -> str:
        return self._store.problem

    def commit(self) -> None:
        self.remember("clock", {"seq": self.seq, "age": self.age, "time": time.time()})
        if self._store.commit():
            self._unstored.clear()

    def tend(self) -> None:
        """Call once a second."""
        if self._period != time.time() // SUMMARY_S:
            self._summarise()
            self.commit()
        if self.age - self._pruned_at > PRUNE_S:
            self._prune()
        self._store.tend()

    def close(self) -> None:
        self._summarise()
        self.commit()
        self._store.close()

    def remember(self, key: str, value: Any) -> None:
        self._store.write("REPLACE INTO memos VALUES (?, ?)", key, json.dumps(value))

    def recall(self, key: str, default: Any) -> Any:
        found = self._store.read("SELECT value FROM memos WHERE key = ?", key)
        return json.loads(found[0][0]) if found else default

    def add_event(self, message: Stored) -> Stored:
        """Number and store an alert message or a notice."""
        message = self._number(message, key=object())
        row = (self.seq, message.id, msgspec.json.encode(message).decode(), self.age)
        self._store.write("REPLACE INTO events VALUES (?, ?, ?, ?)", *row)
        return message

    def put_incident(self, incident: Incident) -> Incident:
        incident = self._number(incident, key=incident.id)
        self._store.write(
            "INSERT INTO incidents VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO UPDATE "
            "SET seq = excluded.seq, open = excluded.open, record = excluded.record",
            *(incident.id, self.seq, incident.started, incident.ended is None),
            *(msgspec.json.encode(incident).decode(), self.age),
        )
        return incident

    def put_evidence(self, alert_id: str, features: bytes) -> None:
        row = (alert_id, clock.stamp(), features, self.age)
        self._store.write("REPLACE INTO evidence VALUES (?, ?, ?, ?)", *row)

    def incident(self, alert_id: str) -> Incident | None:
        found = self._records("SELECT record FROM incidents WHERE id = ?", alert_id)
        incident = self._unstored.get(alert_id) or (found[0] if found else None)
        return incident if isinstance(incident, Incident) else None

    def latest_incidents(self, count: int) -> list[Incident]:
        """The last ``count`` and any older that are open, oldest first."""
        return self._records(
            "SELECT record FROM incidents WHERE open OR rowid IN "
            "(SELECT rowid FROM incidents ORDER BY rowid DESC LIMIT ?) ORDER BY rowid",
            count,
        )

    def alert_messages(self, alert_id: str) -> list[Alert]:
        stored = self._records("SELECT message FROM events WHERE id = ?", alert_id)
        merged = self._with_unstored(stored)
        return [each for each in merged if isinstance(each, Alert) and each.id == alert_id]

    def since(self, seq: int) -> list[Numbered]:
        """The next page of alert messages, notices and incidents. Empty once there is no more."""
        stored = self._records(
            "SELECT message, seq FROM events WHERE seq > ?1 UNION ALL "
            "SELECT record, seq FROM incidents WHERE seq > ?1 ORDER BY seq LIMIT ?2",
            *(seq, PAGE),
        )
        return [each for each in self._with_unstored(stored) if each.seq > seq][:PAGE]

    def add_to_outbox(self, output: str, seq: int) -> None:
        self._store.write("REPLACE INTO outbox VALUES (?, ?)", output, seq)

    def remove_from_outbox(self, output: str, seq: int) -> None:
        self._store.write("DELETE FROM outbox WHERE output = ? AND seq = ?", output, seq)

    def outbox(self, output: str) -> list[tuple[News, float]]:
        """Undelivered messages, oldest first, each with the ``age`` at which it was stored."""
        rows = self._store.read(
            "SELECT message, kept FROM outbox JOIN events USING (seq) "
            "WHERE output = ? ORDER BY seq",
            output,
        )
        return [(msgspec.json.decode(message, type=News), kept) for message, kept in rows]

    def change_state(self, source: str, when: str, state: str, reason: str) -> None:
        """End the source's gap, if it is in one, and begin another unless it is listening."""
        self.end_gap(source, when)
        if state != "listening":
            row = (source, when, state, reason, self.age)
            self._store.write("INSERT INTO gaps VALUES (?, ?, NULL, ?, ?, ?)", *row)

    def note_absence(self, source: str) -> None:
        """Begin the gap that a monitor, killed while it listened, could not."""
        self._store.write(
            "INSERT INTO gaps SELECT ?1, ?2, NULL, 'stopped', 'the monitor was not running', ?3 "
            "FROM gaps WHERE source = ?1 GROUP BY source HAVING count(ended) = count(*)",
            *(source, self.last_alive, self.age),
        )

    def end_gap(self, source: str, when: str) -> None:
        ending = "UPDATE gaps SET ended = max(started, ?) WHERE source = ? AND ended IS NULL"
        self._store.write(ending, when, source)

    def add_score(self, source: str, score: float) -> None:
        self._scores.setdefault(source, []).append(score)

    def peaks(self, source: str, start: float) -> list[tuple[float, Score]]:
        """Unix time and highest score of each five minutes from ``start`` on."""
        query = "SELECT time, peak FROM scores WHERE source = ? AND time >= ? ORDER BY time"
        peaks = dict(self._store.read(query, source, start))
        if scores := self._scores.get(source):
            now = self._period * SUMMARY_S
            peaks[now] = max(*scores, peaks.get(now, scores[0]))
        return list(peaks.items())

    def _number(self, message: Stored, *, key: object) -> Stored:
        # Following the clock keeps clients' cursors good even if the history starts afresh.
        self.seq = max(self.seq + 1, int(time.time() * 1000))
        self._unstored[key] = message = replace(message, seq=self.seq)
        if len(self._unstored) > UNSTORED:
            del self._unstored[next(iter(self._unstored))]
        return message

    def _with_unstored(self, stored: list[Numbered]) -> list[Numbered]:
        by_seq = {each.seq: each for each in (*stored, *self._unstored.values())}
        return [by_seq[seq] for seq in sorted(by_seq)]

    def _records(self, sql: str, *values: Any) -> list[Any]:
        return [
            msgspec.json.decode(row[0], type=Numbered) for row in self._store.read(sql, *values)
        ]

    def _summarise(self) -> None:
        for source, scores in self._scores.items():
            self._store.write(
                "INSERT INTO scores VALUES (?1, ?2, ?3, ?4, ?5, ?6) "
                "ON CONFLICT (source, time) DO UPDATE SET "
                "mean = (mean * seconds + ?4 * ?3) / (seconds + ?3), seconds = seconds + ?3, "
                "peak = max(peak, ?5)",
                *(source, self._period * SUMMARY_S, len(scores)),
                *(sum(scores) / len(scores), max(scores), self.age),
            )
        self._scores.clear()
        self._period = int(time.time() // SUMMARY_S)

    def _prune(self) -> None:
        self._pruned_at = self.age
        oldest = self.age - self._keep_s
        for rows in (
            "incidents WHERE NOT open AND",
            "gaps WHERE ended NOT NULL AND",
            *(f"{table} WHERE" for table in ("events", "scores", "evidence")),
        ):
            self._store.write(f"DELETE FROM {rows} kept < ?", oldest)
        self._store.write("DELETE FROM outbox WHERE seq NOT IN (SELECT seq FROM events)")
        # Features say something about voices, so they go when either clock says so.
        expiry_s = EXPIRY_DAYS * DAY_S
        self._store.write(
            "DELETE FROM evidence WHERE kept < ? OR time < ?",
            *(self.age - expiry_s, clock.stamp(max(time.time() - expiry_s, 0))),
        )
        self.commit()
