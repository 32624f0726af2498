"""From a corpus's own ratings to levels, and from people to scenes."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

import msgspec

from escalation_monitor.errors import DataError
from escalation_monitor.messages import LEVELS
from escalation_tools.corpora.clips import Clip
from escalation_tools.sheets import parse_number
from escalation_tools.sheets.reader import column_name


class Rating(msgspec.Struct, forbid_unknown_fields=True, frozen=True):
    column: str
    scale: tuple[float, float]

    def read(self, clip: Clip) -> float | None:
        if not (text := clip.value(column_name(self.column))):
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


class Mapping(Rating, frozen=True):
    """Cuts one rating into levels. Where ``only_if`` fails, the level is low whatever it is."""

    medium_from: float
    high_from: float
    only_if: Condition | None = None

    def __post_init__(self) -> None:
        if self.medium_from > self.high_from:
            raise ValueError("medium_from must not be above high_from")

    def level(self, clip: Clip) -> str:
        value = self.read(clip)
        if self.only_if:
            if (condition := self.only_if.read(clip)) is None:
                return ""
            if condition >= self.only_if.below:
                return "low"
        if value is None:
            return ""
        return LEVELS[(value >= self.medium_from) + (value >= self.high_from)]

    def apply(self, clips: Sequence[Clip]) -> list[Clip]:
        for rating in filter(None, (self, self.only_if)):
            if all(rating.read(clip) is None for clip in clips):
                raise DataError(f"{clips[0].corpus} has no ratings in a column {rating.column!r}")
        return [replace(clip, level=self.level(clip)) for clip in clips]


def scenes(clips: Sequence[Clip]) -> list[Clip]:
    """One clip for each stretch of audio. Where several people are rated, the highest counts."""
    rows = defaultdict(list)
    for clip in clips:
        rows[clip.corpus, clip.key].append(clip)
    return [people[0] if len(people) == 1 else _scene(people) for people in rows.values()]


def _scene(people: list[Clip]) -> Clip:
    def join(values: Iterable[str]) -> str:
        return "+".join(sorted(set(values) - {""}))

    return replace(
        people[0],
        speaker=join(name for person in people for name in person.speakers),
        partition=max(person.partition for person in people),
        score=max((person.score for person in people if person.score is not None), default=None),
        level=max((person.level for person in people), key=("", *LEVELS).index),
        sex=join(person.sex for person in people),
        extras={name: join(person.value(name) for person in people) for name in people[0].extras},
    )
