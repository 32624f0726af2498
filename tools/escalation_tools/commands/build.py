"""``escalation-tools build``."""

import argparse
import os
from pathlib import Path

from escalation_monitor.errors import DataError
from escalation_tools.corpora.manifest import read_manifest
from escalation_tools.training import own
from escalation_tools.training.build import build
from escalation_tools.training.hearing import CACHE
from escalation_tools.training.material import load_material
from escalation_tools.training.recipe import load_recipe


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("input", type=Path, metavar="FILE", help="a manifest of your clips, or a model's recipe")
    add("-o", "--out", type=Path, help="the model's folder (default: a recipe's own)")
    own.add_arguments(parser)
    add("--leave-out", metavar="CORPUS", help="hold out all of a recipe's corpus; needs --out")
    add("--cache", type=Path, default=CACHE, help="for features (default: %(default)s)")


def main(options: argparse.Namespace) -> int:
    if options.input.suffix.lower() == ".toml":
        recipe, out = load_recipe(options.input), options.out or options.input.parent
        if options.leave_out and not (options.out and options.leave_out in recipe.anger_scores):
            raise DataError(f"--leave-out needs --out, and one of {', '.join(recipe.anger_scores)}")
        corpora = options.corpora or Path(os.environ.get("ESCALATION_CORPORA", "../shared/corpora"))
        material = load_material(corpora / "train", recipe.anger_scores)
        build(recipe, material, out, options.cache, leave_out=options.leave_out)
    elif out := options.out:
        own.build_own(read_manifest(options.input), out, options)
    else:
        raise DataError("name the model's folder with -o")
    print((out / "README.md").read_text(encoding="utf-8"))
    return 0
