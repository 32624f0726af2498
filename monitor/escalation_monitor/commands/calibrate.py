"""``escalation-monitor calibrate``"""

import argparse
from pathlib import Path

from msgspec.structs import replace
from tqdm import tqdm

from escalation_monitor import sources
from escalation_monitor.commands.batch import Analysis, cached_model, map_files
from escalation_monitor.config.loading import add_options, load_config
from escalation_monitor.config.settings import SourceSettings
from escalation_monitor.detection.alarm import replay
from escalation_monitor.detection.detector import Detector
from escalation_monitor.detection.site import Fitting, Site
from escalation_monitor.errors import ConfigError
from escalation_monitor.fitting.calibration import SHORTEST_S, check_hearing, threshold_for
from escalation_monitor.fitting.store import load_fitting, site_path, write_fitting
from escalation_monitor.messages import Reading

LONGEST_MINUTES = 7 * 24 * 60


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
        default=4,
        metavar="N",
        help="in 24 hours of sound like this (default: 4)",
    )
    parser.add_argument("--reset", action="store_true", help="return to the model's own thresholds")


def main(options: argparse.Namespace) -> int:
    if not 0 < options.false_alerts_per_day <= 500:
        rate = options.false_alerts_per_day
        raise ConfigError(f"--false-alerts-per-day must be above 0 and at most 500, not {rate:g}")
    if not SHORTEST_S / 60 <= options.minutes <= LONGEST_MINUTES:
        limits = f"from {SHORTEST_S // 60} to {LONGEST_MINUTES}"
        raise ConfigError(f"--minutes must be {limits}, not {options.minutes:g}")
    config = load_config(options)
    if len(config.source) > 1:
        names = ", ".join(room.name for room in config.source)
        raise ConfigError(f"calibrate one room at a time: give --source and one of {names}")
    (room,), state_dir = config.source, Path(config.state_dir)
    model = cached_model(room.model)
    fitting = replace(load_fitting(state_dir, room.name, model), shift=0.0)
    if options.reset:
        write_fitting(site_path(state_dir, room.name), fitting)
        print(f"{room.name}: back to the model's own thresholds")
        return 0

    check_hearing(model, fitting, room.sensitivity)
    if options.files:
        analysis = Analysis(
            room.model, channel=room.channel, fitting=fitting, progress=len(options.files) == 1
        )
        recordings = list(map_files(analysis.scores, options.files))
    else:
        recordings = [_listen(room, fitting, round(options.minutes * 60))]
    settings = model.manifest.fusion
    usual = settings.thresholds[room.sensitivity - 1]
    threshold = threshold_for(
        recordings, settings, per_day=options.false_alerts_per_day, usual=usual
    )
    before, after = (
        sum(len(replay(scores, settings, level)) for scores in recordings)
        for level in (usual, threshold)
    )
    print(
        f"{room.name}: in {sum(map(len, recordings)) / 60:.0f} minutes, {before} alerts at the "
        f"model's threshold of {usual:+.1f}, and {after} at {threshold:+.1f}"
    )
    # Marks may have been applied while this listened.
    fitting = replace(load_fitting(state_dir, room.name, model), shift=threshold - usual)
    try:
        outcome = check_hearing(model, fitting, room.sensitivity)
    except ConfigError as error:
        advice = "leave out any real row, or allow more false alerts a day"
        raise ConfigError(f"{error}; {advice}") from error
    write_fitting(site_path(state_dir, room.name), fitting)
    print(f"{room.name}: saved; {outcome}")
    return 0


def _listen(room: SourceSettings, fitting: Fitting, seconds: int) -> list[float | None]:
    model, scores = cached_model(room.model), list[float | None]()
    with (
        Detector(model, source=room.name, site=Site(fitting, model)) as detector,
        tqdm(desc=f"Listening to {room.name}", total=seconds, unit="s", disable=None) as bar,
    ):
        for block in sources.open_source(room):
            scores += [each.score for each in detector.push(block) if isinstance(each, Reading)]
            bar.update(len(scores) - bar.n)
            if len(scores) >= seconds:
                break
    return scores
