"""Numbers and times as people type them."""

import math
import re
import unicodedata
from collections.abc import Iterable

_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?")
_TWO_READINGS = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}")
_GROUPED = re.compile(r"[-+]?\d{1,3}([ '.,])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d+)?")
_CLOCK = re.compile(r"(?:(\d+):(?=[0-5]?\d:))?(\d+):([0-5]?\d(?:[.,]\d+)?)")
_UNITS = re.compile(r"(?:(\d+) ?h ?)?(?:([\d.,]+) ?m(?:in)? ?)?(?:([\d.,]+) ?s(?:ec)?)?")


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-").strip().lower()


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The one decimal mark that ``cells`` show beyond doubt, if they do."""
    marks = {
        mark
        for cell in cells
        if _NUMBER.fullmatch(cell) and not _TWO_READINGS.fullmatch(cell)
        for mark in ".,"
        if mark in cell
    }
    return marks.pop() if len(marks) == 1 else None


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
        hours, minutes, seconds = (parse_number(part, mark=mark) for part in parts.groups("0"))
        return hours * 3600 + minutes * 60 + seconds
    if (_NUMBER.fullmatch(plain) or _GROUPED.fullmatch(plain)) and not plain.startswith("-"):
        return parse_number(text, mark=mark)
    raise ValueError(f"{text!r} is not a time: write seconds (83.5), M:SS or H:MM:SS")
