"""Finds the table in a CSV file or a workbook, and names whatever else is there."""

import contextlib
import csv
import datetime
import io
import itertools
import re
import unicodedata
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path

import charset_normalizer
from python_calamine import CalamineError, CalamineWorkbook, CellError

from escalation_monitor.errors import DataError
from escalation_tools.notes import listing, note
from escalation_tools.sheets.cells import Row, column_name, decimal_mark

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
SEPARATORS = "\t;|,"
HEADER_WITHIN, LARGEST_MB = 50, 200
Lines = Iterator[tuple[int, list[str]]]
Columns = Mapping[str, Collection[str]]
"""For each column's name, patterns for its other headings as ``column_name`` spells them."""


class NoHeader(DataError):
    """The file is some other table than the one wanted."""


def read_sheet(
    path: Path, columns: Columns, *, required: Collection[str] = (), headerless: Sequence[str] = ()
) -> list[Row]:
    """The rows below the line that names most ``columns``; with none, named by ``headerless``."""
    tables = []
    for tab, lines in _readings(path):
        top = list(itertools.islice(lines, HEADER_WITHIN))
        # Without a header, commas may be decimal, so any other separator in most lines wins.
        splits = 2 * sum(len(c) > 1 and c[0].count(",") < 2 for _, c in top) >= len(top)
        tables += [((0, 1 if tab == "," else 2 * splits), tab, 0, top, lines)] * bool(top)
        for below, (_, cells) in enumerate(top, 1):
            found = columns.keys() & _name_columns(cells, columns)
            data = headerless and any(re.fullmatch(r"[\d.,:]+", cell) for cell in cells[:3])
            if found and found >= set(required) and not data:
                tables.append(((len(found), len(cells)), tab, below, top, lines))
    if not tables:
        raise DataError(f"{path} is empty")
    _, tab, below, top, lines = max(tables, key=lambda table: table[0])
    if not below and not headerless:
        wanted = " and ".join(required) or " or ".join(columns)
        raise NoHeader(f"{path}: found no header row that names the column {wanted}")
    header = top[below - 1][1] if below else list(headerless)
    names = _name_columns(header, columns) if below else header
    if twice := [name for name in names if name and names.count(name) > 1]:
        raise DataError(f"{path}: two columns are called {twice[0]}")
    body, outside = [*top[below:], *lines], top[: max(below - 1, 0)]
    if body and re.fullmatch("totals?|sum", column_name(next(filter(None, body[-1][1])))):
        outside.append(body.pop())
    mark = decimal_mark((cell for _, cells in body for cell in cells), usual="," * (tab == ";"))
    headings, rows = dict(zip(names, header, strict=True)), []
    width = max(place for place, name in enumerate(names, 1) if name)
    for line, cells in body:
        named = dict(itertools.zip_longest(names, cells[: len(names)], fillvalue=""))
        named.pop("", None)
        rows.append(Row(named, f"{path}, line {line}", mark, headings))
        # A remark may stand beside the table, but digits there are the tail of a number.
        if any(cells[len(names) :]) or (tab == "," and "".join(cells[width:]).isdigit()):
            raise rows[-1].error(f"{len(cells)} cells, but {width} columns; is a comma unquoted?")
    passed = [f"line {line} ({next(filter(None, cells))[:40]!r})" for line, cells in outside]
    passed += (other for _, other, *_ in tables if other != tab and len(other) > 1)
    blank = [place for place, name in enumerate(names) if not name]
    passed += (f"unnamed column {n + 1}" for n in blank if any(any(c[n : n + 1]) for _, c in body))
    if passed:
        note(f"{path}: not read: {listing(passed)}")
    return rows


def read_text(path: Path) -> str:
    content = path.read_bytes()
    # Left to guess, the library takes some short UTF-8 for Chinese.
    with contextlib.suppress(UnicodeDecodeError):
        return content.decode("utf-8-sig")
    if (text := charset_normalizer.from_bytes(content).best()) is None:
        raise DataError(f"{path} is not text; save it as CSV (UTF-8) or .xlsx")
    return str(text)


def _name_columns(headings: list[str], columns: Columns) -> list[str]:
    names = [column_name(heading) for heading in headings]
    for name, patterns in columns.items():
        fits = (n for p in (name, *patterns) for n, own in enumerate(names) if re.fullmatch(p, own))
        if (place := next(fits, None)) is not None:
            names[place] = name
    return names


def _readings(path: Path) -> list[tuple[str, Lines]]:
    """Each tab of a workbook, or a text file split by each separator."""
    if not path.is_file():
        raise DataError(f"{path}: no such file")
    if path.stat().st_size > LARGEST_MB * 1e6:
        raise DataError(f"{path} is over {LARGEST_MB} MB, which is too large for a sheet")
    if path.suffix.lower() not in WORKBOOKS:
        text = read_text(path)
        return [(separator, _split(path, text, separator)) for separator in SEPARATORS]
    try:
        with CalamineWorkbook.from_path(path) as book:
            sheets = [book.get_sheet_by_name(n, load_merged_cells=False) for n in book.sheet_names]
            # Otherwise #REF! reads as an empty cell, which is a label left out.
            tabs = {s.name: s.to_python(False, preserve_errors=True) for s in sheets}
    except CalamineError as error:
        raise DataError(f"{path} is damaged, or not a workbook ({error})") from error
    cleaned = {name: [[_clean(cell) for cell in row] for row in tab] for name, tab in tabs.items()}
    return [(f"tab {n!r}", (x for x in enumerate(t, 1) if any(x[1]))) for n, t in cleaned.items()]


def _split(path: Path, text: str, separator: str) -> Lines:
    # Audacity, Praat and ELAN do not quote, so there a label's stray quote is just text.
    plain = re.search(r'\t"(?!(?:[^"\t]|"")*"(?:\s|$))', text)
    source, quote = io.StringIO(text, newline=None), None if plain else '"'
    reader = csv.reader(source, delimiter=separator, quotechar=quote, skipinitialspace=True)
    unpaired, line = text.count('"') % 2, 1
    try:
        for row in reader:
            if unpaired and any("\n" in cell for cell in row):
                raise csv.Error("a quote is never closed")
            if any(cells := [_clean(cell) for cell in row]) and not cells[0].startswith("```"):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise DataError(f"{path}, line {line}: {error}") from error


def _clean(cell: object) -> str:
    cell = cell.total_seconds() if isinstance(cell, datetime.timedelta) else cell
    if isinstance(cell, float):
        # Three decimals could be read as thousands, and a workbook's number is never in doubt.
        return re.sub(r"(\.\d{3})$", r"\g<1>0", f"{cell:.15g}")
    text = unicodedata.normalize("NFC", cell.value if isinstance(cell, CellError) else str(cell))
    # The apostrophe is the writer's guard against formulas.
    return re.sub(r"^'(?=[-=+@])", "", text.replace("\xa0", " ").strip(" \t\n\0\ufeff"))
