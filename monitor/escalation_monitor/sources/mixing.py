"""Which channels are heard: each different sound once, and no dead channel.

The parties to a call are added up, since each channel holds only half of the talk. The microphones
of an array are not, since adding them combs the spectrum. They are told apart by their envelopes,
which rise and fall together in one room, even where reverberation leaves the waveforms unlike.
"""

import numpy as np
from numpy.typing import NDArray

from escalation_monitor.detection.activity import FAINTEST_DBFS
from escalation_monitor.detection.audio import Samples

FRAMES_PER_S = 50
FRAMES_PER_STEP = 5
MEMORY_S = 3
STEADY = 0.15
"""The envelope of hum or hiss deviates by less than this share of its mean."""
SWITCH_DB = 10
"""The leading channel is left only for one that is this much livelier."""
JOIN_BELOW, LEAVE_ABOVE = 0.5, 0.75
"""Correlations with the envelope of a channel that is already heard."""

_STEP_S = FRAMES_PER_STEP / FRAMES_PER_S
_FLAT = 10 ** (FAINTEST_DBFS / 20)


class Mixer:
    """Decides at fixed steps, so that the result is the same however the audio is cut."""

    def __init__(self, rate: int, channels: int) -> None:
        self._frame = rate // FRAMES_PER_S
        self._stride = max(1, rate // 8000)
        self._waiting: list[Samples] = [np.empty((0, channels), np.float32)]
        # The decaying mean of e eᵀ, where e is the envelopes followed by a 1.
        self._moments = np.zeros((channels + 1, channels + 1))
        self._heard = [0]
        self._lively_steps = [0] * channels

    @property
    def heard(self) -> list[int]:
        """The channels, from 1, that have given a second of lively sound."""
        steps = enumerate(self._lively_steps, 1)
        return [number for number, count in steps if count * _STEP_S >= 1]

    @property
    def lead(self) -> int:
        """The channel, from 1, that is heard even when none is lively."""
        return self._heard[0] + 1

    def mix(self, block: Samples) -> Samples:
        """From (frames, channels) to mono. Up to a tenth of a second is held back."""
        step = self._frame * FRAMES_PER_STEP
        if (waiting := sum(map(len, self._waiting))) + len(block) < step:
            self._waiting.append(block.copy())
            return np.empty(0, np.float32)
        if waiting:
            block = np.concatenate([*self._waiting, block])
        whole = len(block) - len(block) % step
        self._waiting = [block[whole:].copy()]
        mono = np.empty(whole, np.float32)
        for start, facts in zip(range(0, whole, step), self._measure(block[:whole]), strict=True):
            self._choose(*facts)
            mono[start : start + step] = self._add(block[start : start + step])
        return mono

    def flush(self) -> Samples:
        rest = np.concatenate(self._waiting)
        self._waiting = [rest[:0]]
        return self._add(rest)

    def _add(self, block: Samples) -> Samples:
        first, *others = self._heard
        if not others:
            return block[:, first]
        with np.errstate(invalid="ignore", over="ignore"):
            return sum((block[:, channel] for channel in others), block[:, first])

    def _measure(
        self, block: Samples
    ) -> list[tuple[list[float], list[float], NDArray[np.float64]]]:
        """For each step: each channel's level and liveliness, and the envelopes' correlations."""
        channels = block.shape[1]
        frames = block.T.reshape(channels, -1, self._frame)[..., :: self._stride]
        with np.errstate(invalid="ignore", over="ignore"):
            # Differences leave out DC and rumble.
            slopes = np.subtract(frames[..., 1:], frames[..., :-1], order="C")
            power = np.einsum("cfs,cfs->fc", slopes, slopes) / slopes.shape[-1]
        envelopes = np.ones((len(power), channels + 1))
        envelopes[:, :-1] = np.sqrt(np.where(power < np.inf, power, 0))
        steps = envelopes.reshape(-1, FRAMES_PER_STEP, channels + 1)
        moments = steps.transpose(0, 2, 1) @ steps
        for each in moments:
            each += self._moments * (1 - _STEP_S / MEMORY_S)
            self._moments = each
        moments = moments / moments[:, -1:, -1:]
        means = moments[:, -1, :-1]
        covariances = moments[:, :-1, :-1] - means[:, :, None] * means[:, None]
        variances = covariances.diagonal(axis1=1, axis2=2).clip(_FLAT**2 / 1e4)
        correlations = covariances / np.sqrt(variances[:, :, None] * variances[:, None])
        liveliness = (variances - (STEADY * means) ** 2 - _FLAT**2).clip(0)
        return list(zip(means.tolist(), liveliness.tolist(), correlations, strict=True))

    def _choose(
        self, levels: list[float], liveliness: list[float], correlations: NDArray[np.float64]
    ) -> None:
        lead, before = self._heard[0], self._heard
        lively = sorted(
            (channel for channel, value in enumerate(liveliness) if value),
            key=lambda channel: (channel not in before, -liveliness[channel]),
        )
        if max(liveliness) > liveliness[lead] * 10 ** (SWITCH_DB / 10):
            lead = liveliness.index(max(liveliness))
        elif not lively and levels[lead] < _FLAT < max(levels):
            lead = levels.index(max(levels))
        self._heard = [lead]
        for channel in lively:
            limit = LEAVE_ABOVE if channel in before else JOIN_BELOW
            if all(correlations[channel, other] < limit for other in self._heard):
                self._heard.append(channel)
        for channel in self._heard:
            self._lively_steps[channel] += channel in lively
