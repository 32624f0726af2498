"""A recording, played in real time."""

import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from escalation_monitor.config.settings import SourceSettings
from escalation_monitor.detection.audio import RATE, Samples
from escalation_monitor.errors import AudioError, ConfigError
from escalation_monitor.sources.decoding import stream_file

SHARED = False
PATIENT = False
BLOCK = RATE // 4


def label(address: str) -> str:
    return Path(address).stem


def verify(rooms: Sequence[SourceSettings]) -> None:
    try:
        next(stream_file(rooms[0].input, channel=rooms[0].channel))
    except AudioError as error:
        raise ConfigError(str(error)) from error


def stream(rooms: Sequence[SourceSettings]) -> Iterator[list[Samples]]:
    (room,) = rooms
    due = time.monotonic()
    while True:
        for samples in stream_file(room.input, channel=room.channel):
            for start in range(0, len(samples), BLOCK):
                block = samples[start : start + BLOCK]
                due += len(block) / RATE
                time.sleep(max(due - time.monotonic(), 0))
                yield [block]
        if not room.loop:
            return
