"""Scores predictions as the protocols make them, and notes whatever could not be done."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from escalation_monitor.messages import LEVELS
from escalation_tools.corpora.clips import Clip
from escalation_tools.experiments import metrics
from escalation_tools.experiments.metrics import Array
from escalation_tools.experiments.recipe import Recipe
from escalation_tools.experiments.results import Cell, Figure, Findings, Result
from escalation_tools.sheets import column_name

FEW_SPEAKERS = 5


def labelled(clips: Sequence[Clip], recipe: Recipe, *partitions: str) -> list[Clip]:
    """Those of ``partitions`` that have the kind of label that the protocol learns."""
    return [c for c in clips if c.partition in partitions and _truth(c, recipe) is not None]


def truths(clips: Sequence[Clip], recipe: Recipe) -> Array:
    """Scores, or levels as 0, 1 and 2."""
    return np.array([_truth(clip, recipe) for clip in clips])


def _truth(clip: Clip, recipe: Recipe) -> float | None:
    if recipe.protocol == "gosztolya":
        return clip.score
    return LEVELS.index(clip.level) if clip.level else None


@dataclass
class Ledger:
    findings: Findings
    predictions: dict[tuple[str, str], dict[Clip, float]] = field(default_factory=dict)
    """By result, and by what it was tested on."""

    @property
    def recipe(self) -> Recipe:
        return self.findings.recipe

    def skip(self, what: str, why: str) -> None:
        if (line := f"{what}: {why}") not in self.findings.not_run:
            self.findings.not_run.append(line)

    def note(self, line: str) -> None:
        if line not in self.findings.notes:
            self.findings.notes.append(line)

    def record(self, result: Result, on: str, clips: Sequence[Clip], predicted: Array) -> None:
        """Keep all the predictions; score those with labels, and their subgroups if a test."""
        guesses = dict(zip(clips, predicted.tolist(), strict=True))
        self.predictions[result.id, on] = guesses
        known = [clip for clip in clips if _truth(clip, self.recipe) is not None]
        corpora = " + ".join(dict.fromkeys(clip.corpus for clip in clips))
        place = corpora if on == corpora else f"{corpora} ({on})"
        if not known:
            self.skip(f"Figures on {place}", "it has no labels, so only predictions are written")
            return
        groups = [("", known), *([] if on == "devel" else self._subgroups(known, place))]
        for subgroup, members in groups:
            address = f"{on}/{subgroup}" if subgroup else on
            cell = self._score(address, members, np.array([guesses[clip] for clip in members]))
            result.cells.append(cell)
            if cell.resampled == "clip":
                self.note(
                    f"Intervals on {place} resample clips, for want of two named speakers or "
                    "casts, and so are too narrow."
                )
            elif cell.units < FEW_SPEAKERS:
                self.note(
                    f"Some intervals on {place} rest on fewer than {FEW_SPEAKERS} speakers, and "
                    "so are too narrow."
                )
            for entry in self.recipe.published:
                if (entry.result, entry.on) == (result.id, address):
                    for name in entry.figures.keys() & cell.figures.keys():
                        cell.figures[name].published = entry.figures[name]

    def _subgroups(self, clips: list[Clip], place: str) -> Iterator[tuple[str, list[Clip]]]:
        def plain(text: str) -> str:
            return re.sub(r"[\s_-]", "", text.casefold())

        alone = [c for c in clips if plain(c.value("overlap")) not in ("yes", "y", "true", "1")]
        for column, values in self.recipe.subgroups.items():
            told = [plain(clip.value(column_name(column))) for clip in alone]
            if not any(told):
                self.skip(f"Subgroups by {column} on {place}", f"it does not tell {column}")
                continue
            for value in values:
                if members := [c for c, t in zip(alone, told, strict=True) if t == plain(value)]:
                    yield value, members
                else:
                    self.skip(f"Subgroups by {column} on {place}", f"no clip is marked {value}")

    def _score(self, on: str, clips: list[Clip], predicted: Array) -> Cell:
        truth = truths(clips, self.recipe)
        if self.recipe.protocol == "gosztolya":
            terms, measure, size = metrics.score_terms(truth, predicted), metrics.score_figures, 2
        else:
            terms, measure, size = metrics.level_terms(truth, predicted), metrics.level_figures, 3
        casts = [(c.corpus, frozenset(name.casefold() for name in c.speakers)) for c in clips]
        numbers = {cast: number for number, cast in enumerate(dict.fromkeys(casts))}
        by_speaker = len(numbers) > 1 and all(speakers for _, speakers in casts)
        groups = [numbers[cast] for cast in casts] if by_speaker else range(len(clips))
        intervals = metrics.bootstrap(terms, groups, measure, seed=self.recipe.seed)
        sums = terms.sum(axis=0)
        figures = {
            name: Figure(*(_rounded(x) for x in (float(value), *intervals.get(name, ()))))
            for name, value in measure(sums).items()
        }
        return Cell(
            on=on,
            clips=len(clips),
            resampled="speaker" if by_speaker else "clip",
            units=max(groups) + 1,
            figures=figures,
            confusion=sums[: size**2].reshape(size, size).astype(int).tolist(),
        )


def _rounded(value: float) -> float | None:
    return round(value, 4) if math.isfinite(value) else None
