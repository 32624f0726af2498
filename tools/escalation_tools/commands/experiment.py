"""``escalation-tools experiment``."""

import argparse
import os
from pathlib import Path

from escalation_tools.experiments.recipe import SHIPPED, load_recipe
from escalation_tools.features.options import add_extraction_arguments
from escalation_tools.features.sets import FEATURE_SETS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("recipe", metavar="RECIPE", help=f"a TOML file, or {', '.join(SHIPPED)}")
    add("places", nargs="*", metavar="[NAME=]PATH", help="a manifest, or a corpus's folder")
    add("-o", "--output", type=Path, required=True, metavar="DIR")
    add(
        "--features",
        nargs="+",
        metavar="SET",
        help=f"instead of the recipe's: {', '.join(FEATURE_SETS)}, or [NAME=]PATH of ARFF or CSV",
    )
    add(
        "--corpora",
        type=Path,
        default=os.environ.get("ESCALATION_CORPORA", "."),
        metavar="DIR",
        help="where the recipe's paths start (default: $ESCALATION_CORPORA, or here)",
    )
    add("--folds", type=int, metavar="N", help="also cross-validate by speaker; 0 does not")
    add(
        "--leave-one-corpus-out",
        action="store_true",
        default=None,
        help="also train on all but each corpus",
    )
    add("--skip-unreadable", action="store_true", help="go on without bad audio, and list it")
    add_extraction_arguments(parser)


def main(options: argparse.Namespace) -> int:
    given = {name: getattr(options, name) for name in ("features", "folds", "leave_one_corpus_out")}
    recipe = load_recipe(options.recipe, {k: v for k, v in given.items() if v is not None})
    # These take seconds to import, which --help and a mistyped recipe need not wait for.
    from escalation_tools.experiments.runner import run_experiment
    from escalation_tools.reports.files import REPORT, check_folder, write_files
    from escalation_tools.reports.pages import render

    check_folder(options.output)
    experiment = run_experiment(
        recipe,
        options.places,
        root=options.corpora,
        cache=options.cache,
        jobs=options.jobs,
        skip_unreadable=options.skip_unreadable,
    )
    write_files(options.output, experiment)
    print(render("summary.txt", findings=experiment.ledger.findings), end="")
    print(f"Report: {options.output / REPORT}")
    return 0
