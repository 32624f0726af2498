"""What two-minute scenes do not show, measured on RAVDESS in rooms that no model has heard."""

import argparse
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

import msgspec
import numpy as np
from scipy.signal import fftconvolve
from sklearn.metrics import balanced_accuracy_score

from escalation_monitor.detection.audio import RATE, Samples
from escalation_monitor.detection.detector import Detector
from escalation_monitor.detection.model import Model, load_model
from escalation_monitor.detection.site import Evidence, Fitting, Lesson, Site
from escalation_monitor.errors import ConfigError, DataError
from escalation_monitor.fitting.calibration import check_hearing
from escalation_monitor.messages import Alert
from escalation_monitor.sources.decoding import read_file
from escalation_tools.corpora import Clip, read_corpus
from escalation_tools.corpora.files import audio_files
from escalation_tools.training.acoustics import excerpt, gain, level, pick
from escalation_tools.training.material import Recording

PARTS = ("levels", "rows", "marks")
MARKED_ROOMS = 5


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, help="the eval folder of docs/corpora.md")
    parser.add_argument("--model", default="default", metavar="NAME_OR_DIR")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)


def main(options: argparse.Namespace) -> int:
    model = load_model(options.model)
    for part, measure in zip(PARTS, (_levels, _rows, _marks), strict=True):
        if part in options.parts:
            measure(model, Stage(options.folder))
    return 0


class Stage:
    """RAVDESS's actors, and rooms with noise 10 to 30 dB down and a random gain."""

    def __init__(self, folder: Path) -> None:
        self.random = np.random.default_rng(0)
        self.clips = read_corpus("ravdess", folder / "ravdess")
        self._rooms, self._noises = (
            [read_file(path) for path in audio_files(folder / name)]
            for name in ("rooms", "ambience")
        )
        if not (self._rooms and self._noises):
            raise DataError(f"{folder} needs rooms/ and ambience/ (see docs/corpora.md)")
        self._lines = defaultdict(list)
        for clip in self.clips:
            self._lines[clip.speaker, _mood(clip)].append(Recording(clip.path, "", ""))
        actors = sorted({(clip.sex, clip.speaker) for clip in self.clips})
        self.pairs = [(a[0], (a[1], b[1])) for a, b in zip(actors[::2], actors[1::2], strict=False)]

    def room(self) -> Callable[[Samples], Samples]:
        response, noise = pick(self.random, self._rooms), pick(self.random, self._noises)
        response = response[max(0, np.abs(response).argmax() - 40) :]
        hiss, loudness = (gain(self.random.uniform(*span)) for span in ((-30, -10), (-42, -20)))

        def record(track: Samples) -> Samples:
            heard = level(fftconvolve(track, response)[: len(track)])
            heard += hiss * level(excerpt(self.random, noise, len(track)))
            return np.asarray((heard * loudness).clip(-1, 1), np.float32)

        return record

    def talk(self, actors: Sequence[str], *passages: tuple[str, int]) -> Samples:
        """Each passage is a mood and its seconds. All turns are equally loud."""
        parts = []
        for mood, seconds in passages:
            turns: list[Samples] = []
            while sum(map(len, turns)) < seconds * RATE:
                line = pick(self.random, self._lines[pick(self.random, actors), mood])
                turns.append(np.pad(level(line.samples), (0, int(self.random.integers(RATE)))))
            parts.append(np.concatenate(turns)[: seconds * RATE])
        return np.concatenate(parts)


def _mood(clip: Clip) -> str:
    return clip.level if clip.emotion == "anger" else clip.emotion.replace("neutral", "calm")


def _hear(model: Model, audio: Samples, site: Site | None = None) -> tuple[list[Alert], bytes]:
    """The end of each alert, which gives its highest level; and the evidence of the last."""
    with Detector(model, source="", site=site) as detector:
        messages = detector.push(audio) + detector.finish()
        ends = [each for each in messages if isinstance(each, Alert) and each.event == "end"]
        return ends, detector.evidence()


def _levels(model: Model, stage: Stage) -> None:
    view = model.views[0]
    front_end = model.front_ends[view.settings.front_end]
    positions = model.wanted[view.settings.front_end][view.settings.window_s]

    def guess(audio: Samples) -> object:
        scaled = view.scaling.apply(front_end.extract(audio)[None, positions])
        return view.score(scaled).report["svm"]

    clips = [
        clip for clip in stage.clips if _mood(clip) in ("calm", "happy", "sad", "medium", "high")
    ]
    audio = (Recording(clip.path, "", "").samples for clip in clips)
    guesses = zip(*((guess(each), guess(stage.room()(each))) for each in audio), strict=True)
    truth = [clip.level for clip in clips]
    clean, room = (balanced_accuracy_score(truth, guessed) for guessed in guesses)
    print(f"Three-level UAR of {view.settings.name}'s SVM: {clean:.1%} clean, {room:.1%} in rooms")


def _rows(model: Model, stage: Stage) -> None:
    for mood, title in (("medium", "Normal anger"), ("high", "Strong anger"), ("happy", "Cheer")):
        alerts = defaultdict(list)
        for sex, actors in stage.pairs:
            audio = stage.room()(stage.talk(actors, ("calm", 20), (mood, 20)))
            alerts[sex].append([alert.level for alert in _hear(model, audio)[0]])
        for sex, levels in alerts.items():
            raised, high = sum(map(bool, levels)), sum("high" in each for each in levels)
            print(f"{title}, {len(levels)} {sex} pairs: {raised} alerted, {high} reached high")
    openings = [stage.talk(actors, ("medium", 10), ("high", 10)) for _, actors in stage.pairs]
    caught = sum(bool(_hear(model, stage.room()(track))[0]) for track in openings)
    print(f"A row under way at the start: {caught} of {len(openings)} caught")
    for sex, actors in (stage.pairs[0], stage.pairs[-1]):
        row = [("medium", 30), ("high", 30)] * 10
        ends = _hear(model, stage.room()(stage.talk(actors, ("calm", 20), *row, ("calm", 30))))[0]
        print(f"A {sex} row from 20 s to 620 s: alerts ended at {[each.t for each in ends]}")


def _marks(model: Model, stage: Stage) -> None:
    """Each pair is cheerful in several rooms. One false alarm is marked, then more talk follows."""
    counts = defaultdict[str, np.ndarray](lambda: np.zeros(2, int))
    rooms = refused = 0
    for _, actors in stage.pairs * MARKED_ROOMS:
        record = stage.room()
        first, again, row = (
            record(stage.talk(actors, ("calm", 20), (mood, 20)))
            for mood in ("happy", "happy", "high")
        )
        alerts, evidence = _hear(model, first)
        if not alerts:
            continue
        places = msgspec.msgpack.decode(evidence, type=Evidence).places
        fitting = Fitting(model="", lessons=[Lesson("", False, time.time(), 1, places)])
        try:
            check_hearing(model, fitting, 3)
        except ConfigError:
            refused += 1
            continue
        rooms += 1
        trials = {
            "The same sound, half a second earlier": first[RATE // 2 :],
            "Other cheer": again,
            "A real row": row,
        }
        for title, audio in trials.items():
            counts[title] += [bool(_hear(model, audio, s)[0]) for s in (None, Site(fitting, model))]
    print(f"False alarms marked in {rooms} rooms; {refused} more refused as deafening")
    for title, (before, after) in counts.items():
        print(f"{title}: {before} alerted before, {after} after")
