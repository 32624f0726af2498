"""Reading the history from another thread or process. The monitor may be running."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import msgspec

from escalation_monitor.common import clock
from escalation_monitor.config.settings import SourceSettings
from escalation_monitor.errors import DataError
from escalation_monitor.fitting.marks import MarkedAlert
from escalation_monitor.history import FOLDER, MAIN, schema

CACHE_KB = 128
QUERY_CACHE_KB = 512
"""For a connection that lasts one query or export, and may have to sort."""


def connect(path: Path) -> sqlite3.Connection:
    """To a file that exists. Not read-only, as that cannot recover what a killed monitor left."""
    address = f"{path.absolute().as_uri()}?mode=rw"
    database = sqlite3.connect(address, timeout=0.2, uri=True, check_same_thread=False)
    try:
        database.execute(f"PRAGMA cache_size = -{CACHE_KB}")
    except sqlite3.Error:
        database.close()
        raise
    return database


@contextmanager
def opened(state_dir: Path) -> Iterator[sqlite3.Connection]:
    """Any trouble, in the block too, is a DataError."""
    path = state_dir / FOLDER / MAIN
    if not path.exists():
        raise DataError(f"there is no history in {state_dir}; give --state-dir or --config")
    try:
        with closing(connect(path)) as database:
            database.execute("PRAGMA busy_timeout = 5000")
            database.execute(f"PRAGMA cache_size = -{QUERY_CACHE_KB}")
            schema.version(database, path)
            yield database
    except (sqlite3.Error, msgspec.DecodeError) as error:
        raise DataError(f"cannot read the history in {state_dir}: {error}") from error


def marked_alerts(state_dir: Path) -> list[MarkedAlert]:
    """Every stored alert with a mark, oldest first, test alerts apart."""
    with opened(state_dir) as database:
        rows = database.execute(
            "SELECT json_extract(record, '$.source'), id, started, "
            "json_extract(record, '$.mark') AS mark, features "
            "FROM incidents LEFT JOIN evidence USING (id) "
            "WHERE mark NOT NULL AND NOT json_extract(record, '$.test') ORDER BY started"
        )
        return [
            MarkedAlert(source, alert_id, clock.unix(started), mark, features)
            for source, alert_id, started, mark, features in rows
        ]


def chosen_sensitivity(state_dir: Path, room: SourceSettings) -> int:
    return sensitivity_in(_memo(state_dir, f"room {room.name}"), room)


def sensitivity_in(memo: dict[str, Any] | None, room: SourceSettings) -> int:
    """An operator's choice holds until the configuration file gives another."""
    chosen = memo and memo["configured"] == room.sensitivity and memo["sensitivity"]
    return chosen or room.sensitivity


def is_hub(state_dir: Path) -> bool:
    return _memo(state_dir, "members") is not None


def _memo(state_dir: Path, key: str) -> Any:
    if not (state_dir / FOLDER / MAIN).exists():
        return None
    with opened(state_dir) as database:
        row = database.execute("SELECT value FROM memos WHERE key = ?", [key]).fetchone()
        return row and msgspec.json.decode(row[0])
