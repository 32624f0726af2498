"""Puts a monitor or a hub together, runs it until it is told to stop, and takes it down."""

import asyncio
import gc
import os
import signal
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from escalation_monitor.config.settings import Config
from escalation_monitor.daemon import systemd
from escalation_monitor.errors import ConfigError
from escalation_monitor.history.journal import History
from escalation_monitor.history.lock import sole_use
from escalation_monitor.incidents.board import Board
from escalation_monitor.incidents.controls import Controls, Rooms
from escalation_monitor.incidents.deafness import Deafness
from escalation_monitor.incidents.reminders import Reminders
from escalation_monitor.messages import WORKING
from escalation_monitor.outputs import dispatch
from escalation_monitor.outputs.terminal import Terminal
from escalation_monitor.web import access
from escalation_monitor.web.server import Web

if TYPE_CHECKING:
    from escalation_monitor.fleet.publisher import Mqtt

CLOCK_JUMP_S = 5
CLOCK_JUMP_SHOWN_S = 10

MakeRooms = Callable[[Config, Board, History], Rooms]


def verify(config: Config, *, hub: bool) -> None:
    """Refuse settings that cannot work, before anything is started."""
    access.verify(config)
    dispatch.verify(config, hub=hub)
    if config.mqtt:
        from escalation_monitor.fleet import broker

        broker.verify(config.mqtt)


def serve(
    config: Config, make_rooms: MakeRooms, on_exit: Callable[[], object] = lambda: None
) -> NoReturn:
    async def main() -> NoReturn:
        with sole_use(Path(config.state_dir)):
            await _Service(config, make_rooms).run()
        on_exit()
        sys.stderr.flush()
        # Threads may be inside a driver or a slow request, and Python's exit would wait for them.
        os._exit(0)

    asyncio.run(main())


class _Service:
    def __init__(self, config: Config, make_rooms: MakeRooms) -> None:
        self._history = history = History(
            Path(config.state_dir), keep_days=config.history.keep_days
        )
        self._board = board = Board(history)
        self._terminal = Terminal()
        self._rooms = make_rooms(config, board, history)
        controls, hub = Controls(board, history, self._rooms), self._rooms.mode == "hub"
        self._mqtt: list[Mqtt] = []
        # To a hub the broker is not an output, but where its rooms come from.
        if config.mqtt and not hub:
            from escalation_monitor.fleet import publisher

            self._mqtt.append(publisher.Mqtt(config.mqtt, board, history, controls))
        self._outputs = dispatch.Outputs(config, board, history, hub=hub, extra=self._mqtt)
        self._rooms.recover()
        history.commit(patient=True)
        second = any(each.second_contact for each in (*config.webhook, *config.apprise))
        self._reminders = Reminders(config.alerts, board, second_contact=second)
        self._deafness = Deafness(config.alerts.deaf_after_s, board, history)
        self._web = Web(config, board, history, controls, self._outputs.links)
        self._clock_offset = time.time() - time.monotonic()
        self._jumped_at = 0.0

    async def run(self) -> None:
        loop = asyncio.get_running_loop()
        working = asyncio.create_task(self._work())
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: loop.call_soon_threadsafe(working.cancel))
        await asyncio.wait([working])
        systemd.notify("STOPPING=1")
        self._rooms.stop()
        await asyncio.gather(self._outputs.close(), self._web.close())
        for mqtt in self._mqtt:
            await mqtt.close()
        self._history.close()
        self._terminal.close(patience_s=0.3)
        if not working.cancelled():
            working.result()

    async def _work(self) -> NoReturn:
        board = self._board
        await self._open_port()
        await self._rooms.start()
        # Modules and models are here to stay, and each full collection would pause to scan them.
        gc.freeze()
        board.bus.subscribe(self._terminal.show)
        self._announce_address()
        for room in board.rooms.values():
            if room.status.state == "paused":
                self._terminal.show(room.status)
        systemd.notify("READY=1")
        while True:
            await asyncio.sleep(1 - time.monotonic() % 1)
            if "port" in board.problems:
                await self._open_port()
                self._announce_address()
            advancing = self._rooms.tick()
            self._history.tend()
            board.problems.set("history", self._history.problem)
            self._check_clock()
            board.incidents.tick()
            self._reminders.tick(time.monotonic())
            self._deafness.tick(time.monotonic())
            board.bus.send(board.heartbeat())
            if advancing:
                working = sum(room.status.state in WORKING for room in board.rooms.values())
                systemd.notify("WATCHDOG=1", f"STATUS={working} of {len(board.rooms)} sources work")

    async def _open_port(self) -> None:
        try:
            await self._web.open()
            self._board.problems.set("port", "")
        except ConfigError as error:
            # With an output, alerts can still reach someone, so it is worth listening.
            if not self._board.outbox.names:
                raise
            self._board.problems.set("port", str(error))

    def _announce_address(self) -> None:
        if address := self._web.address:
            self._terminal.say(f"Dashboard: {address}  Websocket: ws{address[4:]}ws")

    def _check_clock(self) -> None:
        now = time.monotonic()
        jump = time.time() - now - self._clock_offset
        self._clock_offset += jump
        if abs(jump) > CLOCK_JUMP_S:
            self._jumped_at = now
            self._board.problems.set(
                "clock", f"it jumped by {jump:+,.0f} s; scoring is not affected"
            )
        elif now - self._jumped_at > CLOCK_JUMP_SHOWN_S:
            self._board.problems.set("clock", "")
