"""A small speech encoder, run by onnxruntime on each second of audio once.

For one second the network gives a share of speech, and the mean and mean square of its frames,
weighted by speech. Those add up, so any window costs only a sum.
"""

from collections import deque
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from escalation_monitor.detection.audio import RATE, Samples
from escalation_monitor.detection.frontends import Vector, Wanted
from escalation_monitor.detection.runtime import open_session


def load(settings: Mapping[str, Any], folder: Path) -> "Encoder":
    return Encoder(folder / settings["file"])


def pool(moments: NDArray[np.float32]) -> Vector:
    """Share of speech, means and deviations, from the network's rows for some seconds."""
    total = moments.mean(axis=0)
    means, squares = total[1:].reshape(2, -1) / (total[0] + 1e-4)
    return np.concatenate([total[:1], means, np.sqrt(np.maximum(squares - means**2, 0))])


class Encoder:
    def __init__(self, path: Path) -> None:
        self._session = open_session(path)
        units = range(self._session.get_outputs()[0].shape[1] // 2)
        self.names = ["speech", *(f"{kind}[{i}]" for kind in ("mean", "deviation") for i in units)]

    def encode(self, hop: Samples) -> Vector:
        moments: Vector = self._session.run(None, {"audio": hop[None]})[0][0]
        return moments

    def extract(self, clip: Samples) -> Vector:
        clip = np.resize(clip, max(len(clip), RATE))
        # Seconds that overlap a little cover a clip of any length without padding.
        starts = np.linspace(0, len(clip) - RATE, -(-len(clip) // RATE)).astype(int)
        return pool(np.array([self.encode(clip[start : start + RATE]) for start in starts]))

    def stream(self, wanted: Wanted) -> "EncoderStream":
        return EncoderStream(self, wanted)


class EncoderStream:
    def __init__(self, encoder: Encoder, wanted: Wanted) -> None:
        self._encoder = encoder
        self._wanted = {window_s: np.array(positions) for window_s, positions in wanted.items()}
        self._moments: deque[Vector] = deque(maxlen=max(wanted))

    def push(self, hop: Samples) -> None:
        self._moments.append(self._encoder.encode(hop))

    def vector(self, *, hops: int, window_s: int) -> Vector:
        return pool(np.array(list(self._moments)[-hops:])).take(self._wanted[window_s])

    def close(self) -> None:
        self._moments.clear()
