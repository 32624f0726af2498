"""Connects the board to the outputs: routes each message, and sends each on its own thread."""

import asyncio
import secrets
import threading
from collections.abc import Collection, Sequence
from contextlib import suppress

from escalation_monitor.common import clock
from escalation_monitor.config.settings import Config
from escalation_monitor.errors import ConfigError
from escalation_monitor.history.journal import History
from escalation_monitor.incidents.board import Board
from escalation_monitor.messages import DeliveryState, Heartbeat, Message, News
from escalation_monitor.outputs import contacts
from escalation_monitor.outputs.contacts import Output
from escalation_monitor.outputs.links import Links
from escalation_monitor.outputs.queue import DeliveryError, Queue
from escalation_monitor.outputs.routing import Routing
from escalation_monitor.outputs.wording import Wording

CLOSE_S = 0.7


def verify(config: Config, *, hub: bool) -> None:
    contacts.open_outputs(config, Wording(Links(b""), hub=hub))
    rooms = [room.name for room in config.source] + config.left_out
    if not hub and (complaint := Routing(contacts.named(config), hub=hub).complaint(rooms)):
        raise ConfigError(f"the contact {complaint}")


class Outputs:
    """Belongs to the event loop's thread. ``extra`` outputs are sent every message."""

    def __init__(
        self,
        config: Config,
        board: Board,
        history: History,
        *,
        hub: bool,
        extra: Sequence[Output] = (),
    ) -> None:
        self._board, self._outbox = board, BoardOutbox(board)
        self.links = Links(_link_secret(history), config.server.public_url)
        self._routing = Routing(contacts.named(config), hub=hub)
        self._contacts = contacts.open_outputs(config, Wording(self.links, hub=hub))
        self._extra = [each.name for each in extra]
        self._senders = {
            output.name: _Sender(output, Queue(output.name, self._outbox), board)
            for outputs in self._contacts.values()
            for output in outputs
        } | {
            output.name: _Sender(output, Queue(output.name, self._outbox, probe=False), board)
            for output in extra
        }
        self._take_up_waiting()
        board.outbox.connect(list(self._senders), self._route, self._deliver)
        if hub:
            self._rooms: set[str] | None = None
            board.bus.subscribe(self._check_rooms)

    async def close(self) -> None:
        """Give the last messages a moment. What is left waits in the history for the next start."""
        await asyncio.gather(*(sender.close(CLOSE_S) for sender in self._senders.values()))

    def _route(self, message: News, told: Collection[str]) -> list[str]:
        contacts_told = [
            name for name, outputs in self._contacts.items() if any(o.name in told for o in outputs)
        ]
        return self._extra + [
            output.name
            for name in self._routing.recipients(message, clock.unix(message.time), contacts_told)
            for output in self._contacts[name]
            if output.hears_ends or message.event != "end"
        ]

    def _deliver(self, name: str, message: News) -> None:
        self._senders[name].add(message)

    def _take_up_waiting(self) -> None:
        for name, waiting in self._board.outbox.waiting().items():
            for message, waited_s in waiting:
                if name in self._senders:
                    self._senders[name].add(message, waited_s)
                    continue
                # The contact's URL has gained targets, each of which has its own name.
                for output in self._contacts.get(name, []):
                    self._senders[output.name].add(message, waited_s)
                if message.id and message.event in ("start", "update", "escalation"):
                    self._outbox.record(message.id, name, "failed", "it was renamed or removed")
                self._outbox.done(name, message)

    def _check_rooms(self, message: Message) -> None:
        """A hub's rooms come and go, so a misspelt one can be told only while it runs."""
        if isinstance(message, Heartbeat) and self._rooms != self._board.rooms.keys():
            self._rooms = set(self._board.rooms)
            self._board.problems.set("routing", self._routing.complaint(self._rooms))


class BoardOutbox:
    """The board, as a ``Queue`` needs it."""

    def __init__(self, board: Board) -> None:
        self._board = board

    def done(self, output: str, message: News) -> None:
        self._board.outbox.done(output, message)

    def record(self, alert_id: str, output: str, state: DeliveryState, detail: str) -> None:
        self._board.incidents.record_delivery(alert_id, output, state, detail)


class _Sender:
    """Runs one output's queue on the event loop's clock."""

    def __init__(self, output: Output, queue: Queue, board: Board) -> None:
        self._output, self._queue, self._board = output, queue, board
        self._loop = asyncio.get_running_loop()
        self._changed, self._empty = asyncio.Event(), asyncio.Event()
        self._task = asyncio.create_task(self._work())

    def add(self, message: News, waited_s: float = 0) -> None:
        self._queue.add(message, self._loop.time(), waited_s)
        self._empty.clear()
        self._changed.set()

    async def close(self, patience_s: float) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._empty.wait(), patience_s)
        self._task.cancel()

    async def _work(self) -> None:
        queue = self._queue
        while True:
            self._changed.clear()
            for message in queue.due(self._loop.time()):
                threading.Thread(None, self._send, "output", [message], daemon=True).start()
            self._board.problems.set(f"output {queue.name}", queue.problem)
            if not queue:
                self._empty.set()
            with suppress(TimeoutError):
                async with asyncio.timeout_at(queue.next_due):
                    await self._changed.wait()

    def _send(self, message: News) -> None:
        failure = None
        try:
            self._output.send(message)
        except DeliveryError as error:
            failure = error
        except Exception as error:
            # A library's own words may quote the address, and with it a secret.
            failure = DeliveryError(f"unexpected {type(error).__name__}")
        with suppress(RuntimeError):  # The loop has closed.
            self._loop.call_soon_threadsafe(self._settle, message, failure)

    def _settle(self, message: News, failure: DeliveryError | None) -> None:
        if not self._task.done():
            self._changed.set()
            self._queue.settle(message, failure, self._loop.time())


def _link_secret(history: History) -> bytes:
    """Kept, so that the links on people's phones outlive a restart."""
    if not (secret := history.recall("link secret", "")):
        history.remember("link secret", secret := secrets.token_hex(32))
    return bytes.fromhex(secret)
