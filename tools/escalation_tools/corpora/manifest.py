"""The manifest: one row for each clip. A user's own sheet is a manifest with fewer columns."""

import contextlib
import re
from collections.abc import Sequence
from pathlib import Path

from escalation_monitor.errors import DataError
from escalation_monitor.messages import LEVELS
from escalation_tools.corpora import columns
from escalation_tools.corpora.clips import PARTITIONS, Clip, level_of
from escalation_tools.corpora.files import Locator
from escalation_tools.sheets import Row, column_name, read_sheet, write_sheet
from escalation_tools.sheets.reader import Columns

FIXED = ("path", "corpus", "speaker", "partition", "score", "level")
COLUMNS: Columns = {
    "path": columns.FILE,
    "corpus": (),
    "speaker": columns.SPEAKER,
    "partition": ("split", "set"),
    "score": ("conflict", "conflict_score"),
    "level": ("escalation", "escalation_level", "label", *columns.LABEL),
    "start": columns.TIMES["start"],
    "end": columns.TIMES["end"],
    "emotion": (),
    "sex": ("(speaker_|participant_)?(sex|gender)",),
    "official": (),
}
PARTITION_WORDS = {
    **{partition: partition for partition in PARTITIONS},
    **dict.fromkeys(("dev", "development", "val", "validation"), "devel"),
    **{"training": "train", "testing": "test"},
}
SEXES = {"m": "male", "man": "male", "f": "female", "w": "female", "woman": "female"}


def read_manifest(path: Path) -> list[Clip]:
    """Relative paths start at the manifest's folder, and the corpus defaults to its name."""
    known = {**COLUMNS, "duration": columns.TIMES["duration"]}
    if not (rows := read_sheet(path, known, required=["path"])):
        raise DataError(f"{path} lists no clips")
    headings = rows[0].headings
    # Passing over such a column would quietly label the wrong stretch of audio.
    for name, words in (("start", "start|begin|onset"), ("end", "end|stop")):
        odd = [headings[column] for column in headings if re.match(rf"({words})_", column)]
        if odd and name not in headings:
            raise DataError(f"{path}: call the column {odd[0]!r} {name!r}, in seconds or M:SS")
    if "start" in headings and not {"end", "duration"} & headings.keys():
        raise DataError(f"{path} has a start column but no end column")
    if "start" not in headings and {"end", "duration"} <= headings.keys():
        raise DataError(f"{path} has {headings['end']!r} and a duration, but no start column")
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
    score, (start, end) = row.number("score"), columns.read_times(row)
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
    if row["partition"] and row["partition"].casefold() not in PARTITION_WORDS:
        raise row.error(f"the partition must be train, devel or test, not {row['partition']!r}")
    label = row["level"] if row["level"] != "?" else ""
    extras = {name: _extra(row, name) for name in row.cells if name not in COLUMNS}
    if "start" in row.cells:
        extras.pop("duration", None)
    heading = column_name(row.headings.get("level", ""))
    if any(re.fullmatch(pattern, heading) for pattern in columns.LABEL):
        extras[heading] = label
    if label and label.casefold() not in LEVELS:
        # A number could be any level, and a second label would have no column to be kept in.
        numbered = label.isdigit() and heading == "level"
        if numbered or (row["label"] and not columns.level_named(label)):
            raise row.error(
                f"the level must be low, medium or high, not {label!r}; give its column another "
                f"name, and import it with --label-column NAME --level {label}=LEVEL"
            )
        extras["label"] = row["label"] or label
    level = columns.level_named(label) or ("" if score is None else level_of(score))
    return Clip(
        audio,
        row["corpus"] or corpus,
        row["speaker"],
        PARTITION_WORDS.get(row["partition"].casefold(), ""),
        score,
        level,
        start,
        end,
        row["emotion"].casefold(),
        SEXES.get(row["sex"].casefold(), row["sex"].casefold()),
        row["official"].casefold() in ("yes", "true", "1"),
        extras,
    )


def _extra(row: Row, column: str) -> str:
    """Its text, with any decimal comma settled while the sheet's habits are still known."""
    with contextlib.suppress(DataError):
        if "," in row[column]:
            return f"{row.number(column):.15g}"
    return row[column]
