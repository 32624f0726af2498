"""Cold ComParE extraction against a loop over openSMILE's ``Smile.process_file``.

Ours is the whole ``extract`` command, from starting Python to a full cache. The loop's time
leaves out its imports and set-up. CPU time is given too, since other work spoils wall time.
"""

import argparse
import itertools
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import opensmile
import soundfile
from numpy.typing import NDArray

from escalation_monitor.common.cores import cores
from escalation_monitor.detection.audio import RATE, Samples
from escalation_monitor.errors import DataError
from escalation_monitor.sources.decoding import read_file
from escalation_tools.corpora.clips import Clip
from escalation_tools.corpora.files import audio_files
from escalation_tools.corpora.manifest import write_manifest
from escalation_tools.features.extraction import extract
from escalation_tools.features.options import count

LONG_S = 30


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "audio", type=Path, nargs="?", metavar="DIR", help="utterances (default: a synthetic voice)"
    )
    add("--utterances", type=count, default=500, metavar="N", help="default: 500")
    add("--long", type=count, default=80, metavar="N", help="clips of 30 s (default: 80)")


def main(options: argparse.Namespace) -> int:
    speech = _recorded(options.audio) if options.audio else _synthetic()
    utterances = list(itertools.islice(speech, options.utterances))
    joined = np.concatenate(utterances)
    starts = np.linspace(0, len(joined), options.long, endpoint=False).astype(int)
    long = [joined.take(np.arange(start, start + LONG_S * RATE), mode="wrap") for start in starts]
    smile = opensmile.Smile(opensmile.FeatureSet.ComParE_2016)
    agree = [_race(clips, smile) for clips in (utterances, long)]
    return 0 if all(agree) else 1


def _race(audio: list[Samples], smile: opensmile.Smile) -> bool:
    with tempfile.TemporaryDirectory() as name:
        manifest, cache = Path(name, "manifest.csv"), Path(name, "cache")
        clips = [Clip(Path(name, f"{number}.wav"), "benchmark") for number in range(len(audio))]
        for clip, samples in zip(clips, audio, strict=True):
            soundfile.write(clip.path, samples, RATE)
        write_manifest(manifest, clips)

        began = _clocks()
        expected = [smile.process_file(str(clip.path)).to_numpy()[0] for clip in clips]
        loop = _clocks() - began

        command = [sys.executable, "-m", "escalation_tools", "extract", str(manifest)]
        times = []
        for _ in ("cold", "cached"):
            began = _clocks()
            subprocess.run([*command, "--cache", str(cache)], check=True, capture_output=True)
            times.append(_clocks() - began)
        cold, cached = times
        same = np.array_equal(extract(clips, "compare", cache=cache).matrix(clips), expected)
    print(
        f"{len(clips)} clips of {np.mean([len(samples) for samples in audio]) / RATE:.1f} s: "
        f"loop {loop[0]:.1f} s; cold on {cores()} cores {cold[0]:.1f} s ({loop[0] / cold[0]:.2f}x);"
        f" CPU {loop[1]:.1f} s against {cold[1]:.1f} s; cached {cached[0]:.1f} s; "
        f"the features are {'identical' if same else 'DIFFERENT'}"
    )
    return same


def _clocks() -> NDArray[np.float64]:
    """Wall time, and the CPU time of this process and its finished children."""
    return np.array([time.perf_counter(), sum(os.times()[:4])])


def _recorded(folder: Path) -> Iterator[Samples]:
    if not (paths := audio_files(folder)):
        raise DataError(f"{folder} holds no audio")
    return map(read_file, paths)


def _synthetic() -> Iterator[Samples]:
    """Buzzes of 2 to 3 s that glide in pitch, and swell as syllables do."""
    random = np.random.default_rng(0)
    while True:
        times = np.arange(random.integers(2 * RATE, 3 * RATE)) / RATE
        buzz = times * random.uniform(100, 250) * (1 + times / 10) % 1 - 0.5
        voice = 0.3 * buzz * np.sin(8 * np.pi * times).clip(0)
        yield (voice + random.normal(0, 0.003, len(times))).astype(np.float32)
