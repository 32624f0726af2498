"""The tables, as the steps from an empty file to each format. A released step never changes."""

import sqlite3
from pathlib import Path

from escalation_monitor.errors import DataError

# `kept` is the history's own clock (History.age), by which rows expire.
# The checks let SQLite's own integrity test find damage inside a row.
_FORMAT_1 = """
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
"""

_TALLY = """
INSERT INTO tallies SELECT started, id, json_extract(record, '$.source'),
    json_extract(record, '$.test'), json_extract(record, '$.level') = 'high',
    ifnull(json_extract(record, '$.quiet'), 0), json_extract(record, '$.mark'),
    coalesce(json_extract(record, '$.acknowledged'), json_extract(record, '$.mark')) NOT NULL,
    max(0, round(86400 * (julianday(json_extract(record, '$.acknowledged'))
        - julianday(ifnull(json_extract(record, '$.alerted'), started))), 3))
FROM incidents"""

# `tallies` holds what Review counts, in the order of time, so that it parses no record.
# `erased` keeps ids alone, so that a late message from a device brings no alert back.
_FORMAT_2 = f"""
CREATE INDEX open_incidents ON incidents (id) WHERE open;
CREATE INDEX gaps_by_start ON gaps (started);
CREATE TABLE traces (id TEXT PRIMARY KEY, threshold REAL, points BLOB);
CREATE TABLE actions (seq INTEGER PRIMARY KEY, id TEXT UNIQUE, time TEXT, source TEXT,
    action TEXT CHECK (json_valid(action)), kept REAL);
CREATE TABLE erased (id TEXT PRIMARY KEY, kept REAL);
CREATE TABLE tallies (started TEXT, id TEXT, source TEXT, test INTEGER, high INTEGER,
    quiet INTEGER, mark TEXT, answered INTEGER, answer_s REAL, PRIMARY KEY (started, id))
    WITHOUT ROWID;
{_TALLY} ORDER BY started;
CREATE TRIGGER incident_added AFTER INSERT ON incidents BEGIN
    DELETE FROM tallies WHERE started = new.started AND id = new.id;
    {_TALLY} WHERE id = new.id;
END;
CREATE TRIGGER incident_changed AFTER UPDATE ON incidents BEGIN
    DELETE FROM tallies WHERE started = old.started AND id = old.id;
    {_TALLY} WHERE id = new.id;
END;
CREATE TRIGGER incident_deleted AFTER DELETE ON incidents BEGIN
    DELETE FROM tallies WHERE started = old.started AND id = old.id;
    DELETE FROM events WHERE id = old.id;
    DELETE FROM evidence WHERE id = old.id;
    DELETE FROM traces WHERE id = old.id;
END;
"""

STEPS = (_FORMAT_1, _FORMAT_2)
VERSION = len(STEPS)


def version(database: sqlite3.Connection, path: Path) -> int:
    """0 for an empty file. Raises DataError for a later release's."""
    found: int = database.execute("PRAGMA user_version").fetchone()[0]
    if found > VERSION:
        raise DataError(f"{path} has format {found}, and this release reads {VERSION}: upgrade")
    return found


def upgrade(database: sqlite3.Connection, path: Path) -> None:
    """Each step is made whole, or not at all."""
    for number in range(version(database, path), VERSION):
        with database:
            database.executescript(f"BEGIN; {STEPS[number]} PRAGMA user_version = {number + 1};")
