"""Recordings, as 16 kHz blocks in constant memory."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from os import PathLike
from pathlib import Path
from typing import BinaryIO, Literal

import numpy as np

from escalation_monitor.detection.audio import Samples
from escalation_monitor.errors import AudioError
from escalation_monitor.sources.conversion import DAMAGED, Heard, Remark, convert
from escalation_monitor.sources.pipe import UNSTATED, Pcm, read_pipe

Recording = str | PathLike[str] | BinaryIO
STDIN = "-"


def name_of(recording: Recording) -> str:
    return str(recording) if isinstance(recording, str | PathLike) else "the recording"


def player_time(seconds: float) -> str:
    minutes, second = divmod(int(seconds), 60)
    hours, minute = divmod(minutes, 60)
    return f"{hours}:{minute:02}:{second:02}" if hours else f"{minute}:{second:02}"


def decode(
    recording: Recording,
    channel: int | Literal["each"] | None = None,
    *,
    track: int | None = None,
    pcm: Pcm = UNSTATED,
    on_progress: Callable[[float], object] | None = None,
) -> Iterator[Heard]:
    """Blocks of about a second for ``channel``, or for each, and remarks on how they were heard.

    A file that is given open is left open. ``on_progress`` is told the share that is read.
    """
    from escalation_monitor.sources.containers import decode_file  # FFmpeg is slow to import.

    name = name_of(recording)
    try:
        with ExitStack() as stack:
            if recording == STDIN:
                file = sys.stdin.buffer
            elif isinstance(recording, str | PathLike):
                file = stack.enter_context(Path(recording).open("rb"))
            else:
                file = recording
            if recording != STDIN and file.seekable() and pcm == UNSTATED:
                size, pieces = file.seek(0, 2), decode_file(file, track=track)
            else:
                size, pieces = 0, read_pipe(file, pcm, track=track)
            stack.callback(pieces.close)  # FFmpeg must let go before the file is closed.
            count = 0
            for heard in convert(pieces, "each" if channel == "each" else [channel], live=False):
                count += 0 if isinstance(heard, Remark) else len(heard[0])
                if on_progress and size:
                    on_progress(file.tell() / size)
                yield heard
        if not count:
            raise AudioError("it holds no audio")
    except OSError as error:
        raise AudioError(f"{name}: {error.strerror}") from error
    except AudioError as error:
        raise AudioError(f"{name}: {error}") from error


def stream_file(recording: Recording, *, channel: int | None = None) -> Iterator[Samples]:
    """For callers that have no way to pass on a remark: damage is an error."""
    for heard in decode(recording, channel):
        if not isinstance(heard, Remark):
            yield heard[0]
        elif heard.text == DAMAGED:
            raise AudioError(f"{name_of(recording)}: it is damaged")


def read_file(recording: Recording, *, channel: int | None = None) -> Samples:
    """A whole clip. For recordings of unknown length use ``stream_file``."""
    return np.concatenate(list(stream_file(recording, channel=channel)))
