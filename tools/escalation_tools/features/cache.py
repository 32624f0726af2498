"""Vectors on disk, one file each, named by the audio's content and the code that made them."""

import hashlib
from pathlib import Path

import numpy as np

from escalation_monitor.common.files import replacing
from escalation_monitor.detection.frontends import Vector


def content_key(recording: Path) -> str:
    with recording.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


def entry_path(folder: Path, content: str, span: str) -> Path:
    return folder / content[:2] / f"{content}{span}.npy"


def fetch(entry: Path) -> tuple[float, Vector] | None:
    """The clip's length in seconds and its vector. A damaged entry counts as none."""
    try:
        stored = np.load(entry)
    except (OSError, ValueError, EOFError):
        return None
    return float(stored[0]), stored[1:]


def store(entry: Path, seconds: float, vector: Vector) -> None:
    entry.parent.mkdir(parents=True, exist_ok=True)
    with replacing(entry, durable=False) as draft:
        np.save(draft, np.append(np.float32(seconds), vector))
