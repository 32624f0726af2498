"""DeepSpectrum: a picture of the mel spectrogram, as an image network's last pooling sees it.

The ONNX file takes the picture in shades from 0 to 1, and colours it itself.
"""

from collections import deque
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from escalation_monitor.detection.audio import RATE, Samples
from escalation_monitor.detection.frontends import Vector, Wanted
from escalation_monitor.detection.runtime import open_session
from escalation_monitor.errors import AudioError

WINDOW_SAMPLES, HOP_SAMPLES, BANDS = 512, 256, 128  # 32 ms and 16 ms
PIXELS = 224


def load(settings: Mapping[str, Any], folder: Path) -> "DeepSpectrum":
    return DeepSpectrum(folder / settings["file"])


def mel_filters(fft_samples: int, bands: int) -> NDArray[np.float32]:
    """Slaney's triangles of equal area from 0 to 8 kHz, shaped (bins, bands)."""
    mels = np.linspace(0, 15 + 27 * np.log(RATE / 2000) / np.log(6.4), bands + 2)
    edges = np.where(mels < 15, mels * 200 / 3, 1000 * 6.4 ** ((mels - 15) / 27))
    bins = np.fft.rfftfreq(fft_samples, 1 / RATE)
    triangles = [
        np.interp(bins, corners, [0, 2 / (corners[2] - corners[0]), 0])
        for corners in sliding_window_view(edges, 3)
    ]
    return np.array(triangles, np.float32).T


_FILTERS = mel_filters(WINDOW_SAMPLES, BANDS)
_HANN = np.hanning(WINDOW_SAMPLES + 1)[:-1].astype(np.float32)


def mel_spectrogram(clip: Samples) -> NDArray[np.float32]:
    """Power in dB, no lower than -100, shaped (bands, frames) with the lowest band first."""
    if len(clip) < WINDOW_SAMPLES:
        raise AudioError(f"a spectrogram needs 0.032 s of audio, not {len(clip) / RATE:.3f} s")
    frames = sliding_window_view(clip, WINDOW_SAMPLES)[::HOP_SAMPLES] * _HANN
    power = np.abs(np.fft.rfft(frames)) ** 2 @ _FILTERS
    return np.asarray(10 * np.log10(np.maximum(power, 1e-10)).T, np.float32)


def picture(clip: Samples) -> NDArray[np.float32]:
    """A square plot without axes: high bands on top, the faintest cell 0 and the loudest 1."""
    levels = mel_spectrogram(clip)[::-1]
    shades = (levels - levels.min()) / max(np.ptp(levels), 1e-6)
    rows, columns = (((np.arange(PIXELS) + 0.5) * n / PIXELS).astype(int) for n in shades.shape)
    return np.asarray(shades[np.ix_(rows, columns)], np.float32)


class DeepSpectrum:
    def __init__(self, path: Path) -> None:
        self._session = open_session(path)
        self.names = [f"neuron_{i}" for i in range(self._session.get_outputs()[0].shape[1])]

    def extract(self, clip: Samples) -> Vector:
        if not np.isfinite(clip).all():  # The colour table would make these look ordinary.
            return np.full(len(self.names), np.nan, np.float32)
        pooled: Vector = self._session.run(None, {"shades": picture(clip)[None]})[0][0]
        return pooled

    def stream(self, wanted: Wanted) -> "DeepSpectrumStream":
        return DeepSpectrumStream(self, wanted)


class DeepSpectrumStream:
    """Each window is a new picture, so nothing can be carried over but the audio."""

    def __init__(self, frontend: DeepSpectrum, wanted: Wanted) -> None:
        self._frontend = frontend
        self._wanted = {window_s: list(positions) for window_s, positions in wanted.items()}
        self._hops: deque[Samples] = deque(maxlen=max(wanted))

    def push(self, hop: Samples) -> None:
        self._hops.append(hop.copy())

    def vector(self, *, hops: int, window_s: int) -> Vector:
        window = np.concatenate(list(self._hops)[-hops:])
        return self._frontend.extract(window).take(self._wanted[window_s])

    def close(self) -> None:
        self._hops.clear()
