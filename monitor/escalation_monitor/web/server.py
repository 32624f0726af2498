"""The port: the dashboard's files, health, metrics, the history, and the way to the websocket."""

import asyncio
import logging
import os
from contextlib import suppress
from http import HTTPStatus
from pathlib import Path
from typing import Any

import msgspec
from websockets.asyncio.server import Server, ServerConnection, serve
from websockets.exceptions import ConnectionClosed
from websockets.frames import CloseCode
from websockets.http11 import Request, Response

from escalation_monitor.config.settings import Config
from escalation_monitor.errors import ConfigError
from escalation_monitor.history.journal import History
from escalation_monitor.incidents.board import Board
from escalation_monitor.incidents.controls import Controls
from escalation_monitor.outputs.links import Links
from escalation_monitor.web import access
from escalation_monitor.web.downloads import Downloads
from escalation_monitor.web.phone import Phones
from escalation_monitor.web.responses import parameter, respond
from escalation_monitor.web.session import MESSAGE_BYTES, Session, Shared, authenticate

DASHBOARD = Path(__file__).with_name("dashboard")
STRANGERS = 256
CLOSE_S = 0.5
REQUEST_S = 60
PAGES = {"/": "/index.html", "/alert": "/alert.html"}
# Not `mimetypes`, which asks the Windows registry and may be told that scripts are plain text.
FILE_TYPES = {
    ".html": "text/html; charset=utf-8",
    ".css": "text/css; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".svg": "image/svg+xml",
    ".png": "image/png",
    ".webmanifest": "application/manifest+json",
}

# The library logs a traceback for every stray connection. Only our own failures are news.
logger = logging.getLogger(__name__)
logger.addFilter(
    lambda record: record.msg in ("connection handler failed", "process_request failed")
)


class Web:
    def __init__(
        self, config: Config, board: Board, history: History, controls: Controls, links: Links
    ) -> None:
        self._config, self._settings, self._board = config, config.server, board
        self._downloads = Downloads(Path(config.state_dir), history)
        self._phones = Phones(board, controls, links)
        self._shared = Shared(config, board, history, controls, self._downloads)
        self._server: Server | None = None
        self._strangers: dict[ServerConnection, None] = {}
        self._clients = 0
        self._files = {
            f"/{path.name}": path for path in DASHBOARD.glob("*") if path.suffix in FILE_TYPES
        }
        self._metrics = None
        if config.server.metrics:
            from escalation_monitor.web.prometheus import Metrics

            self._metrics = Metrics(board, self._shared.audience)
        board.bus.subscribe(self._shared.audience.tell_all)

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
            """Limits how many connections wait without a token, and for how long."""

            def connection_made(self, transport: asyncio.BaseTransport) -> None:
                super().connection_made(transport)
                self._deadline = self.loop.call_later(REQUEST_S, self._drop_if_silent)
                strangers[self] = None
                if len(strangers) > STRANGERS:
                    del strangers[oldest := next(iter(strangers))]
                    oldest.transport.abort()

            def connection_lost(self, exc: Exception | None) -> None:
                super().connection_lost(exc)
                self._deadline.cancel()
                strangers.pop(self, None)

            def _drop_if_silent(self) -> None:
                if self.request is None:
                    self.transport.abort()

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
                open_timeout=None,  # It would include an export, which may take any time.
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
            if (caller := await authenticate(client, self._shared)) is None:
                return
            if self._clients >= self._settings.max_clients:
                await client.close(CloseCode.TRY_AGAIN_LATER, "too many clients")
                return
            self._strangers.pop(client, None)
            self._clients += 1
            try:
                since = parameter(client.request, "since")
                await Session(client, caller, self._shared).run(int(since) if since else None)
            finally:
                self._clients -= 1

    async def _respond(self, client: ServerConnection, request: Request) -> Response | None:
        response = await self._route(client, request)
        if response is not None and request.method == "HEAD":
            response.body = b""
        return response

    async def _route(self, client: ServerConnection, request: Request) -> Response | None:
        if refusal := access.refusal(request.headers, self._config):
            return respond(HTTPStatus.FORBIDDEN, refusal)
        path = request.path.partition("?")[0]
        if path == "/alert.json":
            return await self._phones.answer(request)
        if request.method not in ("GET", "HEAD"):
            return respond(HTTPStatus.METHOD_NOT_ALLOWED, "Only GET is served.")
        caller = access.identify(access.bearer(request.headers), self._config)
        if path == "/ws":
            since = parameter(request, "since") or "0"
            sound = since.isascii() and since.isdigit() and len(since) < 19
            return None if sound else respond(HTTPStatus.BAD_REQUEST, "since must be a seq.")
        if path == "/healthz":
            return self._health(detailed=caller is not None)
        if file := self._files.get(PAGES.get(path, path)):
            return respond(HTTPStatus.OK, file.read_bytes(), FILE_TYPES[file.suffix])
        if path not in ("/history.csv", "/metrics"):
            return respond(HTTPStatus.NOT_FOUND, "There is no such page.")
        if path == "/history.csv" and parameter(request, "ticket"):
            return await self._downloads.send_offered(client, request)
        if caller is None:
            response = respond(HTTPStatus.UNAUTHORIZED, "Send Authorization: Bearer TOKEN.")
            response.headers["WWW-Authenticate"] = "Bearer"
            return response
        if path == "/history.csv":
            return await self._downloads.send(
                client, request, parameter(request, "table") or "alerts"
            )
        if self._metrics is None:
            return respond(HTTPStatus.NOT_FOUND, "Set metrics = true under [server].")
        return respond(HTTPStatus.OK, self._metrics.render(), self._metrics.content_type)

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
        return respond(status, msgspec.json.encode(report), "application/json")
