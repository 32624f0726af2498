"""Which recordings to evaluate, and where the rows are in each. All that is left out is named."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from escalation_monitor.errors import DataError
from escalation_tools.corpora.annotations import Stretch, files_beside, read_beside, read_stretches
from escalation_tools.corpora.columns import level_named
from escalation_tools.corpora.files import Locator, audio_files, fold, passed_over
from escalation_tools.notes import listing, note

ANY_LABEL = "*"
Rows = list[tuple[float, float]]


def find_recordings(places: Sequence[Path], labels: Path | None, out: Path | None) -> list[Path]:
    """``labels`` is a sheet for all, or the folder of the label files if they are not beside."""
    given = (audio_files(place) if place.is_dir() else [place] for place in places)
    recordings = list({path.resolve(): path for paths in given for path in paths}.values())
    if not recordings:
        raise DataError(f"{places[0]} holds no recordings")
    if missing := [path for path in recordings if not path.exists()]:
        raise DataError(f"no such file or folder: {listing(missing)}")
    files = (
        [[labels]] if labels and not labels.is_dir() else files_beside(recordings, labels).values()
    )
    used = {path.resolve() for paths in (recordings, *files) for path in paths}
    for place in filter(Path.is_dir, dict.fromkeys([*places, labels or places[0]])):
        written = out.resolve() if out and out.resolve() != place.resolve() else None
        for path in passed_over(place, ()):
            if (real := path.resolve()) not in used and written not in real.parents:
                note(f"{path}: not read, since it is hidden, or is no recording or its labels")
    return recordings


def beside(
    recordings: Sequence[Path], tier: str = "", folder: Path | None = None
) -> dict[Path, list[Stretch]]:
    """From the label file of each. An empty one says that the recording holds no row."""
    found = files_beside(recordings, folder)
    if bare := [path for path in recordings if not found[path]]:
        raise DataError(
            f"{listing(bare)} has no labels: save {bare[0].stem}.txt, .csv, .TextGrid or .eaf "
            "beside it (empty if it holds no row), or give --labels"
        )
    for file, count in Counter(files[0] for files in found.values()).items():
        if count > 1:
            note(f"{file} labels {count} recordings, and each of them counts")
    return {path: read_beside(files, tier) for path, files in found.items()}


def from_sheet(
    sheet: Path, recordings: Sequence[Path], tier: str = ""
) -> dict[Path, list[Stretch]]:
    """One file for all the recordings. Those that it does not name hold no row."""
    by_name: dict[object, set[Path]] = defaultdict(set)
    for path in recordings:
        for name in (path.resolve(), fold(path.name), fold(path.stem)):
            by_name[name].add(path)
    by_name[""] = set(recordings)
    found: dict[Path, list[Stretch]] = {path: [] for path in recordings}
    locator = Locator(sheet.parent)
    for stretch in read_stretches(sheet, tier, shared=True):
        name = stretch.file.removesuffix(".eaf")  # ELAN's export names its own file.
        try:
            located = locator.locate(name).resolve() if name else None
        except ValueError as error:
            raise DataError(f"{stretch.where}: {error}") from error
        if len(fits := by_name[located] or by_name[fold(name)]) != 1:
            problem = f"{name!r} names {len(fits)} of the recordings given, not one"
            raise DataError(f"{stretch.where}: {problem if name else 'it names no file'}")
        found[next(iter(fits))].append(stretch)
    if unnamed := [path for path in recordings if not found[path]]:
        note(f"{sheet} has no line for {listing(unnamed)}: taken to hold no row")
    return found


def rows_in(
    labelled: Mapping[Path, Sequence[Stretch]], row_labels: Collection[str] = ()
) -> dict[Path, Rows]:
    """In order, with overlapping labels as one row. Says which labels counted, and which not."""
    # A line with nothing but a file's name says that the recording holds no row.
    labelled = {
        path: [s for s in stretches if s.label or (s.start, s.end) != (None, None)]
        for path, stretches in labelled.items()
    }
    stretches = [stretch for own in labelled.values() for stretch in own]
    counts = Counter(fold(stretch.label) for stretch in stretches)
    chosen = _row_labels(stretches, row_labels)
    for title, wanted in (("Labels that are rows", True), ("Labels that are not", False)):
        if names := [f"{x!r} ({n})" for x, n in counts.most_common() if (x in chosen) == wanted]:
            note(f"{title}: {listing(names)}")
    return {
        path: _merged([s for s in own if fold(s.label) in chosen]) for path, own in labelled.items()
    }


def _row_labels(stretches: Sequence[Stretch], given: Collection[str]) -> set[str]:
    present = {fold(stretch.label) for stretch in stretches}
    if not given:
        if unknown := [s for s in stretches if s.label and not level_named(s.label)]:
            first = unknown[0]
            raise DataError(
                f"{first.where}: is {first.label!r}{f', under {first.tier!r},' * bool(first.tier)} "
                f"a row? Name those that are with --row-label ('{ANY_LABEL}' is all), or choose "
                f"with --label-column. The labels are {listing(repr(s.label) for s in stretches)}"
            )
        return {label for label in present if level_named(label) != "low"}
    wanted = {fold(label.strip()) for label in given}
    if ANY_LABEL in wanted - present:
        return present
    if unmatched := sorted(wanted - present):
        problem = (
            f"--row-label {listing(map(repr, unmatched))} matches no label; "
            f"there are {listing(repr(s.label) for s in stretches) or 'none'}"
        )
        if not wanted & present and any(level_named(label) != "low" for label in present):
            raise DataError(problem)
        note(problem)
    return wanted


def _merged(stretches: Sequence[Stretch]) -> Rows:
    rows: Rows = []
    for start, end in sorted(map(_times, stretches)):
        if rows and start <= rows[-1][1]:
            rows[-1] = rows[-1][0], max(end, rows[-1][1])
        else:
            rows.append((start, end))
    return rows


def _times(stretch: Stretch) -> tuple[float, float]:
    start, end = stretch.start, stretch.end
    if start is None or end is None or not start < end:
        raise DataError(
            f"{stretch.where}: a row needs a start and a later end, not {start} to {end}"
        )
    return start, end
