"""``escalation-tools import``."""

import argparse
import sys
from dataclasses import replace
from pathlib import Path

from tqdm import tqdm

from escalation_monitor.common.text import printable
from escalation_monitor.errors import DataError
from escalation_tools.corpora import KINDS, read_corpus, splits, summary, unused_audio
from escalation_tools.corpora.audio import by_recording, find_problems
from escalation_tools.corpora.manifest import write_manifest
from escalation_tools.sheets.reader import column_name

SHOWN_PROBLEMS = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("kind", choices=KINDS, metavar="KIND", help=", ".join(KINDS))
    add("place", type=Path, metavar="DIR", help="the corpus's folder, or the sheet")
    add("-o", "--output", type=Path, required=True, metavar="MANIFEST.csv")
    add("--name", help="what to call the corpus")
    add("--split", type=shares, default=splits.SHARES, metavar="60/20/20", help="train/devel/test")
    add("--seed", type=int, default=0, help="of the split (default: 0)")
    add("--balance", nargs="+", default=[], metavar="COLUMN", help="spread these evenly too")
    add("--official", action="store_true", help="the given partitions may share speakers")


def shares(text: str) -> list[float]:
    return [float(share) for share in text.split("/")]


def main(options: argparse.Namespace) -> int:
    if options.output.resolve() == options.place.resolve():
        raise DataError(f"{options.output} is the input; give the manifest another name")
    clips = [
        replace(
            clip,
            corpus=options.name or clip.corpus,
            official=clip.official or (options.official and bool(clip.partition)),
        )
        for clip in read_corpus(options.kind, options.place)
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
    unused = unused_audio(options.kind, options.place, clips)
    lines = [*problems, *unused]
    listing = options.output.with_suffix(".problems.txt")
    listing.unlink(missing_ok=True)
    notes = summary.merged(clips) + summary.cautions(clips) + lines[:SHOWN_PROBLEMS]
    if lines:
        listing.write_text("\n".join([*lines, ""]), "utf-8", "surrogateescape")
        notes.append(
            f"{len(problems)} missing or unreadable (kept in the manifest), and {len(unused)} "
            f"audio files that are not in it: all are listed in {listing}"
        )
    for note in notes:
        print(printable(note), file=sys.stderr)
    return 0
