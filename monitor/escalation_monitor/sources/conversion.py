"""The one conversion to 16 kHz mono, for microphones, streams, files and arrays alike."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
import soxr
from numpy.typing import NDArray

from escalation_monitor.detection.audio import RATE, Samples
from escalation_monitor.errors import AudioError
from escalation_monitor.sources.mixing import Mixer

SOURCE_RATES = range(4_000, 768_001)
MOST_CHANNELS = 64
WRONG_SCALE = 8
"""Float recorders can pass full scale, but not by this much for a tenth of the time."""
DAMAGED = "damaged audio was skipped"
MISSING = "audio is missing"


class Chunk(NamedTuple):
    """Audio as it comes, shaped (frames, channels)."""

    rate: int
    samples: Samples


class Gap(NamedTuple):
    """Time that passes in a recording without audio."""

    seconds: float


class Remark(NamedTuple):
    """What people should know about how the audio was heard, and how much of it that cost."""

    text: str = ""
    lost_s: float = 0


Piece = Chunk | Gap | Remark
Heard = list[Samples] | Remark
"""A list has one 16 kHz block for each room."""


def to_float(samples: NDArray[Any]) -> Samples:
    """Samples of any type, with full scale at 1."""
    if samples.dtype.kind == "f":
        with np.errstate(over="ignore"):
            return samples.astype(np.float32, copy=False)
    scaled: Samples = np.multiply(
        samples, np.float32(2 ** (1 - 8 * samples.itemsize)), dtype=np.float32
    )
    return scaled - 1 if samples.dtype.kind == "u" else scaled


def check_scale(samples: Samples) -> None:
    """Refuse floats on the scale of integers, which clipping would turn into noise."""
    if np.fmax.reduce(samples, axis=None, initial=0) > WRONG_SCALE:
        sizes = np.where(np.isfinite(samples), np.abs(samples), 0)
        if (sizes > WRONG_SCALE).mean(axis=0).max() > 0.1:
            raise AudioError(f"float samples must have full scale at 1, not reach {sizes.max():g}")


class Converter:
    """Turns blocks shaped (frames, channels) at ``rate`` into 16 kHz mono.

    ``channel`` counts from 1. Without it, a ``Mixer`` chooses.
    """

    def __init__(self, rate: int, channels: int, *, channel: int | None = None) -> None:
        if rate not in SOURCE_RATES:
            raise AudioError(f"the sample rate must be 4000 to 768000 Hz, not {rate}")
        if channels > MOST_CHANNELS:
            raise AudioError(f"there may be {MOST_CHANNELS} channels at most, not {channels}")
        if channel is not None and not 1 <= channel <= channels:
            raise AudioError(f"channel {channel} was asked for, but there are {channels}")
        self.form = (rate, channels)
        self.mixer = Mixer(rate, channels) if channel is None and channels > 1 else None
        self._column = (channel or 1) - 1
        self._resampler = soxr.ResampleStream(rate, RATE, 1) if rate != RATE else None

    def convert(self, block: Samples) -> Samples:
        return self._resample(self.mixer.mix(block) if self.mixer else block[:, self._column])

    def flush(self) -> Samples:
        """The last few samples, at a gap or the end of the audio."""
        rest = self._resample(self.mixer.flush() if self.mixer else np.empty(0), last=True)
        if self._resampler is not None:
            self._resampler.clear()
        return rest

    def _resample(self, mono: NDArray[np.floating], *, last: bool = False) -> Samples:
        samples = np.ascontiguousarray(mono, np.float32)
        if self._resampler is not None:
            samples = self._resampler.resample_chunk(samples, last=last)
        if samples.min(initial=0) >= -1 and samples.max(initial=0) <= 1:
            return samples
        # Resampling overshoots on clipped shouts. An infinity must stay a fault, not become 1.
        return np.where(np.isinf(samples), np.float32("nan"), samples.clip(-1, 1))


def convert(
    pieces: Iterable[Piece], channels: Sequence[int | None] | Literal["each"], *, live: bool
) -> Iterator[Heard]:
    """One block for each of ``channels``, again and again.

    A recording's gaps are filled with silence, so that its times hold, and the channels that were
    heard are told at its end. Live, time that has passed is gone, and they are told as they change.
    """
    converters: list[Converter] = []
    heard: set[int] = set()
    told, silence = "", 0
    for piece in pieces:
        if isinstance(piece, Remark):
            yield piece
        elif isinstance(piece, Gap):
            silence += 0 if live else round(piece.seconds * RATE)
        else:
            count = piece.samples.shape[1]
            # Joined recordings change their rate or channels part-way.
            changed = not converters or converters[0].form != (piece.rate, count)
            if converters and (changed or silence):
                yield [each.flush() for each in converters]
            if changed:
                channels = range(1, count + 1) if isinstance(channels, str) else channels
                converters = [Converter(piece.rate, count, channel=each) for each in channels]
            for start in range(0, silence, RATE):
                yield [np.zeros(min(RATE, silence - start), np.float32)] * len(converters)
            silence = 0
            yield [each.convert(piece.samples) for each in converters]
            for mixer in (each.mixer for each in converters if each.mixer):
                heard.update(mixer.heard)
                if told != (text := _name_channels(sorted(heard) or [mixer.lead], count)):
                    told = text
                    yield from [Remark(told)] * live
    if converters:
        yield [each.flush() for each in converters]
    if told and not live:
        yield Remark(told)


def _name_channels(heard: list[int], count: int) -> str:
    *others, last = map(str, heard)
    names = f"channels {', '.join(others)} and {last}" if others else f"channel {last}"
    return f"heard on {names} of {count}"
