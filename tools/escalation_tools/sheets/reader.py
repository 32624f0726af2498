"""Finds the table in a CSV file or a workbook."""

import contextlib
import csv
import datetime
import io
import itertools
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import charset_normalizer
from python_calamine import CalamineError, CalamineWorkbook, CellError

from escalation_monitor.errors import DataError
from escalation_tools.sheets.cells import decimal_mark, parse_number, parse_time

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
SEPARATORS = ",;\t|"
HEADER_WITHIN = 50
LARGEST_MB = 200

Lines = Iterator[tuple[int, list[str]]]


@dataclass(frozen=True)
class Row:
    """One row's trimmed text by column. ``where`` names its file and line, for messages."""

    cells: dict[str, str]
    where: str
    mark: str | None = None

    def __getitem__(self, column: str) -> str:
        """The text, which is empty if the sheet lacks that column."""
        return self.cells.get(column, "")

    def number(self, column: str) -> float | None:
        return self._parse(parse_number, column)

    def time(self, column: str) -> float | None:
        """Seconds, or None for an empty cell."""
        return self._parse(parse_time, column)

    def error(self, problem: str) -> DataError:
        return DataError(f"{self.where}: {problem}")

    def _parse(self, parse: Callable[..., float], column: str) -> float | None:
        try:
            return parse(self[column], mark=self.mark) if self[column] else None
        except ValueError as error:
            raise self.error(f"{column} {error}") from None


def column_name(heading: str) -> str:
    """One spelling for a heading: "Start (s)" becomes "start_s"."""
    return re.sub(r"[\W_]+", "_", heading.casefold()).strip("_")


def read_sheet(
    path: Path,
    columns: Mapping[str, Collection[str]],
    *,
    required: Collection[str] = (),
    headerless: Sequence[str] = (),
    first_column: str = "",
) -> list[Row]:
    """The rows below the header, without empty ones. There may be none.

    ``columns`` maps each name that the caller knows to other headings for it, spelt as
    ``column_name`` gives them; unknown columns are kept. The header is the row with most known
    names, in whichever tab or by whichever separator. A file with no header is refused, unless
    ``headerless`` names its columns. ``first_column`` names the first if the header does not.
    """
    best: tuple[tuple[int, int], str, int, list[str], Lines] | None = None
    for label, lines in _readings(path):
        top = list(itertools.islice(lines, HEADER_WITHIN))
        # Without a header, commas may be decimal, so any other separator in every line wins.
        splits_all = all(len(cells) > 1 and cells[0].count(",") < 2 for _, cells in top)
        plausibility = 1 if label == "," else 2 * splits_all
        for index, (_, cells) in enumerate(top):
            names = _name_columns(cells, columns)
            known = len(set(names) & set(columns)) if set(required) <= set(names) else 0
            rank = known, len(cells) if known else plausibility
            if best is None or rank > best[0]:
                below = top[index + bool(known) :]
                best = rank, label, known, names, itertools.chain(below, lines)
    if best is None:
        raise DataError(f"{path} is empty")
    _, label, known, names, lines = best
    if not known and not headerless:
        wanted = " and ".join(required) or " or ".join(columns)
        raise DataError(f"{path}: found no header row that names the column {wanted}")
    names = [names[0] or first_column, *names[1:]] if known else list(headerless)
    if twice := [name for name, count in Counter(names).items() if name and count > 1]:
        raise DataError(f"{path}: two columns are called {twice[0]}")
    body = list(lines)
    if body and column_name(next(filter(None, body[-1][1]))) in ("total", "totals", "sum"):
        body.pop()
    mark = decimal_mark(cell for _, cells in body for cell in cells)
    mark = mark or ("," if label == ";" and not _has_points(body) else None)
    width = max(place for place, name in enumerate(names, 1) if name)
    rows = []
    for line, cells in body:
        named = zip(names, itertools.chain(cells, itertools.repeat("")), strict=False)
        row = Row({name: cell for name, cell in named if name}, f"{path}, line {line}", mark)
        # A remark may stand beside the table, but digits there are the tail of a number.
        if any(cells[len(names) :]) or (label == "," and "".join(cells[width:]).isdigit()):
            raise row.error(f"{len(cells)} cells, but {width} columns; is a comma unquoted?")
        rows.append(row)
    return rows


def read_text(path: Path) -> str:
    content = path.read_bytes()
    # Left to guess, the library takes some short UTF-8 for Chinese.
    with contextlib.suppress(UnicodeDecodeError):
        return content.decode("utf-8-sig")
    if (text := charset_normalizer.from_bytes(content).best()) is None:
        raise DataError(f"{path} is not text; save it as CSV (UTF-8) or .xlsx")
    return str(text)


def _has_points(body: list[tuple[int, list[str]]]) -> bool:
    return any(re.fullmatch(r"-?\d+\.\d+", cell) for _, cells in body for cell in cells)


def _name_columns(headings: list[str], columns: Mapping[str, Collection[str]]) -> list[str]:
    names = [column_name(heading) for heading in headings]
    for name, others in columns.items():
        if name not in names and (found := next((o for o in others if o in names), None)):
            names[names.index(found)] = name
    return names


def _readings(path: Path) -> Iterator[tuple[str, Lines]]:
    """Each tab of a workbook, or a text file split by each separator."""
    if not path.is_file():
        raise DataError(f"{path}: no such file")
    if path.stat().st_size > LARGEST_MB * 1e6:
        raise DataError(f"{path} is over {LARGEST_MB} MB, which is too large for a sheet")
    if path.suffix.lower() not in WORKBOOKS:
        text = read_text(path)
        yield from ((separator, _split(path, text, separator)) for separator in SEPARATORS)
        return
    try:
        with CalamineWorkbook.from_path(path) as book:
            sheets = [book.get_sheet_by_name(n, load_merged_cells=False) for n in book.sheet_names]
            # Otherwise #REF! reads as an empty cell, which is a label left out.
            tabs = [sheet.to_python(False, preserve_errors=True) for sheet in sheets]
    except CalamineError as error:
        raise DataError(f"{path} is damaged, or not a workbook ({error})") from error
    for tab in tabs:
        cleaned = enumerate(([_clean(cell) for cell in row] for row in tab), 1)
        yield "", ((line, cells) for line, cells in cleaned if any(cells))


def _split(path: Path, text: str, separator: str) -> Lines:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
    unpaired, line = text.count('"') % 2, 1
    try:
        for row in reader:
            if unpaired and any("\n" in cell for cell in row):
                raise DataError(f"{path}, line {line}: a quote is never closed")
            if any(cells := [_clean(cell) for cell in row]) and not cells[0].startswith("```"):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise DataError(f"{path}, line {line}: {error}") from error


def _clean(cell: object) -> str:
    if isinstance(cell, CellError):
        return cell.value
    if isinstance(cell, datetime.timedelta):
        cell = cell.total_seconds()
    if isinstance(cell, float):
        # Three decimals could be read as thousands, and a workbook's number is never in doubt.
        return re.sub(r"(\.\d{3})$", r"\g<1>0", f"{cell:.15g}")
    text = unicodedata.normalize("NFC", str(cell)).replace("\xa0", " ").strip(" \t\n\0\ufeff")
    return re.sub(r"^'(?=[-=+@])", "", text)  # Undoes the writer's guard against formulas.
