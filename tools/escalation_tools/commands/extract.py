"""``escalation-tools extract``."""

import argparse
import sys
from pathlib import Path

from escalation_monitor.common.text import printable
from escalation_monitor.errors import DataError
from escalation_tools.corpora.labels import scenes
from escalation_tools.corpora.manifest import read_manifest
from escalation_tools.features.extraction import extract
from escalation_tools.features.options import add_extraction_arguments
from escalation_tools.features.precomputed import write_features
from escalation_tools.features.sets import FEATURE_SETS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("manifests", nargs="+", type=Path, metavar="MANIFEST")
    add("--features", nargs="+", choices=FEATURE_SETS, default=["compare"], help="default: compare")
    add("-o", "--output", type=Path, metavar="FEATURES.csv", help="also write the one set as CSV")
    add_extraction_arguments(parser)


def main(options: argparse.Namespace) -> int:
    if options.output and len(options.features) > 1:
        raise DataError(f"-o takes one feature set, not {len(options.features)}")
    if options.output and options.output.resolve() in [m.resolve() for m in options.manifests]:
        raise DataError(f"{options.output} is the input; give the features another name")
    clips = scenes([clip for manifest in options.manifests for clip in read_manifest(manifest)])
    failed = False
    for name in options.features:
        features = extract(clips, name, cache=options.cache, jobs=options.jobs)
        for problem in dict.fromkeys(features.problems.values()):
            print(printable(problem), file=sys.stderr)
            failed = True
        print(
            f"{name}: {len(features.names)} features; {features.extracted} clips extracted, "
            f"{len(features.vectors) - features.extracted} cached, {len(features.problems)} failed"
        )
        if options.output:
            write_features(options.output, features, clips)
    return int(failed)
