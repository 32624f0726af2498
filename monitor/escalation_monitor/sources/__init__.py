"""Where audio comes from. A new kind is a module like ``Kind``, and a line in ``kind_of``."""

import os
import stat
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Protocol

from escalation_monitor.config.settings import SourceSettings
from escalation_monitor.detection.audio import Samples
from escalation_monitor.errors import ConfigError
from escalation_monitor.sources import camera, file, microphone, pipe

RECORDINGS = (".wav", ".flac", ".ogg", ".opus", ".mp3", ".m4a", ".mp4")


class Kind(Protocol):
    __name__: str
    SHARED: bool
    """It can be opened only once, so the rooms on its channels share one stream."""
    PATIENT: bool
    """It can be made to wait for the scoring, so its audio need never be dropped."""

    def label(self, address: str) -> str:
        """A default name, free of secrets."""

    def verify(self, rooms: Sequence[SourceSettings]) -> None:
        """Refuse settings that no amount of retrying would mend."""

    def stream(self, rooms: Sequence[SourceSettings]) -> Iterator[list[Samples] | None]:
        """One 16 kHz block for each room, again and again; None where samples were lost.

        It returns when the audio is over for good, and raises AudioError to be opened again.
        """


def is_path(address: str, folder: Path = Path()) -> bool:
    if address in ("-", "mic", "") or address.startswith("mic:") or "://" in address:
        return False
    looks_so = "/" in address or address.lower().endswith(RECORDINGS)
    return looks_so or os.path.isfile(folder / address) or _is_pipe(folder / address)  # noqa: PTH113


def kind_of(address: str) -> Kind:
    if address == "-":
        return pipe
    if "://" in address:
        return camera
    if is_path(address):
        return pipe if _is_pipe(Path(address)) else file
    return microphone


def group(rooms: Sequence[SourceSettings]) -> list[list[SourceSettings]]:
    """The rooms, gathered by the stream that feeds them."""
    groups: dict[object, list[SourceSettings]] = {}
    for index, room in enumerate(rooms):
        key = room.input.removeprefix("mic:") if kind_of(room.input).SHARED else index
        groups.setdefault(key, []).append(room)
    return list(groups.values())


def verify(rooms: Sequence[SourceSettings]) -> None:
    for together in group(rooms):
        try:
            kind_of(together[0].input).verify(together)
        except ConfigError as error:
            raise ConfigError(f"source {together[0].name!r}: {error}") from error


def open_source(room: SourceSettings) -> Iterator[Samples]:
    """One room's 16 kHz blocks as they come, without retries. A file plays in real time."""
    verify([room])
    return (blocks[0] for blocks in kind_of(room.input).stream([room]) if blocks)


def _is_pipe(path: Path) -> bool:
    try:
        return stat.S_ISFIFO(path.stat().st_mode)
    except (OSError, ValueError):
        return False
