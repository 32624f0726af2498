"""Reading the history from outside the monitor: as CSV, and as marks for site fitting."""

import csv
import io
import json
from pathlib import Path
from typing import NamedTuple

from escalation_monitor.common import clock
from escalation_monitor.common.text import spreadsheet_cell
from escalation_monitor.history import FOLDER
from escalation_monitor.history.store import read_only

ALERT_COLUMNS = (
    *("id", "source", "started", "ended", "level", "score", "reason", "test"),
    *("acknowledged", "acknowledged_by", "mark", "note"),
)
TABLES = ("alerts", "gaps", "scores")


class MarkedAlert(NamedTuple):
    source: str
    id: str
    time: float
    """When it started, in Unix seconds."""
    mark: str
    """``real`` or ``false``."""
    evidence: bytes | None
    """None once it has expired."""


def marked_alerts(state_dir: Path) -> list[MarkedAlert]:
    """Every stored alert with a mark, oldest first, test alerts apart."""
    query = "SELECT record, features FROM incidents LEFT JOIN evidence USING (id) ORDER BY started"
    rows = [(json.loads(text), blob) for text, blob in read_only(state_dir / FOLDER, query)]
    return [
        MarkedAlert(alert["source"], alert["id"], clock.unix(alert["started"]), alert["mark"], blob)
        for alert, blob in rows
        if alert["mark"] and not alert["test"]
    ]


def export_csv(state_dir: Path, table: str) -> bytes:
    """One of ``TABLES``. The byte-order mark is how Excel knows that it is UTF-8."""
    folder = state_dir / FOLDER
    columns: tuple[str, ...]
    if table == "alerts":
        columns = ALERT_COLUMNS
        records = read_only(folder, "SELECT record FROM incidents ORDER BY started")
        rows = [[*map(json.loads(text).get, columns)] for (text,) in records]
    elif table == "gaps":
        columns = ("source", "started", "ended", "state", "reason")
        rows = read_only(folder, f"SELECT {', '.join(columns)} FROM gaps ORDER BY started")
    else:
        columns = ("source", "time", "seconds", "mean", "peak")
        rows = read_only(
            folder,
            "SELECT source, strftime('%Y-%m-%dT%H:%M:%fZ', time, 'unixepoch'), seconds, "
            "round(mean, 2), peak FROM scores ORDER BY source, time",
        )
    text = io.StringIO()
    # Quoting all text also keeps it whole in a spreadsheet that splits at semicolons.
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(columns)
    writer.writerows(map(spreadsheet_cell, row) for row in rows)
    return text.getvalue().encode("utf-8-sig")
