"""Where catches fall off as a microphone or its place gets worse, beside what ``check`` says."""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import numpy as np
from scipy.signal import butter, fftconvolve, sosfilt

from escalation_monitor.detection.audio import RATE, Samples
from escalation_monitor.detection.detector import Detector
from escalation_monitor.detection.model import Model, load_model
from escalation_monitor.errors import DataError
from escalation_monitor.fitting.hearing import WINDOW_S, HearingCheck
from escalation_monitor.messages import Alert, Hearing, Reading
from escalation_tools.benchmarks.scenes import Stage, rms
from escalation_tools.training.acoustics import gain, pick

ROW_S = 16
TRIES_PER_ROW = 4


@dataclass(frozen=True)
class Microphone:
    """By default a good one, well placed. Levels are those of calm talk."""

    dbfs: float = -34
    over_noise_db: float = 30
    band_hz: tuple[int, int] | None = None
    echo_s: float = 0
    """The reverberation time of a hard room, heard from afar: ten times the direct sound."""

    def record(self, talk: Samples) -> Samples:
        random = np.random.default_rng(0)
        if self.echo_s:
            times = np.arange(round(self.echo_s * RATE)) / RATE
            response = random.normal(size=len(times)) * 10 ** (-3 * times / self.echo_s)
            response[0] = np.sqrt(np.sum(response**2) / 10)
            talk = fftconvolve(talk, response)[: len(talk)]
        # Pink from 100 Hz, as a fan or a hiss is, where traffic is mostly below the voice.
        hertz = np.fft.rfftfreq(len(talk), 1 / RATE)
        shape = (hertz >= 100) / np.sqrt(np.maximum(hertz, 100))
        noise = np.fft.irfft(np.fft.rfft(random.normal(size=len(talk))) * shape, len(talk))
        heard = talk / rms(talk[: WINDOW_S * RATE]) + noise / noise.std() * gain(
            -self.over_noise_db
        )
        if self.band_hz:
            heard = sosfilt(butter(4, self.band_hz, "bandpass", fs=RATE, output="sos"), heard)
        as_16_bits = np.round(np.clip(heard * gain(self.dbfs), -1, 1) * 32_767) / 32_767
        return np.asarray(as_16_bits, np.float32)


MICROPHONES = {
    "Good": Microphone(),
    "Telephone band, 300 to 3400 Hz": Microphone(band_hz=(300, 3400)),
    **{f"Cut off at {x} Hz": Microphone(band_hz=(50, x)) for x in (3400, 2000, 1000, 400)},
    **{f"Noise {x} dB below talk": Microphone(over_noise_db=x) for x in (15, 10, 5, 0)},
    **{f"Talk at {x} dBFS": Microphone(dbfs=x) for x in (-75, -65, -55, -18, -12, -6)},
    **{f"Far off, with {x} s of echo": Microphone(echo_s=x) for x in (0.5, 1.5)},
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, help="the eval folder of docs/corpora.md")
    parser.add_argument("--model", default="open", metavar="NAME_OR_DIR")
    parser.add_argument("--rows", type=int, default=16, help="default: 16")


def main(options: argparse.Namespace) -> int:
    if options.rows < 1:
        raise DataError(f"--rows must be at least 1, not {options.rows}")
    model = load_model(options.model)
    rows = list(_caught_rows(model, Stage(options.folder, seed=0), options.rows))
    if not rows:
        raise DataError(f"model {model.name} catches no row even through a good microphone")
    print(
        f"| Microphone | Rows caught, of {len(rows)} | Passes `check` | Level, dBFS "
        "| Over the noise, dB | Bandwidth, Hz |\n|---|--:|--:|--:|--:|--:|"
    )
    for title, microphone in MICROPHONES.items():
        caught, checks = zip(*(_hear(model, microphone.record(row)) for row in rows), strict=True)
        figures = [
            f"{median(getattr(check, name) or 0 for check in checks):.0f}"
            for name in ("speech_dbfs", "over_noise_db", "bandwidth_hz")
        ]
        passed = sum(check.usable for check in checks)
        print(f"| {title} | {sum(caught)} | {passed} | {' | '.join(figures)} |", flush=True)
    return 0


def _caught_rows(model: Model, stage: Stage, count: int) -> Iterator[Samples]:
    """Calm talk, then a row, in a room. Only those caught through a good microphone can be lost."""
    for turn in range(TRIES_PER_ROW * count):
        scene, track = stage.scene("anger", turn)
        first = round((scene.start - WINDOW_S) * RATE)
        track = track[first : first + (WINDOW_S + ROW_S) * RATE]
        room = pick(stage.random, stage.entries["room"]).samples
        room = room[max(0, int(np.abs(room).argmax()) - 40) :][:RATE]
        row = fftconvolve(track, room)[: len(track)]
        if _hear(model, Microphone().record(row))[0]:
            yield row
            if not (count := count - 1):
                return


def _hear(model: Model, audio: Samples) -> tuple[bool, Hearing]:
    """Whether the row is caught, and the check on the calm talk before it."""
    with Detector(model, source="") as detector:
        messages = detector.push(audio)
    readings = [each for each in messages if isinstance(each, Reading)]
    caught = any(isinstance(x, Alert) and x.event == "start" and x.t > WINDOW_S for x in messages)
    return caught, HearingCheck().push(audio, readings[:WINDOW_S])[-1]
