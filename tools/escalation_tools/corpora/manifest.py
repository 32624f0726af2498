"""The manifest: one row for each clip. A user's own sheet is a manifest with fewer columns."""

import contextlib
import re
from collections.abc import Sequence
from pathlib import Path

from escalation_monitor.errors import DataError
from escalation_monitor.messages import LEVELS
from escalation_tools.corpora.clips import PARTITIONS, Clip, level_of
from escalation_tools.corpora.files import Locator
from escalation_tools.sheets import Row, read_sheet, write_sheet

FIXED = ("path", "corpus", "speaker", "partition", "score", "level")
_SECONDS = ("", "_s", "_sec", "_seconds", "_time", "_time_s", "time", "_mm_ss", "_hh_mm_ss")
COLUMNS = {
    "path": ("file", "filename", "file_name", "file_path", "audio", "recording", "clip"),
    "corpus": (),
    "speaker": ("speakers", "speaker_id", "participant", "person"),
    "partition": ("split", "set"),
    "score": ("conflict", "conflict_score"),
    "level": ("escalation", "escalation_level", "label"),
    "start": [word + unit for word in ("start", "begin", "from", "onset") for unit in _SECONDS],
    "end": [word + unit for word in ("end", "stop", "to", "offset") for unit in _SECONDS],
    "emotion": (),
    "sex": ("gender",),
    "official": (),
}
PARTITION_WORDS = {
    **{partition: partition for partition in PARTITIONS},
    **dict.fromkeys(("dev", "development", "val", "validation"), "devel"),
    **{"training": "train", "testing": "test"},
}
LEVEL_WORDS = {level: level for level in LEVELS} | {"med": "medium", "?": ""}


def read_manifest(path: Path) -> list[Clip]:
    """Relative paths start at the manifest's folder, and the corpus defaults to its name."""
    if not (rows := read_sheet(path, COLUMNS, required=["path"])):
        raise DataError(f"{path} lists no clips")
    columns = rows[0].cells
    # Passing over such a column would quietly label the wrong stretch of audio.
    for name in ("start", "end"):
        odd = [column for column in columns if re.match(rf"{name}_", column)]
        if odd and name not in columns:
            raise DataError(f"{path}: call the column {odd[0]!r} {name!r}, in seconds or M:SS")
    if "start" in columns and "end" not in columns:
        raise DataError(f"{path} has a start column but no end column")
    locator = Locator(path.resolve().parent)
    return [_clip(row, locator, path.stem) for row in rows]


def write_manifest(path: Path, clips: Sequence[Clip]) -> None:
    rows = [
        {name: getattr(clip, name) for name in COLUMNS}
        | {"official": "yes" if clip.official else "", **clip.extras}
        for clip in clips
    ]
    used = {name: None for row in rows for name, value in row.items() if value not in ("", None)}
    if "start" in used:
        used["end"] = None
    known = [name for name in COLUMNS if name in FIXED or name in used]
    write_sheet(path, known + [name for name in used if name not in COLUMNS], rows)


def _clip(row: Row, locator: Locator, corpus: str) -> Clip:
    score, start, end = row.number("score"), row.time("start"), row.time("end")
    if not row["path"].strip("./\\"):
        raise row.error("it names no file")
    if score is not None and abs(score) > 10:
        raise row.error(f"the score must be from -10 to 10, not {row['score']}")
    if end is not None and end <= (start or 0):
        raise row.error(f"the end ({row['end']}) must come after the start ({row['start'] or 0})")
    if end is not None and start is None and "start" in row.cells:
        raise row.error("it has an end but no start; write 0 for the beginning")
    try:
        audio = locator.locate(row["path"])
    except ValueError as error:
        raise row.error(str(error)) from None
    advice = "; give ratings a column name of their own, and a mapping in the recipe"
    level = _word(row, "level", LEVEL_WORDS, f"low, medium or high, not {{}}{advice}")
    return Clip(
        audio,
        row["corpus"] or corpus,
        row["speaker"],
        _word(row, "partition", PARTITION_WORDS, "train, devel or test, not {}"),
        score,
        level or ("" if score is None else level_of(score)),
        start,
        end,
        row["emotion"].casefold(),
        {"m": "male", "f": "female"}.get(row["sex"].casefold(), row["sex"].casefold()),
        row["official"].casefold() in ("yes", "true", "1"),
        {name: _extra(row, name) for name in row.cells if name not in COLUMNS},
    )


def _word(row: Row, column: str, words: dict[str, str], demand: str) -> str:
    if row[column] and row[column].casefold() not in words:
        raise row.error(f"the {column} must be {demand.format(repr(row[column]))}")
    return words.get(row[column].casefold(), "")


def _extra(row: Row, column: str) -> str:
    """Its text, with any decimal comma settled while the sheet's habits are still known."""
    with contextlib.suppress(DataError):
        if "," in row[column]:
            return f"{row.number(column):.15g}"
    return row[column]
