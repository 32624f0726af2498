"""``escalation-tools build``."""

import argparse
import os
from pathlib import Path

import platformdirs

from escalation_monitor.errors import DataError
from escalation_tools.training.build import build
from escalation_tools.training.material import load_material
from escalation_tools.training.recipe import load_recipe


def add_arguments(parser: argparse.ArgumentParser) -> None:
    corpora = Path(os.environ.get("ESCALATION_CORPORA", "../shared/corpora"))
    parser.add_argument("recipe", type=Path, help="a TOML file, such as models/open/recipe.toml")
    parser.add_argument(
        "--corpora",
        type=Path,
        default=corpora,
        help="the folder that holds train/ (default: $ESCALATION_CORPORA, or ../shared/corpora)",
    )
    parser.add_argument("-o", "--out", type=Path, help="default: the recipe's folder")
    parser.add_argument(
        "--leave-out",
        metavar="CORPUS",
        help="learn nothing from this corpus, and judge by it alone; needs --out",
    )
    parser.add_argument(
        "--cache",
        type=Path,
        default=platformdirs.user_cache_path("escalation-monitor") / "build",
        help="for features and the encoder (default: %(default)s)",
    )


def main(options: argparse.Namespace) -> int:
    recipe = load_recipe(options.recipe)
    if options.leave_out and not (options.out and options.leave_out in recipe.anger_scores):
        raise DataError(f"--leave-out needs --out, and one of {', '.join(recipe.anger_scores)}")
    material = load_material(options.corpora / "train", recipe.anger_scores)
    out = options.out or options.recipe.parent
    build(recipe, *material.split(leave_out=options.leave_out), out, options.cache)
    print((out / "README.md").read_text(encoding="utf-8"))
    return 0
