"""What ``calibrate`` and ``marks`` share: the rooms that their options name."""

import argparse
import getpass
from pathlib import Path

from escalation_monitor.api import shared_model
from escalation_monitor.commands.options import load_config
from escalation_monitor.config.settings import SourceSettings
from escalation_monitor.errors import ConfigError
from escalation_monitor.fitting.room import RoomFitter
from escalation_monitor.history.reading import chosen_sensitivity, is_hub


class Rooms:
    def __init__(self, options: argparse.Namespace) -> None:
        config = load_config(options)
        self.state_dir, self.chosen = Path(config.state_dir), config.source
        if is_hub(self.state_dir):
            raise ConfigError(
                f"{self.state_dir} is a hub's, and a room's fitting stays on the device that hears "
                "it: open the room's Set up on the hub's dashboard, or run this on that device"
            )
        self.names = {*config.left_out, *(room.name for room in self.chosen)}

    def only(self, verb: str) -> SourceSettings:
        if len(self.chosen) > 1:
            names = ", ".join(room.name for room in self.chosen)
            raise ConfigError(f"{verb} one room at a time: give --source and one of {names}")
        return self.chosen[0]

    def fitter(self, room: SourceSettings) -> RoomFitter:
        return RoomFitter(self.state_dir, room.name, shared_model(room.model), self.names)

    def sensitivity(self, room: SourceSettings) -> int:
        return chosen_sensitivity(self.state_dir, room)


def operator() -> str:
    """Who a change is recorded under."""
    try:
        return f"{getpass.getuser()[:40]} (command line)"
    except (KeyError, OSError):  # A container's user may have no name.
        return "command line"
