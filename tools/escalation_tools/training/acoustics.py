"""What a room, its noise and a cheap microphone do to a voice. Nothing here sees a label."""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np
import soxr
from numpy.random import Generator
from numpy.typing import NDArray
from scipy import fft

from escalation_monitor.detection.audio import RATE, Samples
from escalation_tools.training.material import Material

Option = TypeVar("Option")
ECHO_SAMPLES = RATE * 3 // 4


def pick(random: Generator, options: Sequence[Option]) -> Option:
    return options[int(random.integers(len(options)))]


def gain(decibels: float) -> float:
    return float(10 ** (decibels / 20))


def level(samples: Samples) -> Samples:
    """Scaled to an RMS of 1."""
    return np.asarray(samples / (np.sqrt(np.mean(samples**2)) + 1e-9), np.float32)


def excerpt(random: Generator, samples: Samples, length: int) -> Samples:
    """``length`` samples from anywhere, going round if need be."""
    return samples.take(random.integers(len(samples)) + np.arange(length), mode="wrap")


def other_voice(samples: Samples, speed: float) -> Samples:
    """Faster is also higher and smaller: another speaker, in effect."""
    changed: Samples = soxr.resample(samples, round(RATE * speed, -2), RATE, "MQ")
    return changed


def draw_speed(random: Generator) -> float:
    return float(np.exp(random.uniform(-0.16, 0.16)))


def record(random: Generator, material: Material, track: Samples) -> Samples:
    """``track``, whose calm speech has an RMS near 1, as a random installation would hear it."""
    size = fft.next_fast_len(len(track) + ECHO_SAMPLES, real=True)
    hertz = fft.rfftfreq(size, 1 / RATE).astype(np.float32)
    voice = fft.rfft(track, size)
    heard = voice * _colour(random, hertz, spread_db=random.uniform(0, 5))
    if random.random() < 0.88:
        heard *= fft.rfft(_room(random, material), size)
    heard *= np.linalg.norm(voice) / (np.linalg.norm(heard) + 1e-9)
    noise = level(_noise(random, material, len(track))) * gain(-random.uniform(7, 40))
    heard = (heard + fft.rfft(noise, size)) * _microphone(random, hertz)
    samples = fft.irfft(heard, size)[: len(track)] * gain(random.uniform(-48, -14))
    if random.random() < 0.1:
        samples = _compand(samples)
    return np.asarray(np.round(samples.clip(-1, 1) * 32767) / 32768, np.float32)


def _room(random: Generator, material: Material) -> Samples:
    if random.random() < 0.45:
        measured = pick(random, material.rooms).samples
        return measured[max(0, np.abs(measured).argmax() - 40) :][:ECHO_SAMPLES]
    # The measured rooms are five, and large. These stand for homes, wards and booths.
    seconds = np.arange(ECHO_SAMPLES, dtype=np.float32) / RATE
    decay_s = np.exp(random.uniform(np.log(0.15), np.log(1.2)))
    bright, dull = random.standard_normal((2, ECHO_SAMPLES), np.float32)
    dull = np.convolve(dull, np.ones(6, np.float32) / 2, "same")
    echoes = bright * 1e-3 ** (seconds / decay_s / 0.7) + dull * 1e-3 ** (seconds / decay_s)
    echoes[random.integers(20, 600, 8)] *= 6
    echoes[0] = np.linalg.norm(echoes) * gain(random.uniform(-15, 8))
    return np.asarray(echoes, np.float32)


def _noise(random: Generator, material: Material, length: int) -> Samples:
    choice = random.random()
    if choice < 0.5:
        return excerpt(random, pick(random, material.noises).samples, length)
    if choice < 0.75:
        white = fft.rfft(random.standard_normal(length, np.float32))
        hertz = fft.rfftfreq(length, 1 / RATE).astype(np.float32)
        slope = (hertz + 30) ** -random.uniform(0, 1.2)
        return np.asarray(fft.irfft(white * slope * _colour(random, hertz, spread_db=4), length))
    chatter = [u for u in (pick(random, material.utterances) for _ in range(12)) if u.score < -5]
    voices = [level(excerpt(random, utterance.samples, length)) for utterance in chatter]
    return sum(voices, np.zeros(length, np.float32))


def _colour(random: Generator, hertz: Samples, *, spread_db: float) -> NDArray[np.float32]:
    """A smooth, random frequency response."""
    knots = np.geomspace(60, RATE / 2, 12)
    decibels = spread_db * (random.standard_normal(12) + random.normal() * np.linspace(-1, 1, 12))
    return np.interp(hertz, knots, 10 ** (decibels / 20)).astype(np.float32)


def _microphone(random: Generator, hertz: Samples) -> NDArray[np.float32]:
    choice = random.random()
    if choice < 0.15:
        lowest, highest, order = 300.0, 3400.0, 8
    elif choice < 0.55:
        lowest, highest, order = random.uniform(50, 350), random.uniform(3500, 9000), 4
    else:
        lowest, highest, order = 30.0, 12000.0, 2
    edges = (1 + (lowest / (hertz + 5)) ** (2 * order)) * (1 + (hertz / highest) ** (2 * order))
    return np.asarray(edges**-0.5, np.float32)


def _compand(samples: Samples) -> Samples:
    """Through eight-bit mu-law and back, as cameras send sound."""
    codes = np.round(np.log1p(255 * np.abs(samples)) / np.log(256) * 127)
    return np.asarray(np.sign(samples) * (256 ** (codes / 127) - 1) / 255, np.float32)
