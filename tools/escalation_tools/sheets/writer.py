"""Writes CSV that is safe to open in a spreadsheet."""

import csv
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from escalation_monitor.common.files import replacing
from escalation_monitor.common.text import spreadsheet_cell


def write_sheet(path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> None:
    """Replace ``path`` whole or not at all. Text that would run as a formula is guarded."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with (
        replacing(path, durable=False) as draft,
        draft.open("w", encoding="utf-8", errors="surrogateescape", newline="") as file,
    ):
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(columns)
        writer.writerows([_guard(row.get(column)) for column in columns] for row in rows)


def _guard(value: object) -> object:
    """A negative rating, carried along as text, is still a number."""
    return value if re.fullmatch(r"-[\d.]+", str(value)) else spreadsheet_cell(value)
