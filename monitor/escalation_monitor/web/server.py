"""The port: the dashboard's files, health, metrics, the history, and the way to the websocket."""

import asyncio
import logging
import os
from contextlib import suppress
from http import HTTPStatus
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs

import msgspec
from websockets.asyncio.server import Server, ServerConnection, serve
from websockets.datastructures import Headers
from websockets.exceptions import ConnectionClosed
from websockets.frames import CloseCode
from websockets.http11 import Request, Response

from escalation_monitor.config.settings import Config
from escalation_monitor.errors import ConfigError, DataError
from escalation_monitor.history.export import TABLES, export_csv
from escalation_monitor.incidents.board import Board
from escalation_monitor.incidents.controls import Rooms
from escalation_monitor.web import access
from escalation_monitor.web.session import MESSAGE_BYTES, Session, Shared, authenticate

DASHBOARD = Path(__file__).with_name("dashboard")
STRANGERS = 256
CLOSE_S = 0.5
TEXT = "text/plain; charset=utf-8"
# Not `mimetypes`, which asks the Windows registry and may be told that scripts are plain text.
FILE_TYPES = {
    ".html": "text/html; charset=utf-8",
    ".css": "text/css; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".svg": "image/svg+xml",
    ".png": "image/png",
    ".webmanifest": "application/manifest+json",
}
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
        "img-src 'self' data:; manifest-src 'self'; worker-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
    "Connection": "close",
}

# The library logs a traceback for every stray connection. Only our own failures are news.
logger = logging.getLogger(__name__)
logger.addFilter(
    lambda record: record.msg in ("connection handler failed", "process_request failed")
)


class Web:
    def __init__(self, config: Config, board: Board, rooms: Rooms) -> None:
        self._settings, self._board = config.server, board
        self._state_dir = Path(config.state_dir)
        self._shared = Shared(config.server, board, rooms)
        self._server: Server | None = None
        self._strangers: dict[ServerConnection, None] = {}
        self._clients = 0
        self._exporting = asyncio.Lock()
        self._files = {
            f"/{path.name}": path for path in DASHBOARD.glob("*") if path.suffix in FILE_TYPES
        }
        self._metrics = None
        if config.server.metrics:
            from escalation_monitor.web.prometheus import Metrics

            self._metrics = Metrics(board, self._shared.audience)
        board.subscribers.append(self._shared.audience.tell_all)

    @property
    def address(self) -> str | None:
        if self._server is None:
            return None
        host, port = self._settings.host, self._server.sockets[0].getsockname()[1]
        scheme = "https" if self._settings.tls_cert else "http"
        return f"{scheme}://{f'[{host}]' if ':' in host else host}:{port}/"

    async def open(self) -> None:
        strangers, host, port = self._strangers, self._settings.host, self._settings.port

        class Counted(ServerConnection):
            """Those yet to show a token make way for newer ones, so they cannot fill the house."""

            def connection_made(self, transport: asyncio.BaseTransport) -> None:
                super().connection_made(transport)
                strangers[self] = None
                if len(strangers) > STRANGERS:
                    del strangers[oldest := next(iter(strangers))]
                    oldest.transport.abort()

            def connection_lost(self, exc: Exception | None) -> None:
                super().connection_lost(exc)
                strangers.pop(self, None)

        try:
            self._server = await serve(
                self._converse,
                host,
                port,
                ssl=access.tls_context(self._settings),
                process_request=self._respond,
                create_connection=Counted,
                max_size=MESSAGE_BYTES,
                max_queue=2,
                compression=None,  # It would cost memory, and CPU for every client apart.
                server_header=None,
                open_timeout=60,  # Includes the writing of an export.
                close_timeout=2,
                logger=logger,
            )
        except (OSError, UnicodeError) as error:
            number = getattr(error, "errno", None) or 0
            cause = os.strerror(number) if number > 0 else "no such host"
            raise ConfigError(
                f"cannot serve on {host} port {port}: {cause}; give another --port or --host"
            ) from error

    async def close(self) -> None:
        if self._server is not None:
            self._server.close()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._server.wait_closed(), CLOSE_S)

    async def _converse(self, client: ServerConnection) -> None:
        assert client.request is not None
        with suppress(ConnectionClosed):
            if (role := await authenticate(client, self._shared)) is None:
                return
            if self._clients >= self._settings.max_clients:
                await client.close(CloseCode.TRY_AGAIN_LATER, "too many clients")
                return
            self._strangers.pop(client, None)
            self._clients += 1
            try:
                since = _parameter(client.request, "since")
                await Session(client, role, self._shared).run(int(since) if since else None)
            finally:
                self._clients -= 1

    async def _respond(self, _: ServerConnection, request: Request) -> Response | None:
        response = await self._route(request)
        if response is not None and request.method == "HEAD":
            response.body = b""
        return response

    async def _route(self, request: Request) -> Response | None:
        if refusal := access.refusal(request.headers, self._settings):
            return _response(HTTPStatus.FORBIDDEN, refusal)
        if request.method not in ("GET", "HEAD"):
            return _response(HTTPStatus.METHOD_NOT_ALLOWED, "Only GET is served.")
        path = request.path.partition("?")[0]
        role = access.role_of(access.bearer(request.headers), self._settings)
        if path == "/ws":
            since = _parameter(request, "since") or "0"
            sound = since.isascii() and since.isdigit() and len(since) < 19
            return None if sound else _response(HTTPStatus.BAD_REQUEST, "since must be a seq.")
        if path == "/healthz":
            return self._health(detailed=role is not None)
        if file := self._files.get("/index.html" if path == "/" else path):
            return _response(HTTPStatus.OK, file.read_bytes(), FILE_TYPES[file.suffix])
        if path not in ("/history.csv", "/metrics"):
            return _response(HTTPStatus.NOT_FOUND, "There is no such page.")
        if role is None:
            response = _response(HTTPStatus.UNAUTHORIZED, "Send Authorization: Bearer TOKEN.")
            response.headers["WWW-Authenticate"] = "Bearer"
            return response
        if path == "/history.csv":
            return await self._export(_parameter(request, "table") or "alerts")
        if self._metrics is None:
            return _response(HTTPStatus.NOT_FOUND, "Set metrics = true under [server].")
        return _response(HTTPStatus.OK, self._metrics.render(), self._metrics.content_type)

    def _health(self, *, detailed: bool) -> Response:
        board = self._board
        report: dict[str, Any] = {"status": "ok" if board.healthy else "degraded"}
        if detailed:
            report["problems"] = board.heartbeat().problems
            report["sources"] = {
                name: {key: getattr(room.status, key) for key in ("state", "reason")}
                | {"dropped_s": round(room.dropped_s, 2)}
                for name, room in board.rooms.items()
            }
        status = HTTPStatus.OK if board.healthy else HTTPStatus.SERVICE_UNAVAILABLE
        return _response(status, msgspec.json.encode(report), "application/json")

    async def _export(self, table: str) -> Response:
        if table not in TABLES:
            return _response(HTTPStatus.BAD_REQUEST, f"table must be one of {', '.join(TABLES)}.")
        try:
            async with self._exporting:
                self._board.history.commit()
                sheet = await asyncio.to_thread(export_csv, self._state_dir, table)
        except DataError as error:
            return _response(HTTPStatus.SERVICE_UNAVAILABLE, str(error))
        response = _response(HTTPStatus.OK, sheet, "text/csv; charset=utf-8")
        response.headers["Content-Disposition"] = f'attachment; filename="{table}.csv"'
        return response


def _parameter(request: Request, name: str) -> str:
    return parse_qs(request.path.partition("?")[2]).get(name, [""])[0]


def _response(status: HTTPStatus, body: str | bytes, kind: str = TEXT) -> Response:
    body = f"{body}\n".encode() if isinstance(body, str) else body
    headers = Headers({"Content-Type": kind, "Content-Length": str(len(body)), **HEADERS})
    return Response(status.value, status.phrase, headers, body)
