"""The one conversion to 16 kHz mono, for microphones, streams and files alike."""

from collections.abc import Callable, Iterable, Iterator
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import numpy as np
import soxr
from numpy.typing import NDArray

from escalation_monitor.detection.audio import RATE, Samples
from escalation_monitor.errors import AudioError

if TYPE_CHECKING:
    import av

SOURCE_RATES = range(4_000, 768_001)
CHANNEL_SWITCH_DB = 10
FILE_OPTIONS = {
    # A playlist dressed as a recording must not make FFmpeg open other files or addresses.
    "protocol_whitelist": "none",
    # Searching a WAV for hidden surround sound takes longer than reading a short one.
    "max_probe_packets": "1",
}


class Converter:
    """Turns blocks shaped (frames, channels) at ``rate`` into 16 kHz mono.

    It takes one channel, because mixing spaced microphones combs the spectrum. ``channel``
    counts from 1. Without it, the converter follows the channel whose level moves most, as
    speech does and hum does not, and leaves it only for one that is far livelier.
    """

    def __init__(self, rate: int, *, channel: int | None = None) -> None:
        if rate not in SOURCE_RATES:
            raise AudioError(f"the sample rate must be 4000 to 768000 Hz, not {rate}")
        self._resampler = soxr.ResampleStream(rate, RATE, 1) if rate != RATE else None
        self._channel = channel
        self._followed = 0
        self._step = rate // 10
        self._waiting: Samples | None = None
        self._last_levels: Samples | float = 0.0
        self._liveliness: Samples | float = 0.0

    def convert(self, block: Samples) -> Samples:
        channels = block.shape[1]
        if self._channel is not None and not 1 <= self._channel <= channels:
            raise AudioError(f"channel {self._channel} was asked for, but there are {channels}")
        if self._channel is not None or channels == 1:
            return self._resample(block[:, (self._channel or 1) - 1])
        # Choosing at fixed steps keeps the result the same however the blocks are cut.
        if self._waiting is not None:
            block = np.concatenate([self._waiting, block])
        whole = len(block) - len(block) % self._step
        self._waiting = block[whole:].copy()
        steps = block[:whole].reshape(-1, self._step, channels).transpose(0, 2, 1).copy()
        with np.errstate(invalid="ignore", over="ignore"):
            levels = np.nan_to_num(steps.std(axis=2), posinf=0)
        chosen = [self._follow(step_levels) for step_levels in levels]
        return self._resample(steps[np.arange(len(steps)), chosen].ravel())

    def flush(self) -> Samples:
        """The last few samples, at the end of the audio."""
        rest = np.empty(0) if self._waiting is None else self._waiting[:, self._followed]
        return self._resample(rest, last=True)

    def _follow(self, levels: Samples) -> int:
        liveliness = 0.9 * self._liveliness + np.abs(levels - self._last_levels)
        self._liveliness, self._last_levels = liveliness, levels
        if liveliness.max() > liveliness[self._followed] * 10 ** (CHANNEL_SWITCH_DB / 20):
            self._followed = int(liveliness.argmax())
        return self._followed

    def _resample(self, mono: NDArray[np.floating], *, last: bool = False) -> Samples:
        samples = np.ascontiguousarray(mono, np.float32)
        if self._resampler is not None:
            samples = self._resampler.resample_chunk(samples, last=last)
        # Resampling overshoots on clipped shouts. An infinity must stay a fault, not become 1.
        return np.where(np.isinf(samples), np.float32("nan"), samples.clip(-1, 1))


def convert_frames(
    frames: Iterable["av.AudioFrame"], *, channel: int | None = None, block_s: float = 0.1
) -> Iterator[Samples]:
    """Convert PyAV's decoded frames, in any sample format, to blocks of about ``block_s``."""
    import av

    def drain(frame: av.AudioFrame | None) -> Iterator[Samples]:
        for block in floats.resample(frame):
            yield converter.convert(
                np.asarray(block.to_ndarray(), np.float32).reshape(block.samples, -1)
            )
        if frame is None:
            yield converter.flush()

    form = None
    for frame in frames:
        # Joined recordings change their rate or channels part-way.
        if form != (now := (frame.sample_rate, frame.layout.name, frame.format.name)):
            if form is not None:
                yield from drain(None)
            form = now
            converter = Converter(frame.sample_rate, channel=channel)
            floats = av.AudioResampler("flt", frame_size=int(block_s * frame.sample_rate))
        yield from drain(frame)
    if form is not None:
        yield from drain(None)


def stream_file(
    file: str | PathLike[str] | BinaryIO,
    *,
    channel: int | None = None,
    on_progress: Callable[[float], object] | None = None,
) -> Iterator[Samples]:
    """Decode a recording in blocks of about a second, in constant memory.

    ``on_progress`` is told the share that is done, if the recording states its length.
    """
    import av  # Slow to import, and a microphone does not need it.

    name = "the recording"
    try:
        if isinstance(file, str | PathLike):
            name = str(file)
            file = Path(file).open("rb")  # noqa: SIM115
        heard = 0
        with file, av.open(file, "r", options=FILE_OPTIONS) as container:
            if not container.streams.audio:
                raise AudioError("it has no audio track")
            for block in convert_frames(container.decode(audio=0), channel=channel, block_s=1):
                heard += len(block)
                if on_progress and container.duration:
                    on_progress(min(1, heard / RATE / (container.duration / av.time_base)))
                yield block
        if not heard:
            raise AudioError("it holds no audio")
    except av.FFmpegError as error:
        raise AudioError(f"{name}: damaged, or not audio ({error.strerror})") from error
    except OSError as error:
        raise AudioError(f"{name}: {error.strerror}") from error
    except AudioError as error:
        raise AudioError(f"{name}: {error}") from error


def read_file(file: str | PathLike[str], *, channel: int | None = None) -> Samples:
    """A whole clip. For recordings of unknown length use ``stream_file``."""
    return np.concatenate(list(stream_file(file, channel=channel)))
