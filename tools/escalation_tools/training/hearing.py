"""Runs composed streams through the daemon's own windows, and caches what comes out."""

import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from tqdm import trange

from escalation_monitor.detection.activity import Activity, Sound
from escalation_monitor.detection.audio import RATE, Samples, dbfs
from escalation_monitor.detection.description import CALM_SCORE, ViewSettings
from escalation_monitor.detection.frontends import FrontEnd
from escalation_monitor.detection.heads.idw import Matrix
from escalation_monitor.detection.windows import Windows
from escalation_tools.training.streams import Composer, Labels, Passage


@dataclass(frozen=True)
class Heard:
    """One stream."""

    labels: Labels
    features: dict[str, Matrix]
    """For each view, (seconds, features), with NaN in the seconds that were quiet."""

    def window(self, window_s: int) -> NDArray[np.float64]:
        """For the window ending at each second: shares of anger and cheer, score, and speech."""
        labels = self.labels
        cheer = np.zeros(len(labels.speech))
        for passage in labels.passages:
            cheer[round(passage.start) : round(passage.end)] = passage.kind == "cheerful"
        speech, anger, cheer, score = (
            np.convolve(values, np.ones(window_s))[: len(values)]
            for values in (labels.speech, labels.anger, cheer * labels.speech, labels.score)
        )
        # A trace of speech at a window's edge is not enough to go by.
        doubt = np.maximum(0, 0.8 - speech)
        means = np.stack([anger, cheer, score + doubt * CALM_SCORE]) / (speech + doubt)
        return np.vstack([means, speech])


class Listener:
    """``versions`` tells each front end from any other that may have filled the ``cache``."""

    def __init__(
        self,
        front_ends: Mapping[str, FrontEnd],
        versions: Mapping[str, str],
        views: Sequence[ViewSettings],
        cache: Path,
    ) -> None:
        self._front_ends, self._versions, self._cache = front_ends, versions, cache
        self._views = {name: [v for v in views if v.front_end == name] for name in front_ends}
        self._wanted = {}
        for name, front_end in front_ends.items():
            positions = {feature: i for i, feature in enumerate(front_end.names)}
            self._wanted[name] = {
                view.window_s: [positions[feature] for feature in view.features]
                for view in self._views[name]
            }

    def hear_streams(
        self, composer: Composer, plan: Callable[[Generator], list[Passage]], count: int, seed: int
    ) -> Iterator[Heard]:
        for number in trange(count, desc="Hearing streams", disable=None):
            random = np.random.default_rng([seed, number])
            audio, labels = composer.compose(random, plan(random))
            yield Heard(labels, self.hear(audio))

    def hear(self, audio: Samples) -> dict[str, Matrix]:
        features: dict[str, Matrix] = {}
        for name, wanted in self._wanted.items():
            key = hashlib.sha256(audio.tobytes() + repr((self._versions[name], wanted)).encode())
            path = self._cache / f"{key.hexdigest()}.npz"
            if not path.exists():
                draft = path.with_suffix(".draft.npz")
                np.savez(draft, allow_pickle=False, **self._describe(name, audio))
                draft.replace(path)
            with np.load(path) as file:
                features |= dict(file)
        return features

    def _describe(self, name: str, audio: Samples) -> dict[str, Matrix]:
        hops, views, activity = audio.reshape(-1, RATE), self._views[name], Activity()
        rows = {v.name: np.full((len(hops), len(v.features)), np.nan, np.float32) for v in views}
        with closing(Windows(self._front_ends, {name: self._wanted[name]})) as windows:
            for second, hop in enumerate(hops):
                if activity.sort(hop, dbfs(hop)) is not Sound.ACTIVE:
                    windows.skip()
                    continue
                windows.push(hop)
                for view in views:
                    rows[view.name][second] = windows.vector(name, view.window_s)
        return dict(rows)
