"""Finds a corpus's files, however deep its archive unpacked and whatever the audio's format."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path

from escalation_monitor.errors import DataError

# Best first: where a corpus ships two formats of one clip, the lossless one is used.
AUDIO_SUFFIXES = (
    *(".wav", ".flac", ".aiff", ".aif", ".caf", ".au", ".sph", ".opus", ".ogg", ".oga", ".m4a"),
    *(".aac", ".mp3", ".wma", ".amr", ".3gp", ".webm", ".mkv", ".mp4", ".mov", ".avi", ".flv"),
    *(".mka", ".m4v", ".mts", ".ts", ".mpg", ".wmv", ".wv", ".w64", ".rf64", ".bwf", ".ac3"),
)
LITTER = re.compile(r"\._|~\$|\.DS_Store$|Thumbs\.db$|desktop\.ini$")


def fold(name: str) -> str:
    """A name as Windows and macOS compare it."""
    return unicodedata.normalize("NFKC", name).casefold()


def walk(folder: Path, *, hidden: bool = False) -> list[Path]:
    """Every file below ``folder``. ``hidden`` adds the hidden files, and hidden folders as such."""

    def refuse(error: OSError) -> None:
        raise DataError(f"{error.filename}: {error.strerror}")

    found: list[Path] = []
    seen = set()
    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        if (real := Path(parent).resolve()) in seen:
            folders.clear()
            continue
        seen.add(real)
        names += (name for name in folders if name.startswith("."))
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        found += (Path(parent, name) for name in names if hidden or not name.startswith("."))
    return sorted(found)


def passed_over(folder: Path, used: Collection[Path]) -> list[Path]:
    """All in ``folder`` but ``used``, and but what operating systems leave everywhere."""
    return [p for p in walk(folder, hidden=True) if p not in used and not LITTER.match(p.name)]


def audio_files(folder: Path) -> list[Path]:
    return [path for path in walk(folder) if path.suffix.lower() in AUDIO_SUFFIXES]


def audio_by_stem(folder: Path) -> dict[str, Path]:
    """One file for each name, for corpora whose names are unique."""
    ranked = sorted(audio_files(folder), key=lambda p: -AUDIO_SUFFIXES.index(p.suffix.lower()))
    return dict(sorted({path.stem: path for path in ranked}.items()))


def find_file(folder: Path, name: str) -> Path | None:
    found = [path for path in walk(folder) if fold(path.name) == fold(name)]
    return min(found, key=lambda path: len(path.parts), default=None)


def need_file(folder: Path, name: str) -> Path:
    if (path := find_file(folder, name)) is None:
        raise DataError(f"{folder} has no {name} (see docs/corpora.md for the layout)")
    return path


class Locator:
    """Finds the audio that a sheet names, with or without its folders and extension."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._by_name: dict[str, list[Path]] | None = None

    def locate(self, name: str) -> Path:
        """The file, or where it should have been. ValueError if several would fit."""
        if "\0" in name:
            raise ValueError(f"{name!r} cannot be a file's name")
        # Through bytes, so that an accented name can be opened under an ASCII locale too.
        typed = Path(os.fsdecode(name.replace("\\", "/").encode()))
        expected = Path(os.path.normpath(self._folder / typed))
        if typed.is_absolute() or os.path.isfile(expected):  # noqa: PTH113 (never raises)
            return expected
        if self._by_name is None:
            self._by_name = defaultdict(list)
            for path in audio_files(self._folder):
                for key in (path.name, path.stem):
                    self._by_name[fold(key)].append(path)
        # A namesake in another folder is another recording, unless a drive letter shows that
        # the folders are those of another computer.
        tail = () if ":" in typed.parts[0] else [fold(part) for part in typed.parent.parts[::-1]]
        fits = [
            path
            for path in self._by_name[fold(typed.name)]
            if [fold(part) for part in path.parent.parts[::-1]][: len(tail)] == list(tail)
        ]
        if len(fits) > 1:
            raise ValueError(f"{name!r} could be {fits[0]} or {fits[1]}; give its full name")
        return fits[0] if fits else expected
