"""Copies of the history, by SQLite's own backup, and the way back from one."""

import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from escalation_monitor.common.files import replacing
from escalation_monitor.errors import DataError
from escalation_monitor.history import MAIN, schema
from escalation_monitor.history.reading import connect, opened


def is_damage(error: Exception) -> bool:
    """The subclasses are for trouble with the disk or a lock, not with the content."""
    return type(error) is sqlite3.DatabaseError


def check(database: sqlite3.Connection) -> None:
    if database.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
        raise sqlite3.DatabaseError("it failed its integrity check")


def copy(database: sqlite3.Connection, target: Path, *, outbox: bool = True) -> None:
    """Replace ``target`` with one consistent file that has passed its check."""
    with replacing(target, mode=0o600) as draft, closing(connect(draft)) as copied:
        database.backup(copied)
        copied.execute("PRAGMA journal_mode = OFF")
        check(copied)
        if not outbox:
            with copied:
                copied.execute("DELETE FROM outbox")


def snapshot(state_dir: Path, target: Path) -> None:
    with opened(state_dir) as database:
        copy(database, target)


def install_snapshot(file: Path, folder: Path) -> None:
    """Make a history folder from a copy. What it had yet to send is dropped, being old news."""
    try:
        restore(file, folder / MAIN)
    except sqlite3.Error as error:
        raise DataError(f"the history in the backup cannot be used: {error}") from error


def restore(file: Path, target: Path) -> None:
    target.parent.mkdir(0o700, parents=True, exist_ok=True)
    with closing(connect(file)) as database:
        if not schema.version(database, file):
            raise sqlite3.DatabaseError("it is empty")
        copy(database, target, outbox=False)


def salvage(wreck: Path, database: sqlite3.Connection) -> None:
    """Add the rows of a damaged file that can be read, from each end of a table to the damage."""
    with suppress(sqlite3.DatabaseError), closing(sqlite3.connect(wreck)) as old:
        old.execute("PRAGMA writable_schema = ON")  # Lets a truncated file be read.
        tables = "SELECT name, sql FROM sqlite_master WHERE type = 'table' AND name != 'tallies'"
        for table, definition in database.execute(tables).fetchall():
            columns = [row[1] for row in database.execute(f"PRAGMA table_info({table})")]
            # A table whose first column is `seq` has that as its rowid.
            if "WITHOUT ROWID" not in definition and columns[0] != "seq":
                columns.insert(0, "rowid")
            names, blanks = ", ".join(columns), ", ".join("?" * len(columns))
            for order in ("ASC", "DESC"):
                with database, suppress(sqlite3.DatabaseError):
                    for row in old.execute(f"SELECT {names} FROM {table} ORDER BY 1 {order}"):
                        with suppress(sqlite3.IntegrityError):
                            database.execute(
                                f"REPLACE INTO {table} ({names}) VALUES ({blanks})", row
                            )
                    break
    with database:
        database.execute("DELETE FROM incidents WHERE id IN (SELECT id FROM erased)")
