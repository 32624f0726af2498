"""openSMILE's engine, kept running on a thread so that nothing is computed twice."""

import ctypes
import functools
import importlib.util
import os
import queue
import re
import tempfile
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import ModuleType

import numpy as np
from numpy.typing import NDArray

from escalation_monitor.detection.audio import Samples
from escalation_monitor.errors import ModelError

PATIENCE_S = 60
SCRATCH = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None
"""Memory, where there is a way: a monitor must be able to start on a full disk."""
Rows = NDArray[np.float32]

# The library keeps global state while it builds and frees an engine.
_setup_lock = threading.Lock()


@functools.cache
def _package() -> Path:
    spec = importlib.util.find_spec("opensmile")
    if spec is None or spec.origin is None:
        raise ModelError("this model needs openSMILE, which is not installed; use --model open")
    return Path(spec.origin).parent


@functools.cache
def _binding() -> ModuleType:
    # Importing the package would bring pandas: a second at start-up, and 100 MB.
    spec = importlib.util.spec_from_file_location("smile", _package() / "core/lib.py")
    assert spec is not None and spec.loader is not None
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def include(path: str) -> str:
    """The line that includes one of the installed package's config files."""
    return f"\\{{{_package() / 'core/config' / path}}}\n"


def without(path: str, components: Sequence[str]) -> str:
    """The text of an installed config file, less some components and what they write."""
    file = _package() / "core/config" / path
    text = file.read_text(encoding="latin-1").replace("../", f"{file.parents[1]}/")
    for name in components:
        level = re.search(rf"\[{name}:.*?writer\.dmLevel *= *(\w+)", text, re.DOTALL)
        assert level, f"openSMILE's {path} has no component {name}"
        text = re.sub(rf"instance\[{name}\].*|;{level[1]}\b", "", text)
    return text


def settings(values: Mapping[str, object]) -> str:
    return "".join(f"{key} = {value}\n" for key, value in values.items())


def component(name: str, kind: str, values: Mapping[str, object], *, first: str = "") -> str:
    """The config text that declares one component."""
    declaration = f"[componentInstances:cComponentManager]\ninstance[{name}].type = {kind}\n"
    return f"{declaration}[{name}:{kind}]\n{first}{settings(values)}"


def ring(frames: int) -> dict[str, object]:
    """Settings for a level of fixed size. The shipped ones grow by 1.8 GB an hour."""
    return {f"writer.levelconf.{k}": v for k, v in {"isRb": 1, "growDyn": 0, "nT": frames}.items()}


class Engine:
    """Runs ``config``, which ends in a component called ``sink``.

    ``parts`` holds the text of each file that the installed configs include through an option.
    """

    def __init__(self, config: str, parts: Mapping[str, str]) -> None:
        self._api = _binding().OpenSMILE()
        self._thread: threading.Thread | None = None
        blocks = self._blocks = queue.SimpleQueue[Rows]()
        memory = "[componentInstances:cComponentManager]\ninstance[dataMemory].type = cDataMemory\n"
        # The binding takes ASCII paths alone, while a path inside a config may be anything.
        with tempfile.TemporaryDirectory(dir=SCRATCH) as folder, _setup_lock:
            for name, text in {**parts, "main": memory + config}.items():
                Path(folder, name).write_bytes(os.fsencode(text))
            options = {name: Path(folder, name) for name in parts}
            self._api.initialize(str(Path(folder, "main")), options, loglevel=0)
        self._api.external_sink_set_callback_ex("sink", lambda rows, _: blocks.put(rows.copy()))

    def names(self) -> list[str]:
        count = self._api.external_sink_get_num_elements("sink")
        return [self._api.external_sink_get_element_name("sink", i) for i in range(count)]

    def write_audio(self, samples: Samples) -> None:
        pcm = (samples * 32768).clip(-32768, 32767).astype(np.int16)
        if not self._api.external_audio_source_write_data("source", pcm.tobytes()):
            raise ModelError("openSMILE refused audio")

    def write_frames(self, source: str, frames: Rows) -> None:
        """Hand over (frames, contours) at once. The binding's method takes one frame a call."""
        frames = np.ascontiguousarray(frames, np.float32)
        pointer = frames.ctypes.data_as(ctypes.POINTER(ctypes.c_float))
        write = _binding().smileapi.smile_extsource_write_data
        if write(self._api._smileobj, source.encode(), pointer, len(frames)):
            raise ModelError("openSMILE refused frames")

    def read(self) -> Rows:
        """Wait for the sink's next block."""
        if self._thread is None:
            self._thread = threading.Thread(target=self._api.run, name="opensmile", daemon=True)
            self._thread.start()
        try:
            return self._blocks.get(timeout=PATIENCE_S)
        except queue.Empty:
            raise ModelError("openSMILE stopped answering") from None

    def finish(self) -> None:
        """Run on this thread to the end of the audio written."""
        self._api.external_audio_source_set_eoi("source")
        self._api.run()

    def reset(self) -> None:
        """After ``finish``: make ready for other audio. The sink is no longer read."""
        with _setup_lock:
            self._api.reset()

    def close(self) -> None:
        if self._thread is not None:
            # An abort that comes just as the engine goes to sleep is lost.
            while self._thread.is_alive():
                self._api.abort()
                self._thread.join(0.05)
        with _setup_lock:
            self._api.free()
