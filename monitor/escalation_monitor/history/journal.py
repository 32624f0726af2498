"""The running monitor's history: alerts, notices, the outbox, operators' actions and memos."""

import asyncio
import json
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec.structs import replace

from escalation_monitor.common import clock
from escalation_monitor.history import FOLDER
from escalation_monitor.history.listening import Gaps, Scores
from escalation_monitor.history.store import Store
from escalation_monitor.history.trace import Trace
from escalation_monitor.history.upkeep import DAY_S, Upkeep
from escalation_monitor.messages import Action, Alert, Incident, News, Notice, Numbered

PAGE = 200
UNSTORED = 5_000
LONGEST_ABSENCE_S = 7 * DAY_S
CLOSE_S = 2

Stored = TypeVar("Stored", Alert, Notice, Incident)


class History:
    """Belongs to the event loop's thread. Its reads include what the disk has yet to take.

    Nothing reaches the disk before ``commit``, which ``tend`` calls every five minutes.
    """

    def __init__(self, state_dir: Path, *, keep_days: float) -> None:
        self.state_dir = state_dir
        self._store = Store(state_dir / FOLDER)
        self.upkeep = Upkeep(self._store, keep_days * DAY_S)
        self._memos: dict[str, str] = dict(self._store.read("SELECT key, value FROM memos"))
        # Each value is the number of the write that stores it, and the thing itself.
        self._unstored: dict[tuple[str, object], tuple[int, Any]] = {}
        self._urgent = False
        self._wipe_after = self._memo_changes = 0
        self._unwritten_memos: set[str] = set()
        last = self.recall("clock", {"seq": 0, "age": 0, "time": time.time()})
        self.seq: int = last["seq"]
        self.first_seq = self.seq
        """Where this run took up the numbering."""
        self.last_alive = clock.stamp(last["time"])
        self._least_seq = self.seq + UNSTORED  # A killed monitor may have used some numbers.
        self.gaps = Gaps(self._store, lambda: self.age, self.last_alive)
        self.scores = Scores(self._store, lambda: self.age)
        absence = min(max(time.time() - last["time"], 0), LONGEST_ABSENCE_S, keep_days * DAY_S / 2)
        self._epoch: float = time.monotonic() - last["age"] - absence

    @property
    def age(self) -> float:
        """Seconds since the history began. A jump of the wall clock must not expire it all."""
        return time.monotonic() - self._epoch

    @property
    def problem(self) -> str:
        return self._store.problem

    @property
    def changes(self) -> object:
        """Differs after any write."""
        return self._store.written, self._memo_changes

    def commit(self, *, patient: bool = False) -> None:
        """If ``patient``, return once it is on the disk, unless the disk is slow or full."""
        self._stage_memos()
        self._store.commit(patient=patient)

    async def flushed(self) -> None:
        """Commit, and wait until other readers can see it or the disk has refused it."""
        if self._urgent or self._store.stored < self._store.written:
            self._stage_memos()
            await asyncio.shield(asyncio.wrap_future(self._store.commit()))

    def tend(self) -> None:
        """Call once a second."""
        if self.scores.due:
            self.scores.summarise()
            self._urgent = True
        if self._urgent:
            self.commit()
        stored = self._store.stored
        self._unstored = {key: each for key, each in self._unstored.items() if each[0] > stored}
        if 0 < self._wipe_after <= stored:
            self.upkeep.wipe, self._wipe_after = True, 0
        self._store.tend()
        self.upkeep.tend(self.age)

    def close(self) -> None:
        self.scores.summarise()
        self.commit(patient=True)
        self.upkeep.wipe |= bool(self._wipe_after)
        self.upkeep.close(CLOSE_S)
        self._store.close(CLOSE_S)

    def remember(self, key: str, value: Any, *, urgent: bool = True) -> None:
        """Keep a small JSON value across restarts. If ``urgent``, it is stored within a second."""
        if self._memos.get(key) != (text := json.dumps(value)):
            self._memos[key] = text
            self._unwritten_memos.add(key)
            self._urgent |= urgent
            self._memo_changes += 1

    def recall(self, key: str, default: Any) -> Any:
        return json.loads(self._memos[key]) if key in self._memos else default

    # Alerts and notices.

    def add_event(self, message: Stored) -> Stored:
        """Number and store an alert message or a notice."""
        message = replace(message, seq=self._next_seq())
        row = (message.seq, message.id, _json(message), self.age)
        self._store.write("REPLACE INTO events VALUES (?, ?, ?, ?)", *row)
        self._hold("event", message.seq, message)
        return message

    def put_incident(self, incident: Incident) -> Incident:
        incident = replace(incident, seq=self._next_seq())
        self._store.write(
            "INSERT INTO incidents VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO UPDATE "
            "SET seq = excluded.seq, open = excluded.open, record = excluded.record",
            *(incident.id, incident.seq, incident.started, incident.ended is None),
            *(_json(incident), self.age),
        )
        self._hold("incident", incident.id, incident)
        return incident

    def put_evidence(self, alert_id: str, features: bytes) -> None:
        row = (alert_id, clock.stamp(), features, self.age)
        self._store.write(
            "REPLACE INTO evidence VALUES (?, ?, ?, ?)", *row, key=("evidence", alert_id)
        )

    def put_trace(self, alert_id: str, trace: Trace) -> None:
        row = (alert_id, trace.threshold, trace.pack())
        self._store.write("REPLACE INTO traces VALUES (?, ?, ?)", *row, key=("trace", alert_id))
        self._hold("trace", alert_id, trace)

    def incident(self, alert_id: str) -> Incident | None:
        if held := self._unstored.get(("incident", alert_id)):
            found = [held[1]]
        else:
            found = self._records("SELECT record FROM incidents WHERE id = ?", alert_id)
        return found[0] if found else None

    def has_incidents(self, ids: Iterable[str]) -> set[str]:
        """Those of the ids that have not been pruned."""
        query = "SELECT id FROM incidents WHERE id IN (SELECT value FROM json_each(?))"
        stored = {each for (each,) in self._store.read(query, json.dumps([*ids]))}
        return stored | {each.id for each in self._held("incident") if each}

    def ended_long_ago(self, ids: Iterable[str], seconds: float) -> list[str]:
        """Those of the ids that are over and began longer ago, whatever the wall clock has done."""
        query = (
            "SELECT id FROM incidents WHERE id IN (SELECT value FROM json_each(?)) "
            "AND NOT open AND kept < ?"
        )
        return [each for (each,) in self._store.read(query, json.dumps([*ids]), self.age - seconds)]

    def trace(self, alert_id: str) -> Trace | None:
        if held := self._unstored.get(("trace", alert_id)):
            return Trace(held[1].threshold, held[1].points)
        rows = self._store.read("SELECT threshold, points FROM traces WHERE id = ?", alert_id)
        return Trace.unpack(*rows[0]) if rows else None

    def current_incidents(self, latest: int, unanswered: int) -> list[Incident]:
        """The latest, the latest unanswered, and all that are open. Oldest first."""
        query = (
            "SELECT record FROM incidents WHERE rowid IN (SELECT rowid FROM incidents WHERE open "
            "UNION SELECT * FROM (SELECT rowid FROM incidents ORDER BY rowid DESC LIMIT ?){}) "
            "ORDER BY rowid"
        )
        waiting = (
            " UNION SELECT rowid FROM incidents WHERE id IN (SELECT id FROM tallies "
            "WHERE NOT (answered OR quiet OR test) ORDER BY started DESC LIMIT ?)"
        )
        # A full disk may have kept an old file from getting its tallies.
        found = self._records(query.format(waiting), latest, unanswered)
        return found or self._records(query.format(""), latest)

    def alert_messages(self, incidents: Iterable[Incident]) -> list[Alert]:
        """Every ``alert`` that these have had, in order."""
        ids = {each.id for each in incidents}
        query = "SELECT message FROM events WHERE id IN (SELECT value FROM json_each(?))"
        messages = self._with_unstored(self._records(query, json.dumps([*ids])))
        return [each for each in messages if isinstance(each, Alert) and each.id in ids]

    def since(self, seq: int) -> list[Numbered]:
        """The next page of alert messages, notices and incidents. Empty once there is no more."""
        stored = self._records(
            "SELECT message, seq FROM events WHERE seq > ?1 UNION ALL "
            "SELECT record, seq FROM incidents WHERE seq > ?1 ORDER BY seq LIMIT ?2",
            *(seq, PAGE),
        )
        return [each for each in self._with_unstored(stored) if each.seq > seq][:PAGE]

    # The outbox.

    def add_to_outbox(self, output: str, seq: int) -> None:
        self._store.write("REPLACE INTO outbox VALUES (?, ?)", output, seq)

    def remove_from_outbox(self, output: str, seq: int) -> None:
        self._store.write("DELETE FROM outbox WHERE output = ? AND seq = ?", output, seq)

    def outbox(self) -> list[tuple[str, News, float]]:
        """Each output's undelivered messages, oldest first, with the seconds they have waited."""
        query = (
            "SELECT output, message, kept FROM outbox CROSS JOIN events USING (seq) ORDER BY seq"
        )
        return [
            (output, message, self.age - kept)
            for output, text, kept in self._store.read(query)
            for message in self._decoded([text], News)
        ]

    # What operators did.

    def add_action(self, action: Action) -> None:
        seq = self._next_seq()
        row = (seq, action.id, action.time, action.source, _json(action), self.age)
        self._store.write("INSERT OR IGNORE INTO actions VALUES (?, ?, ?, ?, ?, ?)", *row)
        self._hold("action", action.id, (seq, action))
        self._urgent = True

    def has_action(self, action_id: str) -> bool:
        stored = self._store.read("SELECT 1 FROM actions WHERE id = ?", action_id)
        return bool(stored) or ("action", action_id) in self._unstored

    def actions_since(self, seq: int) -> list[tuple[int, Action]]:
        """The next page of actions, each after its place in the order of ``since``."""
        query = "SELECT seq, action FROM actions WHERE seq > ? ORDER BY seq LIMIT ?"
        rows = self._store.read(query, seq, PAGE)
        found = {place: each for place, text in rows for each in self._decoded([text], Action)}
        found |= {place: each for place, each in self._held("action") if place > seq}
        return sorted(found.items())[:PAGE]

    def has_room(self, source: str) -> bool:
        tables = (
            f"SELECT 1 FROM {each} WHERE source = ?1" for each in ("scores", "gaps", "tallies")
        )
        return bool(self._store.read(f"{' UNION ALL '.join(tables)} LIMIT 1", source))

    def ended_ids(self, source: str, before: str) -> set[str]:
        """Those of a room's alerts that are over, and began by that time."""
        query = (
            "SELECT id FROM tallies WHERE source = ? AND started <= ? "
            "AND id NOT IN (SELECT id FROM incidents WHERE open)"
        )
        held = [each for each in self._held("incident") if each and each.source == source]
        return {each for (each,) in self._store.read(query, source, before)} | {
            each.id for each in held if each.ended and each.started <= before
        }

    def erase_alerts(self, ids: set[str]) -> None:
        listed = json.dumps([*ids])
        self._store.write("REPLACE INTO erased SELECT value, ? FROM json_each(?)", self.age, listed)
        deletion = "DELETE FROM incidents WHERE id IN (SELECT value FROM json_each(?))"
        self._store.write(deletion, listed)
        self._unstored = {
            key: each
            for key, each in self._unstored.items()
            if key[1] not in ids and (key[0] != "event" or each[1].id not in ids)
        }
        self._unstored |= {("incident", each): (self._store.written, None) for each in ids}
        self._wipe_after, self._urgent = self._store.written, True

    def erase_room(self, source: str, before: str) -> None:
        """All but its alerts: the gaps, the scores and the notices of deafness."""
        self.scores.discard(source)
        for rows, last in (
            ("gaps WHERE source = ? AND ended <= ?", before),
            ("scores WHERE source = ? AND time <= ?", clock.unix(before)),
            (
                "events WHERE id IS NULL AND json_extract(message, '$.source') = ? "
                "AND json_extract(message, '$.time') <= ?",
                before,
            ),
        ):
            self._store.write(f"DELETE FROM {rows}", source, last)
        self._wipe_after, self._urgent = self._store.written, True

    def was_erased(self, alert_id: str) -> bool:
        if held := self._unstored.get(("incident", alert_id)):
            return held[1] is None
        return bool(self._store.read("SELECT 1 FROM erased WHERE id = ?", alert_id))

    def _stage_memos(self) -> None:
        self.remember("clock", {"seq": self.seq, "age": self.age, "time": time.time()})
        for key in self._unwritten_memos:
            row = (key, self._memos[key])
            self._store.write("REPLACE INTO memos VALUES (?, ?)", *row, key=("memo", key))
        self._unwritten_memos, self._urgent = set(), False

    def _next_seq(self) -> int:
        # Following the clock keeps clients' cursors good even if the history starts afresh.
        self.seq = max(self.seq + 1, self._least_seq, int(time.time() * 1000))
        return self.seq

    def _hold(self, kind: str, key: object, thing: object) -> None:
        self.upkeep.changed = True
        self._unstored[kind, key] = (self._store.written, thing)
        if len(self._unstored) > UNSTORED:
            del self._unstored[next(iter(self._unstored))]

    def _held(self, *kinds: str) -> list[Any]:
        return [thing for (kind, _), (_, thing) in self._unstored.items() if kind in kinds]

    def _with_unstored(self, stored: list[Numbered]) -> list[Numbered]:
        erased = {key for (_, key), (_, thing) in self._unstored.items() if thing is None}
        messages = (*stored, *filter(None, self._held("event", "incident")))
        by_seq = {each.seq: each for each in messages if each.id not in erased}
        return [by_seq[seq] for seq in sorted(by_seq)]

    def _records(self, sql: str, *values: Any) -> list[Any]:
        return self._decoded((row[0] for row in self._store.read(sql, *values)), Numbered)

    def _decoded(self, texts: Iterable[str], kind: Any) -> list[Any]:
        decoded = []
        for text in texts:
            try:
                decoded.append(msgspec.json.decode(text, type=kind))
            except msgspec.DecodeError:
                self._store.suspect = True
        return decoded


def _json(record: msgspec.Struct) -> str:
    return msgspec.json.encode(record).decode()
