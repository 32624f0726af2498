"""Front ends turn audio into a vector. A new one is a module here with ``load``."""

import importlib
import pkgutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from escalation_monitor.detection.audio import Samples
from escalation_monitor.errors import ModelError

Vector = NDArray[np.float32]
Wanted = Mapping[int, Sequence[int]]
"""For each length of window in seconds, the positions in ``names`` of the features to compute."""


class Stream(Protocol):
    """One source's recent past, in whatever form spares the front end from hearing it twice."""

    def push(self, hop: Samples) -> None:
        """Take the next second of audio."""

    def vector(self, *, hops: int, window_s: int) -> Vector:
        """The features wanted for ``window_s``, from the newest ``hops`` seconds (1 or more)."""

    def close(self) -> None: ...


class FrontEnd(Protocol):
    @property
    def names(self) -> Sequence[str]:
        """One for each element of the vector."""

    def extract(self, clip: Samples) -> Vector:
        """Describe a whole clip."""

    def stream(self, wanted: Wanted) -> Stream:
        """Begin to follow one source."""


def load_frontend(settings: Mapping[str, Any], folder: Path) -> FrontEnd:
    """The front end that a model's description describes. Its files are in ``folder``."""
    kind = settings.get("kind")
    modules = {module.name for module in pkgutil.iter_modules(__path__)}
    module = importlib.import_module(f"{__name__}.{kind}") if kind in modules else None
    if module is None or not hasattr(module, "load"):
        raise ModelError(f"this release has no front end called {kind!r}")
    frontend: FrontEnd = module.load(settings, folder)
    return frontend
