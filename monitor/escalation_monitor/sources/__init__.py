"""Where audio comes from. A new kind is a module like ``Kind``, and a line in ``kind_of``."""

import os
import stat
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Protocol

from escalation_monitor.config.settings import SourceSettings
from escalation_monitor.detection.audio import Samples
from escalation_monitor.errors import ConfigError
from escalation_monitor.sources import file, microphone, network, pipe
from escalation_monitor.sources.conversion import Heard
from escalation_monitor.sources.conversion import Remark as Remark

RECORDINGS = (".wav", ".flac", ".ogg", ".opus", ".mp3", ".m4a", ".mp4", ".sdp")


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

    def stream(self, rooms: Sequence[SourceSettings]) -> Iterator[Heard]:
        """One 16 kHz block for each room, again and again, and remarks on how they were heard.

        It returns when the audio is over for good, and raises AudioError to be opened again.
        """


def is_path(address: str, folder: Path = Path()) -> bool:
    if address in ("-", "mic", "") or address.startswith("mic:") or "://" in address:
        return False
    looks_so = "/" in address or address.lower().endswith(RECORDINGS)
    return looks_so or os.path.isfile(folder / address) or is_pipe(str(folder / address))  # noqa: PTH113


def kind_of(address: str) -> Kind:
    if is_pipe(address):
        return pipe
    if "://" in address or network.is_description(address):
        return network
    return file if is_path(address) else microphone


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


def open_source(
    room: SourceSettings, *, on_remark: Callable[[Remark], object] = lambda _: None
) -> Iterator[Samples]:
    """One room's 16 kHz blocks as they come, without retries. A file plays in real time."""
    verify([room])
    for heard in kind_of(room.input).stream([room]):
        if isinstance(heard, Remark):
            on_remark(heard)
        else:
            yield heard[0]


def is_pipe(address: str) -> bool:
    try:
        return address == "-" or stat.S_ISFIFO(Path(address).stat().st_mode)
    except (OSError, ValueError):
        return False
