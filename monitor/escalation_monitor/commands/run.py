"""``escalation-monitor run``"""

import argparse

from escalation_monitor import sources
from escalation_monitor.commands.options import add_options, load_config
from escalation_monitor.daemon import service
from escalation_monitor.daemon.device import Device


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_options(parser, "source", "model", "host", "port")


def main(options: argparse.Namespace) -> int:
    config = load_config(options)
    sources.verify(config.source)
    service.verify(config, hub=False)
    service.serve(config, Device)
