"""The figures for one model on the scenes."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from statistics import median

import numpy as np

from escalation_monitor.detection.alarm import replay
from escalation_monitor.detection.description import FusionSettings
from escalation_monitor.detection.heads.idw import Matrix
from escalation_monitor.messages import SENSITIVITIES
from escalation_tools.benchmarks.scenes import SCENE_S, Scene
from escalation_tools.evaluation.events import LATE_S, TAIL_S
from escalation_tools.training.scoring import Scored, Weighing

SHOUTED = ("ravdess", "tess")
ORDINARY = ("anger", "calm", "reading", "talk")
"""The kinds in which an alert, outside a row, counts as false."""
SHIFTS = np.arange(-8, 8.1, 0.25)
FALSE_ALERTS_PER_HOUR = (0.15, 0.5, 1.0)
SHARES = {"cheerful": 0.04, "sound": 0.02}
"""Of such scenes, that may alert; or as many as do at the model's own thresholds."""
HEADING = (
    "| Rows caught | Shouted rows caught | Their median delay | False alerts an hour "
    "| On natural talk alone | Cheerful scenes | Noisy scenes | Not ended |\n"
    "|---|--:|--:|--:|--:|--:|--:|--:|--:|"
)

Scenes = Sequence[tuple[Scene, Scored]]


@dataclass
class Card:
    """Each counter is keyed by a kind of scene and a corpus."""

    scenes: Counter[tuple[str, str]] = field(default_factory=Counter)
    seconds: Counter[tuple[str, str]] = field(default_factory=Counter)
    caught: Counter[tuple[str, str]] = field(default_factory=Counter)
    false: Counter[tuple[str, str]] = field(default_factory=Counter)
    shouted_delays: list[float] = field(default_factory=list)
    not_ended: int = 0

    def add(
        self, scene: Scene, scores: Iterable[float], settings: FusionSettings, threshold: float = 0
    ) -> None:
        key, alerts = (scene.kind, scene.source), replay(scores, settings, threshold)
        first, last = _row(scene)
        hits = [x for x in alerts if first <= x.start <= min(last, scene.end + LATE_S)]
        false = sum(not first <= alert.start <= last for alert in alerts)
        self.scenes[key] += 1
        self.seconds[key] += _ordinary_s(scene)
        self.caught[key] += bool(hits)
        self.false[key] += false if scene.kind in ORDINARY else bool(false)
        self.not_ended += bool(hits) and hits[0].end is None
        self.shouted_delays += [x.start - first for x in hits[:1] if scene.source in SHOUTED]

    def rate(self, *kinds: str, per: str = "seconds") -> float:
        """False alerts in scenes of these kinds, for each of their ``seconds`` or ``scenes``."""
        keys = [key for key in self.scenes if key[0] in kinds]
        total: int = sum(getattr(self, per)[key] for key in keys)
        return sum(self.false[key] for key in keys) / max(1, total)

    def __str__(self) -> str:
        def share(counter: Counter[tuple[str, str]], kind: str, *corpora: str) -> str:
            keys = [k for k in self.scenes if k[0] == kind and (not corpora or k[1] in corpora)]
            return f"{sum(counter[k] for k in keys)} of {sum(self.scenes[k] for k in keys)}"

        def rate(*kinds: str) -> str:
            keys = [key for key in self.scenes if key[0] in kinds]
            alerts, seconds = (sum(each[k] for k in keys) for each in (self.false, self.seconds))
            return f"{3600 * self.rate(*kinds):.2f} ({alerts} in {seconds / 3600:.1f} h)"

        delay = f"{median(self.shouted_delays):.1f} s" if self.shouted_delays else "-"
        cells = [share(self.caught, "anger"), share(self.caught, "anger", *SHOUTED), delay]
        cells += [rate(*ORDINARY), rate("talk")]
        cells += [share(self.false, "cheerful"), share(self.false, "sound"), str(self.not_ended)]
        return " | ".join(cells)


def _row(scene: Scene) -> tuple[float, float]:
    """From when to when an alert is not false."""
    return (scene.start, scene.end + TAIL_S) if scene.kind == "anger" else (0, 0)


def _ordinary_s(scene: Scene) -> int:
    first, last = _row(scene)
    return round(scene.end if scene.kind == "talk" else SCENE_S - (last - first))


class Search:
    """The best pair of thresholds for some of the scenes, judged by each scene's peaks."""

    def __init__(self, scenes: Sequence[Scene], tracks: Sequence[Matrix]) -> None:
        self._kinds = np.array([scene.kind for scene in scenes])
        self._seconds = np.array([_ordinary_s(scene) for scene in scenes])
        peaks = []
        for scene, both in zip(scenes, tracks, strict=True):
            scores = np.minimum(both[:, 0], both[:, 1] - SHIFTS[:, None])
            seconds, (first, last) = np.arange(len(both)) + 1, _row(scene)
            inside = (first <= seconds) & (seconds <= last)
            parts = inside & (seconds <= scene.end + LATE_S), ~inside
            peaks.append([scores.max(axis=1, where=part, initial=-np.inf) for part in parts])
        self._in_row, self._outside = np.array(peaks).swapaxes(0, 1)

    def best(
        self, chosen: Sequence[bool], per_hour: float, shares: Mapping[str, float]
    ) -> tuple[float, float]:
        """Thresholds for heat and harshness that catch most, within each limit on false alerts."""
        ordinary = np.isin(self._kinds, ORDINARY) & chosen
        limits = [(ordinary, per_hour * self._seconds[ordinary].sum() / 3600)]
        for kind, share in shares.items():
            limits.append((rows := (self._kinds == kind) & chosen, share * rows.sum()))
        lowest = np.full(len(SHIFTS), SHIFTS[0])
        for rows, allowed in limits:
            if rows.sum() > allowed:
                lowest = np.maximum(
                    lowest, np.sort(self._outside[rows], 0)[-int(allowed + 1e-6) - 1]
                )
        caught = (self._in_row[np.array(chosen)] > lowest).sum(axis=0)
        # Of equals, the one nearest to the model's own.
        k = np.lexsort([np.abs(SHIFTS), -caught])[0]
        return float(lowest[k] + 0.01), float(lowest[k] + 0.01 + SHIFTS[k])


def report(weighing: Weighing, heard: Scenes) -> None:
    settings, cards = weighing.settings, [Card() for _ in SENSITIVITIES]
    print(f"| Sensitivity {HEADING}")
    for step, threshold, card in zip(SENSITIVITIES, settings.thresholds, cards, strict=True):
        for scene, scored in heard:
            card.add(scene, weighing.scores(scored, threshold), settings, threshold)
        print(f"| {step} | {card} |")

    scenes, tracks = [scene for scene, _ in heard], [weighing.tracks(each) for _, each in heard]
    search, apart, usual = Search(scenes, tracks), Card(), cards[len(cards) // 2]
    shares = {kind: max(x, usual.rate(kind, per="scenes")) for kind, x in SHARES.items()}
    print(f"\n| Thresholds {HEADING}")
    for per_hour in FALSE_ALERTS_PER_HOUR:
        card, shifts = Card(), search.best([True] * len(scenes), per_hour, shares)
        for scene, both in zip(scenes, tracks, strict=True):
            card.add(scene, (both - shifts).min(axis=1).tolist(), settings)
        print(f"| Best for {per_hour:g} an hour: {shifts[0]:+.1f}, {shifts[1]:+.1f} | {card} |")
    own_rate = max(FALSE_ALERTS_PER_HOUR[0], 3600 * usual.rate(*ORDINARY))
    for corpus in {scene.source for scene in scenes}:
        shifts = search.best([scene.source != corpus for scene in scenes], own_rate, shares)
        for scene, both in zip(scenes, tracks, strict=True):
            if scene.source == corpus:
                apart.add(scene, (both - shifts).min(axis=1).tolist(), settings)
    print(f"| Best for {own_rate:.2f} an hour, each corpus left out in turn | {apart} |")

    print("\n| Kind | Corpus | Scenes | Minutes | Caught | Left out | False alerts | Left out |")
    print("|---|---" + "|--:" * 6 + "|")
    for key in sorted(usual.scenes):
        counts = (getattr(c, name)[key] for name, c in product(("caught", "false"), (usual, apart)))
        print("", *key, usual.scenes[key], usual.seconds[key] // 60, *counts, "", sep=" | ")
