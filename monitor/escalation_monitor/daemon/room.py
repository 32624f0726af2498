"""One of a device's rooms: what its listener reports, under its pause and its quiet hours."""

import time
from pathlib import Path

from msgspec.structs import replace

from escalation_monitor.common import clock
from escalation_monitor.common.version import VERSION
from escalation_monitor.daemon.listener import Listener
from escalation_monitor.daemon.silence import Silence
from escalation_monitor.history.journal import History
from escalation_monitor.history.reading import sensitivity_in
from escalation_monitor.incidents import lifecycle
from escalation_monitor.incidents.board import Board
from escalation_monitor.messages import (
    REASON_CHARS,
    Action,
    Alert,
    CoreMessage,
    Reading,
    State,
    Status,
)

STUCK_TICKS = 4
DROP_SHOWN_S = 10
CLOCK_JUMP_S = 5
WEEK_MINUTES = 7 * 24 * 60
CLOCK_BEHIND = "the clock was behind at the restart, so the pause goes on for all that was left"


class OwnRoom:
    def __init__(self, listener: Listener, board: Board, history: History) -> None:
        self.listener, self._board, self._history = listener, board, history
        self._settings = settings = listener.settings
        self.name = settings.name
        self._status = Status(source=self.name, t=0, state="starting", reason="")
        self._silence = Silence(history.recall(f"silence {self.name}", {}))
        self._resume_at = 0.0
        self._paused_until: str | None = None
        self._quiet_until: str | None = None
        self._pause_note, self._quiet = "", False
        self._turns = self._still_ticks = 0
        self._dropped_at = -float("inf")
        memo = history.recall(f"room {self.name}", None)
        listener.sensitivity = sensitivity_in(memo, settings)
        since, seconds = memo["paused"] if memo else (0, 0)
        # A clock that has gone back cannot say how much is left, so privacy has the benefit.
        last_alive = clock.unix(history.last_alive)
        if (left_s := seconds - max(time.time() - since, last_alive - since, 0)) > 0:
            self._pause(left_s, CLOCK_BEHIND if time.time() < last_alive else "")
        self._publish_status()

    def take(self, messages: list[CoreMessage], evidence: bytes | None) -> None:
        for message in messages:
            if self._status.state == "stopped":
                return
            if isinstance(message, Status):
                self._status = message
                if message.state != "listening":
                    self._silence.interrupt()
                self._publish_status()
            elif isinstance(message, Reading) and not self._paused_until:
                self._take_reading(message)
            elif isinstance(message, Alert) and not self._paused_until:
                self._take_alert(message, evidence)

    def tick(self) -> bool:
        """False if its scoring is stuck or failing."""
        listener = self.listener
        if self._paused_until:
            left_s = self._resume_at - time.monotonic()
            if left_s <= 0:
                self.resume()
            elif abs(clock.unix(self._paused_until) - time.time() - left_s) > CLOCK_JUMP_S:
                self._pause(left_s, self._pause_note)
        # Counted in ticks, so that a freeze of the whole process is not blamed on scoring.
        stuck = listener.fitter is not None and listener.turns == self._turns
        self._turns, self._still_ticks = listener.turns, (self._still_ticks + 1) * stuck
        if self._still_ticks >= STUCK_TICKS:
            self._halt("fault", "scoring is stuck, or starved of CPU")
            listener.reset()
        self._publish_status()
        self.follow_fitting()
        self._report_drops()
        self._history.remember(f"silence {self.name}", self._silence.memo, urgent=False)
        return not listener.failing and self._still_ticks < STUCK_TICKS

    def pause(self, seconds: float) -> None:
        self._pause(seconds, "")
        self._halt("paused", "")

    def resume(self) -> None:
        if not self._paused_until:
            return
        self._paused_until, self.listener.paused = None, False
        self.listener.reset()
        self._remember()
        self._halt("starting", "")

    def set_sensitivity(self, sensitivity: int) -> None:
        self.listener.sensitivity = sensitivity
        self._remember()
        self._publish_status()

    def stop(self) -> None:
        self._halt("stopped", "the monitor was shut down")

    def follow_fitting(self) -> None:
        """Record each change of the fitting, whether the dashboard or a command made it."""
        if fitter := self.listener.fitter:
            self._board.problems.set(f"{self.name}: fitting", fitter.problem)
            memo, change = f"fitting {self.name}", fitter.latest_change
            if change and change[0] != self._history.recall(memo, ""):
                when, by, what = change
                self._history.add_action(
                    Action(
                        time=when,
                        source=self.name,
                        by=by,
                        action="fitting",
                        detail=what[:REASON_CHARS],
                    )
                )
                self._history.remember(memo, when)
                self._publish_status()

    def _take_reading(self, reading: Reading) -> None:
        self.listener.dropped_s += self._board.rooms[self.name].held_up_s
        before = self._silence.reason
        self._silence.hear(reading, time.localtime(time.time()).tm_hour)
        if self._silence.reason != before or self._is_quiet() != self._quiet:
            self._publish_status()
        self._board.publish(
            replace(reading, level=None, score=None) if self._silence.reason else reading
        )
        if reading.level in ("medium", "high") and not self._quiet:
            for incident in self._board.incidents.open(self.name):
                if incident.quiet:  # The row has outlasted the quiet hours.
                    self._board.publish(lifecycle.alert_of(incident, "start", "", reading.t))

    def _take_alert(self, alert: Alert, evidence: bytes | None) -> None:
        incidents = self._board.incidents
        known = incidents.find(alert.id)
        with incidents.change():
            if evidence and not (known and known.ended):
                self._history.put_evidence(alert.id, evidence)
            quiet = known.quiet if known else self._is_quiet()
            incidents.take_alert(replace(alert, time=clock.stamp()), quiet=quiet)

    def _pause(self, seconds: float, note: str) -> None:
        self.listener.paused, self._pause_note = True, note
        self._resume_at = time.monotonic() + seconds
        self._paused_until = clock.stamp(time.time() + seconds)
        self._remember()

    def _remember(self) -> None:
        left_s = self._resume_at - time.monotonic() if self._paused_until else 0
        memo = {
            "configured": self._settings.sensitivity,
            "sensitivity": self.listener.sensitivity,
            "paused": [time.time(), left_s],
        }
        self._history.remember(f"room {self.name}", memo)

    def _halt(self, state: State, reason: str) -> None:
        """Set a state that the detector does not know of, and end its alert for it."""
        for incident in self._board.incidents.open(self.name):
            if not incident.test:
                self._board.incidents.end(incident, state)
        t = self._board.rooms[self.name].t
        self._status = replace(self._status, t=t, state=state, reason=reason)
        self._publish_status()

    def _is_quiet(self) -> bool:
        return self._settings.quiet_hours.holds(time.time())

    def _publish_status(self) -> None:
        status, listener = self._status, self.listener
        if room := self._board.rooms.get(self.name):
            status = replace(status, t=max(status.t, room.t))
        if self._paused_until and status.state != "stopped":
            status = replace(status, state="paused", reason=self._pause_note)
        elif status.state == "listening" and self._silence.reason:
            status = replace(status, state="no-signal", reason=self._silence.reason)
        quiet, until = self._is_quiet(), self._quiet_until
        if quiet != self._quiet or (
            until and not 0 < clock.unix(until) - time.time() < 60 * WEEK_MINUTES
        ):
            self._quiet, self._quiet_until = quiet, self._end_of_quiet() if quiet else None
        self._board.publish(
            replace(
                status,
                sensitivity=listener.sensitivity,
                paused_until=self._paused_until,
                threshold=listener.threshold,
                quiet=quiet,
                quiet_until=self._quiet_until,
                model=Path(self._settings.model).name,
                version=VERSION,
            )
        )

    def _end_of_quiet(self) -> str | None:
        minutes = (60 * (time.time() // 60 + each) for each in range(WEEK_MINUTES))
        ends = (clock.stamp(each) for each in minutes if not self._settings.quiet_hours.holds(each))
        return next(ends, None)

    def _report_drops(self) -> None:
        room, dropped_s = self._board.rooms[self.name], self.listener.dropped_s
        if dropped_s > room.dropped_s:
            room.dropped_s, self._dropped_at = dropped_s, time.monotonic()
        recent = time.monotonic() - self._dropped_at < DROP_SHOWN_S
        reason = f"the machine is too busy: {dropped_s:.1f} s of audio dropped since the start"
        self._board.problems.set(f"{self.name}: audio", reason if recent else "")
