"""The Python API: ``Detector`` for audio in memory, and ``analyze`` for a recording."""

import functools
import os
import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from escalation_monitor.detection import detector as core
from escalation_monitor.detection.adjustment import Adjustment, Fitting
from escalation_monitor.detection.audio import RATE
from escalation_monitor.detection.model import Model, find_model, load_model
from escalation_monitor.errors import AudioError, EscalationError
from escalation_monitor.messages import DEFAULT_SENSITIVITY, SENSITIVITIES, CoreMessage, Status
from escalation_monitor.sources.conversion import (
    MOST_CHANNELS,
    SOURCE_RATES,
    Converter,
    Heard,
    Remark,
    check_scale,
    to_float,
)
from escalation_monitor.sources.decoding import Recording, decode, name_of, player_time

ModelName = str | PathLike[str]
CHANNELS = range(1, MOST_CHANNELS + 1)
FIRST_ID = "1-"
"""As the command numbers the alerts of its first file."""

_loading = threading.Lock()


class ArgumentError(EscalationError, TypeError, ValueError):
    """An argument has the wrong type, shape or value."""


class Detector:
    """Follows one room or call. Use one from one thread at a time; many may run at once.

    ``rate`` is in Hz. ``channel`` counts from 1; without it, each different sound is heard once.
    ``source`` is the name that its messages carry.
    """

    def __init__(
        self,
        model: ModelName = "default",
        *,
        rate: int = RATE,
        sensitivity: int = DEFAULT_SENSITIVITY,
        channel: int | None = None,
        source: str = "audio",
    ) -> None:
        self._rate = _whole("rate", rate, SOURCE_RATES)
        self._channel = None if channel is None else _whole("channel", channel, CHANNELS)
        sensitivity = _whole("sensitivity", sensitivity, SENSITIVITIES)
        self._core = core.Detector(
            shared_model(model), source=source, sensitivity=sensitivity, id_prefix=FIRST_ID
        )
        self._converter: Converter | None = None
        self._form: tuple[np.dtype[Any], tuple[int, ...]] | None = None
        self._waiting: list[bytes] = []
        self._pushed = self._converted = 0
        self._open = True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def push(self, chunk: NDArray[np.int16] | NDArray[np.floating[Any]]) -> list[CoreMessage]:
        """Take the next audio, and return the messages that it decides.

        ``chunk`` is shaped (frames,) or (frames, channels), of any length. It is int16, or float
        with full scale at 1. It is copied, so its buffer may be used again.
        """
        if not isinstance(chunk, np.ndarray) or not chunk.ndim or not self._open:
            self._check(chunk)
        messages = []
        if self._form != (form := (chunk.dtype, chunk.shape[1:])):
            self._check(chunk)
            messages, self._form = self._hear_waiting(), form
        # A second at a time, so that a long chunk needs no more memory than a short one.
        for start in range(0, len(chunk), self._rate):
            part = chunk[start : start + self._rate]
            self._waiting.append(part.tobytes())
            self._pushed += len(part)
            # Nothing is decided within a second, so until its end small chunks are only kept.
            if self._pushed // self._rate > self._converted // RATE:
                messages += self._hear_waiting()
        return messages

    def finish(self) -> list[CoreMessage]:
        """Say that the audio is over. Returns the last messages, and ends any open alert."""
        if not self._open:
            return []
        try:
            messages = self._hear_waiting()
            if self._converter:
                messages += self._core.push(self._converter.flush())
            return messages + self._core.finish()
        finally:
            self.close()

    def close(self) -> None:
        """Free its threads and buffers. ``finish`` and ``with`` do this too."""
        if self._open:
            self._open = False
            self._core.close()

    def _check(self, chunk: object) -> None:
        if not self._open:
            raise ArgumentError("this detector has finished; make a new one for further audio")
        if not isinstance(chunk, np.ndarray):
            raise ArgumentError(
                f"the chunk's type must be numpy.ndarray, not {type(chunk).__name__}"
            )
        if chunk.dtype.kind != "f" and chunk.dtype.name != "int16":
            raise ArgumentError(f"the chunk's dtype must be int16 or float, not {chunk.dtype}")
        channels = chunk.shape[1] if chunk.ndim == 2 else 1
        if chunk.ndim not in (1, 2) or channels not in CHANNELS:
            raise ArgumentError(
                f"the chunk's shape must be (frames,) or (frames, channels), with {MOST_CHANNELS} "
                f"channels at most, not {chunk.shape}"
            )
        self._converter = self._converter or Converter(self._rate, channels, channel=self._channel)
        if channels != (before := self._converter.form[1]):
            raise ArgumentError(
                f"the chunk's shape is {chunk.shape}, after {before}-channel chunks"
            )

    def _hear_waiting(self) -> list[CoreMessage]:
        if not self._waiting or self._form is None or self._converter is None:
            return []
        raw, self._waiting = b"".join(self._waiting), []
        block = to_float(np.frombuffer(raw, self._form[0])).reshape(-1, self._converter.form[1])
        check_scale(block)
        samples = self._converter.convert(block)
        self._converted += len(samples)
        return self._core.push(samples)


def analyze(
    recording: Recording,
    *,
    model: ModelName = "default",
    sensitivity: int = DEFAULT_SENSITIVITY,
    channel: int | Literal["each"] | None = None,
    track: int | None = None,
) -> Iterator[CoreMessage]:
    """The messages for a path or an open binary file, as ``escalation-monitor analyze`` gives them.

    AudioError is raised last, after whatever could be heard and the end of any alert.
    """
    if not isinstance(recording, str | PathLike) and not hasattr(recording, "readinto"):
        raise ArgumentError(
            f"the recording must be a path or a binary file, not {type(recording).__name__}; "
            "an array goes to Detector.push"
        )
    if channel not in (None, "each"):
        channel = _whole("channel", channel, CHANNELS)
    track = None if track is None else _whole("track", track, CHANNELS)
    return hear(
        decode(recording, channel, track=track),
        shared_model(model),
        source=name_of(recording),
        sensitivity=_whole("sensitivity", sensitivity, SENSITIVITIES),
        numbered=channel == "each",
    )


def hear(
    audio: Iterable[Heard],
    model: Model,
    *,
    source: str,
    sensitivity: int,
    numbered: bool = False,
    fitting: Fitting | None = None,
    id_prefix: str = FIRST_ID,
) -> Iterator[CoreMessage]:
    """Run the core on each block of ``audio``. If ``numbered``, each is named as its channel.

    Remarks come at the end, each as a ``finished`` status.
    """
    detectors: dict[str, core.Detector] = {}
    remarks: dict[str, tuple[float, float]] = {}
    problem, samples = None, 0
    with ExitStack() as stack:
        try:
            for heard in audio:
                if isinstance(heard, Remark):
                    first_s, lost_s = remarks.get(heard.text, (samples / RATE, 0))
                    remarks[heard.text] = first_s, lost_s + heard.lost_s
                    continue
                while len(detectors) < len(heard):
                    number = len(detectors) + 1
                    name = f"{source} (channel {number})" if numbered else source
                    detector = core.Detector(
                        model,
                        source=name,
                        sensitivity=sensitivity,
                        fitting=Adjustment(fitting, model) if fitting else None,
                        id_prefix=f"{id_prefix}{number}-" if numbered else id_prefix,
                    )
                    detectors[name] = stack.enter_context(detector)
                samples += len(heard[0])
                for detector, block in zip(detectors.values(), heard, strict=True):
                    for message in detector.push(block):
                        if isinstance(message, Status) and message.state == "fault":
                            problem = AudioError(f"{source}: by {message.t:g} s, {message.reason}")
                        yield message
        except AudioError as error:
            problem = error
        for name, detector in detectors.items():
            yield from detector.finish()
            for text, (first_s, lost_s) in remarks.items():
                reason = _describe(text, first_s, lost_s, end_s=samples / RATE)
                yield Status(
                    source=name, t=round(samples / RATE, 3), state="finished", reason=reason
                )
    if problem or samples < RATE:
        raise problem or AudioError(f"{source}: it is shorter than the 1 s that a reading takes")


def shared_model(name_or_folder: ModelName) -> Model:
    """Loaded once, and again when its folder is written anew."""
    if not isinstance(name_or_folder, str | PathLike):
        raise ArgumentError(f"model must be a name or a folder, not {name_or_folder!r}")
    description = find_model(name_or_folder).absolute() / "manifest.json"
    with _loading:
        return _load(os.fspath(name_or_folder), description, description.stat().st_mtime_ns)


@functools.lru_cache(maxsize=8)
def _load(name_or_folder: str, _description: Path, _written: int) -> Model:
    return load_model(name_or_folder)


def _describe(text: str, first_s: float, lost_s: float, *, end_s: float) -> str:
    if not lost_s:
        return text
    where = f", the first of it at {player_time(first_s)}" * (first_s < end_s - 0.25)
    return f"{text}: {max(lost_s, 0.1):.1f} s lost{where}"


def _whole(name: str, value: object, allowed: range) -> int:
    if isinstance(value, bool) or not isinstance(value, Real) or value not in allowed:
        raise ArgumentError(
            f"{name} must be a whole number from {allowed[0]} to {allowed[-1]}, not {value!r}"
        )
    return int(float(value))
