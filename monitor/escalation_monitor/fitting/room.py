"""Everything that an operator can do to a room's fitting, from the dashboard or a command."""

import threading
import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from escalation_monitor.common import clock
from escalation_monitor.detection.adjustment import Adjustment, Change, Fitting
from escalation_monitor.detection.model import Model
from escalation_monitor.errors import ConfigError, EscalationError
from escalation_monitor.fitting import calibration, store
from escalation_monitor.fitting.loading import Loaded, empty_fitting, load_fitting
from escalation_monitor.fitting.marks import MarkedAlert, last_step, plan_marks, undo_marks
from escalation_monitor.fitting.reference import Reference
from escalation_monitor.messages import (
    DEFAULT_SENSITIVITY,
    CalibrationProgress,
    FittingAction,
    FittingState,
    MarksPreview,
)

RELOAD_S = 3_600
"""So that old points expire, even if no file changes."""


@dataclass
class _Sample:
    """A calibration on the live stream."""

    wanted_s: int
    per_day: float
    by: str
    scores: list[float | None] = field(default_factory=list)


class RoomFitter:
    """The files are the truth, so a command and a running monitor see each other's changes.

    ``current`` and ``hear`` are for the scoring thread, and never wait for an action.
    """

    def __init__(
        self, state_dir: Path, room: str, model: Model, configured: Collection[str] = ()
    ) -> None:
        self._state_dir, self._room, self._model = state_dir, room, model
        self._configured = {room, *configured}
        self._acting, self._loading = threading.Lock(), threading.Lock()
        self._loaded = Loaded(empty_fitting(model))
        self._adjustment: Adjustment | None = None
        self._version: object = None
        self._sample: _Sample | None = None
        self._outcome = ""
        self._planned_for: object = None
        self._planned: tuple[Fitting, MarksPreview | None] = (self._loaded.fitting, None)

    @property
    def fitting(self) -> Fitting:
        self.current()
        return self._loaded.fitting

    @property
    def problem(self) -> str:
        return self._loaded.problem

    @property
    def latest_change(self) -> tuple[str, str, str] | None:
        """When, by whom and what, wherever it was made."""
        change = self._loaded.fitting.change
        return (change.time, change.by, change.what) if change else None

    def current(self) -> Adjustment | None:
        """What to listen with. Trouble shows in ``problem``."""
        with self._loading:
            if (version := self._disk_version()) != self._version:
                self._version = version
                try:
                    loaded = load_fitting(
                        self._state_dir, self._room, self._model, self._configured
                    )
                    fitting = loaded.fitting
                    used = fitting.shift or fitting.in_force
                    self._adjustment = Adjustment(fitting, self._model) if used else None
                except (EscalationError, OSError, ValueError) as error:
                    problem = f"listening without its fitting: {error}"
                    loaded, self._adjustment = Loaded(empty_fitting(self._model), problem), None
                self._loaded = loaded
            return self._adjustment

    def hear(self, score: float | None, sensitivity: int) -> None:
        """Take one reading's score, for a calibration that may be under way."""
        if (sample := self._sample) and len(sample.scores) < sample.wanted_s:
            sample.scores.append(score)
            if len(sample.scores) == sample.wanted_s:
                threading.Thread(
                    target=self._finish, args=[sample, sensitivity], name="calibrate", daemon=True
                ).start()

    def verify_calibration(self, seconds: float, per_day: float) -> None:
        """Refuse now what would otherwise fail after an hour's listening."""
        calibration.verify(seconds, per_day)
        Reference(self._model, DEFAULT_SENSITIVITY)

    def calibrate(
        self, recordings: Sequence[calibration.Scores], *, sensitivity: int, per_day: float, by: str
    ) -> str:
        """Fit the thresholds to scores heard with this room's marks, and say what that did."""
        with self._acting:
            store.set_aside_damaged(self._state_dir, self._room)
            reference = Reference(self._model, sensitivity)
            fitting, outcome = calibration.calibrate(
                reference, self.fitting, recordings, per_day=per_day
            )
            self._save(fitting, by, f"calibrated: {outcome}")
            return outcome

    def perform(
        self,
        action: FittingAction,
        *,
        marks: Sequence[MarkedAlert] = (),
        sensitivity: int,
        by: str = "",
        seconds: float = 3_600,
        per_day: float = calibration.DEFAULT_PER_DAY,
        orphan: str = "",
    ) -> FittingState:
        """``marks`` are every room's, oldest first. A refusal raises, and changes nothing."""
        with self._acting:
            if action != "show":
                store.set_aside_damaged(self._state_dir, self._room)
            fitting = self.fitting
            match action:
                case "apply":
                    self._apply(*self._plan(marks, sensitivity), by)
                case "undo" if fitting.marks:
                    self._save(undo_marks(fitting), by, "took back the marks last applied")
                case "clear" if fitting.marks:
                    self._save(replace(fitting, marks=[]), by, "took back all marks")
                case "undo" | "clear":
                    self._outcome = "no marks are applied"
                case "calibrate" if self._sample:
                    raise ConfigError("this room is being calibrated already; cancel that first")
                case "calibrate":
                    self.verify_calibration(seconds, per_day)
                    self._sample, self._outcome = _Sample(round(seconds), per_day, by), ""
                case "cancel" if self._sample:
                    self._sample, self._outcome = None, "the calibration was cancelled"
                case "reset":
                    self._save(
                        replace(fitting, shift=0.0), by, "back to the model's own thresholds"
                    )
                case "adopt":
                    self._adopt(orphan, by)
                case "keep":
                    self._save(fitting, by, "kept the fitting as it is")
            return self._state(self._plan(marks, sensitivity)[1])

    def _plan(
        self, marks: Sequence[MarkedAlert], sensitivity: int
    ) -> tuple[Fitting, MarksPreview | None]:
        fitting = self.fitting
        names, ids = {self._room, *fitting.earlier_names}, {x.alert for x in fitting.marks}
        own = [alert for alert in marks if alert.source in names or alert.id in ids]
        if self._planned_for != (fitting, own, sensitivity):
            self._planned = plan_marks(self._model, fitting, own, sensitivity)
            self._planned_for = (fitting, own, sensitivity)
        return self._planned

    def _apply(self, planned: Fitting, preview: MarksPreview | None, by: str) -> None:
        if preview is None:
            self._outcome = (
                "no marks are waiting (any from another model, or expired, cannot be used)"
            )
        elif planned == self.fitting:
            raise ConfigError(
                f"nothing changed, as it would deafen the room: {preview.summary}; "
                "check that no real row is marked false"
            )
        else:
            self._save(planned, by, f"applied marks: {preview.summary}")

    def _finish(self, sample: _Sample, sensitivity: int) -> None:
        try:
            self.calibrate(
                [sample.scores], sensitivity=sensitivity, per_day=sample.per_day, by=sample.by
            )
        except (EscalationError, OSError) as error:
            self._outcome = f"not calibrated: {error}"
        finally:
            if self._sample is sample:
                self._sample = None

    def _adopt(self, name: str, by: str) -> None:
        if self.fitting.shift or self.fitting.in_force:
            raise ConfigError("this room has a fitting of its own; reset and clear that first")
        orphans = store.find_orphans(self._state_dir, self._configured)
        paths = orphans.get(name) or orphans.get(store.fitting_path(self._state_dir, name).stem)
        if not paths:
            known = ", ".join(orphans) or "none"
            raise ConfigError(f"no unused fitting was made for {name!r}; there is: {known}")
        self._outcome = f"adopted the fitting of {name}"
        for path in paths:
            old = store.read_fitting(path)
            old.earlier_names.append(name)
            old.change = Change(clock.stamp(), by, self._outcome)
            store.save_fitting(self._state_dir, self._room, old)
            path.unlink()
        self._version = None

    def _save(self, fitting: Fitting, by: str, what: str) -> None:
        store.save_fitting(
            self._state_dir, self._room, replace(fitting, change=Change(clock.stamp(), by, what))
        )
        self._outcome, self._version = what, None
        self.current()

    def _state(self, preview: MarksPreview | None) -> FittingState:
        (fitting, problem, orphans), sample = self._loaded, self._sample
        real = sum(mark.real for mark in fitting.in_force)
        state = FittingState(
            shift=fitting.shift,
            applied_false=len(fitting.in_force) - real,
            applied_real=real,
            waiting=0,
            can_undo=last_step(fitting) > 0,
            outcome=self._outcome,
            problem=problem,
            orphans=list(orphans),
        )
        if preview:
            state.preview = replace(preview, summary=f"if applied: {preview.summary}")
            taken = preview.false_alerts_stopped + preview.real_added
            state.waiting = taken + preview.withdrawn + len(preview.refused)
        if sample:
            state.calibrating = CalibrationProgress(
                heard_s=len(sample.scores), wanted_s=sample.wanted_s
            )
        if change := self.latest_change:
            state.changed, state.changed_by, state.change = change
        return state

    def _disk_version(self) -> object:
        """The folder's time moves whenever a file in it is replaced."""
        path, times = store.fitting_path(self._state_dir, self._room), []
        for each in (path.parent, path):
            try:
                times.append(each.stat().st_mtime_ns)
            except OSError:
                break
        return times, time.monotonic() // RELOAD_S
