"""Partitions that share no speaker and have the same mix of labels."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from escalation_monitor.errors import DataError
from escalation_tools.corpora.clips import PARTITIONS, Clip

Floats = NDArray[np.float64]

SHARES = (60.0, 20.0, 20.0)
BALANCED = ("level", "aggression", "stress", "arousal", "role", "sex")
"""Columns whose values are spread evenly, where a corpus has them."""
NEED = np.array([100.0, 10, 1])
"""What is lacking hurts most in train and least in test: with two speakers, test goes without."""


def check_partitions(clips: Sequence[Clip]) -> None:
    """Refuse a clip in two partitions, or a speaker unless the split is the makers' own."""
    seen: dict[tuple[str, str], str] = {}
    for clip in clips:
        names = [] if clip.official else [f"speaker {name!r}" for name in clip.speakers]
        for name in [f"clip {clip.path}{clip.span}", *names] if clip.partition else ():
            key = clip.corpus, name.casefold() if name in names else name
            if (first := seen.setdefault(key, clip.partition)) != clip.partition:
                raise DataError(f"{clip.corpus}: {name} is in both {first} and {clip.partition}")


def split(
    clips: Sequence[Clip],
    *,
    shares: Sequence[float] = SHARES,
    seed: int = 0,
    balance: Sequence[str] = BALANCED,
) -> list[Clip]:
    """Give a partition to each clip that has none, corpus by corpus."""
    if len(shares) != len(PARTITIONS) or not (min(shares) >= 0 and 0 < sum(shares) < np.inf):
        raise DataError("the split must be three shares for train, devel and test, as in 60/20/20")
    result = list(clips)
    for corpus in dict.fromkeys(clip.corpus for clip in clips if not clip.partition):
        places = [place for place, clip in enumerate(clips) if clip.corpus == corpus]
        members = [clips[place] for place in places]
        groups = _groups(members)
        given = {g: c.partition for g, c in zip(groups, members, strict=True) if c.partition}
        fixed = {group: PARTITIONS.index(partition) for group, partition in given.items()}
        tally = _tally(members, groups, balance)
        chosen = _assign(tally, fixed, np.array(shares), seed, NEED)
        for place, clip, group in zip(places, members, groups, strict=True):
            result[place] = replace(clip, partition=clip.partition or PARTITIONS[chosen[group]])
    check_partitions(result)
    return result


def deal_folds(clips: Sequence[Clip], count: int, *, seed: int = 0) -> list[int]:
    """Each clip's fold, from 0: ``count`` folds, or one for each group of linked speakers if fewer.

    They share no speaker, and have the same mix of corpora, labels and sexes.
    """
    groups = _groups(clips)
    shares = np.ones(min(count, max(groups) + 1))
    chosen = _assign(_tally(clips, groups, ("corpus", *BALANCED)), {}, shares, seed, shares)
    return [chosen[group] for group in groups]


def subset(clips: Sequence[Clip], limit: int, *, seed: int = 0) -> list[Clip]:
    """At most ``limit`` clips, drawn from each level in turn so that rare levels stay whole."""
    drawn: dict[str, int] = defaultdict(int)
    turns = []
    for place in np.random.default_rng(seed).permutation(len(clips)):
        drawn[clips[place].level] += 1
        turns.append((drawn[clips[place].level], place))
    return [clips[place] for place in sorted(place for _, place in sorted(turns)[:limit])]


def _groups(clips: Sequence[Clip]) -> list[int]:
    """Numbers the sets of clips that are linked by a speaker or by being one scene.

    Without speakers, a recording's clips stay together if there are recordings to go round.
    """
    leader: dict[Hashable, Hashable] = {}

    def find(node: Hashable) -> Hashable:
        while (above := leader.setdefault(node, node)) != node:
            leader[node] = leader[above]
            node = leader[node]
        return node

    by_recording = len({clip.path for clip in clips}) >= len(PARTITIONS)
    for clip in clips:
        links: list[Hashable] = [(clip.corpus, name.casefold()) for name in clip.speakers]
        for link in links or [clip.path] * by_recording:
            leader[find(link)] = find(clip.key)
    numbers: dict[Hashable, int] = {}
    return [numbers.setdefault(find(clip.key), len(numbers)) for clip in clips]


def _tally(clips: Sequence[Clip], groups: list[int], balance: Sequence[str]) -> Floats:
    """Each group's share of all clips, and of each value of each balanced column."""
    tallies: list[Floats] = []
    for values in [[""] * len(clips), *([c.value(name) for c in clips] for name in balance)]:
        kinds, codes = np.unique(values, return_inverse=True)
        if not tallies or 1 < len(kinds) <= 20:
            counts = np.zeros((max(groups) + 1, len(kinds)))
            np.add.at(counts, (np.array(groups), codes), 1)
            tallies.append(counts / counts.sum(axis=0))
    return np.hstack(tallies)


def _assign(
    tally: Floats, fixed: dict[int, int], shares: Floats, seed: int, need: Floats
) -> dict[int, int]:
    """The best of many greedy deals, each of which tops up whichever partition lags most."""
    targets = np.maximum(shares / shares.sum(), 1e-9)[:, None]
    free = [group for group in range(len(tally)) if group not in fixed]
    pain = need * (shares > 0)
    random = np.random.default_rng(seed)
    deals = []
    for _ in range(np.clip(10_000 // len(tally), 1, 300)):
        chosen, held = dict(fixed), np.zeros((len(shares), tally.shape[1]))
        for group, partition in fixed.items():
            held[partition] += tally[group]
        for group in random.permutation(free).tolist():
            growth = (2 * (held - targets) + tally[group]) / targets @ tally[group]
            lacking = pain * (held[:, 0] == 0)
            chosen[group] = int(lacking.argmax() if lacking.any() else growth.argmin())
            held[chosen[group]] += tally[group]
        cost = ((held - targets) ** 2 / targets).sum() + pain @ (held == 0).sum(axis=1)
        deals.append((cost, chosen))
    return min(deals, key=lambda deal: deal[0])[1]
