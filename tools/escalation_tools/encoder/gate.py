"""Teaches the encoder which frames are speech."""

from collections.abc import Iterable, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression

from escalation_monitor.detection.audio import Samples
from escalation_tools.encoder.network import FRAMES, Network, linear

COMPLEXITY = 0.01

Example = tuple[Samples, NDArray[np.bool_]]
"""Audio, and whether a voice sounds in each of some equal parts of it."""


def fit_gate(network: Network, batches: Iterable[Sequence[Example]]) -> None:
    """A logistic regression on every second frame."""
    frames, truths = [], []
    for examples in batches:
        heard = torch.cat(list(network.hear([audio for audio, _ in examples])), 1)
        voiced = np.array([each for _, each in examples]).reshape(*heard.shape[:2], -1)
        frames.append(heard[:, FRAMES::2].flatten(0, 1).numpy())
        truths.append(voiced[:, FRAMES::2].any(axis=2).ravel())
    gate = LogisticRegression(C=COMPLEXITY, tol=2e-3, max_iter=300)
    gate.fit(np.concatenate(frames), np.concatenate(truths))
    network.gate = linear(*(torch.tensor(x).float() for x in (gate.coef_, gate.intercept_)))
