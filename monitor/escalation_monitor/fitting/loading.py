"""Finds the fitting that a room listens with, also after its model or its name has changed."""

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from escalation_monitor.detection.adjustment import Fitting, space_of
from escalation_monitor.detection.model import Model
from escalation_monitor.errors import ConfigError
from escalation_monitor.fitting.calibration import highest_threshold
from escalation_monitor.fitting.marks import affordable
from escalation_monitor.fitting.reference import Reference
from escalation_monitor.fitting.store import find_orphans, read_fittings
from escalation_monitor.messages import DEFAULT_SENSITIVITY


class Loaded(NamedTuple):
    fitting: Fitting
    problem: str = ""
    """What an operator should know. It stands until the room's fitting is next saved."""
    orphans: tuple[str, ...] = ()


def empty_fitting(model: Model) -> Fitting:
    return Fitting(model=model.fingerprint, space=space_of(model))


def load_fitting(
    state_dir: Path, room: str, model: Model, configured: Collection[str] = ()
) -> Loaded:
    """``configured`` names the other rooms, whose fittings cannot be this one's."""
    empty, stored = empty_fitting(model), read_fittings(state_dir, room)
    # Always read, so that the points of rooms that are gone expire too.
    orphans = tuple(find_orphans(state_dir, {room, *configured}))
    for fitting in stored:
        if fitting.model == empty.model:
            return Loaded(replace(fitting, space=empty.space))
    if stored:
        return _carry_over(stored[-1], model)
    if orphans:
        problem = (
            "this room has no fitting, and no room uses the one made for "
            f"{', '.join(orphans)}: if this is that room under a new name, use that fitting"
        )
        return Loaded(empty, problem, orphans)
    return Loaded(empty)


def _carry_over(old: Fitting, model: Model) -> Loaded:
    """Keep what still means something, if it passes the tests that a new change would.

    All models score on one scale, so a shift does. Points do only in the same space.
    """
    new = replace(empty_fitting(model), earlier_names=old.earlier_names)
    if not old.shift and not old.in_force:
        return Loaded(new)
    with suppress(ConfigError):  # With no reference rows, nothing can be vouched for.
        reference = Reference(model, DEFAULT_SENSITIVITY)
        # A lowered threshold rests on alerts that were counted, and those were another model's.
        if 0 < old.shift <= highest_threshold(reference, new) - reference.threshold:
            new.shift = old.shift
        if old.space == new.space and affordable(reference, replace(new, marks=old.marks)):
            new.marks = old.marks
    parts = {
        f"its calibration of {old.shift:+.1f}": (old.shift, new.shift),
        f"its marks ({len(old.in_force)})": (old.in_force, new.in_force),
    }
    fates = [
        f"{part} {'carried over' if kept else 'set aside'}"
        for part, (had, kept) in parts.items()
        if had
    ]
    problem = (
        f"the model has changed, so this room needs fitting again: {', '.join(fates)}. "
        "The old fitting stays on disk for the old model"
    )
    return Loaded(new, problem)
