"""A speech encoder, run by onnxruntime on each second of audio once.

A second attends to the seconds before it through their stored keys and values. For each second
the network gives a share of speech, and the mean and mean square of its frames, weighted by
speech. Those add up, so any window costs only a sum.
"""

from collections import deque
from collections.abc import Callable, Mapping
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import numpy as np
from numpy.typing import NDArray

from escalation_monitor.detection.audio import RATE, Samples
from escalation_monitor.detection.frontends import Vector, Wanted
from escalation_monitor.detection.runtime import open_session

LEAD_SAMPLES = 720
"""The end of the second before, which the network's first frames overlap."""
LOUDNESS = 0.05
LOUDNESS_S = 16
HISS = np.random.RandomState(0).normal(0, LOUDNESS / 300, LEAD_SAMPLES + RATE).astype(np.float32)
"""Added 50 dB down, since the digital silence that a noise gate leaves is like no real room."""


def load(settings: Mapping[str, Any], folder: Path) -> "Encoder":
    return Encoder(folder / settings["file"])


def pool(moments: NDArray[np.float32]) -> Vector:
    """Share of speech, means and deviations, from the network's rows for some seconds."""
    total = moments.mean(axis=0)
    means, squares = total[1:].reshape(2, -1) / (total[0] + 1e-4)
    return np.concatenate([total[:1], means, np.sqrt(np.maximum(squares - means**2, 0))])


class Context:
    """What the network needs of one source's past. ``shapes`` are those of its keys and values."""

    def __init__(self, shapes: Mapping[str, list[int]]) -> None:
        self._memory = {name: np.zeros(shape, np.float32) for name, shape in shapes.items()}
        self._lead: Samples = np.zeros(LEAD_SAMPLES, np.float32)
        self._levels: deque[float] = deque(maxlen=LOUDNESS_S)
        self._second = 0

    def inputs(self, hop: Samples) -> dict[str, NDArray[Any]]:
        """Recent sound is brought to one loudness, so gain is moot but a raised voice is not."""
        hop = hop - hop.mean()
        self._levels.append(max(float(hop.std()), 1e-7))
        audio = np.concatenate([self._lead, hop]) * (LOUDNESS / geometric_mean(self._levels))
        self._lead = hop[-LEAD_SAMPLES:].copy()
        second = np.array(self._second, np.int64)
        return {"audio": (audio + HISS)[None], "second": second, **self._memory}

    def remember(self, outputs: list[NDArray[np.float32]]) -> None:
        """Overwrite the oldest second. Attention takes no notice of the order."""
        for memory, new in zip(self._memory.values(), outputs, strict=True):
            frames = new.shape[-2]
            first = self._second * frames % memory.shape[-2]
            memory[..., first : first + frames, :] = new
        self._second += 1


class Encoder:
    def __init__(self, path: Path) -> None:
        self._session = open_session(path)
        units = range(self._session.get_outputs()[0].shape[1] // 2)
        self.names = ["speech", *(f"{kind}[{i}]" for kind in ("mean", "deviation") for i in units)]
        self._shapes = {each.name: each.shape for each in self._session.get_inputs()[2:]}

    def follow(self) -> Callable[[Samples], Vector]:
        """A function that encodes one source's seconds, in order."""
        if not self._shapes:  # The networks of format 1 hear each second alone.
            return lambda hop: self._session.run(None, {"audio": hop[None]})[0][0]
        context = Context(self._shapes)

        def encode(hop: Samples) -> Vector:
            moments, *memory = self._session.run(None, context.inputs(hop))
            context.remember(memory)
            return np.asarray(moments[0])

        return encode

    def extract(self, clip: Samples) -> Vector:
        """The last second is filled from the clip's start."""
        hops = np.resize(clip, (max(1, -(-len(clip) // RATE)), RATE))
        return pool(np.array(list(map(self.follow(), hops))))

    def stream(self, wanted: Wanted) -> "EncoderStream":
        return EncoderStream(self.follow(), wanted)


class EncoderStream:
    def __init__(self, encode: Callable[[Samples], Vector], wanted: Wanted) -> None:
        self._encode = encode
        self._wanted = {window_s: np.array(positions) for window_s, positions in wanted.items()}
        self._moments: deque[Vector] = deque(maxlen=max(wanted))

    def push(self, hop: Samples) -> None:
        self._moments.append(self._encode(hop))

    def vector(self, *, hops: int, window_s: int) -> Vector:
        return pool(np.array(list(self._moments)[-hops:])).take(self._wanted[window_s])

    def close(self) -> None:
        self._moments.clear()
