"""Sounds for tests: real speech where the corpora are, and a tiny model that needs none."""

from pathlib import Path

import numpy as np
from sklearn.svm import LinearSVC

from escalation_monitor.detection.audio import RATE
from escalation_monitor.detection.description import (
    Description,
    FusionSettings,
    IdwSettings,
    SvmSettings,
    TrackSettings,
    ViewSettings,
)
from escalation_monitor.detection.frontends import load_frontend
from escalation_monitor.detection.heads.idw import Idw
from escalation_monitor.detection.heads.scaling import Scaling
from escalation_monitor.sources.decoding import read_file
from escalation_tools.training.saving import FittedView, save_model


def warble(seconds, hertz, *, loudness=0.1):
    """A tone that swells four times a second, as syllables do."""
    times = np.arange(round(seconds * RATE)) / RATE
    tone = np.sin(2 * np.pi * hertz * times) * (0.6 + 0.4 * np.sin(2 * np.pi * 4 * times))
    return (loudness * tone + hiss(seconds)).astype(np.float32)


def hiss(seconds, *, loudness=0.001):
    return np.random.default_rng(0).normal(0, loudness, round(seconds * RATE)).astype(np.float32)


def hum(seconds):
    return warble(seconds, 300)


def shriek(seconds):
    return warble(seconds, 2500)


def tone_model(folder):
    """A real ComParE model. Shrieks alert within 3 s, and the alert ends after 6 s of hum."""
    settings = {"kind": "compare"}
    front_end = load_frontend(settings, Path())
    names = [f"pcm_fftMag_spectralCentroid_sma_{kind}" for kind in ("amean", "quartile2")]
    positions = [front_end.names.index(name) for name in names]
    tones = {200: 0, 300: 0, 500: 0, 1600: 1, 1800: 1, 2300: 2, 2500: 2, 2800: 2}
    features = np.array([front_end.extract(warble(0.5, hertz))[positions] for hertz in tones])
    levels = np.array(list(tones.values()))
    scaling = Scaling(features.mean(axis=0), features.std(axis=0))
    scaled = scaling.apply(features)
    idw = Idw(scaled, np.array([-10.0, 4, 10])[levels], IdwSettings(power=4, weight=0.9))
    view = ViewSettings(
        name="tone",
        front_end="compare",
        window_s=2,
        features=names,
        idw=idw.settings,
        svm=SvmSettings(levels=["low", "medium", "high"], weight=1),
    )
    description = Description(
        name="tone",
        terms="For tests.",
        front_ends={"compare": settings},
        views=[view],
        fusion=FusionSettings(heat=TrackSettings(smoothing_s=1.5), calm_s=3),
    )
    fitted = FittedView(view, scaling, features, idw, LinearSVC().fit(scaled, levels))
    save_model(Path(folder), description, [fitted], card="# Tone\n")
    return Path(folder)


def acted(corpora, emotion, seconds, *, strong=False):
    """Two RAVDESS actors taking turns. Emotion 1 is neutral, 2 calm, 3 happy and 5 angry."""
    pattern = f"03-01-0{emotion}-0{1 + strong}-*-0[34].*"
    turns = []
    for path in sorted((corpora / "eval/ravdess").rglob(pattern)):
        samples = read_file(path)
        heard = np.flatnonzero(np.abs(samples) > 0.03 * np.abs(samples).max())
        turns.append(samples[max(0, heard[0] - RATE // 5) : heard[-1] + RATE // 5])
    return np.resize(np.concatenate(turns), seconds * RATE) + hiss(seconds, loudness=0.0003)


def calm_then_row(corpora, *, calm_s=8, row_s=14, after_s=24):
    """Calm talk, a row, and calm talk for long enough that the alert ends."""
    calm = acted(corpora, 2, calm_s + after_s)
    row = acted(corpora, 5, row_s, strong=True)
    return np.concatenate([calm[: calm_s * RATE], row, calm[calm_s * RATE :]]).clip(-1, 1)
