"""``escalation-tools export``: ``build``, on the clips and features of an experiment's result."""

import argparse
import statistics
from collections.abc import Sequence
from pathlib import Path

import msgspec

from escalation_monitor.detection.audio import RATE
from escalation_monitor.errors import DataError
from escalation_tools.corpora.audio import read_clip
from escalation_tools.corpora.manifest import read_manifest
from escalation_tools.experiments.results import CLIPS, Findings, Result, load_findings
from escalation_tools.features.options import add_extraction_arguments, count
from escalation_tools.features.sets import FEATURE_SETS
from escalation_tools.reports.pages import render
from escalation_tools.training import own
from escalation_tools.training.recipe import ViewRecipe

LONGEST_WINDOW_S = 30
TIMED_CLIPS = 50


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("experiment", type=Path, metavar="DIR", help="an experiment's folder")
    add("result", nargs="?", metavar="RESULT", help="default: the best on devel")
    goal = parser.add_mutually_exclusive_group(required=True)
    goal.add_argument("-o", "--output", type=Path, metavar="MODEL_DIR")
    goal.add_argument("--list", action="store_true", help="show the results")
    add("--window", type=count, metavar="SECONDS", help="default: the training clips' length")
    add("--front-end", choices=FEATURE_SETS, help="the set that made precomputed features")
    own.add_arguments(parser)
    add_extraction_arguments(parser)


def main(options: argparse.Namespace) -> int:
    findings = load_findings(options.experiment)
    if options.list:
        print(render("summary.txt", findings=findings), end="")
        return 0
    result = choose(findings, options.result)
    source = findings.precomputed.get(result.features)
    front_end = (options.front_end if source else None) or result.features
    if front_end not in FEATURE_SETS:
        raise DataError(f"say with --front-end what made {source}: {', '.join(FEATURE_SETS)}")
    clips = [x for x in read_manifest(options.experiment / CLIPS) if x.corpus in result.train]
    lengths = [len(read_clip(clip)) / RATE for clip in clips[:: 1 + len(clips) // TIMED_CLIPS]]
    window_s = choose_window(lengths, options.window)
    blocks = own.ENCODER.blocks if front_end == "encoder" else 1
    view = {"front_end": front_end, "window_s": window_s, "blocks": blocks}
    description = own.build_own(clips, options.output, options, msgspec.convert(view, ViewRecipe))
    print(f"{options.output}: the clips and features of {result.id}, on windows of {window_s} s")
    print(description.terms)
    return 0


def choose(findings: Findings, name: str | None) -> Result:
    """The result called ``name``; by default, of those with most corpora, the best on devel."""
    measure = "cc" if findings.recipe.protocol == "gosztolya" else "uar"
    if named := [result for result in findings.results if name in (None, result.id)]:
        return max(named, key=lambda r: (len(r.train), r.cells[0].figures[measure].value or -1))
    raise DataError(f"no result is called {name!r}; export --list shows them")


def choose_window(lengths: Sequence[float], asked: int | None) -> int:
    """Whole seconds, by default about as long as the training clips."""
    if asked and asked > LONGEST_WINDOW_S:
        raise DataError(f"a window may last {LONGEST_WINDOW_S} s at most, not {asked} s")
    return asked or min(LONGEST_WINDOW_S, max(1, round(statistics.median(lengths))))
