"""Runs audio through the daemon's own windows, and caches what comes out."""

import hashlib
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs

from escalation_monitor.common.files import replacing
from escalation_monitor.detection import frontends
from escalation_monitor.detection.activity import Activity, Sound
from escalation_monitor.detection.audio import RATE, Samples, dbfs
from escalation_monitor.detection.description import ViewSettings
from escalation_monitor.detection.frontends import FrontEnd, load_frontend
from escalation_monitor.detection.heads.idw import Matrix
from escalation_monitor.detection.windows import Windows, wanted_by
from escalation_tools.features.codekey import code_key

CACHE = platformdirs.user_cache_path("escalation-monitor") / "build"

Features = dict[str, Matrix]
"""For each view, (seconds, features), with NaN in the seconds that were quiet; and ``dbfs``."""


class FeatureCache:
    """``files`` gives the path of each file that a front end's ``settings`` name."""

    def __init__(
        self, settings: Mapping[str, Mapping[str, Any]], files: Mapping[str, Path], folder: Path
    ) -> None:
        self._folder = folder
        self.front_ends: dict[str, FrontEnd] = {}
        self._versions = {}
        for name, each in settings.items():
            file = files.get(each.get("file", ""))
            self.front_ends[name] = load_frontend(each, file.parent if file else folder)
            smile = ["opensmile"] * (each["kind"] == "compare")
            code = code_key(f"{__name__}:_describe", f"{frontends.__name__}.{each['kind']}", *smile)
            weights = hashlib.sha256(file.read_bytes() if file else b"").hexdigest()
            self._versions[name] = repr((code, dict(each), weights))
        folder.mkdir(parents=True, exist_ok=True)

    def hear(self, audio: Samples, views: Sequence[ViewSettings]) -> Features:
        audio = audio[: len(audio) // RATE * RATE]
        features: Features = {"dbfs": np.array([dbfs(hop) for hop in audio.reshape(-1, RATE)])}
        sound = hashlib.sha256(audio.tobytes()).digest()
        for name, version in self._versions.items():
            # Views of one front end and window have the same features, so the first serves all.
            firsts = {view.window_s: view for view in views[::-1] if view.front_end == name}
            own = list(firsts.values())[::-1]
            shape = repr([(view.name, view.window_s, view.features) for view in own])
            key = hashlib.sha256(sound + (version + shape).encode()).hexdigest()
            if not (path := self._folder / f"{key}.npz").exists():
                with replacing(path, durable=False) as draft:
                    np.savez(draft, allow_pickle=False, **_describe(self.front_ends, own, audio))
            with np.load(path) as file:
                rows = {view.window_s: file[view.name] for view in own}
            features |= {v.name: rows[v.window_s] for v in views if v.front_end == name}
        return features


def _describe(
    front_ends: Mapping[str, FrontEnd], views: Sequence[ViewSettings], audio: Samples
) -> Features:
    hops, activity = audio.reshape(-1, RATE), Activity()
    rows = {v.name: np.full((len(hops), len(v.features)), np.nan, np.float32) for v in views}
    with closing(Windows(front_ends, wanted_by(views, front_ends))) as windows:
        for second, hop in enumerate(hops):
            if activity.sort(hop, dbfs(hop)) is not Sound.ACTIVE:
                windows.skip()
                continue
            windows.push(hop)
            for view in views:
                rows[view.name][second] = windows.vector(view.front_end, view.window_s)
    return dict(rows)
