"""Puts a monitor or a hub together, runs it until it is told to stop, and takes it down."""

import asyncio
import gc
import os
import signal
import sqlite3
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NoReturn

from escalation_monitor import outputs
from escalation_monitor.config.settings import Config
from escalation_monitor.daemon import systemd
from escalation_monitor.errors import ConfigError
from escalation_monitor.history.journal import History
from escalation_monitor.incidents.board import Board
from escalation_monitor.incidents.chaser import Chaser
from escalation_monitor.incidents.controls import Rooms
from escalation_monitor.messages import WORKING
from escalation_monitor.outputs.terminal import Terminal
from escalation_monitor.web import access
from escalation_monitor.web.server import Web

CLOCK_JUMP_S = 5
CLOCK_JUMP_SHOWN_S = 10


def verify(config: Config) -> None:
    """Refuse settings that are wrong for a monitor and a hub alike."""
    access.verify(config.server)
    outputs.verify(config)


def serve(config: Config, make_rooms: Callable[[Config, Board], Rooms]) -> NoReturn:
    async def main() -> NoReturn:
        with _sole_use(Path(config.state_dir)):
            await _Service(config, make_rooms).run()
        sys.stderr.flush()
        # Threads may be inside a driver or a slow request, and Python's exit would wait for them.
        os._exit(0)

    asyncio.run(main())


@contextmanager
def _sole_use(state_dir: Path) -> Iterator[None]:
    """SQLite's lock works on every system, and dies with the process."""
    try:
        state_dir.mkdir(0o700, parents=True, exist_ok=True)
        lock = sqlite3.connect(state_dir / "lock", timeout=1)
        lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
    except (OSError, sqlite3.Error) as error:
        busy = getattr(error, "sqlite_errorname", "") == "SQLITE_BUSY"
        cause = "another monitor is using it" if busy else getattr(error, "strerror", error)
        raise ConfigError(f"cannot use {state_dir}: {cause}; give another --state-dir") from error
    with closing(lock):
        yield


class _Service:
    def __init__(self, config: Config, make_rooms: Callable[[Config, Board], Rooms]) -> None:
        self._history = History(Path(config.state_dir), keep_days=config.history.keep_days)
        self._board = board = Board(self._history)
        self._terminal = Terminal()
        self._rooms = make_rooms(config, board)
        self._outputs = outputs.Outputs(config, board, self._rooms)
        second = any(each.second_contact for each in (*config.webhook, *config.apprise))
        self._chaser = Chaser(config.alerts, board, second_contact=second)
        self._web = Web(config, board, self._rooms)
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
        board.subscribers.append(self._terminal.show)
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
            board.set_problem("history", self._history.problem)
            self._check_clock()
            self._chaser.tick(time.monotonic())
            board.send(board.heartbeat())
            if advancing:
                working = sum(room.status.state in WORKING for room in board.rooms.values())
                systemd.notify("WATCHDOG=1", f"STATUS={working} of {len(board.rooms)} sources work")

    async def _open_port(self) -> None:
        try:
            await self._web.open()
            self._board.set_problem("port", "")
        except ConfigError as error:
            # With an output, alerts can still reach someone, so it is worth listening.
            if not self._board.routes:
                raise
            self._board.set_problem("port", str(error))

    def _announce_address(self) -> None:
        if address := self._web.address:
            self._terminal.say(f"Dashboard: {address}  Websocket: ws{address[4:]}ws")

    def _check_clock(self) -> None:
        now = time.monotonic()
        jump = time.time() - now - self._clock_offset
        self._clock_offset += jump
        if abs(jump) > CLOCK_JUMP_S:
            self._jumped_at = now
            self._board.set_problem(
                "clock", f"it jumped by {jump:+,.0f} s; scoring is not affected"
            )
        elif now - self._jumped_at > CLOCK_JUMP_SHOWN_S:
            self._board.set_problem("clock", "")
