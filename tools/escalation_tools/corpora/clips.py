"""A labelled piece of a recording."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from escalation_monitor.messages import LEVELS

PARTITIONS = ("train", "devel", "test")
MEDIUM_FROM, HIGH_FROM = 0.0, 5.0


@dataclass(frozen=True)
class Clip:
    """Whatever a corpus does not tell is None, or empty text."""

    path: Path
    corpus: str
    speaker: str = ""
    """Several are joined by "+"."""
    partition: str = ""
    score: float | None = None
    """Conflict, from -10 to 10."""
    level: str = ""
    start: float | None = None
    end: float | None = None
    emotion: str = ""
    sex: str = ""
    official: bool = False
    """The partition is the makers' own, and stands even if it shares speakers with another."""
    extras: Mapping[str, str] = field(default_factory=dict, hash=False)
    """A sheet's other columns: original ratings, roles and so on."""

    @property
    def speakers(self) -> list[str]:
        return [name for part in self.speaker.split("+") if (name := part.strip())]

    @property
    def span(self) -> str:
        """Its times, as a suffix for names. Empty for a whole file."""
        if self.start is None and self.end is None:
            return ""
        return f"#{self.start or 0:.10g}-{'' if self.end is None else f'{self.end:.10g}'}"

    @property
    def key(self) -> tuple[Path, str]:
        """Tells one stretch of audio from another."""
        return self.path, self.span

    def value(self, column: str) -> str:
        """The text in one of its manifest's columns."""
        own = getattr(self, column) if column in self.__dataclass_fields__ else None
        return self.extras.get(column, "" if own is None else str(own))


def level_of(score: float) -> str:
    return LEVELS[(score >= MEDIUM_FROM) + (score >= HIGH_FROM)]
