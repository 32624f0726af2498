"""``escalation-monitor calibrate``"""

import argparse

from tqdm import tqdm

from escalation_monitor import sources
from escalation_monitor.api import shared_model
from escalation_monitor.commands.batch import Analysis, map_files
from escalation_monitor.commands.options import add_options
from escalation_monitor.commands.rooms import Rooms, operator
from escalation_monitor.config.settings import SourceSettings
from escalation_monitor.detection.adjustment import Adjustment
from escalation_monitor.detection.detector import Detector
from escalation_monitor.fitting.calibration import DEFAULT_PER_DAY
from escalation_monitor.messages import Reading


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files", nargs="*", metavar="FILE", help="ordinary sound from the room (default: listen)"
    )
    add_options(parser, "source", "model")
    parser.add_argument(
        "--minutes", type=float, default=30, help="how long to listen (default: 30)"
    )
    parser.add_argument(
        "--false-alerts-per-day",
        type=float,
        default=DEFAULT_PER_DAY,
        metavar="N",
        help=f"in 24 hours of sound like this (default: {DEFAULT_PER_DAY})",
    )
    parser.add_argument("--reset", action="store_true", help="return to the model's own thresholds")


def main(options: argparse.Namespace) -> int:
    rooms = Rooms(options)
    room = rooms.only("calibrate")
    fitter, per_day = rooms.fitter(room), options.false_alerts_per_day
    if options.reset:
        state = fitter.perform("reset", sensitivity=rooms.sensitivity(room), by=operator())
        print(f"{room.name}: {state.outcome}")
        return 0

    fitter.verify_calibration(options.minutes * 60, per_day)
    if options.files:
        alone = len(options.files) == 1
        analysis = Analysis(
            room.model,
            channel=room.channel,
            track=room.track,
            fitting=fitter.fitting,
            progress=alone,
        )
        recordings = list(map_files(analysis.scores, options.files))
    else:
        recordings = [_listen(room, fitter.current(), round(options.minutes * 60))]
    outcome = fitter.calibrate(
        recordings, sensitivity=rooms.sensitivity(room), per_day=per_day, by=operator()
    )
    print(f"{room.name}: {outcome}")
    return 0


def _listen(room: SourceSettings, fitting: Adjustment | None, seconds: int) -> list[float | None]:
    scores = list[float | None]()
    with (
        Detector(shared_model(room.model), source=room.name, fitting=fitting) as detector,
        tqdm(desc=f"Listening to {room.name}", total=seconds, unit="s", disable=None) as bar,
    ):
        for block in sources.open_source(room):
            scores += [each.score for each in detector.push(block) if isinstance(each, Reading)]
            bar.update(len(scores) - bar.n)
            if len(scores) >= seconds:
                break
    return scores
