"""Judges, while someone talks in a room, whether its microphone hears what detection needs.

docs/pilot.md has the measurements behind the limits.
"""

from collections import deque
from collections.abc import Iterable
from typing import Literal, NamedTuple

import numpy as np

from escalation_monitor.detection.activity import FAINTEST_DBFS, Sound, is_clipped
from escalation_monitor.detection.audio import RATE, Samples, dbfs
from escalation_monitor.messages import Hearing, Reading

WINDOW_S = 15
LEAST_SPEECH_S = 3
LEAST_SPEECH_SHARE = 0.7
LEAST_DBFS = -60
LEAST_OVER_NOISE_DB = 10
LEAST_BANDWIDTH_HZ = 3_000
MOST_CLIPPED_SHARE = 0.1

BAND_HZ = 250
BAND_RISE, BAND_DEPTH_DB = 0.3, 45
"""A band is heard if talk adds this share to its noise, and within these dB of the most that talk
adds to any band."""

_FRAME = RATE // 50
_TAPER = np.hanning(_FRAME).astype(np.float32)
_VOICE_BANDS = slice(250 // BAND_HZ, 3500 // BAND_HZ)

Fault = Literal["signal", "speech", "level", "noise", "bandwidth", "clipping"]


class _Second(NamedTuple):
    dbfs: float
    clipped: bool
    speech: bool
    powers: Samples
    """Shaped (tenths of the second, bands)."""


class HearingCheck:
    """Gives a judgement each second, on the last ``window_s``. It keeps band levels, not audio."""

    def __init__(self, window_s: int = WINDOW_S) -> None:
        self._seconds: deque[_Second] = deque(maxlen=window_s)
        self._latest: Samples = np.empty(0, np.float32)

    def push(self, samples: Samples, readings: Iterable[Reading]) -> list[Hearing]:
        """Take a block that a detector was given, and the readings that it gave for it."""
        readings = list(readings)
        audio = np.concatenate([self._latest, samples], dtype=np.float32)
        # Begun in mid-stream, the first reading is of a second that is only partly here.
        readings = readings[max(0, len(readings) - len(audio) // RATE) :]
        self._latest = audio[len(readings) * RATE :]
        judgements = []
        for start, reading in zip(range(0, len(audio), RATE), readings, strict=False):
            hop = audio[start : start + RATE]
            self._seconds.append(
                _Second(dbfs(hop), is_clipped(hop), bool(reading.heads), _band_powers(hop))
            )
            judgements.append(_judge(list(self._seconds)))
        return judgements


def _band_powers(hop: Samples) -> Samples:
    with np.errstate(invalid="ignore", over="ignore"):
        spectra = np.abs(np.fft.rfft((hop - hop.mean()).reshape(-1, _FRAME) * _TAPER)[:, 1:]) ** 2
    powers: Samples = spectra.reshape(10, 5, RATE // 2 // BAND_HZ, -1).mean(axis=(1, 3))
    return powers


def _judge(seconds: list[_Second]) -> Hearing:
    levels = np.array([second.dbfs for second in seconds])
    speech_s = sum(second.speech for second in seconds)
    level = over_noise = bandwidth = None
    clipped = sum(second.clipped for second in seconds) > MOST_CLIPPED_SHARE * max(1, speech_s)
    faults: dict[Fault, str] = {}
    if not np.isfinite(levels).all():
        faults["signal"] = Sound.BROKEN.value
    elif levels.max() < FAINTEST_DBFS:
        faults["signal"] = f"{Sound.FLAT.value}; is it muted, or the wrong input?"
    else:
        spoken = [second.dbfs for second in seconds if second.speech]
        level = round(float(np.percentile(spoken or levels, 75)), 1)
        powers = np.concatenate([second.powers for second in seconds])
        over_noise, bandwidth = _measure(powers)
        if clipped:
            faults["clipping"] = "the signal is clipping; lower the gain"
        sounding_s = int((levels > levels.max() - 10).sum())
        if speech_s < max(min(LEAST_SPEECH_S, len(seconds) / 2), LEAST_SPEECH_SHARE * sounding_s):
            faults["speech"] = (
                f"speech was heard in only {speech_s} of {len(seconds)} s; "
                "talk throughout, with any music or television off"
            )
        if level < LEAST_DBFS:
            faults["level"] = (
                f"it is faint ({level:.0f} dBFS, and needs {LEAST_DBFS}); "
                "raise the gain, or move the microphone closer"
            )
        if over_noise < LEAST_OVER_NOISE_DB:
            faults["noise"] = (
                f"it rises only {over_noise:.0f} dB over the steady noise, and needs "
                f"{LEAST_OVER_NOISE_DB}; move the microphone towards the talk and away from fans"
            )
        elif bandwidth < LEAST_BANDWIDTH_HZ:
            faults["bandwidth"] = (
                f"it is muffled (the bandwidth is {bandwidth} Hz, and needs {LEAST_BANDWIDTH_HZ}); "
                "uncover the microphone, turn off any filter, or move it away from hiss"
            )
    return Hearing(
        dbfs=round(float(levels[-1]), 1) if np.isfinite(levels[-1]) else None,
        speech=seconds[-1].speech,
        speech_s=speech_s,
        speech_dbfs=level,
        over_noise_db=over_noise,
        bandwidth_hz=bandwidth,
        clipped=clipped,
        usable=not faults,
        faults=list(faults),
        advice=". Also, ".join(faults.values())
        or f"speech at {level:.0f} dBFS, {over_noise:.0f} dB over the noise, up to {bandwidth} Hz",
    )


def _measure(powers: Samples) -> tuple[float, int]:
    """Talk against noise in dB, and the total width in Hz of the bands in which talk is heard.

    Talk is the loudest quarter of the tenths of a second, and noise the quietest tenth of them.
    """
    ranked = powers[np.argsort(powers[:, _VOICE_BANDS].sum(axis=1))].astype(np.float64) + 1e-12
    talk, noise = ranked[-len(ranked) // 4 :].mean(axis=0), ranked[: len(ranked) // 10].mean(axis=0)
    over_noise = 10 * np.log10(talk[_VOICE_BANDS].sum() / noise[_VOICE_BANDS].sum())
    added = talk - noise
    heard = np.flatnonzero(
        added >= np.maximum(BAND_RISE * noise, added.max() * 10 ** (-BAND_DEPTH_DB / 10))
    )
    return round(float(over_noise), 1), BAND_HZ * len(heard)
