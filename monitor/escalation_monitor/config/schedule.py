"""Hours of the week, such as "Mon-Fri 07:00-19:00", as the clock on the wall shows them."""

import re
import time
from collections.abc import Iterable

from escalation_monitor.errors import ConfigError

DAY = 24 * 60
WEEK = 7 * DAY
DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
GROUPS = {"weekdays": range(5), "weekends": range(5, 7), "daily": range(7), "always": range(7)}
FORM = 'write hours like "Mon-Fri 07:00-19:00", "Sat, Sun" or "22:00-06:00"'
TEXT_CHARS = 200

_TIME = r"(?<![\d:.])(?:\d{1,2}(?:[:.h]?\d\d)?(?::00)?(?: ?[ap]m|h)?|noon|midnight)"
_TOKEN = re.compile(rf"({_TIME})-({_TIME})(?![\d:])|([a-z]+)(?:-([a-z]+))?|([^ ,;:&/+.])")


class Schedule:
    """A set of minutes of the week, in local time.

    Going by the wall clock makes summer time right: 22:00-06:00 ends at six on every morning,
    whether the night had seven hours or nine.
    """

    def __init__(self, minutes: int = 0) -> None:
        self._minutes = minutes  # Bit n is the minute that starts n minutes after Monday 00:00.

    @classmethod
    def parse(cls, texts: str | Iterable[str]) -> "Schedule":
        """Hours that cross midnight belong to the day on which they start."""
        minutes = 0
        for text in [texts] if isinstance(texts, str) else texts:
            try:
                minutes |= _parse(text)
            except ValueError as error:
                raise ConfigError(f"{text[:TEXT_CHARS]!r} {error}; {FORM}") from None
        return cls(minutes)

    def holds(self, unix: float) -> bool:
        now = time.localtime(unix)
        return bool(self._minutes >> (now.tm_wday * DAY + now.tm_hour * 60 + now.tm_min) & 1)

    def texts(self) -> list[str]:
        """Its shortest usual spelling, which ``parse`` reads back."""
        if self == ALWAYS:
            return ["always"]
        bits = f"{self._minutes:0{WEEK}b}"[::-1]
        # Count from a minute outside it, so that Sunday night stays in one piece.
        shift = bits.index("0")
        days: dict[tuple[int, int], list[int]] = {}
        for run in re.finditer("1+", bits[shift:] + bits[:shift]):
            start, end = run.start() + shift, run.end() + shift
            while start < end:
                stop = end if end - start < DAY else start - start % DAY + DAY
                days.setdefault((start % DAY, stop - start), []).append(start // DAY % 7)
                start = stop
        order = sorted(days, key=lambda span: (min(days[span]), span))
        return [_spell(sorted(days[span]), *span) for span in order]

    def __or__(self, other: "Schedule") -> "Schedule":
        return Schedule(self._minutes | other._minutes)

    def __sub__(self, other: "Schedule") -> "Schedule":
        return Schedule(self._minutes & ~other._minutes)

    def __bool__(self) -> bool:
        return bool(self._minutes)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Schedule) and self._minutes == other._minutes

    def __hash__(self) -> int:
        return hash(self._minutes)

    def __str__(self) -> str:
        return "; ".join(self.texts()) or "never"

    def __repr__(self) -> str:
        return f"Schedule.parse({self.texts()})"


NEVER = Schedule()
ALWAYS = Schedule((1 << WEEK) - 1)


def _parse(text: str) -> int:
    if len(text) > TEXT_CHARS:
        raise ValueError(f"is over {TEXT_CHARS} characters")
    text = re.sub(r"\b(from|and|on|all day)\b", " ", " ".join(text.lower().split()))
    text = re.sub(r"every ?day|24/7", "daily", re.sub(r"([ap])\.m\b\.?", r"\1m", text))
    text = re.sub(r"\.? *([-\u2010-\u2015\u2212]+|\b(to|till|until|through)\b) *", "-", text)
    # Each part is some days and their hours, as in "Mon-Fri 09:00-17:00, Sat 10:00-12:00".
    parts: list[tuple[list[int], list[tuple[int, int]]]] = [([], [])]
    for since, until, first, last, stray in _TOKEN.findall(text):
        if stray:
            raise ValueError("is not understood")
        if since:
            parts[-1][1].append(_span(since, until))
            continue
        if parts[-1][1]:
            parts.append(([], []))
        parts[-1][0].extend(_days(first, last))
    if len(parts) == 2 and not parts[0][0] and not parts[1][1]:  # "07:00-19:00 Mon-Fri"
        parts = [(parts[1][0], parts[0][1])]
    if parts == [([], [])]:
        raise ValueError("names no hours")
    if len(parts) > 1 and not parts[0][0]:
        raise ValueError("needs the days before their hours")
    minutes = 0
    for days, spans in parts:
        for day in days or range(7):
            for start, length in spans or [(0, DAY)]:
                minutes |= ((1 << length) - 1) << (day * DAY + start)
    return (minutes | minutes >> WEEK) & ((1 << WEEK) - 1)


def _days(first: str, last: str) -> Iterable[int]:
    if not last and (group := GROUPS.get(first) or GROUPS.get(f"{first}s")):
        return group
    start, end = _day(first), _day(last or first)
    return [(start + step) % 7 for step in range((end - start) % 7 + 1)]


def _day(word: str) -> int:
    for number, name in enumerate(DAYS):
        if len(word) > 1 and (f"{name}s".startswith(word) or word == f"{name[:3]}s"):
            return number
    raise ValueError(f"has {word!r}, which is not a day")


def _span(since: str, until: str) -> tuple[int, int]:
    """The first minute of the day, and how many there are."""
    start, end = _minute(since), _minute(until)
    # "9-5" may be eight hours or twenty, and "2-4pm" two or fourteen.
    bare = any(re.fullmatch(r"([1-9]|1[0-2])([:.]\d\d)?", each) for each in (since, until))
    mixed = bare and any(each.endswith("m") for each in (since, until))
    if mixed or (end < start < 13 * 60 and re.fullmatch(r"[1-9]([:.]\d\d)?", until)):
        raise ValueError("may mean morning or evening, so use the 24-hour clock with two digits")
    if end == DAY - 1:  # People write 23:59 for the end of the day.
        end = DAY
    if start == end and start != 0:
        raise ValueError("ends when it starts (for a whole day, name just the day)")
    return start % DAY, (end - start) % DAY or DAY


def _minute(text: str) -> int:
    text = {"noon": "12:00", "midnight": "00:00"}.get(text, text)
    digits = re.findall(r"\d+", text)
    hour, minute = int(digits[0]), int(digits[1]) if digits[1:] else 0
    if len(digits[0]) > 2:
        hour, minute = divmod(hour, 100)
    twelve = text.endswith("m")
    if minute > 59 or hour * 60 + minute > DAY or (twelve and not 1 <= hour <= 12):
        raise ValueError(f"has {text!r}, which is not a time of day")
    return (hour % 12 + 12 * text.endswith("pm") if twelve else hour) * 60 + minute


def _spell(days: list[int], start: int, length: int) -> str:
    runs = re.finditer("1+", "".join("01"[day in days] for day in range(7)))
    ends = [dict.fromkeys((run.start(), run.end() - 1)) for run in runs]
    named = ",".join("-".join(DAYS[day][:3].title() for day in each) for each in ends)
    if length == DAY:
        return named
    end = (start + length) % DAY or DAY
    hours = "-".join(f"{minute // 60:02}:{minute % 60:02}" for minute in (start, end))
    return hours if len(days) == 7 else f"{named} {hours}"
