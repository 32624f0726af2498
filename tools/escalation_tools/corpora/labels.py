"""From a corpus's own ratings to levels, and from people to scenes."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

import msgspec

from escalation_monitor.errors import DataError
from escalation_monitor.messages import LEVELS
from escalation_tools.corpora.clips import Clip
from escalation_tools.corpora.columns import level_named
from escalation_tools.corpora.files import fold
from escalation_tools.sheets import column_name, parse_number


class Rating(msgspec.Struct, forbid_unknown_fields=True, frozen=True):
    column: str
    scale: tuple[float, float]

    def read(self, clip: Clip) -> float | None:
        if not (text := label_in(clip, self.column)):
            return None
        try:
            if self.scale[0] <= (value := parse_number(text, mark=".")) <= self.scale[1]:
                return value
        except ValueError:
            pass
        demand = f"{self.column} must be from {self.scale[0]:g} to {self.scale[1]:g}"
        raise DataError(f"{clip.path}{clip.span}: {demand}, not {text!r}")


class Condition(Rating, frozen=True):
    below: float


class Mapping(msgspec.Struct, forbid_unknown_fields=True, frozen=True):
    """Makes levels of one column: by listing its labels, or by cutting its scale.

    Where ``only_if`` fails, the level is low whatever the column says.
    """

    column: str
    scale: tuple[float, float] | None = None
    medium_from: float | None = None
    high_from: float | None = None
    low: tuple[str, ...] = ()
    medium: tuple[str, ...] = ()
    high: tuple[str, ...] = ()
    only_if: Condition | None = None

    def __post_init__(self) -> None:
        labels = [fold(label) for label in self.low + self.medium + self.high]
        cuts = [cut for cut in (self.medium_from, self.high_from) if cut is not None]
        if (bool(self.scale), len(cuts)) != ((False, 0) if labels else (True, 2)):
            raise ValueError("give scale, medium_from and high_from; or low, medium and high")
        if cuts != sorted(cuts):
            raise ValueError("medium_from must not be above high_from")
        if twice := [label for label in labels if labels.count(label) > 1]:
            raise ValueError(f"{twice[0]!r} is given two levels")

    def apply(self, clips: Sequence[Clip]) -> list[Clip]:
        """A label that is not listed has a level only if it is a usual word for one."""
        for column in [self.column, *([self.only_if.column] if self.only_if else [])]:
            if not any(label_in(clip, column) for clip in clips):
                raise DataError(f"{clips[0].corpus} has no ratings in a column {column!r}")
        return [self._apply(clip) for clip in clips]

    def _apply(self, clip: Clip) -> Clip:
        level: str
        if self.scale and self.medium_from is not None and self.high_from is not None:
            value = Rating(self.column, self.scale).read(clip)
            cuts = self.medium_from, self.high_from
            level = "" if value is None else LEVELS[sum(value >= cut for cut in cuts)]
        else:
            label = label_in(clip, self.column)
            listed = (x for x in LEVELS if fold(label) in map(fold, getattr(self, x)))
            level = next(listed, level_named(label))
        if self.only_if:
            condition = self.only_if.read(clip)
            level = "" if condition is None else level if condition < self.only_if.below else "low"
        return replace(clip, level=level)


def label_in(clip: Clip, column: str) -> str:
    """The text in a column. A clip's label is kept apart only if it is not itself a level."""
    name = column_name(column)
    if name not in clip.extras and name in ("label", "level", "escalation"):
        return clip.extras.get("label") or clip.level
    return clip.value(name)


def scenes(clips: Sequence[Clip]) -> list[Clip]:
    """One clip for each stretch of audio. Where several people are rated, the highest counts."""
    rows = defaultdict(list)
    for clip in clips:
        rows[clip.corpus, clip.key].append(clip)
    return [people[0] if len(people) == 1 else _scene(people) for people in rows.values()]


def _scene(people: list[Clip]) -> Clip:
    def join(values: Iterable[str]) -> str:
        return "+".join(sorted(set(values) - {""}))

    names = dict.fromkeys(name for person in people for name in person.extras)
    return replace(
        people[0],
        speaker=join(name for person in people for name in person.speakers),
        partition=max(person.partition for person in people),
        score=max((person.score for person in people if person.score is not None), default=None),
        level=max((person.level for person in people), key=("", *LEVELS).index),
        sex=join(person.sex for person in people),
        extras={name: join(person.value(name) for person in people) for name in names},
    )
