"""Features in ARFF or CSV files, as the ComParE challenges ship them: name first, label last."""

import csv
import itertools
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath

import numpy as np

from escalation_monitor.detection.frontends import Vector
from escalation_monitor.errors import DataError
from escalation_tools.corpora.clips import Clip
from escalation_tools.corpora.files import AUDIO_SUFFIXES, fold, walk
from escalation_tools.features.table import Features
from escalation_tools.sheets import write_sheet
from escalation_tools.sheets.reader import SEPARATORS, read_text

NOT_FEATURES = re.compile(r"frame(time|index)|timestamp|class|label|level|score", re.IGNORECASE)
_ATTRIBUTE = re.compile(r"""@attribute\s+(?:'(.*?)'|"(.*?)"|(\S+))""", re.IGNORECASE)


def read_features(place: Path, clips: Sequence[Clip], title: str) -> Features:
    """From one file, or from all ARFF files in a folder or, if it has none, all CSV files."""
    found = walk(place) if place.is_dir() else [place]
    kinds = [[path for path in found if path.suffix.lower() == s] for s in (".arff", ".csv")]
    if not (files := kinds[0] or kinds[1]):
        raise DataError(f"{place} is no ARFF or CSV file, and holds none")
    features = Features(title, [])
    rows: dict[str, Vector] = {}
    for path in files:
        names, vectors = _read(path)
        if features.names and names != features.names:
            raise DataError(f"{path} and {files[0]} have different features")
        features.names = names
        for name, vector in vectors:
            if rows.setdefault(_plain(name), vector) is not vector:
                raise DataError(f"{path}: there are two rows for {name!r}")
    namesakes = Counter(_plain(path.name + span) for path, span in {clip.key for clip in clips})
    for clip in clips:
        full, short = (_plain(name + clip.span) for name in (str(clip.path), clip.path.name))
        if full not in rows and short in rows and namesakes[short] > 1:
            raise DataError(f"{place}: several clips are called {short!r}; use their full paths")
        if (row := rows.get(full, rows.get(short))) is None:
            features.problems[clip.key] = f"{clip.path.name}{clip.span}: not in {place}"
        elif not np.isfinite(row).all():
            features.problems[clip.key] = f"{clip.path.name}{clip.span}: lacks values in {place}"
        else:
            features.vectors[clip.key] = row
    return features


def write_features(path: Path, features: Features, clips: Sequence[Clip]) -> None:
    rows = (
        {"name": f"{clip.path}{clip.span}", "label": clip.level or "?"}
        | dict(zip(features.names, features.vectors[clip.key], strict=True))
        for clip in clips
        if clip.key in features.vectors
    )
    write_sheet(path, ["name", *features.names, "label"], rows)


def _plain(name: str) -> str:
    """A name without its audio extension, and without its folders unless they start at the root."""
    name = fold(name).replace("\\", "/")
    name = name if PurePosixPath(name).is_absolute() else name.rpartition("/")[2]
    return re.sub(rf"({'|'.join(map(re.escape, AUDIO_SUFFIXES))})(?=#|$)", "", name)


def _read(path: Path) -> tuple[list[str], list[tuple[str, Vector]]]:
    lines = [(n, line.strip()) for n, line in enumerate(read_text(path).splitlines(), 1)]
    lines = [(number, line) for number, line in lines if line and not line.startswith("%")]
    header = ["".join(m.groups("")) for _, line in lines if (m := _ATTRIBUTE.match(line))]
    rows = _split([(number, line) for number, line in lines if not line.startswith("@")])
    if (first := next(rows, None)) is None:
        raise DataError(f"{path} holds no features")
    if header or all(re.fullmatch(r"[-+\d.,e]+|\?", cell) for cell in first[1][1:-1]):
        rows = itertools.chain([first], rows)
        header = header or ["name", *map(str, range(len(first[1]) - 2)), "label"]
    header = header or first[1]
    # A label taken for a feature would give the answer away, so the last column must prove
    # itself: by openSMILE's mark, or by being numbered like the one before.
    stems = {re.sub(r"\d+", "", name) for name in header[-2:]}
    last = len(header) - (len(stems) > 1 and "_sma" not in header[-1])
    if not (kept := [i for i in range(1, last) if not NOT_FEATURES.fullmatch(header[i])]):
        raise DataError(f"{path} holds no features between its names and its labels")
    vectors = []
    for number, cells in rows:
        try:
            if len(cells) != len(header):
                raise ValueError(f"{len(cells)} values, but {len(header)} columns")
            values = [cells[i].replace(",", ".").replace("?", "") or "nan" for i in kept]
            vectors.append((cells[0].strip("'\" "), np.array(values, np.float32)))
        except ValueError as error:
            raise DataError(f"{path}, line {number}: {error}") from None
    return [header[i] for i in kept], vectors


def _split(lines: list[tuple[int, str]]) -> Iterator[tuple[int, list[str]]]:
    # A semicolon wins a tie with decimal commas, since it also follows the name.
    separator = max(SEPARATORS, key=lines[0][1].count) if lines else ","
    for number, line in lines:
        quote = "'" if line.startswith("'") else '"'
        cells = next(csv.reader([line], delimiter=separator, quotechar=quote))
        yield number, [cell.strip() for cell in cells]
