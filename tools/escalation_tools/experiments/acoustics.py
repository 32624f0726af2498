"""Pitch and intensity by level, as in Lefter et al.'s Figures 3 and 4."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from escalation_monitor.messages import LEVELS
from escalation_tools.corpora.clips import Clip
from escalation_tools.features.table import Features

# ComParE computes the functionals of F0 over voiced frames alone, as the paper asks.
FUNCTIONALS = ("F0final_sma_amean", "F0final_sma_stddev", "pcm_RMSenergy_sma_rqmean")


@dataclass(frozen=True)
class Voice:
    clip: Clip
    f0_hz: float
    """0 if nothing was voiced."""
    f0_deviation_hz: float
    dbfs: float


def measure(clips: Sequence[Clip], compare: Features) -> dict[tuple[str, str], list[Voice]]:
    """By corpus and level."""
    positions = [compare.names.index(name) for name in FUNCTIONALS]
    corpora = dict.fromkeys(clip.corpus for clip in clips)
    voices: dict[tuple[str, str], list[Voice]] = {(c, x): [] for c in corpora for x in LEVELS}
    for clip in clips:
        if clip.level and clip.key in compare.vectors:
            f0, deviation, rms = compare.vectors[clip.key][positions].tolist()
            voice = Voice(clip, f0, deviation, 20 * math.log10(max(rms, 1e-6)))
            voices[clip.corpus, clip.level].append(voice)
    return {key: members for key, members in voices.items() if members}


def typical(voices: Sequence[Voice]) -> Voice:
    """The clip of middling pitch; among men if there are any, as the paper shows."""
    pool = [voice for voice in voices if voice.f0_hz] or voices
    pool = [voice for voice in pool if voice.clip.sex == "male"] or pool
    return sorted(pool, key=lambda voice: voice.f0_hz)[len(pool) // 2]


def summarise(voices: dict[tuple[str, str], list[Voice]]) -> list[dict[str, Any]]:
    rows = []
    for (corpus, level), members in voices.items():
        row: dict[str, Any] = {"corpus": corpus, "level": level, "clips": len(members)}
        for name in ("f0_hz", "dbfs"):
            values = [value for voice in members if (value := getattr(voice, name))]
            for label, statistic in (("median", np.median), ("deviation", np.std)):
                row[f"{name}_{label}"] = round(float(statistic(values)), 1) if values else None
        rows.append(row)
    return rows
