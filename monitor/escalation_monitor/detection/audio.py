"""The audio that the core hears."""

import numpy as np
from numpy.typing import NDArray

RATE = 16_000

Samples = NDArray[np.float32]
"""Audio, with full scale at 1. Mono at ``RATE`` unless a docstring says otherwise."""


def dbfs(samples: Samples) -> float:
    """RMS level in dB below full scale, ignoring any DC offset; -120 for silence."""
    with np.errstate(invalid="ignore", over="ignore"):
        return float(20 * np.log10(np.maximum(samples.std(), 1e-6)))
