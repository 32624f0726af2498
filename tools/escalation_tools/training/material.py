"""The voices, sounds and rooms that a model is built from, and their split."""

import re
import zlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np

from escalation_monitor.detection.audio import Samples
from escalation_monitor.detection.description import CALM_SCORE
from escalation_monitor.errors import DataError
from escalation_tools.corpora import Clip, read_corpus
from escalation_tools.corpora.audio import read_clip
from escalation_tools.corpora.files import audio_files

Mood = Literal["calm", "cheerful", "anger"]
MOODS: dict[str, Mood] = {
    "anger": "anger", "happy": "cheerful", "surprise": "cheerful",
    "neutral": "calm", "bored": "calm", "sad": "calm",
}  # fmt: skip
LEVEL_SCORES = {"low": CALM_SCORE, "medium": 2.5, "high": 7.5}
LEAST_HEARD_ANGER = -7.0
"""A take acted as angry, but rated below this by its listeners, is left out."""
HELD_OUT_SHARE = 0.2
HELD_OUT_ROOMS = ("meeting", "booth")

# For each folder of train/, the part of a file's name that keeps one maker's files together.
TALK = {"librispeech": r"\d+", "speechocean": r"\d{5}", "multi-cast": r"mc_persian.*|mc_[a-z]+"}
SOUNDS = {"esc10": r"\d-\d+", "baby-cry": r"\w+", "sounds": ".*", "music": ".*"}
SOUNDS["emogator"] = r"\d+(?=-(02|13|24|28|30)-)"  # Laughter and sobs, but no anger or pain.


@dataclass(frozen=True, eq=False)
class Recording:
    """Decoded when first heard, since a short build hears few of them."""

    clip: Clip
    mood: Mood = "calm"
    score: float = CALM_SCORE

    @property
    def maker(self) -> tuple[str, str]:
        return self.clip.corpus, self.clip.speaker

    @cached_property
    def samples(self) -> Samples:
        """Without the silence at either end."""
        samples = read_clip(self.clip)
        heard = np.flatnonzero(np.abs(samples) >= 0.04 * np.abs(samples).max())
        return samples[max(0, heard[0] - 800) : heard[-1] + 1600]


@dataclass(frozen=True)
class Material:
    """Only the utterances are needed. Rooms, noises and sounds can be synthesised."""

    utterances: list[Recording]
    talk: list[Recording] = field(default_factory=list)
    """Unacted, and taken to hold no row."""
    sounds: list[Recording] = field(default_factory=list)
    noises: list[Recording] = field(default_factory=list)
    rooms: list[Recording] = field(default_factory=list)

    @property
    def groups(self) -> list[list[Recording]]:
        return [getattr(self, each.name) for each in fields(self)]

    def split(self, seed: int, *, leave_out: str | None = None) -> tuple["Material", "Material"]:
        """What to learn from, and other speakers, sounds, noises and rooms to judge by.

        With ``leave_out``, that corpus's speakers are the only labelled voices held out.
        """
        makers = {each.maker for group in self.groups[:-1] for each in group}
        angry = {each.maker for each in self.utterances if each.mood == "anger"}
        held = {r.maker for r in self.rooms if any(x in r.clip.speaker for x in HELD_OUT_ROOMS)}
        for corpus, rows in {(maker[0], maker in angry) for maker in makers}:
            kin = [maker for maker in makers if maker[0] == corpus and (maker in angry) == rows]
            kin.sort(key=lambda maker: zlib.crc32(f"{seed}/{maker}".encode()))
            if leave_out and rows:
                held.update(kin * (corpus == leave_out))
            else:
                held.update(kin[: min(len(kin) - 1, max(1, round(len(kin) * HELD_OUT_SHARE)))])
        learn, judge = (
            Material(*([r for r in group if (r.maker in held) == side] for group in self.groups))
            for side in (False, True)
        )
        return learn, judge


def acted(clips: Iterable[Clip], anger_score: float) -> Iterator[Recording]:
    """``anger_score`` is for an angry take that no listener rated."""
    for clip in clips:
        if mood := MOODS.get(clip.emotion):
            nominal = anger_score if mood == "anger" else CALM_SCORE
            score = nominal if clip.score is None else clip.score
            if mood != "anger" or score >= LEAST_HEARD_ANGER:
                yield Recording(clip, mood, score)


def labelled(clips: Iterable[Clip]) -> Iterator[Recording]:
    """A user's clips, by their level or else their score. Low ones may be named as cheerful."""
    for clip in clips:
        score = LEVEL_SCORES.get(clip.level) if clip.score is None else clip.score
        if score is not None:
            raised = clip.level != "low" if clip.level else score >= 0
            cheerful = MOODS.get(clip.emotion) == "cheerful"
            yield Recording(clip, "anger" if raised else "cheerful" if cheerful else "calm", score)


def load_material(root: Path, anger_scores: Mapping[str, float]) -> Material:
    """Read ``train/`` of docs/corpora.md. ``anger_scores`` names the acted corpora."""

    def folder(name: str) -> Path:
        if not (root / name).is_dir():
            raise DataError(f"{root} has no folder {name} (see docs/corpora.md for the layout)")
        return root / name

    def plain(patterns: Mapping[str, str]) -> list[Recording]:
        return [
            Recording(Clip(path, name, maker[0]))
            for name, pattern in patterns.items()
            for path in audio_files(folder(name))
            if (maker := re.match(pattern, path.stem))
        ]

    utterances = [
        each
        for corpus, score in anger_scores.items()
        for each in acted(read_corpus(corpus, folder(corpus)), score)
    ]
    return Material(utterances, *map(plain, (TALK, SOUNDS, {"ambience": ".*"}, {"rooms": ".*"})))
