"""Carries alerts and notices to one output: in order, off the event loop, until they arrive."""

import asyncio
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Protocol

from escalation_monitor.common import clock
from escalation_monitor.config.settings import ContactSettings
from escalation_monitor.errors import EscalationError
from escalation_monitor.incidents.board import Board
from escalation_monitor.messages import Alert, Delivery, DeliveryState, News, Notice

RETRY_S = (1, 1, 2, 4, 8, 15, 30)
WAITING = 1_000
GIVE_UP_S = 86_400
TEST_GIVE_UP_S = 60


class DeliveryError(EscalationError):
    """A message did not arrive. The text is shown to clients, so it holds no address."""


class Rejected(DeliveryError):
    """The receiver will never take this message, and those behind it should not wait."""


class Output(Protocol):
    name: str

    def wants(self, message: News) -> bool: ...

    def send(self, message: News) -> None:
        """Deliver an alert or a notice, or raise DeliveryError. It has its own thread."""


def contact_wants(settings: ContactSettings, message: News) -> bool:
    """A second contact hears only of tests, and of alerts that nobody took."""
    if isinstance(message, Notice):
        return settings.second_contact is (message.event == "escalation")
    if settings.second_contact:
        return bool(message.test)
    return message.level in (settings.min_level, "high")


def headline(message: News) -> str:
    """An alert or a notice in words, for a person who may read it much later."""
    if isinstance(message, Notice):
        return message.text
    where = f"in {message.source} at {clock.local(message.time)}"
    if message.test:
        return f"TEST: this is a test alert {where}. There is nothing to do."
    verb = {"start": "started", "update": "rose to high", "end": "ended"}[message.event]
    level = "An" if message.event == "update" else f"A {message.level}"
    return f"{level} alert {verb} {where}."


class Courier:
    def __init__(self, output: Output, board: Board) -> None:
        self._output, self._board, self._history = output, board, board.history
        self._waiting = deque(board.history.outbox(output.name))
        self._news, self._idle = asyncio.Event(), asyncio.Event()
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="output")
        self._task = asyncio.create_task(self._work())
        board.routes[output.name] = self._offer

    async def close(self, patience_s: float) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._idle.wait(), patience_s)
        self._task.cancel()

    def _offer(self, message: News) -> bool:
        if not self._output.wants(message):
            return False
        self._history.add_to_outbox(self._output.name, message.seq)
        self._waiting.append((message, self._history.age))
        self._idle.clear()
        self._news.set()
        return True

    async def _work(self) -> None:
        failures = 0
        while True:
            self._news.clear()
            if not self._waiting:
                self._idle.set()
                await self._news.wait()
            while len(self._waiting) > WAITING:
                self._finish("failed", "too many messages were waiting")
            message, stored_at = self._waiting[0]
            try:
                await asyncio.wrap_future(self._thread.submit(self._send, message))
            except DeliveryError as error:
                self._board.set_problem(f"output {self._output.name}", str(error))
                test = isinstance(message, Alert) and message.test
                patience_s = TEST_GIVE_UP_S if test else GIVE_UP_S
                if isinstance(error, Rejected) or self._history.age - stored_at > patience_s:
                    self._finish("failed", str(error))
                    continue
                for each, _ in list(self._waiting):
                    self._record(each, "retrying", str(error))
                # A new alert is worth trying for at once.
                self._news.clear()
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._news.wait(), RETRY_S[failures])
                failures = min(failures + 1, len(RETRY_S) - 1)
            else:
                failures = 0
                self._board.set_problem(f"output {self._output.name}", "")
                self._finish("delivered", "")

    def _send(self, message: News) -> None:
        try:
            self._output.send(message)
        except DeliveryError:
            raise
        except Exception as error:
            # A library's own words may quote the address, and with it a secret.
            raise DeliveryError(f"unexpected {type(error).__name__}") from None

    def _finish(self, state: DeliveryState, detail: str) -> None:
        message, _ = self._waiting.popleft()
        self._history.remove_from_outbox(self._output.name, message.seq)
        if not self._record(message, state, detail):
            self._history.commit()

    def _record(self, message: News, state: DeliveryState, detail: str) -> bool:
        """Show on the incident how its news is faring. Says whether that changed anything."""
        if message.event not in ("start", "update", "escalation"):
            return False
        incident = self._board.find(message.id or "")
        delivery = Delivery(state, detail)
        if incident is None or incident.deliveries.get(self._output.name) == delivery:
            return False
        deliveries = incident.deliveries | {self._output.name: delivery}
        self._board.revise(incident, deliveries=deliveries)
        return True
