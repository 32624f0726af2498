"""Users' own recordings: in folders named by level, with label files, or listed in a sheet."""

import re
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from escalation_monitor.errors import DataError
from escalation_monitor.messages import LEVELS
from escalation_tools.corpora import annotations
from escalation_tools.corpora.clips import Clip
from escalation_tools.corpora.columns import level_named
from escalation_tools.corpora.files import AUDIO_SUFFIXES, audio_files, fold
from escalation_tools.corpora.manifest import PARTITION_WORDS, read_manifest
from escalation_tools.notes import note
from escalation_tools.sheets.reader import WORKBOOKS, NoHeader


def read_folders(folder: Path, labels: Collection[str] = ()) -> list[Clip]:
    """``LEVEL/SPEAKER/clip``, ``SPEAKER/LEVEL/clip`` or, without speakers, ``LEVEL/clip``.

    In place of a level may stand a usual word for one, or one of ``labels``.
    A folder called train, devel or test, anywhere on the way, sets the partition.
    """
    clips, given = [], {fold(label) for label in labels}
    for path in audio_files(folder):
        parts = [fold(part) for part in path.parent.relative_to(folder).parts]
        named: list[str] = [part for part in parts if part in LEVELS]
        named = named or [part for part in parts if part in given or level_named(part)]
        partition = next((PARTITION_WORDS[part] for part in parts if part in PARTITION_WORDS), "")
        others = [part for part in parts if part not in named and part not in PARTITION_WORDS]
        if named:
            clip = Clip(path, folder.name, "".join(others[:1]), partition)
            clips.append(_labelled(clip, named[-1]))
    return clips


def read_labelled(place: Path, tier: str = "") -> list[Clip]:
    """Each stretch in the label files beside the recordings of a folder, or beside one."""
    clips = []
    recordings = audio_files(place) if place.is_dir() else _audio_beside(place)
    for path, files in annotations.files_beside(recordings).items():
        files = files if place.is_dir() or place in recordings else [place] * (place in files)
        for each in annotations.read_beside(files, tier) if files else ():
            if each.start is None or each.end is None or each.end <= each.start:
                note(f"{each.where}: left out {each.label!r}, which has no length")
            else:
                corpus = place.name if place.is_dir() else place.stem
                clip = Clip(path, corpus, each.speaker, start=each.start, end=each.end)
                clips.append(_labelled(clip, each.label))
    return list(dict.fromkeys(clips))  # Raven lists a selection once for each view.


def _audio_beside(file: Path) -> list[Path]:
    found = [path for path in file.parent.iterdir() if path.suffix.lower() in AUDIO_SUFFIXES]
    return [file] if file in found else sorted(found)


def _labelled(clip: Clip, label: str) -> Clip:
    extras = {} if label in LEVELS else {"label": label}
    return replace(clip, level=level_named(label), extras=extras)


def read_sheet_of_clips(place: Path, tier: str = "") -> list[Clip]:
    """A sheet, or the only one in a folder. One that names no files may be a label file."""
    if place.suffix.lower() in annotations.READERS:
        return read_labelled(place, tier)
    if place.is_file():
        try:
            return read_manifest(place)
        except NoHeader:
            if not (clips := read_labelled(place, tier)):
                raise
            return clips
    sheets = [
        path
        for path in sorted(place.iterdir())
        if path.suffix.lower() in (".csv", ".tsv", *WORKBOOKS) and not re.match("[.~]", path.name)
    ]
    if len(sheets) != 1:
        raise DataError(f"{place} holds {len(sheets)} sheets; name the sheet, not its folder")
    return read_manifest(sheets[0])
