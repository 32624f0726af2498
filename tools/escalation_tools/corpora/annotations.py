"""Labelled stretches of recordings, from Audacity, Praat, ELAN, Raven or any sheet."""

import functools
import io
import itertools
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pympi

from escalation_monitor.errors import DataError
from escalation_tools.corpora import columns
from escalation_tools.corpora.files import fold
from escalation_tools.notes import listing, note
from escalation_tools.sheets import Row, column_name, parse_time, read_sheet
from escalation_tools.sheets.reader import WORKBOOKS, read_text

SUFFIXES = (".txt", ".csv", ".tsv", ".table", ".textgrid", ".eaf", *WORKBOOKS)
COLUMNS = {
    "file": (*columns.FILE, "begin_(path|file)"),
    **columns.TIMES,
    "label": ("level", *columns.LABEL, "kind", "type", "text"),
    "speaker": columns.SPEAKER,
    "tier": ("tier_name",),
}
NOT_LABELS = re.compile(
    r"selection|view|channel|id|index|line|n[or]|path|.*_(hz|db|db_fs)|file_(path|offset_s)"
    r"|(begin|end)_(time_.*|path|file)|duration_.*"
)
REMARKS = re.compile("(note|comment|remark)s?")
UNNAMED = [f"#{place}" for place in range(20)]


@dataclass(frozen=True)
class Stretch:
    start: float | None
    end: float | None
    label: str
    where: str
    """Its file and line, for messages."""
    tier: str = ""
    """The tier or column that holds the label."""
    speaker: str = ""
    file: str = ""


def files_beside(recordings: Iterable[Path], folder: Path | None = None) -> dict[Path, list[Path]]:
    """The label files that have each recording's name, in ``folder`` or else beside it."""

    @functools.cache
    def index(place: Path) -> dict[str, list[Path]]:
        named = defaultdict(list)
        for path in sorted(place.iterdir()):
            if path.suffix.lower() in SUFFIXES:
                stem = re.sub(r"\.table\.\d+\.selections$", "", fold(path.stem))  # Raven's.
                named[stem].append(path)
        return named

    return {
        recording: [
            path
            for name in dict.fromkeys((fold(recording.stem), fold(recording.name)))
            for path in index(folder or recording.parent)[name]
        ]
        for recording in recordings
    }


def read_beside(files: Sequence[Path], tier: str = "") -> list[Stretch]:
    """One recording's labels. Several files, such as a project and its export, must agree."""

    def content(stretches: list[Stretch]) -> set[tuple[object, ...]]:
        return {(round(s.start or 0, 2), round(s.end or 0, 2), s.label) for s in stretches}

    first, *others = (read_stretches(path, tier) for path in files)
    for path, stretches in zip(files[1:], others, strict=True):
        if content(stretches) != content(first):
            raise DataError(f"{files[0]} and {path.name} label one recording differently: keep one")
    if len(names := dict.fromkeys(s.file for s in first if s.file)) > 1:
        raise DataError(f"{files[0]} has one recording's name, but labels {listing(names)}")
    return first


def read_stretches(path: Path, tier: str = "", *, shared: bool = False) -> list[Stretch]:
    """Those of one tier or column, or else all. A ``shared`` sheet is for many recordings."""
    if not path.read_bytes().strip(b"\xef\xbb\xbf\xff\xfe\0\r\n\t "):
        return []
    if read := READERS.get(path.suffix.lower()):
        try:
            found = read(path)
        except Exception as error:  # The library raises whatever it trips over.
            raise DataError(f"{path} is damaged, or not a {path.suffix} file") from error
    else:
        # Beside a recording, as in an audio editor's list of markers, a name is a label.
        known = COLUMNS | {"file": (*COLUMNS["file"], *["name"] * shared)}
        rows = read_sheet(path, known, required=["start"], headerless=UNNAMED)
        if rows and UNNAMED[0] in rows[0].cells:
            rows = _name_by_position(path, rows)
        found = _from_rows(path, rows, column_name(tier)) if rows else []
    kept = [s for s in found if not tier or column_name(s.tier) in ("", column_name(tier))]
    if found and not kept:
        note(f"{path}: nothing is under {tier!r}; it has {listing(repr(s.tier) for s in found)}")
    return kept


def _from_praat(path: Path) -> list[Stretch]:
    content = path.read_bytes()
    if not content.startswith(b"ooBinaryFile"):
        # The library would read 2e-05 as 5.
        content = re.sub(r"(?m)\d[\d.]*e-\d+\s*?$", "0", read_text(path)).encode()
    grid = pympi.TextGrid(xmax=0)
    grid.from_file(io.BytesIO(content), "utf-8")
    return [
        Stretch(times[0], times[-1], text.strip(), f"{path}, at {times[0]:g} s", tier.name)
        for tier in grid.tiers
        for *times, text in tier.intervals
        if text.strip()
    ]


def _from_elan(path: Path) -> list[Stretch]:
    document = pympi.Eaf(str(path), suppress_version_warning=True)
    stretches = []
    for tier in document.get_tier_names():
        speaker = document.get_parameters_for_tier(tier).get("PARTICIPANT") or ""
        for start, end, text, *_ in document.get_annotation_data_for_tier(tier):
            start, end = (None if time is None else time / 1000 for time in (start, end))
            label = (text or "").strip() or tier
            stretches.append(Stretch(start, end, label, f"{path}, at {start} s", tier, speaker))
    return stretches


READERS = {".textgrid": _from_praat, ".eaf": _from_elan}


def _from_rows(path: Path, rows: list[Row], wanted: str) -> list[Stretch]:
    """Where a line has no label, any other text on it counts as one, so that none is overlooked."""
    headings = rows[0].headings
    if not {"end", "duration"} & headings.keys():
        raise DataError(f"{path} has no column called end or duration, in seconds or M:SS")
    spare = [n for n in rows[0].cells if n not in COLUMNS and not NOT_LABELS.fullmatch(n)]
    chosen = next((n for n in rows[0].cells if wanted and column_name(headings[n]) == wanted), "")
    from_praat = headings["start"] == "tmin"  # It lists the gaps too, as "?".
    stretches, unread = [], list[str]()
    for row in rows:
        others = [name for name in spare if row[name]]
        names = [n for n in others if not REMARKS.fullmatch(n) or columns.level_named(row[n])]
        names = [chosen or "label"] if chosen or row["label"] or not names else names
        unread += (headings[name] for name in others if name not in names and not chosen)
        for name in names:
            tier = headings[name] if chosen else row["tier"] or headings.get(name, "")
            if not (from_praat and row[name] in ("", "?")):
                start, end = columns.read_times(row)
                who = row["speaker"], row["file"]
                stretches.append(Stretch(start, end, row[name], row.where, tier, *who))
    if unread:
        note(f"{path}: not read as labels (see --label-column): {listing(unread)}")
    # On a tier, as in ELAN, the tier's name says what a stretch without text is.
    named = "tier" in headings
    return [replace(s, label=s.label or s.tier * named) for s in _without_gaps(stretches)]


def _without_gaps(stretches: list[Stretch]) -> list[Stretch]:
    """Where stretches lie end to end and only some have text, the rest are the gaps between."""
    kept = []
    for _, group in itertools.groupby(stretches, lambda s: s.file):
        run = list(group)
        meetings = [a.end == b.start or b.start == 0 for a, b in itertools.pairwise(run)]
        kept += [s for s in run if s.label] if all(meetings) and any(s.label for s in run) else run
    return kept


def _name_by_position(path: Path, rows: list[Row]) -> list[Row]:
    """Audacity's start, end and label; or ELAN's export."""
    if titles := list(itertools.takewhile(lambda row: not any(row[n] for n in UNNAMED[1:]), rows)):
        note(f"{path}: not read: {listing(repr(row['#0']) for row in titles)}")
    # Audacity follows a label that has a frequency range with a line that starts with a backslash.
    rows = [row for row in rows[len(titles) :] if row["#0"] != "\\"]
    table = [list(row.cells.values()) for row in rows]
    timed = table and any(_seconds(cell) >= 0 for cell in table[0][:2])
    if timed and not any(any(cells[3:]) for cells in table):
        places, unit = {"start": 0, "end": 1, "label": 2}, ""
    elif table and (layout := _elan_layout(table)):
        places, unit = layout
    else:
        raise DataError(
            f"{path}: found no header row that names the columns start and end, and these are "
            "not Audacity's labels or ELAN's export with times such as 5.0 or 00:00:05.000"
        )
    headings = dict.fromkeys(places, "") | {"start": f"start{unit}", "end": f"end{unit}"}
    return [
        Row({name: cells[place] for name, place in places.items()}, row.where, row.mark, headings)
        for row, cells in zip(rows, table, strict=True)
    ]


def _elan_layout(table: list[list[str]]) -> tuple[dict[str, int], str] | None:
    """Tier, perhaps participant, start, end, perhaps duration, annotation, and perhaps file.

    Each time comes in up to four spellings, side by side. A whole number is milliseconds.
    """
    times = [[_seconds(cell, whole=0.001) for cell in cells] for cells in table]

    def agree(place: int, spellings: int, values: Iterable[float]) -> bool:
        return all(
            abs(row[n] - value) < 0.002
            for row, value in zip(times, values, strict=True)
            for n in range(place, place + min(spellings, 3))  # The fourth counts video frames.
        )

    for spellings, start in itertools.product((4, 3, 2, 1), (2, 1)):
        end, after = start + spellings, start + 2 * spellings
        starts, ends = ([row[place] for row in times] for place in (start, end))
        lengths = [b - a for a, b in zip(starts, ends, strict=True)]
        if min(lengths) > 0 and agree(start, spellings, starts) and agree(end, spellings, ends):
            timed = agree(after, spellings, lengths)
            whole = all(cells[start].isdigit() and cells[end].isdigit() for cells in table)
            label = after + spellings * timed
            if timed or not whole:
                places = {"tier": 0, "start": start, "end": end, "label": label, "file": label + 1}
                return places | ({"speaker": 1} if start == 2 else {}), " (ms)" * whole
    return None


def _seconds(text: str, *, whole: float = 1) -> float:
    try:
        return int(text) * whole if text.isdecimal() else parse_time(text.replace(",", "."))
    except ValueError:
        return math.nan
