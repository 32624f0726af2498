"""What a recording's messages come to: its alerts and warnings, as a table or as labels."""

import math
from array import array
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from escalation_monitor.common.text import printable
from escalation_monitor.messages import Alert, CoreMessage, Reading
from escalation_monitor.sources.decoding import player_time


class Span(NamedTuple):
    start: float
    end: float
    text: str


@dataclass
class Summary:
    source: str
    scores: "array[float]" = field(default_factory=lambda: array("f"))
    """One a second, and NaN where it could not tell."""
    alerts: list[tuple[float, Alert]] = field(default_factory=list)
    """When each started, and its end."""
    warnings: dict[str, None] = field(default_factory=dict)
    _start: float = 0

    def add(self, message: CoreMessage) -> None:
        if isinstance(message, Reading):
            self.scores.append(math.nan if message.score is None else message.score)
        elif not isinstance(message, Alert):
            self.warnings |= {message.reason: None} if message.reason else {}
        elif message.event == "start":
            self._start = message.t
        elif message.event == "end":
            self.alerts.append((self._start, message))

    def headline(self) -> str:
        count, deaf_s = len(self.alerts), sum(map(math.isnan, self.scores))
        facts = [f"{count or 'no'} alert{'s' * (count != 1)} in {player_time(len(self.scores))}"]
        if not count and deaf_s < len(self.scores):
            facts += [f"highest score {max(filter(math.isfinite, self.scores)):+.1f}"]
        facts += [f"no usable signal for {player_time(deaf_s)}"] if deaf_s else []
        return f"{printable(self.source)}: {', '.join(facts)}"

    def table(self) -> Iterator[str]:
        yield self.headline()
        if self.alerts:
            yield "     start       end  level    peak"
        for start, end in self.alerts:
            times = f"{player_time(start):>8}  {player_time(end.t):>8}"
            yield f"  {times}  {end.level:<6}  {end.score:+5.1f}"
        yield from (f"  note: {warning}" for warning in self.warnings)

    def spans(self) -> list[Span]:
        return [Span(start, end.t, f"{end.level} {end.score:+.1f}") for start, end in self.alerts]


def audacity_lines(spans: Iterable[Span]) -> Iterator[str]:
    """A label track, as Audacity's File > Import > Labels reads it."""
    return (f"{start:.6f}\t{end:.6f}\t{printable(text)}" for start, end, text in spans)
