"""The voices, sounds and rooms that a model is built from, and their split."""

import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from escalation_monitor.detection.audio import Samples
from escalation_monitor.errors import DataError
from escalation_monitor.sources.decoding import read_file
from escalation_tools.corpora import read_corpus
from escalation_tools.corpora.files import audio_files

CALM_SCORE = -10.0
READERS = "librispeech"
SOUND_FOLDERS = ("esc10", "baby-cry", "sounds", "music")
HELD_OUT_SHARE = 0.25
HELD_OUT_ROOMS = ("meeting", "booth")


@dataclass(frozen=True, eq=False)
class Recording:
    """Decoded when first heard, since a short build hears few of them."""

    path: Path
    corpus: str
    speaker: str
    emotion: str = ""
    score: float = CALM_SCORE
    rated: bool = False
    """The score comes from listeners rather than from the recipe."""

    @cached_property
    def samples(self) -> Samples:
        """Without the silence at either end."""
        samples = read_file(self.path)
        heard = np.flatnonzero(np.abs(samples) >= 0.04 * np.abs(samples).max())
        return samples[max(0, heard[0] - 800) : heard[-1] + 1600]


@dataclass(frozen=True)
class Material:
    utterances: list[Recording]
    sounds: list[Recording]
    noises: list[Recording]
    rooms: list[Recording]

    def split(self, *, leave_out: str | None = None) -> tuple["Material", "Material"]:
        """What to learn from, and other speakers, sounds, noises and rooms to judge by.

        With ``leave_out``, that corpus's speakers are the only acted voices held out.
        """

        def is_held(recording: Recording) -> bool:
            if recording.corpus == "rooms":
                return any(name in recording.speaker for name in HELD_OUT_ROOMS)
            if leave_out and recording.emotion and recording.corpus != READERS:
                return recording.corpus == leave_out
            return (recording.corpus, recording.speaker) in held

        groups = (self.utterances, self.sounds, self.noises, self.rooms)
        held: set[tuple[str, str]] = set()
        speakers = {(r.corpus, r.speaker) for group in groups for r in group}
        for corpus in {corpus for corpus, _ in speakers}:
            names = sorted((s for s in speakers if s[0] == corpus), key=_shuffled)
            held.update(names[: max(1, round(len(names) * HELD_OUT_SHARE))])
        learn, judge = (
            Material(*([r for r in group if is_held(r) == side] for group in groups))
            for side in (False, True)
        )
        return learn, judge


def _shuffled(speaker: tuple[str, str]) -> int:
    return zlib.crc32("/".join(speaker).encode())


def load_material(root: Path, anger_scores: Mapping[str, float]) -> Material:
    """Read the layout of docs/corpora.md.

    ``anger_scores`` names the acted corpora, each with the score of an angry take that no
    listener rated.
    """

    def folder(name: str) -> Path:
        if not (root / name).is_dir():
            raise DataError(f"{root} has no folder {name} (see docs/corpora.md for the layout)")
        return root / name

    def plain(name: str) -> Iterator[Recording]:
        for path in audio_files(folder(name)):
            # A reader's, an uploader's or a source recording's clips stay on one side of a split.
            parts = path.stem.split("-")
            maker = {READERS: parts[0], "baby-cry": parts[0], "esc10": "".join(parts[1:2])}
            yield Recording(path, name, maker.get(name, path.stem), "neutral" * (name == READERS))

    utterances = list(plain(READERS))
    for corpus, anger_score in anger_scores.items():
        for clip in read_corpus(corpus, folder(corpus)):
            nominal = anger_score if clip.emotion == "anger" else CALM_SCORE
            score = nominal if clip.score is None else clip.score
            rated = clip.score is not None
            utterances.append(
                Recording(clip.path, corpus, clip.speaker, clip.emotion, score, rated)
            )
    sounds = [recording for name in SOUND_FOLDERS for recording in plain(name)]
    return Material(utterances, sounds, list(plain("ambience")), list(plain("rooms")))
