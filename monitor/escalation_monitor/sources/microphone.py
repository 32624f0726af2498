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
from escalation_monitor.errors import AudioError
from escalation_monitor.sources.conversion import Chunk, Heard, Piece, Remark, convert

SHARED = True
PATIENT = False
OPEN_S, READ_S = 15, 3
SERVER_DEVICES = ("default", "pulse", "pipewire")
"""These stand for whatever the sound server takes as its default."""

_first_sources: dict[str, str] = {}
"""The server's source that each device gave when it was first heard."""


def label(address: str) -> str:
    return _device_name(address) or "microphone"


def verify(rooms: Sequence[SourceSettings]) -> None:
    """A microphone that is missing now may be plugged in later."""


def stream(rooms: Sequence[SourceSettings]) -> Iterator[Heard]:
    highest = max(room.channel or 1 for room in rooms)
    with _Capture(_device_name(rooms[0].input), str(highest)) as capture:
        form = capture.greeting()
        if form["source"]:
            _refuse_playback(form["device"], form["source"])
        yield from convert(_pieces(capture, form), [room.channel for room in rooms], live=True)


def list_microphones() -> list[dict[str, Any]]:
    """Each has a name, a rate, a count of channels, and whether it is the default."""
    with _Capture() as capture:
        return list(capture.greeting()["devices"])


def _pieces(capture: "_Capture", form: dict[str, Any]) -> Iterator[Piece]:
    while True:
        raw = capture.read(1 + 4 * form["frames"] * form["channels"])
        if raw[0]:
            # The driver does not say how much was lost, so count one block.
            yield Remark(lost_s=form["frames"] / form["rate"])
        yield Chunk(form["rate"], np.frombuffer(raw[1:], np.float32).reshape(-1, form["channels"]))


def _refuse_playback(device: str, source: dict[str, Any]) -> None:
    """For a missing microphone, a sound server substitutes whatever the loudspeakers play."""
    chosen = source["virtual"] or device not in SERVER_DEVICES
    first = _first_sources.get(device, source["name"] if chosen else None)
    if source["playback"] and source["name"] != first:
        raise AudioError(
            "the microphone is missing, and the sound system offers only what the loudspeakers play"
        )
    _first_sources.setdefault(device, source["name"])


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
