"""Keeps each room's fitting in the state directory, beside the model and never in it."""

import hashlib
import time
from contextlib import suppress
from pathlib import Path

import msgspec

from escalation_monitor.detection.model import Model
from escalation_monitor.detection.site import FORMAT, Fitting, Site
from escalation_monitor.errors import ModelError

EXPIRY_DAYS = 30


def is_fresh(heard: float) -> bool:
    return time.time() - heard < EXPIRY_DAYS * 86_400


def site_path(state_dir: Path, source: str) -> Path:
    # A source's name is the user's text, so it cannot be a file's name.
    return state_dir / "sites" / f"{hashlib.sha256(source.encode()).hexdigest()[:16]}.json"


def read_fitting(path: Path) -> Fitting | None:
    """What is stored, less the lessons that have expired."""
    try:
        document = msgspec.json.decode(path.read_bytes())
        if document["format"] > FORMAT:
            raise ModelError(f"{path} was written by a later release: upgrade escalation-monitor")
        fitting = msgspec.convert(document, Fitting)
    except FileNotFoundError:
        return None
    except (msgspec.MsgspecError, KeyError, TypeError) as error:
        raise ModelError(f"{path} is damaged ({error}): delete it and calibrate again") from error
    if not all(is_fresh(lesson.heard) for lesson in fitting.lessons):
        fitting.lessons = [lesson for lesson in fitting.lessons if is_fresh(lesson.heard)]
        with suppress(OSError):  # A full disk must not cost the room its calibration.
            write_fitting(path, fitting)
    return fitting


def write_fitting(path: Path, fitting: Fitting) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(".draft")
    draft.write_bytes(msgspec.json.encode(fitting))
    draft.replace(path)


def load_fitting(state_dir: Path, source: str, model: Model) -> Fitting:
    """An empty one if the source has not been fitted to this model."""
    fitting = read_fitting(site_path(state_dir, source))
    fits = fitting is not None and fitting.model == model.fingerprint
    return fitting if fitting and fits else Fitting(model=model.fingerprint)


def load_site(state_dir: Path, source: str, model: Model) -> Site | None:
    fitting = load_fitting(state_dir, source, model)
    return Site(fitting, model) if fitting.shift or fitting.lessons else None
