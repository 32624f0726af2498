"""``escalation-monitor marks``"""

import argparse
import sys

from escalation_monitor.commands.options import add_options
from escalation_monitor.commands.rooms import Rooms, operator
from escalation_monitor.common.text import printable
from escalation_monitor.errors import ConfigError
from escalation_monitor.fitting.store import FOLDER as FITTINGS
from escalation_monitor.history import FOLDER
from escalation_monitor.history.reading import marked_alerts
from escalation_monitor.messages import FittingState


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "action",
        choices=("show", "apply", "undo", "clear", "adopt", "keep"),
        help="show what each room has learnt; apply its marks; undo the last apply, or clear them "
        "all; adopt a renamed room's fitting; or keep what it has, and end a warning about that",
    )
    parser.add_argument("name", nargs="?", metavar="OLD_NAME", help="for adopt")
    add_options(parser, "source", "model")


def main(options: argparse.Namespace) -> int:
    if (options.action == "adopt") != bool(options.name):
        raise ConfigError("adopt takes the room's old name, and no other action takes one")
    rooms = Rooms(options)
    # A room may have been calibrated before any monitor ran.
    unused = (rooms.state_dir / FITTINGS).exists() and not (rooms.state_dir / FOLDER).exists()
    marks = [] if unused else marked_alerts(rooms.state_dir)
    refused, known = False, set(rooms.names)
    for room in [rooms.only("adopt for")] if options.name else rooms.chosen:
        fitter = rooms.fitter(room)
        try:
            state = fitter.perform(
                options.action,
                marks=marks,
                sensitivity=rooms.sensitivity(room),
                by=operator(),
                orphan=options.name or "",
            )
        except ConfigError as error:
            print(printable(f"escalation-monitor: {room.name}: {error}"), file=sys.stderr)
            refused = True
            continue
        for line in _describe(state):
            print(printable(f"{room.name}: {line}"))
        refused |= options.action == "apply" and state.waiting > 0
        known.update(fitter.fitting.earlier_names)
    if others := sorted({alert.source for alert in marks} - known):
        print(printable(f"Marks also exist for {', '.join(others)}: name them with --source"))
    return int(refused)


def _describe(state: FittingState) -> list[str]:
    lines = [
        state.outcome,
        f"{state.applied_false} false and {state.applied_real} real applied, "
        f"{state.waiting} waiting; thresholds {state.shift:+.1f}",
        state.problem,
    ]
    if state.problem:
        lines.append(
            f"to end this warning: marks {'adopt OLD_NAME, or marks ' * bool(state.orphans)}keep"
        )
    if state.preview:
        lines.append(state.preview.summary)
        lines += [f"alert {each.id} is refused: {each.reason}" for each in state.preview.refused]
    return [line for line in lines if line]
