"""The ``escalation-monitor`` command, and the dispatcher that the tools share."""

import argparse
import importlib
import os
import sys
from collections.abc import Mapping, Sequence

from escalation_monitor.common.version import VERSION
from escalation_monitor.errors import EscalationError

COMMANDS = {
    "run": "listen, and serve the dashboard and the websocket",
    "demo": "show a made-up ward, with no microphone",
    "analyze": "find the rows in recordings",
    "watch": "follow a running monitor in the terminal",
    "devices": "list microphones",
    "check": "say whether a room's microphone hears what detection needs",
    "calibrate": "fit a room's thresholds to its ordinary sound",
    "marks": "teach a room from alerts marked real or false, or undo that",
    "history": "export stored alerts as CSV",
    "backup": "save the history, settings and fittings in one file",
    "restore": "put a backup back",
    "config": "check a configuration file",
    "hub": "serve one dashboard for every device on an MQTT broker",
}


def dispatch(
    program: str, package: str, commands: Mapping[str, str], arguments: Sequence[str] | None
) -> int:
    """Run the command that ``arguments`` name, importing no other, and give its exit status."""
    arguments = sys.argv[1:] if arguments is None else arguments
    parser = argparse.ArgumentParser(prog=program)
    parser.add_argument("--version", action="version", version=f"%(prog)s {VERSION}")
    choices = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    try:
        for name, summary in commands.items():
            command = choices.add_parser(name, help=summary, description=summary)
            if name in arguments[:1]:
                module = importlib.import_module(f"{package}.commands.{name}")
                module.add_arguments(command)
        options = parser.parse_args(arguments)
        status: int = module.main(options)
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader has left, as `head` does. Python would complain again while flushing at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (EscalationError, OSError) as error:
        print(f"{program}: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return status


def main(arguments: Sequence[str] | None = None) -> int:
    return dispatch("escalation-monitor", "escalation_monitor", COMMANDS, arguments)
