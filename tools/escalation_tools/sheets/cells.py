"""A row's cells, and the numbers and times that people type in them."""

import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from escalation_monitor.errors import DataError

_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?")
_TWO_READINGS = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}")
_GROUPED = re.compile(r"[-+]?\d{1,3}([ '.,])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d+)?")
_DAYS = r"(?:(\d+) days?,? ?)?"
_CLOCK = re.compile(_DAYS + r"(?:(\d+):(?=[0-5]?\d:))?(\d+):([0-5]?\d(?:[.,]\d+)?)")
_UNITS = re.compile(_DAYS + r"(?:(\d+) ?h ?)?(?:([\d.,]+) ?m(?:in)? ?)?(?:([\d.,]+) ?s(?:ec)?)?")


@dataclass(frozen=True)
class Row:
    """One row's trimmed text by column. ``where`` names its file and line, for messages."""

    cells: dict[str, str]
    where: str
    mark: str | None
    headings: Mapping[str, str]

    def __getitem__(self, column: str) -> str:
        return self.cells.get(column, "")

    def number(self, column: str, parse: Callable[..., float] | None = None) -> float | None:
        try:
            return (parse or parse_number)(self[column], mark=self.mark) if self[column] else None
        except ValueError as error:
            raise self.error(f"{column} {error}") from None

    def time(self, column: str) -> float | None:
        return None if self[column] == "NaT" else self.number(column, parse_time)

    def error(self, problem: str) -> DataError:
        return DataError(f"{self.where}: {problem}")


def column_name(heading: str) -> str:
    """One spelling for a heading: "Start (s)" becomes "start_s"."""
    return re.sub(r"[\W_]+", "_", heading.casefold()).strip("_")


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-").strip().lower()


def decimal_mark(cells: Iterable[str], *, usual: str = "") -> str | None:
    """The one decimal mark that ``cells`` show beyond doubt; or ``usual``, if none has a point."""
    numbers = [cell for cell in cells if _NUMBER.fullmatch(cell)]
    marks = {m for cell in numbers for m in ".," if m in cell and not _TWO_READINGS.fullmatch(cell)}
    return marks.pop() if len(marks) == 1 else None if "." in "".join(numbers) else usual or None


def parse_number(text: str, *, mark: str | None = None) -> float:
    """A finite number, or ValueError. ``mark``, the sheet's decimal mark, settles "1,234".

    >>> parse_number("-7,5"), parse_number("1,234", mark="."), parse_number("1 234,5")
    (-7.5, 1234.0, 1234.5)
    """
    plain = _plain(text)
    doubt, grouped = _TWO_READINGS.fullmatch(plain), _GROUPED.fullmatch(plain)
    if doubt and doubt[1] == "," and mark is None:
        as_whole, as_decimal = plain.replace(",", ""), plain.replace(",", ".")
        raise ValueError(f"{text!r} is ambiguous: write {as_whole} or {as_decimal}")
    if grouped and (doubt[1] != (mark or ".") if doubt else not _NUMBER.fullmatch(plain)):
        plain = plain.replace(grouped[1], "")
    if not _NUMBER.fullmatch(plain) or not math.isfinite(value := float(plain.replace(",", "."))):
        raise ValueError(f"{text!r} is not a number")
    return value


def parse_time(text: str, *, mark: str | None = None) -> float:
    """Seconds from the start of a recording, or ValueError.

    >>> [parse_time(text) for text in ("83.5", "1:23.5", "0:01:23,5", "1m 23.5s")]
    [83.5, 83.5, 83.5, 83.5]
    """
    plain = _plain(text)
    if plain and (parts := _CLOCK.fullmatch(plain) or _UNITS.fullmatch(plain)):
        mark = "," if ":" in plain and "," in plain else "." if ":" in plain else mark
        days, hours, minutes, seconds = (parse_number(p, mark=mark) for p in parts.groups("0"))
        return (days * 24 + hours) * 3600 + minutes * 60 + seconds
    if (_NUMBER.fullmatch(plain) or _GROUPED.fullmatch(plain)) and not plain.startswith("-"):
        return parse_number(text, mark=mark)
    raise ValueError(f"{text!r} is not a time: write seconds (83.5), M:SS or H:MM:SS")
