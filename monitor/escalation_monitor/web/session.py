"""One websocket client: its token, what it missed, and its commands."""

import asyncio
import io
import time
from contextlib import suppress
from dataclasses import dataclass, field

from msgspec.structs import replace
from websockets.asyncio.server import ServerConnection
from websockets.exceptions import ConnectionClosed
from websockets.frames import CloseCode

from escalation_monitor.common.version import VERSION
from escalation_monitor.config.settings import Config
from escalation_monitor.errors import EscalationError
from escalation_monitor.history.journal import History
from escalation_monitor.incidents.board import Board
from escalation_monitor.incidents.controls import Controls
from escalation_monitor.messages import (
    Auth,
    ClientCommand,
    CommandError,
    Export,
    Hello,
    Limits,
    Locked,
    Message,
    Numbered,
    Ref,
    Referenced,
    Result,
    Signed,
    Trial,
    Try,
    ViewCommand,
    decode,
)
from escalation_monitor.web import access, trial
from escalation_monitor.web.audience import Audience
from escalation_monitor.web.downloads import Downloads

MESSAGE_BYTES = 65_536
AUTH_S = 10
UPLOAD_STALL_S = 30
COMMANDS_PER_S, BURST = 10, 100
COMMANDS_AT_ONCE = 16
UNAUTHORISED = 4401
LIMITS = Limits(
    upload_bytes=trial.UPLOAD_BYTES, upload_s=trial.UPLOAD_S, message_bytes=MESSAGE_BYTES
)


@dataclass
class Shared:
    """What all sessions have in common."""

    config: Config
    board: Board
    history: History
    controls: Controls
    downloads: Downloads
    audience: Audience = field(default_factory=Audience)
    trial: asyncio.Task[None] | None = None


async def authenticate(client: ServerConnection, shared: Shared) -> access.Caller | None:
    """Who the client is. If nobody, the connection has been closed."""
    assert client.request is not None
    token = access.bearer(client.request.headers)
    if not token and not access.identify(token, shared.config):
        await shared.audience.tell(client, Locked())
        with suppress(TimeoutError, CommandError):
            first = await asyncio.wait_for(client.recv(), AUTH_S)
            token = decode(first, Auth).token
    if (caller := access.identify(token, shared.config)) is None:
        await client.close(UNAUTHORISED, "a valid token is needed")
    return caller


class Session:
    def __init__(self, client: ServerConnection, caller: access.Caller, shared: Shared) -> None:
        self._client, self._caller, self._shared = client, caller, shared
        self._credit, self._credited_at = float(BURST), time.monotonic()
        self._commands: set[asyncio.Task[None]] = set()
        self._expected_bytes = 0
        self._upload: asyncio.Queue[bytes] | None = None

    async def run(self, since: int | None) -> None:
        try:
            await self._catch_up(since)
            async for data in self._client:
                if isinstance(data, bytes) and 0 < len(data) <= self._expected_bytes:
                    self._expected_bytes -= len(data)
                    if self._upload is not None:
                        self._upload.put_nowait(data)
                    # Tiny pieces cost more than their size, so they are charged for.
                    if len(data) >= 1024 or self._within_rate():
                        continue
                if not self._within_rate():
                    await self._client.close(CloseCode.POLICY_VIOLATION, "too many messages")
                    return
                await self._answer(data)
        finally:
            self._shared.audience.leave(self._client)
            if self._upload is not None:
                self._upload.put_nowait(b"")

    async def _catch_up(self, since: int | None) -> None:
        shared = self._shared
        board, history, rooms = shared.board, shared.history, shared.controls.rooms
        hello = Hello(
            version=VERSION,
            limits=LIMITS,
            mode=rooms.mode,
            name=rooms.name,
            demo=rooms.demo,
            role=self._caller.role,
            user=self._caller.name,
            sources=list(board.rooms),
            outputs=list(board.outbox.names),
            incidents=list(board.incidents.values()),
        )
        still_open = board.incidents.open() if since is None else []
        missed: list[Numbered] = [*history.alert_messages(still_open)]
        cursor = history.seq if since is None else min(since, history.seq)
        await self._tell(hello)
        while True:
            for message in missed:
                await self._tell(replace(message, replay=True))
            await asyncio.sleep(0)
            if not (missed := history.since(cursor)):
                break
            cursor = missed[-1].seq
        present = [each for room in board.rooms.values() for each in (room.status, room.reading)]
        shared.audience.join(self._client, [*filter(None, present), board.heartbeat()])

    def _within_rate(self) -> bool:
        now = time.monotonic()
        self._credit = min(self._credit + (now - self._credited_at) * COMMANDS_PER_S, BURST) - 1
        self._credited_at = now
        return self._credit >= 0

    async def _answer(self, data: str | bytes) -> None:
        ref = None
        try:
            if isinstance(data, bytes):
                raise CommandError("binary data must follow `try`, and be as long as it said")
            ref = decode(data, Referenced).ref
            command = decode(data)
            if isinstance(command, Try):
                self._begin_trial(command)
                return
            if not isinstance(command, ViewCommand):
                self._require_operator()
        except EscalationError as error:
            await self._refuse(ref, error)
            return
        if isinstance(command, Signed) and self._caller.name:
            command = replace(command, by=self._caller.name)
        # Each is a task, so that a slow review or a silent device holds up no acknowledgement.
        if len(self._commands) >= COMMANDS_AT_ONCE:
            await asyncio.wait(self._commands, return_when=asyncio.FIRST_COMPLETED)
        self._commands.add(task := asyncio.create_task(self._perform(command)))
        task.add_done_callback(self._commands.discard)

    async def _perform(self, command: ClientCommand) -> None:
        with suppress(ConnectionClosed):
            try:
                if isinstance(command, Export):
                    result = Result(path=self._shared.downloads.offer(command))
                else:
                    result = await self._shared.controls.perform(command)
            except EscalationError as error:
                await self._refuse(command.ref, error)
            else:
                await self._tell(replace(result, ref=command.ref))

    def _require_operator(self) -> None:
        if self._caller.role != "operate":
            raise CommandError("this token may only view")

    def _begin_trial(self, request: Try) -> None:
        if self._upload is not None:
            self._upload.put_nowait(b"")
        self._upload, self._expected_bytes = None, request.bytes
        self._require_operator()
        if request.bytes > trial.UPLOAD_BYTES:
            raise CommandError(
                f"the recording has {request.bytes / 1e6:,.1f} MB, and the limit is "
                f"{trial.UPLOAD_BYTES // 10**6} MB; {trial.TOO_MUCH}"
            )
        if self._shared.trial and not self._shared.trial.done():
            raise CommandError("another recording is being tried; wait for it to finish")
        self._upload = asyncio.Queue()
        self._shared.trial = asyncio.create_task(self._run_trial(request, self._upload))

    async def _run_trial(self, request: Try, upload: asyncio.Queue[bytes]) -> None:
        with suppress(ConnectionClosed):
            try:
                recording = await self._receive(request.bytes, upload)
                seconds = await asyncio.to_thread(trial.measure, recording)
                model = await asyncio.to_thread(self._shared.controls.rooms.model)
                batches = trial.score(recording, request, model)
                while (batch := await asyncio.to_thread(next, batches, None)) is not None:
                    await self._tell(Trial(ref=request.ref, messages=batch))
            except (EscalationError, OSError) as error:
                await self._refuse(request.ref, error)
            else:
                threshold = model.description.fusion.thresholds[request.sensitivity - 1]
                await self._tell(Result(ref=request.ref, seconds=seconds, threshold=threshold))

    async def _receive(self, size: int, upload: asyncio.Queue[bytes]) -> bytes:
        recording = io.BytesIO()
        try:
            with suppress(TimeoutError):
                while recording.tell() < size:
                    if not recording.write(await asyncio.wait_for(upload.get(), UPLOAD_STALL_S)):
                        break
        finally:
            self._upload = None
        if recording.tell() < size:
            raise CommandError(f"the upload stopped after {recording.tell():,} of {size:,} bytes")
        return recording.getvalue()

    async def _refuse(self, ref: Ref, error: Exception) -> None:
        await self._tell(Result(ref=ref, ok=False, error=str(error)))

    async def _tell(self, message: Message) -> None:
        await self._shared.audience.tell(self._client, message)
