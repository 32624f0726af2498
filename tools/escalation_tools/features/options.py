"""The command-line options of everything that extracts."""

import argparse
from pathlib import Path

from escalation_tools.features.sets import default_cache


def count(text: str) -> int:
    if (number := int(text)) < 1:
        raise argparse.ArgumentTypeError(f"must be 1 or more, not {number}")
    return number


def add_extraction_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--jobs", type=count, metavar="N", help="workers (default: one for each core)")
    add("--cache", type=Path, default=default_cache(), metavar="DIR", help="default: %(default)s")
