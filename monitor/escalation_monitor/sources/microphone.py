"""A microphone, or single channels of an audio interface.

PortAudio runs in a child process. In this one it could rebuild its device list only by closing
every other microphone, and a call into a hung driver could never be taken back.
"""

import json
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from escalation_monitor.config.settings import SourceSettings
from escalation_monitor.detection.audio import Samples
from escalation_monitor.errors import AudioError
from escalation_monitor.sources.decoding import Converter

SHARED = True
PATIENT = False
OPEN_S, READ_S = 15, 3


def label(address: str) -> str:
    return _device_name(address) or "microphone"


def verify(rooms: Sequence[SourceSettings]) -> None:
    """A microphone that is missing now may be plugged in later."""


def stream(rooms: Sequence[SourceSettings]) -> Iterator[list[Samples] | None]:
    highest = max(room.channel or 1 for room in rooms)
    with _Capture(_device_name(rooms[0].input), str(highest)) as capture:
        form = capture.greeting()
        converters = [Converter(form["rate"], channel=room.channel) for room in rooms]
        while True:
            raw = capture.read(1 + 4 * form["frames"] * form["channels"])
            if raw[0]:
                yield None
            block = np.frombuffer(raw[1:], np.float32).reshape(-1, form["channels"])
            yield [each.convert(block) for each in converters]


def list_microphones() -> list[dict[str, Any]]:
    """Each has a name, a rate, a count of channels, and whether it is the default."""
    with _Capture() as capture:
        return list(capture.greeting()["devices"])


def _device_name(address: str) -> str:
    return "" if address == "mic" else address.removeprefix("mic:")


class _Capture:
    """The child, killed when it stays silent for too long."""

    def __init__(self, *arguments: str) -> None:
        self._child = subprocess.Popen(
            [sys.executable, "-P", str(Path(__file__).with_name("capture.py")), *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,  # ALSA complains of every device that it does not have.
            start_new_session=True,  # Ctrl-C is for the parent to act on.
        )
        assert self._child.stdout is not None
        self._output = self._child.stdout
        self._deadline = time.monotonic() + OPEN_S
        self._closed = threading.Event()
        threading.Thread(target=self._guard, name="microphone guard", daemon=True).start()

    def __enter__(self) -> "_Capture":
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()
        with self._child:
            self._child.kill()

    def greeting(self) -> dict[str, Any]:
        line = self._output.readline() or b'{"error": "the sound system does not answer"}'
        greeting: dict[str, Any] = json.loads(line)
        if "error" in greeting:
            raise AudioError(greeting["error"])
        return greeting

    def read(self, size: int) -> bytes:
        self._deadline = time.monotonic() + READ_S
        raw = self._output.read(size)
        self._deadline = float("inf")
        if len(raw) < size:
            raise AudioError("the microphone has stopped delivering audio")
        return raw

    def _guard(self) -> None:
        while not self._closed.wait(0.5):
            if time.monotonic() > self._deadline:
                self._child.kill()
