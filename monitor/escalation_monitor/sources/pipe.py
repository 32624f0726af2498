"""Raw PCM from standard input or a named pipe."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from escalation_monitor.config.settings import SourceSettings
from escalation_monitor.detection.audio import Samples
from escalation_monitor.errors import AudioError, ConfigError
from escalation_monitor.sources.decoding import Converter

SHARED = True
PATIENT = True
FORMATS = {"s16le": ("<i2", 2**15), "s32le": ("<i4", 2**31), "f32le": ("<f4", 1)}


def label(address: str) -> str:
    return "stdin" if address == "-" else Path(address).stem


def verify(rooms: Sequence[SourceSettings]) -> None:
    if len({(room.rate, room.channels, room.format) for room in rooms}) > 1:
        raise ConfigError("the sources on one pipe need the same rate, channels and format")
    for room in rooms:
        if (room.channel or 1) > room.channels:
            raise ConfigError(f"channel is {room.channel}, so channels must be at least that")


def stream(rooms: Sequence[SourceSettings]) -> Iterator[list[Samples]]:
    first = rooms[0]
    dtype, full_scale = FORMATS[first.format]
    frame_bytes = np.dtype(dtype).itemsize * first.channels
    converters = [Converter(first.rate, channel=room.channel) for room in rooms]
    named = first.input != "-"
    rest = b""
    # Unbuffered, so that a read gives what has come and does not wait for more.
    with open(first.input if named else 0, "rb", buffering=0, closefd=named) as pipe:
        while chunk := pipe.read(first.rate * frame_bytes):
            raw = rest + chunk
            whole = len(raw) - len(raw) % frame_bytes
            block = np.frombuffer(raw[:whole], dtype).astype(np.float32)
            block /= full_scale
            rest = raw[whole:]
            yield [each.convert(block.reshape(-1, first.channels)) for each in converters]
    yield [each.flush() for each in converters]
    if named:
        raise AudioError("the pipe's writer has left")
