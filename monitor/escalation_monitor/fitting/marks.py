"""Turns marked alerts into a room's own points, as far as that costs few real rows."""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from escalation_monitor.detection.adjustment import AppliedMark, Evidence, Fitting, space_of
from escalation_monitor.detection.model import Model
from escalation_monitor.fitting.reference import Reference
from escalation_monitor.fitting.store import is_fresh
from escalation_monitor.messages import MarkRefusal, MarksPreview

MOST_MARKS = 200
MOST_LOST = 1 / 20
"""The share of the reference rows caught that a room's marks may cost, all together."""
REACHES = (1.0, 0.9, 0.8, 0.7, 0.6)
"""For false marks, in ``Reference.spacing``. Any narrower, and one misses its own sound when that
comes again half a second out of step."""
REFUSAL = "it sounds too like a real row"


class MarkedAlert(NamedTuple):
    source: str
    id: str
    time: float
    """When it started, in Unix seconds."""
    mark: str
    """``real`` or ``false``."""
    evidence: bytes | None
    """None once it has expired."""


def plan_marks(
    model: Model, fitting: Fitting, alerts: Sequence[MarkedAlert], sensitivity: int
) -> tuple[Fitting, MarksPreview | None]:
    """``fitting`` with the marks as they stand now, and what that does. None if nothing waits.

    ``alerts`` are the room's, oldest first.
    """
    wanted = _wanted(model, fitting, alerts)
    if not wanted and not fitting.in_force:
        return fitting, None
    reference, step = Reference(model, sensitivity), last_step(fitting) + 1
    kept = [mark for mark in wanted if mark in fitting.in_force]
    if not affordable(reference, replace(fitting, marks=kept)):
        kept = []  # Applied under a looser rule or another calibration: judge them all again.
    new = [replace(mark, step=step) for mark in wanted if mark not in kept]
    dropped = [mark for mark in fitting.in_force if mark not in kept]
    if not new and not dropped:
        return fitting, None

    taken = _admit(reference, replace(fitting, marks=kept), new)
    earlier = [replace(mark, withdrawn=step) if mark in dropped else mark for mark in fitting.marks]
    planned = replace(fitting, marks=earlier + taken)
    ids, unmarked = {mark.alert for mark in taken}, reference.caught_unmarked(fitting.shift)
    preview = MarksPreview(
        false_alerts_stopped=sum(not mark.real for mark in taken),
        real_added=sum(mark.real for mark in taken),
        withdrawn=len({mark.alert for mark in dropped} - {mark.alert for mark in new}),
        narrowed=sum(x.reach is not None and x.reach < reference.spacing for x in taken),
        refused=[MarkRefusal(id=x.alert, reason=REFUSAL) for x in new if x.alert not in ids],
        reference_rows=int(unmarked.sum()),
        reference_lost=int((unmarked & ~reference.caught(planned)).sum()),
        summary="",
    )
    return planned, replace(preview, summary=f"{_effects(preview)}; {reference.describe(planned)}")


def last_step(fitting: Fitting) -> int:
    return max((max(mark.step, mark.withdrawn) for mark in fitting.marks), default=0)


def undo_marks(fitting: Fitting) -> Fitting:
    """As it was before the last apply."""
    step = last_step(fitting)
    earlier = [mark for mark in fitting.marks if mark.step != step]
    return replace(
        fitting, marks=[replace(x, withdrawn=0) if x.withdrawn == step else x for x in earlier]
    )


def affordable(reference: Reference, fitting: Fitting) -> bool:
    """At every sensitivity, since an operator may change that afterwards."""
    peaks = reference.peaks(fitting)
    for threshold in reference.model.description.fusion.thresholds:
        caught = reference.unmarked_peaks >= threshold + fitting.shift
        if (peaks[caught] < threshold + fitting.shift).sum() > MOST_LOST * caught.sum():
            return False
    return True


def _wanted(model: Model, fitting: Fitting, alerts: Sequence[MarkedAlert]) -> list[AppliedMark]:
    """The marks in force that still stand, and one for each other alert with usable evidence."""
    in_force, space = {(x.alert, x.real): x for x in fitting.in_force}, space_of(model)
    wanted = []
    for alert in alerts:
        real = alert.mark == "real"
        if (alert.id, real) in in_force:
            wanted.append(in_force[alert.id, real])
        elif alert.evidence and is_fresh(alert.time):
            evidence = msgspec.msgpack.decode(alert.evidence, type=Evidence)
            if evidence.points and (evidence.model == fitting.model or evidence.space == space):
                wanted.append(AppliedMark(alert.id, real, alert.time, 0, evidence.points))
    return wanted[-MOST_MARKS:]


def _admit(reference: Reference, base: Fitting, new: list[AppliedMark]) -> list[AppliedMark]:
    """Those of ``new`` that can be afforded on top of ``base``, at the widest reach that can."""

    def at(marks: list[AppliedMark], reach: float) -> list[AppliedMark]:
        return [x if x.real else replace(x, reach=reach * reference.spacing) for x in marks]

    def fits(marks: list[AppliedMark], reach: float) -> bool:
        return affordable(reference, replace(base, marks=base.marks + at(marks, reach)))

    def sift(passed: list[AppliedMark], rest: list[AppliedMark]) -> list[AppliedMark]:
        # By halves, so that one bad mark among many takes few trials to find.
        if not rest or fits(passed + rest, REACHES[-1]):
            return passed + rest
        half = len(rest) // 2
        return sift(sift(passed, rest[:half]), rest[half:]) if half else passed

    taken = sift([], new)
    return at(taken, next((x for x in REACHES[:-1] if fits(taken, x)), REACHES[-1]))


def _effects(preview: MarksPreview) -> str:
    counts = {
        "false alert{s} stopped": preview.false_alerts_stopped,
        "with a narrowed reach": preview.narrowed,
        "real row{s} learnt": preview.real_added,
        "mark{s} taken back": preview.withdrawn,
        "mark{s} refused as too like a real row": len(preview.refused),
    }
    return ", ".join(f"{n} {text.format(s='s' * (n != 1))}" for text, n in counts.items() if n)
