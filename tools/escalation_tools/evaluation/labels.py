"""Where the rows are, from Audacity's label files or from sheets."""

from collections.abc import Collection, Sequence
from pathlib import Path

from escalation_monitor.errors import DataError
from escalation_tools.corpora.files import Locator, fold
from escalation_tools.sheets import Row, read_sheet

COLUMNS = {
    "file": ("path", "filename", "file_name", "recording", "audio", "name"),
    "start": ("begin", "from", "onset", "start_s", "start_time", "start_seconds"),
    "end": ("stop", "to", "offset", "end_s", "end_time", "end_seconds"),
    "label": ("level", "kind", "class", "type"),
}
ROW_WORDS = ("", "row", "anger", "angry", "argument", "conflict", "escalation", "medium", "high")
CALM_WORDS = ("low", "calm", "none", "ordinary")

Rows = list[tuple[float, float]]


def beside(recording: Path, row_labels: Collection[str]) -> Rows:
    """From NAME.txt or NAME.csv. An empty one says that the recording holds no row."""
    names = [
        fold(stem + end) for stem in (recording.stem, recording.name) for end in (".txt", ".csv")
    ]
    found = sorted(path for path in recording.parent.iterdir() if fold(path.name) in names)
    if not found:
        raise DataError(
            f"{recording} has no labels: save {recording.stem}.txt or .csv beside it "
            "(empty if it holds no row), or give --labels"
        )
    if len(found) > 1:
        raise DataError(f"{found[0]} and {found[1].name} both label one recording: keep one")
    if not found[0].read_bytes().strip(b"\xef\xbb\xbf\xff\xfe\0\r\n\t "):
        return []
    lines = read_sheet(
        found[0], COLUMNS, required=("start", "end"), headerless=("start", "end", "label")
    )
    # Audacity follows a label that has a frequency range with a line that starts with a backslash.
    return _merged([line for line in lines if line["start"] != "\\"], row_labels)


def from_sheet(sheet: Path, recordings: Sequence[Path], row_labels: Collection[str]) -> list[Rows]:
    """One sheet for all the recordings. Those that it does not name hold no row."""
    lines: dict[Path, list[Row]] = {path.resolve(): [] for path in recordings}
    locator = Locator(sheet.parent)
    required = ("start", "end") if len(recordings) == 1 else ("file", "start", "end")
    for line in read_sheet(sheet, COLUMNS, required=required):
        name = line["file"] or (str(next(iter(lines))) if len(lines) == 1 else "")
        try:
            located = locator.locate(name).resolve() if name else None
        except ValueError as error:
            raise line.error(str(error)) from error
        fits = [path for path in lines if path == located] or [
            path for path in lines if fold(name) in (fold(path.name), fold(path.stem))
        ]
        if len(fits) != 1:
            raise line.error(f"{name!r} names {len(fits)} of the recordings given, not one")
        lines[fits[0]].append(line)
    return [_merged(lines[path.resolve()], row_labels) for path in recordings]


def _merged(lines: Sequence[Row], row_labels: Collection[str]) -> Rows:
    """In order, with overlapping labels as one row."""
    rows: Rows = []
    for start, end in sorted(_times(line) for line in lines if _is_row(line, row_labels)):
        if rows and start <= rows[-1][1]:
            rows[-1] = rows[-1][0], max(end, rows[-1][1])
        else:
            rows.append((start, end))
    return rows


def _is_row(line: Row, row_labels: Collection[str]) -> bool:
    label = fold(line["label"])
    if row_labels:
        return label in map(fold, row_labels)
    if label not in ROW_WORDS + CALM_WORDS:
        raise line.error(f"is {line['label']!r} a row? Name those that are with --row-label")
    return label in ROW_WORDS and bool(label or line["start"] or line["end"])


def _times(line: Row) -> tuple[float, float]:
    start, end = line.time("start"), line.time("end")
    if start is None or end is None or not 0 <= start < end:
        raise line.error(
            f"a row needs a start and a later end, not {line['start']!r} to {line['end']!r}"
        )
    return start, end
