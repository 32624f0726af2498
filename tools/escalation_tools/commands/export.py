"""``escalation-tools export``."""

import argparse
from pathlib import Path

from escalation_tools.experiments.results import load_findings
from escalation_tools.features.options import add_extraction_arguments, count
from escalation_tools.features.sets import FEATURE_SETS
from escalation_tools.reports.pages import render


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("experiment", type=Path, metavar="DIR", help="an experiment's folder")
    add("result", nargs="?", metavar="RESULT", help="default: the best on devel")
    goal = parser.add_mutually_exclusive_group(required=True)
    goal.add_argument("-o", "--output", type=Path, metavar="MODEL_DIR")
    goal.add_argument("--list", action="store_true", help="show the results")
    add("--window", type=count, metavar="SECONDS", help="default: the training clips' length")
    add("--front-end", choices=FEATURE_SETS, help="the set that made precomputed features")
    add_extraction_arguments(parser)


def main(options: argparse.Namespace) -> int:
    if options.list:
        print(render("summary.txt", findings=load_findings(options.experiment)), end="")
        return 0
    from escalation_tools.experiments.export import export  # Takes seconds to import.

    result, description = export(
        options.experiment,
        options.result,
        options.output,
        cache=options.cache,
        jobs=options.jobs,
        window_s=options.window,
        front_end=options.front_end,
    )
    print(f"{options.output}: {result.id}, on windows of {description.views[0].window_s} s")
    print(description.terms)
    return 0
