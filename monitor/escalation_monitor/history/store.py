"""SQLite in WAL mode that never holds up its caller, and outlives a full disk or a damaged file.

One thread makes every write. Writes wait in memory until the disk takes them, and the latest are
kept after that, to be made again if the file has to be restored. So each must be safe to repeat.
"""

import itertools
import logging
import shutil
import sqlite3
import threading
import time
from collections import OrderedDict
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from escalation_monitor.errors import DataError
from escalation_monitor.history import BACKUP, MAIN, backup, schema
from escalation_monitor.history.reading import connect

PATIENCE_S = 0.05
"""The longest that a commit waits for the disk."""
SLOW_S = 10
WAITING_WRITES = 50_000
BATCH = 2_000
REPEATABLE_WRITES = 1_000
LOW_DISK_BYTES = 2_000_000
SMALL_BYTES = 32_000_000
"""A file up to this size is checked or copied in a moment."""
REPAIR_SHOWN_S = 10
WAL_PAGES = 256

logger = logging.getLogger(__name__)


class Write(NamedTuple):
    number: int
    sql: str
    values: tuple[Any, ...]


class Store:
    """Raises only on opening a later release's file. Other trouble shows in ``problem``."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / MAIN
        self.written = self.stored = 0
        """The number of the latest write, and of the latest that is on the disk."""
        self.suspect = False
        """Any thread may set this to have the file checked."""
        self._staged: OrderedDict[object, Write] = OrderedDict()
        self._waiting: OrderedDict[object, Write] = OrderedDict()
        self._latest: OrderedDict[object, Write] = OrderedDict()
        self._queue_lock, self._reader_lock = threading.Lock(), threading.Lock()
        self._writer: sqlite3.Connection | None = None
        self._reader: sqlite3.Connection | None = None
        self._wreck: Path | None = None
        self._left_as: tuple[int, ...] = ()
        self._error, self._repair, self._repaired_at = "", "", -float("inf")
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="history")
        with suppress(sqlite3.Error), closing(connect(self.path)) as database:
            schema.version(database, self.path)
        self._flushing = self._thread.submit(self._flush)
        self._busy_since = time.monotonic()
        self._flushing.result()

    @property
    def problem(self) -> str:
        if self._error:
            return f"cannot store the history ({self._error}); alerts still go out"
        if not self._flushing.done() and time.monotonic() - self._busy_since > SLOW_S:
            return "the disk is slow to take the history; alerts still go out"
        if self.free_bytes < LOW_DISK_BYTES:
            return "the disk is full; alerts still go out"
        return self._repair if time.monotonic() - self._repaired_at < REPAIR_SHOWN_S else ""

    @property
    def free_bytes(self) -> float:
        with suppress(OSError):
            return shutil.disk_usage(self.path.parent).free
        return float("inf")

    @property
    def size(self) -> int:
        return (self._fingerprint() or (0,))[0]

    def write(self, sql: str, *values: Any, key: object = None) -> None:
        """Stage a statement for the next commit, in place of any unstored one with that key."""
        self.written += 1
        _add(self._staged, {key or self.written: Write(self.written, sql, values)}, WAITING_WRITES)

    def commit(self, *, patient: bool = False) -> Future[None]:
        """Store what is staged, as one transaction. If ``patient``, wait a moment for that."""
        with self._queue_lock:
            _add(self._waiting, self._staged, WAITING_WRITES)
        self._staged.clear()
        behind = not self._flushing.done() and time.monotonic() - self._busy_since > PATIENCE_S
        flushing = self.tend()
        if patient and not behind:
            wait([flushing], PATIENCE_S)
        return flushing

    def tend(self) -> Future[None]:
        """Retry failed writes, and notice damage."""
        if self._flushing.done():
            self._busy_since = time.monotonic()
        if self._flushing.running() or self._flushing.done():
            self._flushing = self._thread.submit(self._flush)
        return self._flushing

    def read(self, sql: str, *values: Any) -> list[Any]:
        """What is on the disk. A reader never waits for the writer."""
        with self._reader_lock:
            try:
                self._reader = self._reader or connect(self.path)
                return self._reader.execute(sql, values).fetchall()
            except sqlite3.Error as error:
                self.suspect |= backup.is_damage(error)
            if self._writer is None:
                # A full disk has no room for the WAL's index, which a sole user can do without.
                with suppress(sqlite3.Error), closing(sqlite3.connect(self.path, 0)) as database:
                    database.execute("PRAGMA locking_mode = EXCLUSIVE")
                    return database.execute(sql, values).fetchall()
        return []

    def run(self, sql: str, *values: object) -> list[Any]:
        """From another thread: one short transaction between the commits. It is not retried."""

        def transact() -> list[Any]:
            try:
                with self._transaction(self._open()) as database:
                    return database.execute(sql, values).fetchall()
            finally:
                self._left_as = self._fingerprint()

        return self._thread.submit(transact).result()

    def close(self, patience_s: float) -> None:
        self.commit()
        wait([self._thread.submit(self._disconnect)], patience_s)
        self._thread.shutdown(wait=False)

    def _flush(self) -> None:
        try:
            database = self._open()
            while self._store_batch(database):
                pass
            self._error = ""
        except (sqlite3.Error, OSError, DataError) as error:
            self.suspect |= backup.is_damage(error)
            self._error = str(error)
        self._left_as = self._fingerprint()

    def _store_batch(self, database: sqlite3.Connection) -> bool:
        with self._queue_lock:
            batch = dict(itertools.islice(self._waiting.items(), BATCH))
        if not batch:
            return False
        with self._transaction(database):
            for write in batch.values():
                try:
                    database.execute(write.sql, write.values)
                except (sqlite3.IntegrityError, ValueError, OverflowError) as error:
                    # It would fail for ever, and no write behind it would be made.
                    logger.error("the history refused a row; please report it: %s", error)
        with self._queue_lock:
            for key, write in batch.items():
                if self._waiting.get(key) is write:
                    del self._waiting[key]
        _add(self._latest, batch, REPEATABLE_WRITES)
        self.stored = write.number
        return True

    @contextmanager
    def _transaction(self, database: sqlite3.Connection) -> Iterator[sqlite3.Connection]:
        if self.free_bytes < LOW_DISK_BYTES:
            # Each transaction then reuses the log from its start, and needs no more room than that.
            with suppress(sqlite3.OperationalError):
                database.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()
        with database:
            yield database

    def _open(self) -> sqlite3.Connection:
        """The writer's connection, checked anew if anything else has touched the file."""
        if self._writer and not self.suspect and self._left_as == self._fingerprint():
            return self._writer
        # A large file is not checked at the start, which it would delay, but by its first backup.
        thorough = self.suspect or self._writer is not None or self.size <= SMALL_BYTES
        if self._writer and not self.suspect:
            self._show("something else has changed the history's file, so it was checked")
        self._disconnect()
        self.path.parent.mkdir(0o700, parents=True, exist_ok=True)
        # Format 1 kept a twin of the file, which now serves as the first backup.
        for suffix in ("-journal", ""):
            with suppress(FileNotFoundError):
                twin = self.path.with_name(f"spare.sqlite3{suffix}")
                twin.replace(self.path.with_name(BACKUP + suffix))
        try:
            with closing(sqlite3.connect(self.path, 0.2)) as database:
                lost = not schema.version(database, self.path)
                if thorough:
                    backup.check(database)
        except sqlite3.DatabaseError as error:
            if not backup.is_damage(error):
                raise
            lost, self._wreck = True, self._set_aside()
        if lost:
            self._restore()
        database = connect(self.path)
        try:
            database.executescript(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON;"
                f"PRAGMA wal_autocheckpoint = {WAL_PAGES};"
                f"PRAGMA journal_size_limit = {2 * 4096 * WAL_PAGES}"
            )
            schema.upgrade(database, self.path)
            if self._wreck:
                backup.salvage(self._wreck, database)
        except sqlite3.Error:
            database.close()
            raise
        self._wreck = None
        self._writer, self.suspect, self._left_as = database, False, self._fingerprint()
        return database

    def _set_aside(self) -> Path:
        wreck = self.path.with_suffix(".damaged")
        with self._reader_lock:
            self._close_reader()
            for suffix in ("-shm", "-wal", "-journal", ""):
                Path(f"{wreck}{suffix}").unlink(missing_ok=True)
                with suppress(FileNotFoundError):
                    Path(f"{self.path}{suffix}").replace(f"{wreck}{suffix}")
        return wreck

    def _restore(self) -> None:
        """Put the backup in the file's place or, if it is no good either, an empty file."""
        restored = False
        try:
            if self.path.with_name(BACKUP).exists():
                backup.restore(self.path.with_name(BACKUP), self.path)
                restored = True
        except sqlite3.DatabaseError as error:
            if not backup.is_damage(error):
                raise
        if not self.path.exists():
            self.path.touch(0o600)
        with self._reader_lock:
            self._close_reader()
        if restored or self._wreck or self._latest:
            outcome = "has been restored from its backup" if restored else "had no backup"
            kept = f"; the damaged file is kept as {self._wreck.name}" if self._wreck else ""
            self._show(f"the history was damaged, and {outcome}{kept}")
        with self._queue_lock:
            _add(self._latest, self._waiting, WAITING_WRITES)
            self._waiting, self._latest = self._latest, OrderedDict()

    def _show(self, repair: str) -> None:
        self._repair, self._repaired_at = repair, time.monotonic()

    def _disconnect(self) -> None:
        with self._reader_lock:
            self._close_reader()
        if self._writer:
            self._writer.close()
        self._writer = None

    def _close_reader(self) -> None:
        if self._reader:
            self._reader.close()
        self._reader = None

    def _fingerprint(self) -> tuple[int, ...]:
        with suppress(OSError):
            status = self.path.stat()
            return status.st_size, status.st_ino, status.st_mtime_ns
        return ()


def _add(queue: OrderedDict[object, Write], writes: dict[object, Write], limit: int) -> None:
    for key, write in writes.items():
        queue[key] = write
        queue.move_to_end(key)
    while len(queue) > limit:
        queue.popitem(last=False)
