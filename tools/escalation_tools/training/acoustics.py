"""What a room, its noise and a cheap microphone do to a voice. Nothing here sees a label."""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np
import soxr
from numpy.random import Generator
from numpy.typing import NDArray
from scipy import fft
from scipy.ndimage import uniform_filter1d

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


def tune(random: Generator) -> Samples:
    """A few struck or held notes, for a build that has no recorded music."""
    notes, brightness, decay = [], random.uniform(0.5, 2.5), random.uniform(0, 6)
    for _ in range(8):
        seconds = np.arange(int(random.uniform(0.15, 0.8) * RATE)) / RATE
        pitches = 110 * 2 ** (random.integers(0, 36, random.integers(1, 4)) / 12)
        partials = [(n * hertz, n**-brightness) for hertz in pitches for n in range(1, 9)]
        chord = sum(a * np.sin(2 * np.pi * hertz * seconds) for hertz, a in partials)
        notes.append(chord * np.exp(-decay * seconds))
    return np.concatenate(notes, dtype=np.float32)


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
    if random.random() < 0.16:
        samples = _ride_gain(random, samples)
    if random.random() < 0.1:
        samples = _compand(samples)
    return np.asarray(np.round(samples.clip(-1, 1) * 32767) / 32768, np.float32)


def _room(random: Generator, material: Material) -> Samples:
    if material.rooms and random.random() < 0.45:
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
    if material.noises and choice < 0.5:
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


def _ride_gain(random: Generator, samples: Samples) -> Samples:
    """Through a noise gate or an automatic gain control, as telephones and headsets have."""
    power = uniform_filter1d(samples.astype(float) ** 2, RATE // 40).clip(1e-12)
    if random.random() < 0.6:
        is_open = power > np.quantile(power[::100], random.uniform(0.15, 0.55))
        floor = pick(random, [0, 0, 0.03, 0.2])
        gains = uniform_filter1d(np.where(is_open, 1.0, floor), RATE // 100)
    else:
        slow = uniform_filter1d(power, int(RATE * random.uniform(0.3, 3))).clip(1e-12)
        gains = (slow / power.mean() + 0.03) ** -random.uniform(0.25, 0.5)
    return np.asarray(samples * gains, np.float32)


def _compand(samples: Samples) -> Samples:
    """Through eight-bit mu-law and back, as cameras send sound."""
    codes = np.round(np.log1p(255 * np.abs(samples)) / np.log(256) * 127)
    return np.asarray(np.sign(samples) * (256 ** (codes / 127) - 1) / 255, np.float32)
