"""``escalation-monitor history``"""

import argparse
import sys
from pathlib import Path

from escalation_monitor.config.loading import add_options, load_config
from escalation_monitor.history.export import TABLES, export_csv


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_options(parser)
    parser.add_argument("--table", choices=TABLES, default="alerts", help="default: alerts")
    parser.add_argument("--hub", action="store_true", help="a hub's default state directory")
    parser.add_argument("-o", "--output", type=Path, metavar="FILE", help="default: print it")


def main(options: argparse.Namespace) -> int:
    sheet = export_csv(Path(load_config(options, hub=options.hub).state_dir), options.table)
    if options.output:
        options.output.write_bytes(sheet)
    else:
        sys.stdout.buffer.write(sheet)
    return 0
