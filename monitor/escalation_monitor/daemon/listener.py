"""The thread that scores one room, between its source and the board."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from msgspec.structs import replace

from escalation_monitor.config.settings import SourceSettings
from escalation_monitor.detection.audio import RATE, Samples
from escalation_monitor.detection.detector import Detector
from escalation_monitor.detection.model import Model
from escalation_monitor.errors import EscalationError
from escalation_monitor.fitting.hearing import HearingCheck
from escalation_monitor.fitting.room import RoomFitter
from escalation_monitor.incidents.controls import unique_prefix
from escalation_monitor.incidents.lifecycle import highest
from escalation_monitor.messages import (
    REASON_CHARS,
    Alert,
    CoreMessage,
    Hearing,
    Reading,
    State,
    Status,
)

BACKLOG_S = 4
STARTING_BACKLOG_S = 30
POLL_S = 0.5
STALL_S = 3
HOLD_S = 10
"""How long an open alert waits for audio that has stopped."""
RESTART_S = 2
CHECK_S = 5

Report = Callable[[list[CoreMessage], bytes | None], None]
"""Takes messages, and the evidence for any alert among them. Called from the scoring thread."""

logger = logging.getLogger(__name__)
_logged: set[type[Exception]] = set()


class Outage(NamedTuple):
    state: State
    reason: str


class Listener:
    """Any thread may set ``paused`` and ``sensitivity``."""

    def __init__(self, settings: SourceSettings, report: Report) -> None:
        self.settings = settings
        self.sensitivity = settings.sensitivity
        self.paused = self.failing = False
        self.dropped_s = 0.0
        self.turns = 0
        """Rises for as long as the thread is not stuck."""
        self.fitter: RoomFitter | None = None
        self._report = report
        self._inbox: deque[Samples | Outage] = deque()
        self._backlog = self._resets = 0
        # What was heard while the model loaded is worth catching up on.
        self._limit_s = STARTING_BACKLOG_S
        self._changed = threading.Condition()
        self._detector: Detector | None = None
        self._alert: Alert | None = None
        """The open alert, with its peak so far."""
        self._status = Status(source=settings.name, t=0, state="starting", reason="")
        """What the detector last said, and its time."""
        self._check: HearingCheck | None = None
        self._hearing: Hearing | None = None
        self._checked_at = -float("inf")

    @property
    def threshold(self) -> float | None:
        if detector := self._detector:
            detector.sensitivity = self.sensitivity
            return round(detector.threshold, 2)
        return None

    def start(self, model: Model, fitter: RoomFitter) -> None:
        self.fitter = fitter
        threading.Thread(target=self._work, args=[model, fitter], name="score", daemon=True).start()

    def reset(self) -> None:
        """Start afresh and say the state again, as the board has been told another."""
        self._resets += 1

    def check(self) -> Hearing | None:
        """How well it hears. That is judged only while someone keeps asking."""
        if time.monotonic() - self._checked_at > CHECK_S:
            self._check = self._hearing = None
        self._checked_at = time.monotonic()
        return self._hearing

    def hear(self, samples: Samples, *, wait: bool) -> None:
        """Queue audio. If scoring is behind, either wait for it or drop all but this block."""
        with self._changed:
            if wait:
                self._changed.wait_for(lambda: self._backlog < RATE)
            elif self._backlog > self._limit_s * RATE:
                self.dropped_s += self._backlog / RATE
                outage = Outage("overloaded", "scoring fell behind, so audio was dropped")
                self._inbox, self._backlog = deque([outage]), 0
            self._inbox.append(samples)
            self._backlog += len(samples)
            self._changed.notify_all()

    def interrupt(self, outage: Outage) -> None:
        with self._changed:
            if self._inbox and isinstance(self._inbox[-1], Outage):
                self._inbox.pop()
            self._inbox.append(outage)
            self._changed.notify_all()

    def _take(self) -> Samples | Outage | None:
        with self._changed:
            if not self._inbox:
                self._limit_s = BACKLOG_S
                if not self._changed.wait(POLL_S) or not self._inbox:
                    return None
            item = self._inbox.popleft()
            if not isinstance(item, Outage):
                self._backlog -= len(item)
                self._changed.notify_all()
            return item

    def _work(self, model: Model, fitter: RoomFitter) -> None:
        while True:
            try:
                with Detector(
                    model, source=self.settings.name, id_prefix=unique_prefix()
                ) as detector:
                    detector.fitting, self._detector = fitter.current(), detector
                    self._score(detector, fitter)
            except Exception as error:
                self.failing = True
                alert, self._alert = self._alert, None
                ends = [replace(alert, event="end", reason="fault")] if alert else []
                fault = self._status_of(Outage("fault", f"scoring failed: {explain(error)}"))
                self._report([*ends, fault], None)
                time.sleep(RESTART_S)

    def _score(self, detector: Detector, fitter: RoomFitter) -> None:
        outage: Outage | None = None
        shown: Outage | None = None
        # Counted in polls, so that a freeze of the whole process is not taken for a dead source.
        idle_s, resets, holding, fitted_at = 0.0, self._resets, False, time.monotonic()
        while True:
            item = self._take()
            self.turns += 1
            if item is None:
                idle_s += POLL_S
                if outage is None and idle_s > STALL_S:
                    outage = Outage("unavailable", "no audio is arriving")
            elif isinstance(item, Outage):
                outage = item
            else:
                outage, idle_s = None, 0
            if time.monotonic() - fitted_at > 1:
                detector.fitting, fitted_at = fitter.current(), time.monotonic()

            messages: list[CoreMessage] = []
            if resets != self._resets:
                resets, shown, holding = self._resets, None, False
                messages += self._note(detector.interrupt("starting", ""))
            wanted = Outage("paused", "") if self.paused else outage
            # A row goes on through a short outage: it is shown, but the detector is not told.
            brief = wanted and wanted.state in ("unavailable", "overloaded") and idle_s < HOLD_S
            hold = bool(brief and self._alert)
            if wanted and (wanted, hold) != (shown, holding):
                messages += [] if hold else self._note(detector.interrupt(*wanted))
                messages.append(self._status_of(wanted))
                self._check = self._hearing = None
            elif holding and not wanted:
                messages.append(self._status)
            shown, holding = wanted, hold
            if not wanted and item is not None and not isinstance(item, Outage):
                messages += self._push(detector, fitter, item)
            if messages:
                self.failing = False
                alerting = any(isinstance(message, Alert) for message in messages)
                self._report(messages, detector.evidence() if alerting else None)

    def _push(self, detector: Detector, fitter: RoomFitter, block: Samples) -> list[CoreMessage]:
        detector.sensitivity = self.sensitivity
        messages = self._note(detector.push(block))
        readings = [each for each in messages if isinstance(each, Reading)]
        for reading in readings:
            fitter.hear(reading.score, self.sensitivity)
        if time.monotonic() - self._checked_at < CHECK_S:
            self._check = check = self._check or HearingCheck()
            self._hearing = [self._hearing, *check.push(block, readings)][-1]
        return messages

    def _note(self, messages: list[CoreMessage]) -> list[CoreMessage]:
        for message in messages:
            self._status = replace(self._status, t=message.t)
            if isinstance(message, Status):
                self._status = message
            elif isinstance(message, Alert):
                self._alert = None if message.event == "end" else message
            elif self._alert:
                peak = highest(self._alert.score, message.score)
                self._alert = replace(self._alert, t=message.t, score=peak)
        return messages

    def _status_of(self, outage: Outage) -> Status:
        return replace(self._status, state=outage.state, reason=outage.reason)


def explain(error: Exception) -> str:
    if isinstance(error, EscalationError):
        return str(error)[: REASON_CHARS // 2]
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    if type(error) not in _logged:  # Every retry would fail alike, and fill the log.
        _logged.add(type(error))
        logger.error("unexpected error; please report it", exc_info=error)
    return type(error).__name__
