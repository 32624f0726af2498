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
from escalation_tools.training import acoustics
from escalation_tools.training.acoustics import pick
from escalation_tools.training.material import READERS, Material, Recording

MOODS = {
    "anger": "anger", "happy": "cheerful", "surprise": "cheerful",
    "neutral": "calm", "bored": "calm", "sad": "calm",
}  # fmt: skip
SHARES = {"anger": 0.38, "cheerful": 0.3, "calm": 0.08, "sound": 0.12, "talk+sound": 0.12}
NEAR_SILENCE_SHARE = 0.2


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
    """Each array has one value a second."""

    rated: bool
    """Its scores come from listeners rather than from the recipe."""
    passages: list[Passage]
    speech: NDArray[np.float64]
    """Seconds of speech."""
    anger: NDArray[np.float64]
    """Seconds of speech acted as angry."""
    score: NDArray[np.float64]
    """Seconds of speech times their score."""


def dense_plan(random: Generator) -> list[Passage]:
    """Two passages of any kind: many rooms and many labels for the heads to learn from."""
    first, second = random.uniform(6, 12, 2) * (3.2 if random.random() < 0.15 else 1)
    return [
        Passage(_draw_kind(random), 0, first),
        Passage("calm" if random.random() < 0.5 else _draw_kind(random), first, first + second),
    ]


def incident_plan(random: Generator) -> list[Passage]:
    """Calm talk, something, and calm again. Now and then the something is under way at once."""
    start = random.uniform(25, 45) * (random.random() > 0.1)
    end = start + random.uniform(18, 28)
    passages = [Passage(_draw_kind(random), start, end), Passage("calm", end, end + 8)]
    return [Passage("calm", 0, start), *passages] if start else passages


def _draw_kind(random: Generator) -> str:
    return str(random.choice(list(SHARES), p=list(SHARES.values())))


class Composer:
    def __init__(self, material: Material) -> None:
        self._material = material
        self._lines: dict[tuple[str, str, str], list[Recording]] = defaultdict(list)
        for utterance in material.utterances:
            if mood := MOODS.get(utterance.emotion):
                self._lines[utterance.corpus, utterance.speaker, mood].append(utterance)
        self._sounds = defaultdict(list)
        for sound in material.sounds:
            self._sounds[sound.corpus, sound.path.parent.name].append(sound)

    def compose(self, random: Generator, passages: list[Passage]) -> tuple[Samples, Labels]:
        seconds = int(passages[-1].end)
        track = np.zeros((seconds + 45) * RATE, np.float32)
        corpus, speakers = self._cast(random, {p.mood for p in passages})
        speeds = {speaker: acoustics.draw_speed(random) for speaker in speakers}
        marks = np.zeros((3, len(track) // 160))
        longest_gap_s = random.uniform(0.4, 2)
        for passage in passages:
            loudness = acoustics.gain(random.uniform(-4, 10)) if passage.start else 1
            if "sound" in passage.kind:
                self._add_sounds(random, track, passage, loudness)
            now = passage.start
            while now < passage.end and passage.kind != "sound":
                speaker = pick(random, speakers)
                line = pick(random, self._lines[corpus, speaker, passage.mood])
                samples = acoustics.other_voice(line.samples[: 12 * RATE], speeds[speaker])
                samples = acoustics.level(samples) * acoustics.gain(random.uniform(-3, 3))
                track[int(now * RATE) :][: len(samples)] += loudness * samples
                span = slice(int(now * 100), int(now * 100) + len(samples) // 160)
                marks[:, span] += np.array([[1], [passage.kind == "anger"], [line.score]])
                now += max(0.3, len(samples) / RATE + random.uniform(-0.4, longest_gap_s))
        audio = acoustics.record(random, self._material, track[: seconds * RATE])
        speech, anger, score = marks[:, : seconds * 100].reshape(3, seconds, 100).mean(axis=2)
        rated = any(line.rated for line in self._lines[corpus, speakers[0], passages[0].mood])
        return audio, Labels(rated, passages, speech, anger, score)

    def _cast(self, random: Generator, moods: set[str]) -> tuple[str, list[str]]:
        able = defaultdict(list)
        for corpus, speaker in sorted({key[:2] for key in self._lines}):
            if all((corpus, speaker, mood) in self._lines for mood in moods):
                able[corpus].append(speaker)
        corpora = list(able)
        weights = np.sqrt([len(able[corpus]) * (1 + 2 * (corpus == READERS)) for corpus in corpora])
        corpus = corpora[random.choice(len(corpora), p=weights / weights.sum())]
        return corpus, random.permutation(able[corpus])[: random.integers(1, 4)].tolist()

    def _add_sounds(
        self, random: Generator, track: Samples, passage: Passage, loudness: float
    ) -> None:
        family = pick(random, list(self._sounds.values()))
        now = passage.start if random.random() > NEAR_SILENCE_SHARE else passage.end
        while now < passage.end:
            samples = pick(random, family).samples
            length = min(len(samples), int((passage.end - now + 1) * RATE))
            samples = acoustics.level(acoustics.excerpt(random, samples, length))
            track[int(now * RATE) :][:length] += loudness * samples
            now += length / RATE + random.uniform(0.2, 1.5)
