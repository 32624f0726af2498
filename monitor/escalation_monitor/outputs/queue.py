"""Decides what one output is sent next. It has no I/O and no clock: the caller gives the time.

Order holds only within one alert, so a message that is refused or hangs holds up no other alert.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

from escalation_monitor.errors import EscalationError
from escalation_monitor.messages import Alert, DeliveryState, News, Notice

RETRY_S = (1, 1, 2, 4, 8, 15, 30)
REST_S = 1
"""After a failure, an output that may be down gets one retry in this time, however many wait."""
WAITING = 1_000
GIVE_UP_S = 86_400
TEST_GIVE_UP_S = 60
# A message starts only while fewer than this are being sent, so a backlog leaves room for news.
AT_ONCE_NEW_CALL = 64
AT_ONCE_OLD_CALL = 16
AT_ONCE_OTHER = 4
PROBE_TEXT = "Messages from the monitor reach this contact again. Some earlier ones did not."


class DeliveryError(EscalationError):
    """A message did not arrive. The text is shown to clients, so it holds no address."""


class Rejected(DeliveryError):
    """The receiver will never take this message."""


class Outbox(Protocol):
    """Where waiting messages outlive the process, and where their fate is shown."""

    def done(self, output: str, message: News) -> None: ...

    def record(self, alert_id: str, output: str, state: DeliveryState, detail: str) -> None: ...


def is_call(message: News) -> bool:
    """Whether it calls someone to a room."""
    return message.event in ("start", "update", "reminder", "escalation")


@dataclass(eq=False)
class _Entry:
    message: News
    expires: float
    due: float
    at_once: int = AT_ONCE_OTHER
    failures: int = 0
    error: str = ""
    sending: bool = False

    @property
    def urgent(self) -> bool:
        return is_call(self.message)

    @property
    def tracked(self) -> bool:
        """Whether the incident shows how it fares."""
        return self.message.event in ("start", "update", "escalation")


class Queue:
    """``add`` a message, send those that ``due`` gives, and ``settle`` each of them."""

    def __init__(self, name: str, outbox: Outbox, *, probe: bool = True) -> None:
        self.name, self._outbox, self._probes = name, outbox, probe
        self._entries: list[_Entry] = []
        self._probe: _Entry | None = None
        self._rest_until = 0.0

    def __len__(self) -> int:
        return sum(each is not self._probe for each in self._entries)

    @property
    def problem(self) -> str:
        """Why a waiting message has not arrived, or nothing."""
        return next((each.error for each in self._entries if each.error), "")

    @property
    def sending(self) -> int:
        return sum(each.sending for each in self._entries)

    @property
    def next_due(self) -> float | None:
        """When to call ``due`` again, if nothing is added or settled before."""
        sending = self.sending
        ready = (each for each in self._first_in_line() if sending < each.at_once)
        return min(map(self._start_time, ready), default=None)

    def add(self, message: News, now: float, waited_s: float = 0) -> None:
        patience_s = TEST_GIVE_UP_S if isinstance(message, Alert) and message.test else GIVE_UP_S
        entry = _Entry(message, expires=now - waited_s + patience_s, due=now)
        if entry.urgent:
            entry.at_once = AT_ONCE_OLD_CALL if waited_s else AT_ONCE_NEW_CALL
        self._entries.append(entry)
        if error := self._trouble(entry):
            self._record(entry, "retrying", error)
        if len(self._entries) > WAITING:
            idle = (each for each in self._entries if not each.sending and each is not self._probe)
            oldest = min(idle, key=lambda each: each.urgent)
            self._finish(oldest, "failed", "too many messages were waiting")

    def due(self, now: float) -> list[News]:
        """The messages to send now, all at once."""
        sending, started = self.sending, []
        for entry in sorted(self._first_in_line(), key=lambda e: (not e.urgent, e.failures)):
            if self._start_time(entry) <= now and sending < entry.at_once:
                if entry.failures and self._rest_until:
                    self._rest_until = now + REST_S
                entry.sending = True
                sending += 1
                started.append(entry.message)
        return started

    def settle(self, message: News, error: DeliveryError | None, now: float) -> None:
        entry = next(each for each in self._entries if each.message is message)
        entry.sending = False
        if error is None:
            self._finish(entry, "delivered", "")
            self._resume(now)
            return
        if entry is not self._probe and (isinstance(error, Rejected) or now >= entry.expires):
            self._finish(entry, "failed", str(error))
            self._start_probing(str(error), message.seq, now)
            return
        # Only the first failure is stored, so an error that keeps changing costs no writes.
        if not entry.failures:
            self._record(entry, "retrying", str(error))
        entry.due = now + RETRY_S[min(entry.failures, len(RETRY_S) - 1)]
        entry.failures += 1
        entry.at_once = min(entry.at_once, AT_ONCE_OLD_CALL)
        entry.error = str(error)
        self._rest_until = self._rest_until or now + REST_S

    def _first_in_line(self) -> Iterator[_Entry]:
        """An alert waits for its own earlier events; a notice for those, and for its like."""
        ahead: set[tuple[str, str | None]] = set()
        for entry in self._entries:
            message = entry.message
            line = ("probe" if entry is self._probe else message.type, message.id or message.source)
            if not (entry.sending or line in ahead or ("alert", message.id) in ahead):
                yield entry
            ahead.add(line)

    def _start_time(self, entry: _Entry) -> float:
        return max(entry.due, self._rest_until) if entry.failures else entry.due

    def _resume(self, now: float) -> None:
        """The output works, so what has failed need wait no longer."""
        self._rest_until = 0
        if self._probe and not self._probe.sending:
            self._finish(self._probe, "delivered", "")
        for entry in self._entries:
            entry.due = min(entry.due, now)

    def _start_probing(self, error: str, seq: int, now: float) -> None:
        """Only a message that arrives shows that a receiver is mended, so keep one waiting."""
        if self._probes and self._probe is None:
            notice = Notice(event="recovered", text=PROBE_TEXT, seq=seq)
            self._probe = _Entry(notice, now, now + RETRY_S[0], failures=1, error=error)
            self._entries.append(self._probe)

    def _trouble(self, entry: _Entry) -> str:
        """The error that holds up this entry's alert, if there is one."""
        same = (each for each in self._entries if each.message.id == entry.message.id)
        return next((each.error for each in same if each.tracked and each.error), "")

    def _finish(self, entry: _Entry, state: DeliveryState, detail: str) -> None:
        self._entries.remove(entry)
        if entry is self._probe:
            self._probe = None
            return
        # A start that arrived is not the whole news while the rise to high still waits.
        if not any(each.tracked and each.message.id == entry.message.id for each in self._entries):
            self._record(entry, state, detail)
        self._outbox.done(self.name, entry.message)

    def _record(self, entry: _Entry, state: DeliveryState, detail: str) -> None:
        if entry.tracked and entry.message.id:
            self._outbox.record(entry.message.id, self.name, state, detail)
