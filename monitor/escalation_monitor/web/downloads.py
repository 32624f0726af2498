"""The history as a CSV download, made off the loop and sent only as fast as the client reads."""

import asyncio
import secrets
import time
from collections.abc import Iterator
from http import HTTPStatus
from pathlib import Path

from websockets.asyncio.server import ServerConnection
from websockets.http11 import Request, Response

from escalation_monitor.errors import DataError
from escalation_monitor.history.export import TABLES, csv_chunks
from escalation_monitor.history.journal import History
from escalation_monitor.messages import Selection
from escalation_monitor.web.responses import parameter, respond

STALL_S = 60
TICKET_S = 60
TICKETS = 100


class Downloads:
    def __init__(self, state_dir: Path, history: History) -> None:
        self._state_dir, self._history = state_dir, history
        self._tickets: dict[str, tuple[float, Selection]] = {}
        # Threads share the interpreter with the loop, so only one of them makes rows at a time.
        self._making = asyncio.Lock()

    def offer(self, selection: Selection) -> str:
        """An address that works once. A browser's own download can send no token."""
        ticket = secrets.token_urlsafe()
        self._tickets[ticket] = (time.monotonic() + TICKET_S, selection)
        if len(self._tickets) > TICKETS:
            del self._tickets[next(iter(self._tickets))]
        return f"history.csv?ticket={ticket}"

    async def send_offered(self, client: ServerConnection, request: Request) -> Response:
        expires, selection = self._tickets.pop(parameter(request, "ticket"), (0, None))
        if time.monotonic() > expires:
            return respond(HTTPStatus.GONE, "This download is used or too old. Export again.")
        return await self.send(client, request, "alerts", selection)

    async def send(
        self,
        client: ServerConnection,
        request: Request,
        table: str,
        selection: Selection | None = None,
    ) -> Response:
        if table not in TABLES:
            return respond(HTTPStatus.BAD_REQUEST, f"table must be one of {', '.join(TABLES)}.")
        await self._history.flushed()
        try:
            chunks = await asyncio.to_thread(csv_chunks, self._state_dir, table, selection)
        except DataError as error:
            return respond(HTTPStatus.SERVICE_UNAVAILABLE, str(error))
        head = respond(HTTPStatus.OK, b"", "text/csv; charset=utf-8")
        head.headers["Content-Disposition"] = f'attachment; filename="{table}.csv"'
        del head.headers["Content-Length"]
        if request.method == "HEAD":
            return head
        # Chunks let a client tell a broken download from a short one. HTTP/1.0 has none.
        if framed := request.protocol != "HTTP/1.0":
            head.headers["Transfer-Encoding"] = "chunked"
        # The library sends only whole responses, and none once the connection is closed.
        client.transport.write(head.serialize())
        try:
            await self._stream(client, chunks, framed)
            client.transport.close()
            await asyncio.wait_for(client.wait_closed(), STALL_S)
        except (OSError, DataError):
            client.transport.abort()
            await client.wait_closed()
        return head

    async def _stream(
        self, client: ServerConnection, chunks: Iterator[bytes], framed: bool
    ) -> None:
        chunks = filter(None, chunks)
        while True:
            async with self._making:
                chunk = await asyncio.to_thread(next, chunks, b"")
            if client.transport.is_closing():
                return
            client.transport.write(b"%x\r\n%b\r\n" % (len(chunk), chunk) if framed else chunk)
            if not chunk:
                return
            await asyncio.wait_for(client.drain(), STALL_S)
