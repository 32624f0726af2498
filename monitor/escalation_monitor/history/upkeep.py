"""Pruning and the backup, on a thread of their own and in steps that hold up no write."""

import sqlite3
import time
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import closing, suppress

from escalation_monitor.common import clock
from escalation_monitor.errors import DataError
from escalation_monitor.fitting.store import EXPIRY_DAYS
from escalation_monitor.history import BACKUP, backup
from escalation_monitor.history.reading import connect
from escalation_monitor.history.store import LOW_DISK_BYTES, SMALL_BYTES, Store

DAY_S = 86_400
PRUNE_S = 3_600
RETRY_S = 60
BACKUP_S = (10, DAY_S)
BACKUP_BYTES_PER_S = 5_000
"""A backup is renewed no faster than this, to spare an SD card."""

# Each table's key, the rows that may expire, and how many go in one step.
EXPIRING = {
    "incidents": ("rowid", "NOT open", 25),
    "scores": ("source, time", "1", 1_000),
    "events": ("rowid", "1", 50),
    "gaps": ("rowid", "ended NOT NULL", 200),
    "actions": ("rowid", "1", 200),
    "erased": ("rowid", "1", 200),
}


class Upkeep:
    def __init__(self, store: Store, keep_s: float) -> None:
        self.changed = True
        """Whether the backup lacks something that matters."""
        self.wipe = False
        """Whether something was deleted that must leave no trace, in the WAL or the backup."""
        self.prunes = 0
        self.job: Future[None] = Future()
        self.job.set_result(None)
        self._store, self._keep_s = store, keep_s
        self._backup = store.path.with_name(BACKUP)
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="upkeep")
        self._prune_at = self._back_up_at = self._retry_at = -float("inf")
        self._closing = False

    def tend(self, age: float) -> None:
        due = age >= self._prune_at or self.wipe or (self.changed and age >= self._back_up_at)
        if due and age >= self._retry_at and self.job.done():
            self.job = self._thread.submit(self._work, age)

    def close(self, patience_s: float) -> None:
        self._closing = True
        if (self.changed or self.wipe) and self._store.size <= SMALL_BYTES:
            self.job = self._thread.submit(self._last_backup)
        wait([self.job], patience_s)
        self._thread.shutdown(wait=False)

    def _work(self, age: float) -> None:
        try:
            if self._store.free_bytes < LOW_DISK_BYTES:
                self._backup.unlink(missing_ok=True)
            if age >= self._prune_at:
                self._prune(age)
                self._prune_at, self.prunes = age + PRUNE_S, self.prunes + 1
            if not self._closing and (self.wipe or (self.changed and age >= self._back_up_at)):
                self._back_up()
                pause_s = self._store.size / BACKUP_BYTES_PER_S
                self._back_up_at = age + min(max(pause_s, BACKUP_S[0]), BACKUP_S[1])
        except (sqlite3.Error, OSError, DataError) as error:
            self._store.suspect |= backup.is_damage(error)
            self._retry_at = age + RETRY_S

    def _prune(self, age: float) -> None:
        for table, (key, rows, step) in EXPIRING.items():
            self._delete(table, key, step, f"{rows} AND kept < ?", age - self._keep_s)
        self._delete("outbox", "rowid", 200, "seq NOT IN (SELECT seq FROM events)")
        # Features say something about voices, so they go when either clock says so.
        expiry_s = EXPIRY_DAYS * DAY_S
        oldest = (age - expiry_s, clock.stamp(max(time.time() - expiry_s, 0)))
        if self._delete("evidence", "rowid", 10, "(kept < ? OR time < ?)", *oldest):
            self.wipe = True

    def _delete(self, table: str, key: str, step: int, rows: str, *values: object) -> bool:
        """Search with a connection of its own, and trouble the writer only with what is found."""
        # The log must hold every page that a step changes.
        step = max(round(step * min(self._store.free_bytes / LOW_DISK_BYTES, 1)), 2)
        blanks = ", ".join("?" for _ in key.split(","))
        search = f"SELECT {key} FROM {table} WHERE {rows} AND {{}} ORDER BY {key} LIMIT {step}"
        delete = f"DELETE FROM {table} WHERE ({key}) BETWEEN ({blanks}) AND ({blanks}) AND {rows}"
        last: tuple[object, ...] = ()
        with closing(connect(self._store.path)) as reader:
            while not self._closing:
                beyond = f"({key}) > ({blanks})" if last else "1"
                if not (found := reader.execute(search.format(beyond), values + last).fetchall()):
                    break
                last, self.changed = found[-1], True
                self._store.run(delete, *found[0], *last, *values)
        return bool(last)

    def _back_up(self) -> None:
        wipe, self.wipe, self.changed = self.wipe, False, False
        try:
            for draft in self._backup.parent.glob(".draft-*"):  # A kill may have left one.
                draft.unlink()
            if wipe:
                if self._store.run("PRAGMA wal_checkpoint(TRUNCATE)")[0][0]:
                    raise sqlite3.OperationalError("a reader still needs the log")
                for wreck in self._backup.parent.glob("*.damaged*"):
                    wreck.unlink()
            # The history itself needs the room more than its backup does.
            if self._store.free_bytes < 2 * self._store.size + LOW_DISK_BYTES:
                self._backup.unlink(missing_ok=True)
            if self._store.free_bytes > 2 * self._store.size + LOW_DISK_BYTES:
                with closing(connect(self._store.path)) as database:
                    backup.copy(database, self._backup)
        except BaseException:
            self.wipe, self.changed = self.wipe or wipe, True
            raise

    def _last_backup(self) -> None:
        with suppress(sqlite3.Error, OSError, DataError):
            self._back_up()
