"""Composes conversations from short utterances.

Gaps, overlap, loudness, room and noise are drawn without a look at the label, so that only the
voices tell a row from cheerful or calm talk.
"""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from escalation_monitor.detection.audio import RATE, Samples
from escalation_monitor.detection.description import CALM_SCORE
from escalation_tools.training import acoustics
from escalation_tools.training.acoustics import pick
from escalation_tools.training.material import Material, Recording

SHARES = {"anger": 0.4, "cheerful": 0.32, "calm": 0.08, "sound": 0.09, "talk+sound": 0.11}
NATURAL_SHARE = 0.25
NEAR_SILENCE_SHARE = 0.15
LONGEST_TURN_S = 12
LEAD_S, ROW_S = 10, 18
LEAST_SPEECH_S = 0.8
TICKS = 100
"""Labels in a second, before they are averaged."""


@dataclass(frozen=True)
class Passage:
    kind: str
    start: float
    end: float

    @property
    def mood(self) -> str:
        return "calm" if "sound" in self.kind else self.kind


@dataclass(frozen=True)
class Labels:
    """Each array has one value a second, but for ``voiced``."""

    corpus: str
    rated: bool
    """Its scores come from listeners rather than from the recipe."""
    passages: list[Passage]
    speech: NDArray[np.float64]
    """Seconds of speech."""
    anger: NDArray[np.float64]
    """Seconds of angry speech."""
    cheer: NDArray[np.float64]
    score: NDArray[np.float64]
    """Seconds of speech times their score."""
    voiced: NDArray[np.bool_]
    """Whether a voice sounds, ``TICKS`` times a second."""
    natural: bool = False

    def spans(self, kind: str) -> list[tuple[float, float]]:
        return [(each.start, each.end) for each in self.passages if each.kind == kind]

    def window(self, window_s: int) -> NDArray[np.float64]:
        """For the window ending at each second: shares of anger and cheer, score, and speech."""
        speech, anger, cheer, score = (
            np.convolve(values, np.ones(window_s))[: len(values)]
            for values in (self.speech, self.anger, self.cheer, self.score)
        )
        # A trace of speech at a window's edge is not enough to go by.
        doubt = np.maximum(0, LEAST_SPEECH_S - speech)
        means = np.stack([anger, cheer, score + doubt * CALM_SCORE]) / (speech + doubt)
        return np.vstack([means, speech])


def dense_plan(random: Generator, kinds: dict[str, float]) -> list[Passage]:
    """Calm talk among passages of any kind: many rooms and labels for the heads to learn from."""
    drawn = [_draw(random, kinds) for _ in range(2)]
    drawn.insert(int(random.choice(3, p=[0.7, 0.15, 0.15])), "calm")
    edges = np.cumsum([0, *random.uniform(9, 15, 3) * (2.2 if random.random() < 0.1 else 1)])
    return [Passage(kind, *edges[i : i + 2].tolist()) for i, kind in enumerate(drawn)]


def incident_plan(random: Generator, kinds: dict[str, float]) -> list[Passage]:
    """Calm talk, and then something."""
    start = random.uniform(25, 40)
    end = start + random.uniform(20, 28)
    return [Passage("calm", 0, start), Passage(_draw(random, kinds), start, end)]


def row_plan(random: Generator, kinds: dict[str, float]) -> list[Passage]:
    """Just enough calm for the encoder's context, and then a row."""
    return [Passage("calm", 0, LEAD_S), Passage("anger", LEAD_S, LEAD_S + ROW_S)]


def _draw(random: Generator, kinds: dict[str, float]) -> str:
    return str(random.choice(list(kinds), p=np.array([*kinds.values()]) / sum(kinds.values())))


class Composer:
    def __init__(self, material: Material) -> None:
        self._material = material
        self._lines: dict[tuple[str, str, str], list[Recording]] = defaultdict(list)
        for each in material.utterances + material.talk:
            self._lines[*each.maker, each.mood].append(each)
        self._natural = {each.clip.corpus for each in material.talk}
        self._sounds = defaultdict(list)
        for sound in material.sounds:
            self._sounds[sound.clip.corpus].append(sound)

    def draw_kinds(self, random: Generator) -> dict[str, float]:
        """What one stream may hold, and how often. Natural talk is only ever calm."""
        natural = self._natural and random.random() < NATURAL_SHARE
        moods = {mood for *_, mood in self._lines}
        kinds = {k: share for k, share in SHARES.items() if Passage(k, 0, 0).mood in moods}
        return {"calm": 1.0} if natural else kinds

    def compose(self, random: Generator, passages: list[Passage]) -> tuple[Samples, Labels]:
        seconds = int(passages[-1].end)
        voices, others = np.zeros((2, (seconds + LONGEST_TURN_S + 3) * RATE), np.float32)
        corpus, cast = self._cast(random, passages)
        speeds = defaultdict[str, float](lambda: acoustics.draw_speed(random))
        marks = np.zeros((4, len(voices) * TICKS // RATE))
        longest_gap_s = random.uniform(0.4, 1.8)
        for passage, speakers in zip(passages, cast, strict=True):
            loudness = acoustics.gain(random.uniform(-4, 12)) if passage.start else 1
            if "sound" in passage.kind:
                self._add_sounds(random, others, passage, loudness)
            now = passage.start
            while now < passage.end and passage.kind != "sound":
                speaker = pick(random, speakers)
                line = pick(random, self._lines[corpus, speaker, passage.mood])
                # A long turn stops soon after its passage, so as not to lie over the next.
                length = min(LONGEST_TURN_S, passage.end + 2 - now) * RATE
                first = random.integers(max(1, len(line.samples) - int(length)))
                samples = acoustics.other_voice(
                    line.samples[first:][: int(length)], speeds[speaker]
                )
                samples = acoustics.level(samples) * acoustics.gain(random.uniform(-3, 3))
                samples = samples[: int(length)]
                voices[int(now * RATE) :][: len(samples)] += loudness * samples
                span = slice(int(now * TICKS), int((now + len(samples) / RATE) * TICKS))
                marks[:, span] += np.c_[
                    [1, line.mood == "anger", line.mood == "cheerful", line.score]
                ]
                now += max(0.3, len(samples) / RATE + random.uniform(-0.4, longest_gap_s))
        audio = acoustics.record(random, self._material, (voices + others)[: seconds * RATE])
        means = marks[:, : seconds * TICKS].reshape(4, seconds, TICKS).mean(axis=2)
        power = (voices[: seconds * RATE] ** 2).reshape(seconds * TICKS, -1).mean(axis=1)
        voiced = np.convolve(power > 0.03, np.ones(9), "same") > 0
        lines = self._lines[corpus, cast[0][0], passages[0].mood]
        rated = any(line.clip.score is not None for line in lines)
        speech, anger, cheer, score = means
        natural = corpus in self._natural
        return audio, Labels(corpus, rated, passages, speech, anger, cheer, score, voiced, natural)

    def _cast(self, random: Generator, passages: list[Passage]) -> tuple[str, list[list[str]]]:
        """One corpus, and each passage's speakers: the same throughout, or others each time."""
        able = defaultdict[str, dict[str, list[str]]](lambda: defaultdict(list))
        for corpus, speaker, mood in sorted(self._lines):
            able[corpus][mood].append(speaker)
        moods = {passage.mood for passage in passages}
        natural = all(passage.kind == "calm" for passage in passages) and bool(self._natural)
        corpora = [c for c in able if moods <= set(able[c]) and (c in self._natural) == natural]
        weights = np.array([1 if natural else len(able[c]["calm"]) ** 0.4 for c in corpora], float)
        weights[np.equal(corpora, "multi-cast")] *= 3
        corpus = corpora[random.choice(len(corpora), p=weights / weights.sum())]
        everyone = sorted(set.intersection(*(set(able[corpus][mood]) for mood in moods)))

        def some(speakers: list[str]) -> list[str]:
            return list(map(str, random.permutation(speakers)[: random.integers(1, 4)]))

        if everyone and random.random() > (0.6 if natural else 0.15):
            return corpus, [some(everyone)] * len(passages)
        return corpus, [some(able[corpus][passage.mood]) for passage in passages]

    def _add_sounds(
        self, random: Generator, track: Samples, passage: Passage, loudness: float
    ) -> None:
        family = pick(random, list(self._sounds.values())) if self._sounds else []
        now = passage.start if random.random() > NEAR_SILENCE_SHARE else passage.end
        while now < passage.end:
            samples = pick(random, family).samples if family else acoustics.tune(random)
            length = min(len(samples), int((passage.end - now + 1) * RATE))
            samples = acoustics.level(acoustics.excerpt(random, samples, length))
            track[int(now * RATE) :][:length] += loudness * samples
            now += length / RATE + random.uniform(0.2, 1.5)
