"""Brings features to one scale, so that none can swamp a distance or a margin."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Scaling:
    mean: NDArray[np.floating]
    deviation: NDArray[np.floating]
    bound: float | None = None

    def apply(self, features: NDArray[np.floating]) -> NDArray[np.float32]:
        """Unit variance. A feature that was constant in training is dropped, by becoming 0."""
        deviation = np.where(self.deviation > 0, self.deviation, np.inf)
        scaled = ((features - self.mean) / deviation).astype(np.float32)
        return scaled if self.bound is None else scaled.clip(-self.bound, self.bound)
