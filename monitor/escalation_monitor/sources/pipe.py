"""Standard input or a named pipe: any format with a header, or raw PCM."""

import io
import re
from collections.abc import Generator, Iterator, Sequence
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, cast

import numpy as np

from escalation_monitor.config.settings import SourceSettings
from escalation_monitor.detection.audio import RATE, Samples
from escalation_monitor.errors import AudioError, ConfigError
from escalation_monitor.sources.conversion import (
    Chunk,
    Heard,
    Piece,
    Remark,
    check_scale,
    convert,
    to_float,
)

SHARED = True
PATIENT = True
SAMPLE_BYTES = {"s16le": 2, "s32le": 4, "f32le": 4, "mulaw": 1, "alaw": 1}
TELEPHONE_RATE = 8000
START_BYTES = 8000
READ_BYTES = 2**16
LONG_HEADERS = re.compile(rb"RIFF|RF64|ID3[\2-\4]\0|fLaC|OggS|\x1aE\xdf\xa3|....ftyp", re.DOTALL)
"""Formats whose headers can be longer than the start that FFmpeg is shown."""
POSSIBLE_HEADERS = re.compile(rb"[ -~]{2}|G|\xff[\xe2-\xfd]|\x0bw|\0\0\x01")
"""A name in letters, or the sync word of MPEG or AC-3. Samples can look so too."""
LINEAR = {"s16le": "<i2", "s32le": "<i4", "f32le": "<f4", "u8": "u1"}


class Pcm(NamedTuple):
    """What the user has said of raw audio, which has no header to say it."""

    rate: int | None = None
    channels: int | None = None
    format: str | None = None


UNSTATED = Pcm()


def label(address: str) -> str:
    return "stdin" if address == "-" else Path(address).stem


def verify(rooms: Sequence[SourceSettings]) -> None:
    if len({(_pcm(room), room.track) for room in rooms}) > 1:
        raise ConfigError("the sources on one pipe need the same rate, channels, format and track")
    for room in rooms:
        if room.channels and (room.channel or 1) > room.channels:
            raise ConfigError(f"channel is {room.channel}, so channels must be at least that")


def stream(rooms: Sequence[SourceSettings]) -> Iterator[Heard]:
    first = rooms[0]
    named = first.input != "-"
    with open(first.input if named else 0, "rb", buffering=0, closefd=named) as pipe:
        pieces = read_pipe(pipe, _pcm(first), track=first.track)
        yield from convert(pieces, [room.channel for room in rooms], live=True)
    if named:
        raise AudioError("the pipe's writer has left")


def read_pipe(pipe: BinaryIO, pcm: Pcm, *, track: int | None) -> Generator[Piece]:
    """A header wins over ``pcm``."""
    reader = _Reader(pipe)
    certain = LONG_HEADERS.match(reader.start)
    if certain or POSSIBLE_HEADERS.match(reader.start):
        from escalation_monitor.sources import containers  # FFmpeg is slow to import.

        if certain or containers.has_header(reader.start):
            yield from containers.decode_pipe(cast(BinaryIO, reader), track=track)
            return
    if reader.start:
        yield from _read_raw(reader, pcm)


def _pcm(room: SourceSettings) -> Pcm:
    return Pcm(room.rate, room.channels, room.format)


class _Reader(io.RawIOBase):
    """Gives what has come without waiting for more, from a ``start`` that can be looked at."""

    def __init__(self, pipe: BinaryIO) -> None:
        self._read = getattr(pipe, "read1", pipe.read)
        self.start = b""
        while len(self.start) < START_BYTES and (more := self._read(START_BYTES - len(self.start))):
            self.start += more
        self._unread = io.BytesIO(self.start)

    def readable(self) -> bool:
        return True

    def read(self, size: int = READ_BYTES) -> bytes:
        return self._unread.read(size) or self._read(size)


def _read_raw(reader: _Reader, pcm: Pcm) -> Iterator[Piece]:
    form, channels = pcm.format or "s16le", pcm.channels or 1
    rate = pcm.rate or (TELEPHONE_RATE if SAMPLE_BYTES[form] == 1 else RATE)
    reading = f"raw {form} at {rate} Hz with {channels} channel{'s' * (channels > 1)}"
    if pcm.rate is None:
        yield Remark(f"it has no header, and was read as {reading}")
    frame_bytes = SAMPLE_BYTES[form] * channels
    rest = sound = b""
    while more := reader.read():
        raw = rest + more
        whole = len(raw) - len(raw) % frame_bytes
        raw, rest = raw[:whole], raw[whole:]
        if not raw:
            continue
        samples = _decode(raw, form).reshape(-1, channels)
        check_scale(samples)
        # The first second of sound is judged whole: a loud "s" alone can be as rough as noise.
        if len(sound) < rate * frame_bytes and (samples != samples[0]).any():
            sound += raw
            if len(sound) >= rate * frame_bytes and _is_misread(sound, pcm):
                raise AudioError(f"it does not sound like {reading}: say what its format is")
        yield Chunk(rate, samples)


def _decode(raw: bytes, form: str) -> Samples:
    if form in LINEAR:
        return to_float(np.frombuffer(raw, LINEAR[form]))
    import av

    codec: Any = av.CodecContext.create(f"pcm_{form}", "r")
    codec.layout, codec.sample_rate = "mono", RATE
    (frame,) = codec.decode(av.Packet(raw))
    return to_float(frame.to_ndarray()[0])


def _is_misread(raw: bytes, pcm: Pcm) -> bool:
    """Whether these are bytes of another kind, which would be scored as calm noise."""
    samples = _decode(raw, pcm.format or "s16le")[:: pcm.channels or 1]
    if not np.isfinite(samples).all() or not (level := samples.std()):
        return False
    steps = np.diff(samples)
    # Every other sample is zero in a wider type, and a repeat in stereo of one sound.
    if pcm == UNSTATED and not all(
        each[start::2].any() for each in (samples, steps) for start in (0, 1)
    ):
        return bool(np.count_nonzero(steps) > len(steps) / 8)
    # Otherwise they come out near full scale: white, or far rougher than in their true type.
    return bool(level > 0.2) and (
        steps.std() > 1.25 * level
        or any(
            4 * np.diff(_decode(raw, form)).std() < steps.std() for form in ("mulaw", "alaw", "u8")
        )
    )
