"""Two-minute scenes of real voices in real rooms, on which detection is judged.

Every scene opens and closes with calm talk, and its kind says what fills the middle. Timing, room,
noise and gain are drawn the same way for every kind, so only the voices tell the kinds apart.
In half the scenes of every kind the middle is "levelled": set 0 to 15 dB above the calm talk
whatever it holds, as when people move about the room, so that loudness alone cannot pass.
Beside them, all the pool's natural talk is played through the same rooms. It holds no known row.
"""

import csv
import functools
import hashlib
import statistics
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np
import soundfile
import soxr
from scipy.signal import butter, fftconvolve, sosfilt

from escalation_monitor.common.files import replacing
from escalation_monitor.detection.audio import RATE, Samples
from escalation_monitor.errors import DataError
from escalation_tools.features.codekey import code_key
from escalation_tools.training.acoustics import gain, pick

SCENE_S = 120
TALK_S = 300
KINDS = ("anger", "calm", "cheerful", "sound", "reading")


class Scene(msgspec.Struct, frozen=True):
    """``kind``, one of ``KINDS`` or ``talk``, fills it from ``start`` to ``end``."""

    kind: str
    start: float
    end: float
    source: str
    """The corpus."""
    speakers: list[str] = []
    levelled: bool = False


@dataclass(frozen=True)
class Entry:
    """A line of ``pool.csv``."""

    path: Path
    kind: str
    corpus: str
    speaker: str

    @functools.cached_property
    def samples(self) -> Samples:
        samples, rate = soundfile.read(self.path, dtype="float32", always_2d=True)
        return np.asarray(soxr.resample(samples[:, 0], rate, RATE))

    @property
    def trimmed(self) -> Samples:
        loud = np.flatnonzero(np.abs(self.samples) >= 0.03 * np.abs(self.samples).max())
        return self.samples[max(0, loud[0] - RATE // 10) : loud[-1] + RATE // 10]


def rms(samples: Samples) -> float:
    return float(np.sqrt(np.mean(samples**2))) + 1e-9


class Stage:
    """Composes scenes from the recordings that ``folder``'s ``pool.csv`` lists."""

    def __init__(self, folder: Path, seed: int) -> None:
        if not (folder / "pool.csv").is_file():
            raise DataError(f"{folder} has no pool.csv (see docs/corpora.md for the layout)")
        self.random = np.random.default_rng(seed)
        self.entries: dict[str, list[Entry]] = defaultdict(list)
        with (folder / "pool.csv").open(encoding="utf-8-sig", newline="") as rows:
            for row in csv.DictReader(rows):
                entry = Entry(folder / row["path"], row["kind"], row["corpus"], row["speaker"])
                self.entries[entry.kind].append(entry)

    def scenes(self, each: int) -> Iterator[tuple[Scene, Samples]]:
        """Before any room: ``each`` of every kind, then the natural talk in pieces."""
        for turn in range(each):
            for kind in KINDS:
                yield self.scene(kind, turn)
        for corpus in self._corpora("talk"):
            clips = [entry.samples for entry in self.entries["talk"] if entry.corpus == corpus]
            whole = np.concatenate([np.pad(x / rms(x), (0, RATE // 2)) for x in clips])
            for piece in np.array_split(whole, max(1, round(len(whole) / RATE / TALK_S))):
                yield Scene("talk", 0, len(piece) / RATE, corpus), piece

    def scene(self, kind: str, turn: int) -> tuple[Scene, Samples]:
        """Two voices taking turns, each scaled so that its calm speech has unit level."""
        start = round(self.random.uniform(42, 60), 2)
        end = round(start + self.random.uniform(20, 30), 2)
        outer = "reading" if kind == "reading" else "calm"
        middle = outer if kind == "sound" else kind
        corpus = self._nth_corpus(outer, turn)
        lines: dict[tuple[str, str], list[Entry]] = defaultdict(list)
        for wanted in dict.fromkeys((outer, middle)):
            for entry in self.entries[wanted]:
                if entry.corpus == corpus:
                    lines[entry.speaker, wanted].append(entry)
        able = sorted({s for s, _ in lines if (s, outer) in lines and (s, middle) in lines})
        pair = self.random.choice(able, 2, replace=False).tolist()
        levels = {
            s: statistics.median(rms(pick(self.random, lines[s, outer]).trimmed) for _ in range(7))
            for s in pair
        }
        levelled = turn // 12 % 2 == 1
        step = gain(self.random.uniform(0, 15))
        track = np.zeros((SCENE_S + 40) * RATE, np.float32)
        now = 0.5
        while now < SCENE_S:
            speaker = pick(self.random, pair)
            inside = start <= now < end
            samples = pick(self.random, lines[speaker, middle if inside else outer]).trimmed
            samples = samples * (
                step / rms(samples) if inside and levelled else 1 / levels[speaker]
            )
            track[int(now * RATE) :][: len(samples)] += samples
            following = now + max(0.2, len(samples) / RATE + self.random.uniform(-0.3, 1.0))
            # A turn begins exactly at the onset, so that delays are measured from a known moment.
            now = start if now < start < following else following
        track = track[: SCENE_S * RATE]
        if kind == "sound":
            corpus = self._add_sounds(track, turn, start, end)
        return Scene(kind, start, end, corpus, pair, levelled), track

    def record(self, track: Samples, *, gain_db: float = 0, telephone: bool = False) -> Samples:
        """Calm speech lands at -42 to -26 dBFS, 10 to 30 dB above the noise; shouts may clip."""
        room = pick(self.random, self.entries["room"]).samples
        room = room[max(0, int(np.abs(room).argmax()) - 40) :][:RATE]
        heard = fftconvolve(track, room)[: len(track)]
        heard /= rms(heard[: 40 * RATE])
        noise = pick(self.random, self.entries["noise"]).samples
        noise = np.resize(np.roll(noise, self.random.integers(len(noise))), len(heard))
        heard += noise / rms(noise) * gain(-self.random.uniform(10, 30))
        if telephone:
            heard = sosfilt(butter(8, (300, 3400), "bandpass", fs=RATE, output="sos"), heard)
        loudness = gain(self.random.uniform(-42, -26) + gain_db)
        return np.asarray(np.clip(heard * loudness, -1, 1), np.float32)

    def _corpora(self, kind: str) -> list[str]:
        return sorted({entry.corpus for entry in self.entries[kind]})

    def _nth_corpus(self, kind: str, turn: int) -> str:
        if not (corpora := self._corpora(kind)):
            raise DataError(f"pool.csv lists nothing of the kind {kind!r}")
        return corpora[turn % len(corpora)]

    def _add_sounds(self, track: Samples, turn: int, start: float, end: float) -> str:
        """Lay one family of sounds over the talk, 6 dB above it."""
        family = self._nth_corpus("sound", turn)
        options = [entry for entry in self.entries["sound"] if entry.corpus == family]
        while start < end:
            samples = pick(self.random, options).trimmed[: int((end - start) * RATE) + RATE]
            track[int(start * RATE) :][: len(samples)] += 2 * samples / rms(samples)
            start += len(samples) / RATE + self.random.uniform(0.2, 1.5)
        return family


def write_scenes(
    pool: Path, cache: Path, *, each: int, seed: int, gain_db: float = 0, telephone: bool = False
) -> dict[Path, Scene]:
    """WAV files and their ``truth.json``, in a folder of ``cache``, unless they are there."""
    listing = pool.read_bytes() if pool.is_file() else b""
    making = code_key(f"{__name__}:Stage"), listing, each, seed, gain_db, telephone
    out = cache / f"scenes-{hashlib.sha256(repr(making).encode()).hexdigest()[:16]}"
    if not (index := out / "truth.json").exists():
        stage, truth = Stage(pool.parent, seed), dict[str, Scene]()
        out.mkdir(parents=True, exist_ok=True)
        for scene, track in stage.scenes(each):
            name = f"{len(truth):03}.wav"
            audio = stage.record(track, gain_db=gain_db, telephone=telephone)
            soundfile.write(out / name, audio, RATE, "PCM_16")
            truth[name] = scene
        with replacing(index) as draft:
            draft.write_bytes(msgspec.json.encode(truth))
    scenes = msgspec.json.decode(index.read_bytes(), type=dict[str, Scene])
    return {out / name: scene for name, scene in scenes.items()}
