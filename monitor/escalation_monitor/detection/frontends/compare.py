"""The 6373 ComParE functionals, from openSMILE's own configuration.

One engine turns a stream into 130 contours, once. One more for each length of window summarises
only the contours that the model reads.
"""

import functools
import os
import tempfile
import threading
import weakref
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from escalation_monitor.common.cores import cores
from escalation_monitor.detection.audio import RATE, Samples
from escalation_monitor.detection.frontends import Vector, Wanted
from escalation_monitor.detection.frontends.smile import (
    Engine,
    Rows,
    component,
    include,
    ring,
    settings,
    without,
)
from escalation_monitor.errors import AudioError, ModelError

SETS = {"ComParE_2016": "compare/ComParE_2016_core", "IS13": "is09-13/IS13_ComParE_core"}
FEATURES = 6373
FRAME_RATE = 100
LAG_FRAMES = 40
"""Pitch smoothing holds back a varying number of frames. Staying further behind is repeatable."""
SHORTEST_S = 0.1
USUAL_CLIP_S = 10
DUMP_HEADER_BYTES = 8

# Where each of openSMILE's levels lies among the 130 contours.
SPANS = {
    "lld_nzsmo": range(0, 6),
    "lldA_smo": range(6, 10),
    "lldB_smo": range(10, 65),
    "lld_nzsmo_de": range(65, 71),
    "lldA_smo_de": range(71, 75),
    "lldB_smo_de": range(75, 130),
}
VOICING, VOICING_DELTAS = SPANS["lld_nzsmo"], SPANS["lld_nzsmo_de"]
FUNCTIONALS = [f"functionals{group}" for group in ("A", "B", "Nz", "F0", "LLD", "Delta")]

# The components that only some voicing contours need. They are over half of the descriptors' cost.
JITTER, JITTER_PARTS = range(2, 6), "pitchJitter"
PITCH_PARTS = (
    "win60 fft60 fftmp60 scale shs energy60 pitchSmoothViterbi volmerge smoNz f0sel deNz def0sel"
)


def load(settings: Mapping[str, Any], folder: Path) -> "Compare":
    return Compare(settings.get("set", "ComParE_2016"))


def contour_of(feature: str) -> str:
    """``mfcc_sma_de[2]`` for ``mfcc_sma_de[2]_range``."""
    return feature.rpartition("_")[0].removesuffix("_ff0")


def voicing_deltas(voicing: Rows) -> Rows:
    """The deltas of the six voicing contours as a fresh extraction of these frames gives them.

    openSMILE divides them by a sum that it never resets, so in a stream they fade to nothing.
    """
    padded = np.pad(voicing, ((2, 2), (0, 0)), "edge")
    slopes, divisors = np.zeros(voicing.shape), np.zeros(voicing.shape)
    for reach in (1, 2):
        later, earlier = padded[2 + reach :][: len(voicing)], padded[2 - reach :][: len(voicing)]
        voiced = (later != 0) & (earlier != 0)
        slopes += voiced * reach * (later - earlier)
        divisors += voiced * reach**2
    return np.asarray(slopes / (10 + divisors.cumsum().reshape(voicing.shape)), np.float32)


def _reader(levels: Sequence[str]) -> dict[str, object]:
    return {"reader.dmLevel": ";".join(f"is13_{level}" for level in levels)}


def _sink(levels: Sequence[str], block: int) -> str:
    return component("sink", "cExternalSink", {**_reader(levels), "blocksize": block})


class Compare:
    def __init__(self, feature_set: str) -> None:
        if feature_set not in SETS:
            raise ModelError(f"the ComParE set must be {' or '.join(SETS)}, not {feature_set!r}")
        self._lld_file = f"{SETS[feature_set]}.lld.conf.inc"
        self._functionals_config = include(f"{SETS[feature_set]}.func.conf.inc")
        self._pools: dict[tuple[int, ...], Pool] = {}
        self._clips: ClipEngine | None = None
        self._clip_lock = threading.Lock()

    @functools.cached_property
    def names(self) -> list[str]:
        with closing(self._clip_engine(RATE, _sink(FUNCTIONALS, 1))) as engine:
            return engine.names()

    @functools.cached_property
    def contours(self) -> list[str]:
        with closing(self._clip_engine(RATE, _sink(list(SPANS), 1))) as engine:
            return engine.names()

    def extract(self, clip: Samples) -> Vector:
        if len(clip) < SHORTEST_S * RATE:
            raise AudioError(f"ComParE needs {SHORTEST_S} s of audio, not {len(clip) / RATE:.3f} s")
        with self._clip_lock:
            # One that fails may hold half a clip, so it is not kept.
            clips, self._clips = self._clips, None
            if clips is None or clips.longest < len(clip):
                clips = ClipEngine(self._clip_engine, max(len(clip), USUAL_CLIP_S * RATE))
            vector, self._clips = clips.describe(clip), clips
        return vector

    def stream(self, wanted: Wanted) -> "CompareStream":
        contours = self.contours
        read = {contour_of(self.names[i]) for positions in wanted.values() for i in positions}
        voicing = {i for i in VOICING if {contours[i], contours[VOICING_DELTAS[i]]} & read}
        idle = f"{'' if voicing else PITCH_PARTS} {'' if voicing & set(JITTER) else JITTER_PARTS}"
        descriptors = without(self._lld_file, [f"is13_{part}" for part in idle.split()])
        levels = [level for level in SPANS if voicing or "nz" not in level]
        config = self._audio_config(4 * RATE) + descriptors + _sink(levels, 20)
        engine = Engine(config, {"bufferModeConf": settings(ring(150))})
        pools = {}
        for window_s, positions in wanted.items():
            names = [self.names[i] for i in positions]
            make = functools.partial(Summary, self._functionals_config, contours, names, window_s)
            pools[window_s] = self._pools.setdefault((window_s, *positions), Pool(make))
        return CompareStream(engine, pools, [contours.index(x) for x in engine.names()])

    def _audio_config(self, capacity: int) -> str:
        source = {"writer.dmLevel": "wave", "sampleRate": RATE, "nBits": 16, "channels": 1}
        source |= {"blocksize": RATE, **ring(capacity)}
        return component("source", "cExternalAudioSource", source)

    def _clip_engine(self, length: int, sinks: str) -> Engine:
        return Engine(
            self._audio_config(length + RATE)
            + include(self._lld_file)
            + self._functionals_config
            + sinks,
            {},
        )


class ClipEngine:
    """Describes clip after clip. Building an engine for each would add a sixth to the work."""

    def __init__(self, make: Callable[[int, str], Engine], longest: int) -> None:
        self.longest = longest
        self._folder = tempfile.TemporaryDirectory()
        # A file, because a sink with a callback spends 4 ms on looking up 6373 names.
        self._path = Path(self._folder.name, "features")
        dump = {**_reader(FUNCTIONALS), "filename": self._path, "append": 1}
        sinks = _sink(["functionalsF0"], 1) + component("dump", "cDatadumpSink", dump)
        self._engine = make(longest, sinks)
        weakref.finalize(self, _discard, self._engine, self._folder)

    def describe(self, clip: Samples) -> Vector:
        self._engine.write_audio(clip)
        self._engine.finish()
        self._engine.reset()  # Which also flushes the file.
        vector = np.fromfile(self._path, np.float32, FEATURES, offset=DUMP_HEADER_BYTES)
        os.truncate(self._path, DUMP_HEADER_BYTES)
        return vector


def _discard(engine: Engine, folder: tempfile.TemporaryDirectory[str]) -> None:
    engine.close()
    folder.cleanup()


class Summary:
    """Computes ``features`` from windows of exactly ``window_s`` of contours."""

    def __init__(
        self, config: str, contours: Sequence[str], features: Sequence[str], window_s: int
    ) -> None:
        self._length = window_s * FRAME_RATE
        needed = {contour_of(feature) for feature in features}
        self._needs_voicing_deltas = any(contours[i] in needed for i in VOICING_DELTAS)
        # The installed config reads every level, so none may be empty.
        self._columns = {
            level: [i for i in span if contours[i] in needed] or [span[0]]
            for level, span in {**SPANS, "lld_f0_nzsmo": range(1)}.items()
        }
        # It also expects this option to have been declared.
        small_ring = "\\{\\cm[bufferModeRbConf{none}:size of the output levels]}\n"
        sources = ""
        for level, columns in self._columns.items():
            suffix = "_ff0" * (level == "lld_f0_nzsmo")
            source = {"writer.dmLevel": f"is13_{level}", "period": 1 / FRAME_RATE}
            source |= {"blocksize": self._length, **ring(self._length + 1)}
            source |= {f"fieldNames[{n}]": contours[i] + suffix for n, i in enumerate(columns)}
            sources += component(level, "cExternalSource", source, first=small_ring)
        framing = {"frameMode": "fixed", "frameSize": window_s, "frameStep": window_s}
        self._engine = Engine(
            sources + config + _sink(FUNCTIONALS, 1),
            {"bufferModeRbConf": settings(ring(2)), "frameModeFunctionalsConf": settings(framing)},
        )
        positions = {name: i for i, name in enumerate(self._engine.names())}
        self._positions = np.array([positions[feature] for feature in features])

    def describe(self, frames: Rows) -> Vector:
        """Too few frames are repeated, so that a young window looks like a full one."""
        if len(frames) < self._length:
            frames = np.resize(frames, (self._length, frames.shape[1]))
        if self._needs_voicing_deltas:
            frames = frames.copy()
            frames[:, VOICING_DELTAS] = voicing_deltas(frames[:, VOICING])
        for level, columns in self._columns.items():
            self._engine.write_frames(level, frames[:, columns])
        return self._engine.read().take(self._positions)

    def close(self) -> None:
        self._engine.close()


class Pool:
    """A summary takes 4 MB and keeps nothing between windows, so sources share one per core."""

    def __init__(self, make: Callable[[], Summary]) -> None:
        self._make = make
        self._idle: list[Summary] = []
        self._lock = threading.Lock()
        self._turns = threading.Semaphore(cores())

    def describe(self, frames: Rows) -> Vector:
        with self._turns:
            with self._lock:
                summary = self._idle.pop() if self._idle else self._make()
            # One that fails may hold half a window, so it does not go back.
            vector = summary.describe(frames)
            with self._lock:
                self._idle.append(summary)
        return vector

    def close(self) -> None:
        """A source that is still listening makes another."""
        with self._lock:
            while self._idle:
                self._idle.pop().close()


class CompareStream:
    def __init__(self, engine: Engine, summaries: Mapping[int, Pool], columns: list[int]) -> None:
        """``columns`` are the contours that the engine gives. The others stay at zero."""
        self._engine, self._columns = engine, columns
        self._summaries = summaries
        self._keep = max(summaries) * FRAME_RATE
        self._frames = np.zeros((2 * self._keep, sum(map(len, SPANS.values()))), np.float32)
        self._filled = 0
        self._owed = -LAG_FRAMES

    def push(self, hop: Samples) -> None:
        self._engine.write_audio(hop)
        self._owed += FRAME_RATE
        if self._filled + FRAME_RATE > len(self._frames):
            self._frames[: self._keep] = self._frames[self._filled - self._keep : self._filled]
            self._filled = self._keep
        while self._owed > 0:
            block = self._engine.read()
            self._frames[self._filled : self._filled + len(block), self._columns] = block
            self._filled += len(block)
            self._owed -= len(block)

    def vector(self, *, hops: int, window_s: int) -> Vector:
        first = max(0, self._filled - hops * FRAME_RATE)
        return self._summaries[window_s].describe(self._frames[first : self._filled])

    def close(self) -> None:
        self._engine.close()
        for summary in self._summaries.values():
            summary.close()
