"""The history as CSV, a page at a time, so that any size takes little memory and no lock."""

import csv
import io
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec

from escalation_monitor.common import clock
from escalation_monitor.common.text import spreadsheet_cell
from escalation_monitor.history.reading import opened
from escalation_monitor.messages import Action, Incident, Selection

PAGE = 250
COLUMNS = {
    "alerts": (
        *("id", "source", "started", "ended", "level", "score", "reason", "test"),
        *("acknowledged", "acknowledged_by", "mark", "note", "duration_s", "response_s", "quiet"),
    ),
    "gaps": ("source", "started", "ended", "state", "reason"),
    "scores": ("source", "time", "seconds", "mean", "peak"),
    "actions": ("time", "source", "by", "action", "detail"),
}
TABLES = tuple(COLUMNS)

Rows = list[Sequence[Any]]


def csv_chunks(state_dir: Path, table: str, selection: Selection | None = None) -> Iterator[bytes]:
    """One of ``TABLES``. Any thread may take the next chunk. A selection leaves out tests."""
    with opened(state_dir):  # So that a missing history is an error now, not at the first chunk.
        return _chunks(state_dir, table, selection)


def _chunks(state_dir: Path, table: str, selection: Selection | None) -> Iterator[bytes]:
    # The byte-order mark is how Excel knows that it is UTF-8.
    yield _lines([COLUMNS[table]]).encode("utf-8-sig")
    read = {"alerts": _alerts, "gaps": _gaps, "scores": _scores, "actions": _actions}[table]
    period = (selection.since, selection.until) if selection else (0, 2e11)
    rooms, room = set(selection.sources if selection else ()), COLUMNS[table].index("source")
    with opened(state_dir) as database:
        for rows in read(database, *period):
            if selection and table == "alerts":
                rows = [row for row in rows if not row[COLUMNS[table].index("test")]]
            if rows := [row for row in rows if not rooms or row[room] in rooms]:
                yield _lines(rows).encode()


def _lines(rows: Iterable[Sequence[Any]]) -> str:
    text = io.StringIO()
    # Quoting all text also keeps it whole in a spreadsheet that splits at semicolons.
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows(map(spreadsheet_cell, row) for row in rows)
    return text.getvalue()


def _pages(
    database: sqlite3.Connection, key: str, query: str, first: Sequence[Any], *values: Any
) -> Iterator[Rows]:
    """``query`` is "columns FROM table WHERE ...", and ``key`` the two columns of its order."""
    sql = f"SELECT {key}, {query} AND ({key}) > (?, ?) ORDER BY {key} LIMIT {PAGE}"
    while rows := database.execute(sql, (*values, *first)).fetchall():
        first = rows[-1][:2]
        yield [row[2:] for row in rows]


def _alerts(database: sqlite3.Connection, since: float, until: float) -> Iterator[Rows]:
    query, first = "record FROM incidents WHERE started < ?", (clock.stamp(since), -1)
    for rows in _pages(database, "started, rowid", query, first, clock.stamp(until)):
        yield [_alert_row(msgspec.json.decode(text, type=Incident)) for (text,) in rows]


def _alert_row(alert: Incident) -> Sequence[Any]:
    return (
        *(alert.id, alert.source, alert.started, alert.ended, alert.level, alert.score),
        *(alert.reason, alert.test, alert.acknowledged, alert.acknowledged_by, alert.mark),
        "\n".join(each.text for each in alert.notes) or alert.note,
        _seconds(alert.started, alert.ended),
        _seconds(alert.alerted or alert.started, None if alert.quiet else alert.acknowledged),
        alert.quiet,
    )


def _seconds(start: str, end: str | None) -> float | None:
    return None if end is None else round(max(clock.unix(end) - clock.unix(start), 0), 1)


def _gaps(database: sqlite3.Connection, since: float, until: float) -> Iterator[Rows]:
    query = f"{', '.join(COLUMNS['gaps'])} FROM gaps WHERE ifnull(ended >= ?, 1) AND started < ?"
    return _pages(database, "started, rowid", query, ("", 0), *map(clock.stamp, (since, until)))


def _scores(database: sqlite3.Connection, since: float, until: float) -> Iterator[Rows]:
    query = (
        "source, strftime('%Y-%m-%dT%H:%M:%fZ', time, 'unixepoch'), seconds, round(mean, 2), peak "
        "FROM scores WHERE time >= ? AND time < ?"
    )
    return _pages(database, "source, time", query, ("", 0), since, until)


def _actions(database: sqlite3.Connection, since: float, until: float) -> Iterator[Rows]:
    if not database.execute("PRAGMA table_info(actions)").fetchall():
        return  # Format 1 had none.
    query, first = "action FROM actions WHERE time < ?", (clock.stamp(since), -1)
    for rows in _pages(database, "time, seq", query, first, clock.stamp(until)):
        actions = (msgspec.json.decode(text, type=Action) for (text,) in rows)
        yield [[getattr(each, column) for column in COLUMNS["actions"]] for each in actions]
