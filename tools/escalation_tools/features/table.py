"""One feature set's vectors for some clips."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from escalation_monitor.detection.frontends import Vector
from escalation_tools.corpora.clips import Clip


@dataclass
class Features:
    """Every clip that was asked for is in ``vectors`` or in ``problems``."""

    name: str
    names: Sequence[str]
    """One for each element of a vector."""
    vectors: dict[tuple[Path, str], Vector] = field(default_factory=dict)
    seconds: dict[tuple[Path, str], float] = field(default_factory=dict)
    problems: dict[tuple[Path, str], str] = field(default_factory=dict)
    extracted: int = 0
    """How many were computed just now, rather than found."""

    def matrix(self, clips: Sequence[Clip]) -> NDArray[np.float32]:
        return np.array([self.vectors[clip.key] for clip in clips])
