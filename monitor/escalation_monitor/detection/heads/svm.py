"""A linear support vector machine, trained by scikit-learn and run by onnxruntime."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from escalation_monitor.detection.runtime import open_session


class Svm:
    def __init__(self, path: Path) -> None:
        self._session = open_session(path)
        # The label, which comes first, says "low" for NaN. The margins do not hide it.
        self._output = self._session.get_outputs()[-1].name

    def margins(self, scaled: NDArray[np.float32]) -> NDArray[np.float32]:
        """Shaped (rows, levels), or (rows, 1) for a regressor."""
        margins: NDArray[np.float32] = self._session.run([self._output], {"features": scaled})[0]
        return margins
