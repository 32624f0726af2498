"""A recording, played in real time."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from escalation_monitor.config.settings import SourceSettings
from escalation_monitor.errors import AudioError, ConfigError
from escalation_monitor.sources.conversion import Heard
from escalation_monitor.sources.decoding import decode
from escalation_monitor.sources.pacing import pace

SHARED = False
PATIENT = False


def label(address: str) -> str:
    return Path(address).stem


def verify(rooms: Sequence[SourceSettings]) -> None:
    try:
        next(heard for heard in _play(rooms[0]) if isinstance(heard, list))
    except AudioError as error:
        raise ConfigError(str(error)) from error


def stream(rooms: Sequence[SourceSettings]) -> Iterator[Heard]:
    return pace(_play(rooms[0]))


def _play(room: SourceSettings) -> Iterator[Heard]:
    while True:
        yield from decode(room.input, room.channel, track=room.track)
        if not room.loop:
            return
