"""Users' own recordings: in folders named by level, or listed in a sheet."""

import re
from pathlib import Path

from escalation_monitor.errors import DataError
from escalation_monitor.messages import LEVELS
from escalation_tools.corpora.clips import Clip
from escalation_tools.corpora.files import audio_files, fold
from escalation_tools.corpora.manifest import PARTITION_WORDS, read_manifest
from escalation_tools.sheets.reader import WORKBOOKS


def read_folders(folder: Path) -> list[Clip]:
    """``LEVEL/SPEAKER/clip``, ``SPEAKER/LEVEL/clip`` or, without speakers, ``LEVEL/clip``.

    A folder called train, devel or test, anywhere on the way, sets the partition.
    """
    clips = []
    for path in audio_files(folder):
        parts = [fold(part) for part in path.parent.relative_to(folder).parts]
        level = next((part for part in reversed(parts) if part in LEVELS), "")
        partition = next((PARTITION_WORDS[part] for part in parts if part in PARTITION_WORDS), "")
        others = [part for part in parts if part not in LEVELS and part not in PARTITION_WORDS]
        if level:
            clips.append(Clip(path, folder.name, "".join(others[:1]), partition, level=level))
    return clips


def read_sheet_of_clips(place: Path) -> list[Clip]:
    """A sheet, or the only one in a folder."""
    if place.is_file():
        return read_manifest(place)
    sheets = [
        path
        for path in sorted(place.iterdir())
        if path.suffix.lower() in (".csv", ".tsv", *WORKBOOKS) and not re.match("[.~]", path.name)
    ]
    if len(sheets) != 1:
        raise DataError(f"{place} holds {len(sheets)} sheets; name the sheet, not its folder")
    return read_manifest(sheets[0])
