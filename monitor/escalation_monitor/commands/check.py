"""``escalation-monitor check``"""

import argparse

import numpy as np

from escalation_monitor import sources
from escalation_monitor.api import shared_model
from escalation_monitor.commands.options import add_options, load_config
from escalation_monitor.config.settings import SourceSettings
from escalation_monitor.detection.audio import dbfs
from escalation_monitor.detection.detector import Detector
from escalation_monitor.errors import AudioError, ConfigError
from escalation_monitor.fitting.hearing import WINDOW_S, HearingCheck
from escalation_monitor.messages import Hearing, Reading
from escalation_monitor.outputs.terminal import Terminal, meter

LONGEST_S = 600


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_options(parser, "source", "model")
    parser.add_argument(
        "--seconds", type=int, default=WINDOW_S, help=f"for each room (default: {WINDOW_S})"
    )


def main(options: argparse.Namespace) -> int:
    if not 1 <= options.seconds <= LONGEST_S:
        raise ConfigError(f"--seconds must be from 1 to {LONGEST_S}, not {options.seconds}")
    rooms = load_config(options).source
    terminal = Terminal()
    all_usable = True
    try:
        for room in rooms:
            try:
                hearing = _listen(room, options.seconds, terminal)
                usable, why = hearing.usable, hearing.advice
            except AudioError as error:
                usable, why = False, str(error)
            terminal.say(f"{room.name}: {'usable' if usable else 'NOT USABLE'}: {why}")
            all_usable &= usable
    finally:
        terminal.close()
    return 0 if all_usable else 1


def _listen(room: SourceSettings, seconds: int, terminal: Terminal) -> Hearing:
    def tell(remark: sources.Remark) -> None:
        if remark.text:
            terminal.say(f"{room.name}: {remark.text}")

    check, judgements = HearingCheck(seconds), list[Hearing]()
    with Detector(shared_model(room.model), source=room.name) as detector:
        terminal.say(f"{room.name}: listening for {seconds} s; talk as people do there")
        for block in sources.open_source(room, on_remark=tell):
            readings = [each for each in detector.push(block) if isinstance(each, Reading)]
            judgements += check.push(block, readings)
            if len(judgements) >= seconds:
                break
            if len(block) and np.isfinite(level := dbfs(block)):
                speech = "speech" if judgements and judgements[-1].speech else ""
                terminal.update(f"{meter(level, -80, 0, width=40)} {level:4.0f} dBFS {speech}")
    if not judgements:
        raise AudioError("less than a second of audio came")
    return judgements[:seconds][-1]
