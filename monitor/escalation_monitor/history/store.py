"""SQLite that outlives a full disk and a damaged file.

Writes wait in memory until the disk takes them. They go to two files, so that either can be
rebuilt from the other: nothing can be salvaged from a lone file whose header is gone.
"""

import shutil
import sqlite3
import time
from collections import deque
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from escalation_monitor.errors import DataError

MAIN, SPARE = "main.sqlite3", "spare.sqlite3"
VERSION = 1
WAITING_WRITES = 50_000
LOW_DISK_BYTES = 2_000_000
REPAIR_SHOWN_S = 10
CACHE_KB = 128

# `kept` is the history's own clock (History.age), by which rows expire.
# The checks let SQLite's own integrity test find damage inside a row.
SCHEMA = f"""
BEGIN;
CREATE TABLE incidents (id TEXT PRIMARY KEY, seq INTEGER, started TEXT, open INTEGER,
    record TEXT CHECK (json_valid(record)), kept REAL);
CREATE INDEX incidents_by_seq ON incidents (seq);
CREATE INDEX incidents_by_start ON incidents (started);
CREATE TABLE events (seq INTEGER PRIMARY KEY, id TEXT,
    message TEXT CHECK (json_valid(message)), kept REAL);
CREATE INDEX events_by_id ON events (id);
CREATE TABLE evidence (id TEXT PRIMARY KEY, time TEXT, features BLOB, kept REAL);
CREATE TABLE outbox (output TEXT, seq INTEGER, PRIMARY KEY (output, seq));
CREATE TABLE gaps (source TEXT, started TEXT, ended TEXT, state TEXT, reason TEXT, kept REAL);
CREATE INDEX open_gaps ON gaps (source) WHERE ended IS NULL;
CREATE TABLE scores (source TEXT, time INTEGER, seconds INTEGER, mean REAL, peak REAL, kept REAL,
    PRIMARY KEY (source, time)) WITHOUT ROWID;
CREATE TABLE memos (key TEXT PRIMARY KEY, value TEXT CHECK (json_valid(value)));
PRAGMA user_version = {VERSION};
COMMIT;
"""

Write = tuple[str, tuple[Any, ...]]


def read_only(folder: Path, sql: str, *values: Any) -> list[Any]:
    """One query from outside the monitor, which may be running."""
    if not (folder / MAIN).exists():
        raise DataError(f"there is no history in {folder.parent}; give --state-dir or --config")
    try:
        # Not mode=ro, which cannot roll back the write of a monitor that was killed.
        with closing(sqlite3.connect(folder / MAIN)) as database:
            _version(database, folder)
            return database.execute(sql, values).fetchall()
    except sqlite3.Error as error:
        raise DataError(f"{folder / MAIN}: {error}") from error


def _version(database: sqlite3.Connection, folder: Path) -> int:
    version: int = database.execute("PRAGMA user_version").fetchone()[0]
    if version > VERSION:
        raise DataError(f"{folder} has format {version}, and this release reads {VERSION}: upgrade")
    return version


class _Copy:
    """One of the two files, and the writes that it has yet to take."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.waiting: deque[Write] = deque(maxlen=WAITING_WRITES)
        self.error = ""
        self._database: sqlite3.Connection | None = None
        self._left_as: tuple[int, ...] = ()

    def open(self) -> sqlite3.Connection:
        """The connection, checked anew if anything else has touched the file."""
        if self._database is None or self._left_as != self._fingerprint():
            self.close()
            self.path.parent.mkdir(0o700, parents=True, exist_ok=True)
            database = sqlite3.connect(self.path, timeout=0.2)
            try:
                database.execute("PRAGMA secure_delete = ON")
                database.execute(f"PRAGMA cache_size = -{CACHE_KB}")
                if database.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
                    raise sqlite3.DatabaseError("it failed its integrity check")
            except sqlite3.Error:
                database.close()
                raise
            self._database, self._left_as = database, self._fingerprint()
        return self._database

    def flush(self) -> None:
        database = self.open()
        if self.waiting:
            try:
                with database:
                    for write in self.waiting:
                        database.execute(*write)
                self.waiting.clear()
            finally:
                self._left_as = self._fingerprint()

    def close(self) -> None:
        if self._database is not None:
            self._database.close()
        self._database = None

    def _fingerprint(self) -> tuple[int, ...]:
        with suppress(FileNotFoundError):
            status = self.path.stat()
            return status.st_ino, status.st_size, status.st_mtime_ns
        return ()


class Store:
    """Raises only on opening a later release's files. Other trouble shows in ``problem``."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._main, self._spare = _Copy(folder / MAIN), _Copy(folder / SPARE)
        self._staged: deque[Write] = deque(maxlen=WAITING_WRITES)
        self._repair, self._repaired_at = "", 0.0
        for copy in (self._main, self._spare):
            with suppress(sqlite3.Error, OSError):
                _version(copy.open(), folder)
        self.tend()

    @property
    def problem(self) -> str:
        if error := self._main.error or self._spare.error:
            return f"cannot store the history ({error}); alerts still go out"
        with suppress(OSError):
            if shutil.disk_usage(self._folder).free < LOW_DISK_BYTES:
                return "the disk is full; alerts still go out"
        return self._recent_repair

    @property
    def _recent_repair(self) -> str:
        return self._repair if time.monotonic() - self._repaired_at < REPAIR_SHOWN_S else ""

    def write(self, sql: str, *values: Any) -> None:
        """Queue a statement for the next commit."""
        self._staged.append((sql, values))

    def commit(self) -> bool:
        """Put what was written on the disk, and say whether that worked."""
        for copy in (self._main, self._spare):
            copy.waiting.extend(self._staged)
        self._staged.clear()
        return self._settle(self._main, self._spare)

    def tend(self) -> None:
        """Retry failed writes, bring the spare up to date, and notice damage."""
        self._settle(self._main, self._spare)
        self._settle(self._spare, self._main)

    def read(self, sql: str, *values: Any) -> list[Any]:
        for _ in range(2):
            try:
                return self._main.open().execute(sql, values).fetchall()
            except (sqlite3.Error, OSError):
                self._main.close()
                self._settle(self._main, self._spare)
        return []

    def close(self) -> None:
        self.commit()
        self.tend()
        self._main.close()
        self._spare.close()

    def _settle(self, copy: _Copy, other: _Copy) -> bool:
        try:
            try:
                if not _version(copy.open(), self._folder):
                    self._fill(copy, other)
                copy.flush()
            except sqlite3.DatabaseError as error:
                # Its subclasses are for trouble with the disk or a lock, not with the content.
                if type(error) is not sqlite3.DatabaseError:
                    raise
                self._replace(copy, other)
                copy.flush()
        except (sqlite3.Error, OSError, DataError) as error:
            copy.error = str(error)
        else:
            copy.error = ""
        return not copy.error

    def _replace(self, copy: _Copy, other: _Copy) -> None:
        copy.close()
        wreck = copy.path.replace(copy.path.with_suffix(".damaged"))
        if not self._fill(copy, other):
            self._repair = f"the history was damaged and starts afresh; the old one is {wreck.name}"
        else:
            wreck.unlink()
            if not self._recent_repair:
                self._repair = "a history file was damaged, and has been rebuilt from its twin"
        self._repaired_at = time.monotonic()

    def _fill(self, empty: _Copy, other: _Copy) -> bool:
        """Make an empty file a copy of the other if that is sound, or else a new history."""
        other.close()
        try:
            sound = _version(other.open(), self._folder) > 0
        except sqlite3.DatabaseError as error:
            if type(error) is not sqlite3.DatabaseError:
                raise
            sound = False
        try:
            if sound:
                other.open().backup(empty.open())
                empty.waiting = other.waiting.copy()
            else:
                empty.open().executescript(SCHEMA)
        finally:
            empty.close()
        return sound
