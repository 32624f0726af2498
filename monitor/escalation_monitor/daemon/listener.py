"""The threads between a source and the board: one reads each stream, one scores each room."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from pathlib import Path

from escalation_monitor import sources
from escalation_monitor.config.settings import SourceSettings
from escalation_monitor.detection.audio import RATE, Samples
from escalation_monitor.detection.detector import Detector
from escalation_monitor.detection.model import Model
from escalation_monitor.errors import EscalationError
from escalation_monitor.fitting.store import load_site, site_path
from escalation_monitor.incidents.board import unique_prefix
from escalation_monitor.messages import Alert, CoreMessage, State, Status

BACKLOG_S = 4
STARTING_BACKLOG_S = 30
STALL_S = 3
RETRY_S = (1, 1, 2, 4, 5)
RESTART_S = 2
SITE_RELOAD_S = 86_400

Outage = tuple[State, str]
"""A state other than listening, and the reason for it."""
Report = Callable[[list[CoreMessage], bytes | None], None]
"""Takes messages, and the evidence for any alert among them. Called from the scoring thread."""

logger = logging.getLogger(__name__)
_logged: set[type[Exception]] = set()


class Listener:
    """Scores one room. Any thread may set ``paused`` and ``sensitivity``."""

    def __init__(self, settings: SourceSettings, state_dir: Path, report: Report) -> None:
        self.settings = settings
        self.sensitivity = settings.sensitivity
        self.paused = self.failing = False
        self.dropped_s = 0.0
        self.site_problem = ""
        self.advanced_at = time.monotonic()
        self._state_dir, self._report = state_dir, report
        self._inbox: deque[Samples | Outage] = deque()
        self._backlog = self._resets = 0
        # What was heard while the model loaded is worth catching up on.
        self._limit_s = STARTING_BACKLOG_S
        self._changed = threading.Condition()
        self._site_version: object = None

    def start(self, model: Model) -> None:
        self.advanced_at = time.monotonic()
        threading.Thread(target=self._work, args=[model], name="score", daemon=True).start()

    def reset(self) -> None:
        """Start afresh and say the state again, as the board has been told another."""
        self._resets += 1

    def hear(self, samples: Samples, *, wait: bool) -> None:
        """Queue audio. If scoring is behind, either wait for it or drop all but this block."""
        with self._changed:
            if wait:
                self._changed.wait_for(lambda: self._backlog < RATE)
            elif self._backlog > self._limit_s * RATE:
                self.dropped_s += self._backlog / RATE
                self._inbox = deque([("overloaded", "scoring fell behind, so audio was dropped")])
                self._backlog = 0
            self._inbox.append(samples)
            self._backlog += len(samples)
            self._changed.notify_all()

    def interrupt(self, state: State, reason: str) -> None:
        with self._changed:
            if self._inbox and isinstance(self._inbox[-1], tuple):
                self._inbox.pop()
            self._inbox.append((state, reason))
            self._changed.notify_all()

    def _take(self) -> Samples | Outage | None:
        with self._changed:
            if not self._inbox:
                self._limit_s = BACKLOG_S
                if not self._changed.wait(0.5) or not self._inbox:
                    return None
            item = self._inbox.popleft()
            if not isinstance(item, tuple):
                self._backlog -= len(item)
                self._changed.notify_all()
            return item

    def _work(self, model: Model) -> None:
        name = self.settings.name
        while True:
            try:
                with Detector(model, source=name, id_prefix=unique_prefix()) as detector:
                    self._site_version = None
                    self._score(detector, model)
            except Exception as error:
                self.failing = True
                reason = f"scoring failed: {_explain(error)}"
                self._report([Status(source=name, t=0, state="fault", reason=reason)], None)
                time.sleep(RESTART_S)

    def _score(self, detector: Detector, model: Model) -> None:
        outage: Outage | None = None
        shown: Outage | None = None
        resets = 0
        heard_at = checked_at = time.monotonic()
        self._refresh_site(detector, model)
        while True:
            item = self._take()
            self.advanced_at = now = time.monotonic()
            if item is not None:
                outage, heard_at = item if isinstance(item, tuple) else None, now
            elif outage is None and now - heard_at > STALL_S:
                outage = ("unavailable", "no audio is arriving")
            if now - checked_at > 1:
                checked_at = now
                self._refresh_site(detector, model)

            messages = []
            wanted: Outage | None = ("paused", "") if self.paused else outage
            if resets != self._resets:
                resets, shown = self._resets, None
                messages = detector.interrupt("starting", "")
            if wanted and wanted != shown:
                messages += detector.interrupt(*wanted)
            shown = wanted
            if not wanted and item is not None and not isinstance(item, tuple):
                detector.sensitivity = self.sensitivity
                messages += detector.push(item)
            if messages:
                self.failing = False
                alerting = any(isinstance(message, Alert) for message in messages)
                self._report(messages, detector.evidence() if alerting else None)

    def _refresh_site(self, detector: Detector, model: Model) -> None:
        """Follow `calibrate` and `marks`, and let old points expire."""
        try:
            written = site_path(self._state_dir, self.settings.name).stat().st_mtime_ns
        except OSError:
            written = 0
        version = (written, time.monotonic() // SITE_RELOAD_S)
        if version != self._site_version:
            self._site_version = version
            try:
                detector.site = load_site(self._state_dir, self.settings.name, model)
                self.site_problem = ""
            except (EscalationError, OSError) as error:
                detector.site = None
                self.site_problem = f"listening without its site fitting: {error}"


def start_reading(listeners: Sequence[Listener]) -> None:
    """Feed the listeners that share one stream, and reopen it for as long as it fails."""
    threading.Thread(target=_read, args=[listeners], name="read", daemon=True).start()


def _read(listeners: Sequence[Listener]) -> None:
    rooms = [listener.settings for listener in listeners]
    kind = sources.kind_of(rooms[0].input)
    failures = 0
    outage: Outage
    while True:
        opened_at = time.monotonic()
        try:
            for blocks in kind.stream(rooms):
                for index, listener in enumerate(listeners):
                    if isinstance(blocks, list):
                        listener.hear(blocks[index], wait=kind.PATIENT)
                    else:
                        listener.dropped_s += blocks.lost_s
            outage = ("finished", "the audio has ended")
        except Exception as error:
            outage = ("unavailable", _explain(error))
        for listener in listeners:
            listener.interrupt(*outage)
        if outage[0] == "finished":
            return
        failures = 0 if time.monotonic() - opened_at > 2 * RETRY_S[-1] else failures + 1
        time.sleep(RETRY_S[min(failures, len(RETRY_S) - 1)])


def _explain(error: Exception) -> str:
    if isinstance(error, EscalationError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    if type(error) not in _logged:  # Every retry would fail alike, and fill the log.
        _logged.add(type(error))
        logger.error("unexpected error; please report it", exc_info=error)
    return type(error).__name__
