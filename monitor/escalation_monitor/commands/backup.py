"""``escalation-monitor backup``"""

import argparse
from pathlib import Path

from escalation_monitor.commands.archive import is_replaceable, write_backup
from escalation_monitor.commands.options import add_options, load_config
from escalation_monitor.errors import ConfigError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="FILE")
    add_options(parser)
    parser.add_argument("--hub", action="store_true", help="a hub's default state directory")


def main(options: argparse.Namespace) -> int:
    state_dir, target = Path(load_config(options, hub=options.hub).state_dir), options.output
    if not target.parent.is_dir():
        raise ConfigError(f"there is no folder {target.parent}")
    if target.exists() and not (target.is_file() and is_replaceable(target)):
        raise ConfigError(f"{target} exists and is not a backup; give another name")
    contents = write_backup(target, state_dir, options.config)
    print(f"Saved {contents.describe()} from {state_dir} in {target}")
    return 0
