"""Keeps each room's fittings, one for each model, in the state directory."""

import hashlib
import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec.structs import replace

from escalation_monitor.common.files import replacing
from escalation_monitor.detection.adjustment import FORMAT, Fitting
from escalation_monitor.errors import ModelError

FOLDER = "sites"
EXPIRY_DAYS = 30
_KEY_CHARS = 16


class DamagedError(ModelError):
    """A fitting's file cannot be read."""


def is_fresh(heard: float) -> bool:
    return time.time() - heard < EXPIRY_DAYS * 86_400


def fitting_path(state_dir: Path, room: str) -> Path:
    """Of the room's first fitting. Those for other models add a fingerprint to the name."""
    # A room's name is the user's text, so it cannot be a file's name.
    return state_dir / FOLDER / f"{hashlib.sha256(room.encode()).hexdigest()[:_KEY_CHARS]}.json"


def fitting_files(state_dir: Path, room: str | None = None) -> list[Path]:
    """One room's, or every room's."""
    key = "[0-9a-f]" * _KEY_CHARS if room is None else fitting_path(state_dir, room).stem
    return sorted((state_dir / FOLDER).glob(f"{key}*.json"))


def read_fitting(path: Path) -> Fitting:
    """What is stored, less the marks that have expired, which also leave the disk."""
    try:
        document = msgspec.json.decode(path.read_bytes())
        if document["format"] > FORMAT:
            raise ModelError(f"{path} was written by a later release: upgrade escalation-monitor")
        fitting = msgspec.convert(document, Fitting)
    except (msgspec.MsgspecError, KeyError, TypeError) as error:
        raise DamagedError(f"{path} is damaged ({error}): fit the room again") from error
    if not all(is_fresh(mark.heard) for mark in fitting.marks):
        fitting.marks = [mark for mark in fitting.marks if is_fresh(mark.heard)]
        with suppress(OSError):  # A full disk must not cost the room its calibration.
            _write(path, fitting)
    return fitting


def read_fittings(state_dir: Path, room: str) -> list[Fitting]:
    """The most recently changed comes last."""
    found = map(read_fitting, fitting_files(state_dir, room))
    return sorted(found, key=lambda fitting: fitting.change.time if fitting.change else "")


def save_fitting(state_dir: Path, room: str, fitting: Fitting) -> None:
    """Replace the room's fitting for this model, and leave those for other models."""
    stored = {read_fitting(path).model: path for path in fitting_files(state_dir, room)}
    path = fitting_path(state_dir, room)
    if path.exists():
        path = path.with_stem(
            f"{path.stem}-{hashlib.sha256(fitting.model.encode()).hexdigest()[:8]}"
        )
    _write(stored.get(fitting.model, path), replace(fitting, room=room))


def set_aside_damaged(state_dir: Path, room: str) -> None:
    """So that the room can be fitted again without a shell."""
    for path in fitting_files(state_dir, room):
        try:
            read_fitting(path)
        except DamagedError:
            path.replace(path.with_suffix(".damaged"))


def find_orphans(state_dir: Path, rooms: Collection[str]) -> dict[str, list[Path]]:
    """The fittings that none of ``rooms`` owns, by their room's name.

    Format 1 did not store the name, so there the file's own stands in.
    """
    owned = {fitting_path(state_dir, room).stem for room in rooms}
    orphans: dict[str, list[Path]] = {}
    for path in fitting_files(state_dir):
        if (key := path.stem[:_KEY_CHARS]) not in owned:
            with suppress(ModelError, OSError):  # What cannot be read cannot be offered.
                fitting = read_fitting(path)
                if fitting.shift or fitting.in_force:
                    orphans.setdefault(fitting.room or key, []).append(path)
    return orphans


def erase_marks(state_dir: Path, room: str, alert_ids: Collection[str] | None) -> None:
    """Remove the points of some alerts, or of all the room's, under any model or later name."""
    # A fitting of format 1 may have been adopted under its file's name.
    own, names = fitting_files(state_dir, room), {room, fitting_path(state_dir, room).stem}
    for path in fitting_files(state_dir):
        with suppress(ModelError):
            fitting = read_fitting(path)
            if path in own or names.intersection(fitting.earlier_names):
                kept = [
                    x for x in fitting.marks if alert_ids is not None and x.alert not in alert_ids
                ]
                if kept != fitting.marks:
                    _write(path, replace(fitting, marks=kept))


def _write(path: Path, fitting: Fitting) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as draft:
        draft.write_bytes(msgspec.json.encode(replace(fitting, format=FORMAT)))
