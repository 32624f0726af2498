"""What two-minute scenes do not show, measured on RAVDESS in rooms that no model has heard."""

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import median

import numpy as np
from scipy.signal import fftconvolve
from sklearn.metrics import balanced_accuracy_score

from escalation_monitor.detection.adjustment import Adjustment
from escalation_monitor.detection.audio import RATE, Samples
from escalation_monitor.detection.detector import Detector
from escalation_monitor.detection.model import Model
from escalation_monitor.errors import DataError
from escalation_monitor.fitting.loading import empty_fitting
from escalation_monitor.fitting.marks import MarkedAlert, plan_marks
from escalation_monitor.messages import DEFAULT_SENSITIVITY, Alert
from escalation_monitor.sources.decoding import read_file
from escalation_tools.corpora import Clip, read_corpus
from escalation_tools.corpora.files import audio_files
from escalation_tools.training.acoustics import excerpt, gain, level, pick
from escalation_tools.training.material import Recording

MARKED_ROOMS = 3
SENSITIVE = 5


class Cast:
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
            self._lines[clip.speaker, _mood(clip)].append(Recording(clip))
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
        """Each passage is a mood and its seconds. Turns are as loud as acted, against calm ones."""
        calm = {x: median(r.samples.std() for r in self._lines[x, "calm"]) for x in actors}
        parts = []
        for mood, seconds in passages:
            turns: list[Samples] = []
            while sum(map(len, turns)) < seconds * RATE:
                actor = pick(self.random, actors)
                line = pick(self.random, self._lines[actor, mood]).samples / calm[actor]
                turns.append(np.pad(line, (0, int(self.random.integers(RATE)))))
            parts.append(np.concatenate(turns)[: seconds * RATE])
        return np.concatenate(parts)


def _mood(clip: Clip) -> str:
    if clip.emotion in ("anger", "happy"):
        return f"{'strong' if clip.path.stem.split('-')[3] == '02' else 'normal'} {clip.emotion}"
    return clip.emotion.replace("neutral", "calm")


def _hear(
    model: Model,
    audio: Samples,
    fitting: Adjustment | None = None,
    sensitivity: int = DEFAULT_SENSITIVITY,
) -> tuple[list[Alert], bytes]:
    """The end of each alert, which gives its highest level; and the evidence of the last."""
    with Detector(model, source="", fitting=fitting, sensitivity=sensitivity) as detector:
        alerts = [x for x in detector.push(audio) + detector.finish() if isinstance(x, Alert)]
        return [each for each in alerts if each.event == "end"], detector.evidence()


def levels(model: Model, cast: Cast) -> None:
    view = model.views[0]
    front_end = model.front_ends[view.settings.front_end]
    positions = model.wanted[view.settings.front_end][view.settings.window_s]

    def guess(audio: Samples) -> object:
        scaled = view.scaling.apply(front_end.extract(audio)[None, positions])
        return view.report(view.score(scaled))["svm"]

    clips = [c for c in cast.clips if c.emotion in ("neutral", "calm", "happy", "sad", "anger")]
    audio = (Recording(clip).samples for clip in clips)
    guesses = zip(*((guess(each), guess(cast.room()(each))) for each in audio), strict=True)
    truth = [clip.level for clip in clips]
    clean, room = (balanced_accuracy_score(truth, guessed) for guessed in guesses)
    print(f"Three-level UAR of {view.settings.name}'s SVM: {clean:.1%} clean, {room:.1%} in rooms")


def rows(model: Model, cast: Cast) -> None:
    for mood in ("normal anger", "strong anger", "normal happy", "strong happy"):
        alerts = defaultdict(list)
        for sex, actors in cast.pairs:
            audio = cast.room()(cast.talk(actors, ("calm", 20), (mood, 20)))
            alerts[sex].append([alert.level for alert in _hear(model, audio)[0]])
        for sex, found in alerts.items():
            raised, high = sum(map(bool, found)), sum("high" in each for each in found)
            print(f"{mood}, {len(found)} {sex} pairs: {raised} alerted, {high} reached high")
    for mood in ("normal anger", "strong anger"):
        openings = [cast.room()(cast.talk(actors, (mood, 30))) for _, actors in cast.pairs]
        caught = sum(bool(_hear(model, audio)[0]) for audio in openings)
        print(f"{mood} from the first second: {caught} of {len(openings)} caught")
    for sex, actors in (cast.pairs[0], cast.pairs[-1]):
        row = [("normal anger", 30), ("strong anger", 30)] * 10
        ends = _hear(model, cast.room()(cast.talk(actors, ("calm", 20), *row, ("calm", 40))))[0]
        print(f"A {sex} row from 20 s to 620 s: alerts ended at {[each.t for each in ends]}")


def marks(model: Model, cast: Cast) -> None:
    """Each pair is cheerful in several rooms. One false alarm is marked, then more talk follows."""
    counts = defaultdict[str, np.ndarray](lambda: np.zeros(2, int))
    rooms = refused = 0
    for _, actors in cast.pairs * MARKED_ROOMS:
        record = cast.room()
        first, again, row = (
            record(cast.talk(actors, ("calm", 20), (mood, 20)))
            for mood in ("strong happy", "strong happy", "strong anger")
        )
        alerts, evidence = _hear(model, first, sensitivity=SENSITIVE)
        if not alerts:
            continue
        marked = MarkedAlert("", "1", time.time(), "false", evidence)
        fitting, preview = plan_marks(model, empty_fitting(model), [marked], SENSITIVE)
        if preview is None or preview.refused:
            refused += 1
            continue
        rooms += 1
        trials = {
            "The same sound, half a second earlier": first[RATE // 2 :],
            "Other cheer": again,
            "A real row": row,
        }
        for title, audio in trials.items():
            both = (None, Adjustment(fitting, model))
            counts[title] += [bool(_hear(model, audio, each, SENSITIVE)[0]) for each in both]
    print(f"False alarms at sensitivity {SENSITIVE} marked in {rooms} rooms; {refused} refused")
    for title, (before, after) in counts.items():
        print(f"{title}: {before} alerted before, {after} after")
