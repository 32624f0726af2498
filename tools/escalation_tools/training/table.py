"""The labelled windows that one view's heads learn from."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from escalation_monitor.detection.description import ViewSettings
from escalation_monitor.detection.heads.idw import Matrix
from escalation_tools.training.hearing import Features
from escalation_tools.training.streams import LEAST_SPEECH_S, Labels

MIXED, CALM, CHEERFUL, ANGRY = -1, 0, 1, 2
MOST_IN_CALM, LEAST_IN_MOOD = 0.1, 0.65
"""Shares of a window's speech. One that lies between them is mixed."""
LEAST_WINDOWS = 4

Whole = NDArray[np.int64]


@dataclass(frozen=True)
class Heard:
    """One composed stream."""

    labels: Labels
    features: Features


@dataclass(frozen=True)
class Table:
    """Each array has a row for each window that was not quiet."""

    features: Matrix
    moods: Whole
    scores: NDArray[np.float64]
    speech_s: NDArray[np.float64]
    streams: Whole
    passages: Whole
    labels: Sequence[Labels]
    """Of the streams."""

    def of_stream(self, name: str) -> NDArray[np.generic]:
        return np.array([getattr(each, name) for each in self.labels])[self.streams]

    def pairs(self) -> list[tuple[Whole, Whole]]:
        """The rows of each passage, with those of a plain calm passage of the same stream."""
        keys = np.column_stack([self.streams, self.passages, self.moods])
        groups: dict[tuple[int, ...], list[int]] = {}
        for row in np.flatnonzero(self.moods != MIXED):
            groups.setdefault(tuple(keys[row]), []).append(int(row))
        long = {key: np.array(rows) for key, rows in groups.items() if len(rows) >= LEAST_WINDOWS}
        calm: dict[int, Whole] = {}
        for (stream, passage, mood), rows in long.items():
            if mood == CALM and self.labels[stream].passages[passage].kind == "calm":
                calm.setdefault(stream, rows)
        paired = ((rows, calm.get(key[0], rows)) for key, rows in long.items())
        return [(rows, other) for rows, other in paired if rows is not other]


def moods_of(labels: Labels, window_s: int) -> Whole:
    anger, cheer, _, speech_s = labels.window(window_s)
    cases = [speech_s < LEAST_SPEECH_S, anger > LEAST_IN_MOOD, cheer > LEAST_IN_MOOD]
    return np.select([*cases, anger + cheer < MOST_IN_CALM], [MIXED, ANGRY, CHEERFUL, CALM], MIXED)


def tabulate(streams: Sequence[Heard], view: ViewSettings) -> Table:
    columns = []
    for number, stream in enumerate(streams):
        labels, features = stream.labels, stream.features[view.name]
        starts = [passage.start for passage in labels.passages]
        passages = np.searchsorted(starts, np.arange(len(features)) + 0.5) - 1
        moods, (*_, scores, speech_s) = (
            moods_of(labels, view.window_s),
            labels.window(view.window_s),
        )
        row = features, moods, scores, speech_s, np.full(len(features), number), passages
        columns.append([each[np.isfinite(features).all(axis=1)] for each in row])
    features, moods, scores, speech_s, numbers, passages = map(
        np.concatenate, zip(*columns, strict=True)
    )
    return Table(features, moods, scores, speech_s, numbers, passages, [s.labels for s in streams])
