"""``escalation-monitor demo``"""

import argparse
import tempfile

from escalation_monitor.config.settings import Config, ServerSettings
from escalation_monitor.daemon import service
from escalation_monitor.daemon.demo import Demo
from escalation_monitor.errors import ConfigError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--port", type=int, default=8765, help="default: 8765; 0 takes any free one"
    )


def main(options: argparse.Namespace) -> int:
    """Reads no configuration, so it can reach no real contact, broker or history."""
    if not 0 <= options.port <= 65_535:
        raise ConfigError(f"--port must be from 0 to 65535, not {options.port}")
    state = tempfile.TemporaryDirectory(prefix="escalation-demo-", ignore_cleanup_errors=True)
    print("A demonstration: the rooms are made up, and nothing is listening.", flush=True)
    config = Config(state_dir=state.name, server=ServerSettings(port=options.port))
    service.serve(config, Demo, on_exit=state.cleanup)
