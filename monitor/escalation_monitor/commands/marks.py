"""``escalation-monitor marks``"""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

import msgspec
from msgspec.structs import replace

from escalation_monitor.commands.batch import cached_model
from escalation_monitor.config.loading import add_options, load_config
from escalation_monitor.detection.site import Evidence, Fitting, Lesson
from escalation_monitor.errors import ConfigError
from escalation_monitor.fitting.calibration import check_hearing
from escalation_monitor.fitting.store import is_fresh, load_fitting, site_path, write_fitting
from escalation_monitor.history.export import MarkedAlert, marked_alerts

MOST_LESSONS = 200


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "action",
        choices=("show", "apply", "undo", "clear"),
        help="show what each room has learnt; apply its marks; undo the last apply; or all of them",
    )
    add_options(parser, "source", "model")


def main(options: argparse.Namespace) -> int:
    config = load_config(options)
    state_dir = Path(config.state_dir)
    marked, refused = marked_alerts(state_dir), False
    for room in config.source:
        model = cached_model(room.model)
        stored = fitting = load_fitting(state_dir, room.name, model)
        taught = _with_marks(stored, [alert for alert in marked if alert.source == room.name])
        if options.action == "apply" and taught != stored:
            try:
                print(f"{room.name}: {check_hearing(model, taught, room.sensitivity)}")
                fitting = taught
            except ConfigError as error:
                refused = True
                advice = "check that no real row is marked false"
                print(f"escalation-monitor: {room.name}: {error}; {advice}", file=sys.stderr)
        elif options.action in ("undo", "clear"):
            first_dropped = _last_step(stored) if options.action == "undo" else 0
            fitting = replace(stored, lessons=[x for x in stored.lessons if x.step < first_dropped])
        if fitting != stored:
            write_fitting(site_path(state_dir, room.name), fitting)
        real = sum(lesson.real for lesson in fitting.lessons)
        waiting = sum(lesson not in fitting.lessons for lesson in taught.lessons)
        print(
            f"{room.name}: {len(fitting.lessons) - real} false and {real} real applied, "
            f"{waiting} waiting; thresholds {fitting.shift:+.1f}"
        )
    if others := {alert.source for alert in marked} - {room.name for room in config.source}:
        print(
            f"Marks also exist for {', '.join(sorted(others))}: name them with --source or --config"
        )
    return int(refused)


def _last_step(fitting: Fitting) -> int:
    return max((lesson.step for lesson in fitting.lessons), default=0)


def _with_marks(fitting: Fitting, alerts: Sequence[MarkedAlert]) -> Fitting:
    """A lesson for each mark as it stands now, if its evidence is fresh and from this model."""
    steps = {(lesson.alert, lesson.real): lesson.step for lesson in fitting.lessons}
    lessons = []
    for alert in alerts:
        if alert.evidence and is_fresh(alert.time):
            evidence = msgspec.msgpack.decode(alert.evidence, type=Evidence)
            real = alert.mark == "real"
            step = steps.get((alert.id, real), _last_step(fitting) + 1)
            if evidence.model == fitting.model and evidence.places:
                lessons.append(Lesson(alert.id, real, alert.time, step, evidence.places))
    return replace(fitting, lessons=lessons[-MOST_LESSONS:])
