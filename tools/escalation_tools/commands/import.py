"""``escalation-tools import``."""

import argparse
from dataclasses import replace
from pathlib import Path

from tqdm import tqdm

from escalation_monitor.errors import DataError
from escalation_monitor.messages import LEVELS
from escalation_tools.corpora import KINDS, Clip, read_corpus, splits, summary, unused_files
from escalation_tools.corpora.annotations import READERS
from escalation_tools.corpora.audio import by_recording, find_problems
from escalation_tools.corpora.columns import level_named
from escalation_tools.corpora.files import fold
from escalation_tools.corpora.labels import label_in
from escalation_tools.corpora.manifest import write_manifest
from escalation_tools.notes import SHOWN, listing, note
from escalation_tools.sheets import column_name


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("kind", choices=KINDS, metavar="KIND", help=", ".join(KINDS))
    add("place", type=Path, metavar="DIR", help="the corpus's folder, or the sheet")
    add("-o", "--output", type=Path, required=True, metavar="MANIFEST.csv")
    add("--name", help="what to call the corpus")
    add("--split", type=shares, default=splits.SHARES, metavar="60/20/20", help="train/devel/test")
    add("--seed", type=int, default=0, help="of the split (default: 0)")
    add("--balance", nargs="+", default=[], metavar="COLUMN", help="spread these evenly too")
    add(
        "--level",
        type=labelled_level,
        nargs="+",
        action="extend",
        default=[],
        metavar="LABEL=LEVEL",
        help="what a label or a folder's name means, as in shouting=high",
    )
    add("--label-column", "--tier", default="", metavar="NAME", help="where the labels are")
    add("--official", action="store_true", help="the given partitions may share speakers")


def shares(text: str) -> list[float]:
    return [float(share) for share in text.split("/")]


def labelled_level(text: str) -> tuple[str, str]:
    label, _, level = (part.strip() for part in text.rpartition("="))
    if not label or level.lower() not in LEVELS:
        raise argparse.ArgumentTypeError(f"write LABEL=low, =medium or =high, not {text!r}")
    return label, level.lower()


def main(options: argparse.Namespace) -> int:
    if options.output.resolve() == options.place.resolve():
        raise DataError(f"{options.output} is the input; give the manifest another name")
    clips = [
        replace(
            clip,
            corpus=options.name or clip.corpus,
            official=clip.official or (options.official and bool(clip.partition)),
        )
        for clip in _read(options)
    ]
    balance = [column_name(column) for column in options.balance]
    if empty := [column for column in balance if not any(clip.value(column) for clip in clips)]:
        raise DataError(f"cannot balance {empty[0]!r}: no clip has such a column")
    balance += splits.BALANCED
    clips = splits.split(clips, shares=options.split, seed=abs(options.seed), balance=balance)
    write_manifest(options.output, clips)
    rows = summary.count(clips)
    width = max(len(row["corpus"]) for row in [*rows, {"corpus": "corpus"}])
    for corpus, *cells in [list(rows[0]), *(list(row.values()) for row in rows)]:
        print(corpus.ljust(width), *(f"{cell:>9}" for cell in cells))

    recordings = tqdm(by_recording(clips).values(), "checking audio", disable=None, leave=False)
    problems = [problem for parts in recordings for problem in find_problems(parts)]
    list_file = options.output.with_suffix(".problems.txt")
    own = tuple(f"{path.resolve()}: " for path in (options.output, list_file))
    unused = [x for x in unused_files(options.kind, options.place, clips) if not x.startswith(own)]
    lines = [*problems, *unused]
    list_file.unlink(missing_ok=True)
    notes = summary.labelling(clips) + summary.merged(clips) + summary.cautions(clips)
    notes += lines[:SHOWN]
    if lines:
        list_file.write_text("\n".join([*lines, ""]), "utf-8", "surrogateescape")
        notes.append(
            f"{len(problems)} missing or unreadable (kept in the manifest), and {len(unused)} "
            f"files that are not in it: all are listed in {list_file}"
        )
    for line in notes:
        note(line)
    return 0


def _read(options: argparse.Namespace) -> list[Clip]:
    levels, column = dict(options.level), options.label_column
    clips = read_corpus(options.kind, options.place, labels=levels, tier=column)
    # In label files, reading the one tier has done it.
    if column and options.kind != "labels" and options.place.suffix.lower() not in READERS:
        if not any(label_in(clip, column) for clip in clips):
            raise DataError(f"{options.place} has no labels in a column {column!r}")
        clips = [replace(c, extras={**c.extras, "label": label_in(c, column)}) for c in clips]
    present = {fold(label_in(clip, "label")) for clip in clips}
    if unmatched := [label for label in levels if fold(label) not in present]:
        note(f"--level names {listing(map(repr, unmatched))}, which no clip is labelled")
    words = {fold(label): level for label, level in levels.items()}
    return [
        replace(clip, level=words.get(fold(label), level_named(label) if column else clip.level))
        for clip in clips
        for label in [label_in(clip, "label")]
    ]
