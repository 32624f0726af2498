"""``escalation-monitor config check``"""

import argparse
import sys
import time
from pathlib import Path

from escalation_monitor import sources
from escalation_monitor.commands.options import load_config
from escalation_monitor.common.text import printable
from escalation_monitor.daemon import service
from escalation_monitor.detection.model import load_model
from escalation_monitor.errors import ConfigError, EscalationError
from escalation_monitor.outputs import contacts, coverage
from escalation_monitor.outputs.routing import Routing


def add_arguments(parser: argparse.ArgumentParser) -> None:
    check = parser.add_subparsers(required=True).add_parser("check", help="without starting")
    check.add_argument("file", nargs="?", type=Path, metavar="FILE", help="the TOML configuration")
    check.add_argument("--config", type=Path, metavar="FILE", help="the same")
    check.add_argument("--hub", action="store_true", help="check it as a hub's, without sources")


def main(options: argparse.Namespace) -> int:
    options.config = options.file or options.config
    if options.config is None:
        raise ConfigError("name the file: escalation-monitor config check FILE")
    config = load_config(options, hub=options.hub)
    rooms = [] if options.hub else config.source
    try:
        if options.hub and config.mqtt is None:
            raise ConfigError('a hub needs a broker; add [mqtt] with host = "..."')
        sources.verify(rooms)
        service.verify(config, hub=options.hub)
        models = {name: load_model(name) for name in {room.model for room in rooms}}
    except EscalationError as error:
        raise ConfigError(f"{options.config}: {error}") from error

    _say(f"{options.config} is valid.")
    for room in rooms:
        kind = sources.kind_of(room.input).__name__.rpartition(".")[2]
        kind = "camera or stream" if kind == "network" else kind
        model = models[room.model].name
        _say(f"source {room.name!r}: {kind}, model {model}, sensitivity {room.sensitivity}")
    counts = {"mqtt": int(bool(config.mqtt)), "webhook": len(config.webhook)}
    counts |= {"apprise": len(config.apprise), "metrics": int(config.server.metrics)}
    outputs = ", ".join(f"{n} {kind}" for kind, n in counts.items() if n)
    _say(f"outputs: {outputs or 'none'}")
    _say(f"server: {config.server.host} port {config.server.port}")
    if config.webhook or config.apprise:
        routing = Routing(contacts.named(config), hub=options.hub)
        lines = coverage.for_hub(routing) if options.hub else coverage.for_device(routing, rooms)
        _say(f"who is told, in this machine's time ({time.strftime('%Z')}):")
        for line in lines:
            _say(line)
    return 0


def _say(line: str) -> None:
    print(printable(line).encode(sys.stdout.encoding, "replace").decode(sys.stdout.encoding))
