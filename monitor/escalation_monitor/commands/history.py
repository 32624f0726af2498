"""``escalation-monitor history``"""

import argparse
import sys
from pathlib import Path

from escalation_monitor.commands.options import add_options, load_config
from escalation_monitor.common.files import replacing
from escalation_monitor.history.export import TABLES, csv_chunks


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_options(parser)
    parser.add_argument("--table", choices=TABLES, default="alerts", help="default: alerts")
    parser.add_argument("--hub", action="store_true", help="a hub's default state directory")
    parser.add_argument("-o", "--output", type=Path, metavar="FILE", help="default: print it")


def main(options: argparse.Namespace) -> int:
    chunks = csv_chunks(Path(load_config(options, hub=options.hub).state_dir), options.table)
    if options.output is None:
        sys.stdout.buffer.writelines(chunks)
    elif options.output.exists() and not options.output.is_file():  # Such as /dev/stdout.
        with options.output.open("wb") as file:
            file.writelines(chunks)
    else:
        # Names and notes are for the owner's eyes alone, as in the state directory.
        with replacing(options.output.resolve(), mode=0o600) as draft, draft.open("wb") as file:
            file.writelines(chunks)
    return 0
