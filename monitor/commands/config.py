"""``escalation-monitor config check``"""

import argparse
from pathlib import Path

from escalation_monitor import sources
from escalation_monitor.config.loading import load_config
from escalation_monitor.errors import ConfigError, EscalationError
from escalation_monitor.live import service
from escalation_monitor.model import load_model


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", choices=["check"])
    parser.add_argument("file", nargs="?", type=Path, metavar="FILE", help="the TOML configuration")
    parser.add_argument("--config", type=Path, metavar="FILE", help="the same")
    parser.add_argument("--hub", action="store_true", help="check it as a hub's, without sources")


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
        service.verify(config)
        models = {name: load_model(name) for name in {room.model for room in rooms}}
    except EscalationError as error:
        raise ConfigError(f"{options.config}: {error}") from error

    print(f"{options.config} is valid.")
    for room in rooms:
        kind = sources.kind_of(room.input).__name__.rpartition(".")[2]
        model = models[room.model].name
        print(f"source {room.name!r}: {kind}, model {model}, sensitivity {room.sensitivity}")
    counts = {"mqtt": int(bool(config.mqtt)), "webhook": len(config.webhook)}
    counts |= {"apprise": len(config.apprise), "metrics": int(config.server.metrics)}
    print("outputs:", ", ".join(f"{n} {kind}" for kind, n in counts.items() if n) or "none")
    print(f"server: {config.server.host} port {config.server.port}")
    return 0
