"""The rules for every request that an output makes, whether our code makes it or Apprise's.

Apprise's services open their own connections and take no session, so the rules are set beneath
them. They hold only on a thread that is inside ``attempt``.
"""

import functools
import socket
import ssl
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import certifi
import requests
import urllib3
from requests.adapters import HTTPAdapter

from escalation_monitor.outputs.queue import DeliveryError

LIMIT_S = 10.0
ANSWER_BYTES = 1_000_000

_thread = threading.local()


class Attempt:
    """One try at delivering one message."""

    def __init__(self) -> None:
        self.trouble = ""
        """What went wrong with its last HTTP request, in words that hold no address."""
        self.overdue = False
        self._sockets: list[socket.socket] = []

    def watch(self, connection: socket.socket) -> None:
        # TLS takes the socket's descriptor away, so keep another.
        self._sockets.append(connection.dup())
        if self.overdue:
            raise TimeoutError

    def cut(self) -> None:
        """Wake the thread from whatever it is reading or writing."""
        self.overdue = True
        for connection in self._sockets:
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        for connection in self._sockets:
            connection.close()


@contextmanager
def attempt() -> Iterator[Attempt]:
    """Limit all that the block does on the network, and name the cause if it fails.

    A socket's timeout is for each read, so a receiver that trickles would never meet it.
    """
    prepare()
    _thread.attempt = current = Attempt()
    timer = threading.Timer(LIMIT_S, current.cut)
    timer.daemon = True
    with ExitStack() as stack:
        stack.callback(delattr, _thread, "attempt")
        stack.callback(current.close)
        timer.start()
        stack.callback(timer.join)
        stack.callback(timer.cancel)
        try:
            yield current
        except (requests.RequestException, DeliveryError) as error:
            if current.overdue:
                raise DeliveryError(f"no answer in {LIMIT_S:g} s") from None
            if isinstance(error, DeliveryError):
                raise
            raise DeliveryError(current.trouble or "cannot connect") from None


@functools.cache
def prepare() -> None:
    sys.addaudithook(_audit)
    requests.sessions.HTTPAdapter = _Adapter


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "socket.connect" and (current := getattr(_thread, "attempt", None)):
        current.watch(arguments[0])


@functools.cache
def _authorities(bundle: str) -> ssl.SSLContext:
    """The system's authorities, and those that requests would trust by itself."""
    context = ssl.create_default_context()
    context.load_verify_locations(*((None, bundle) if Path(bundle).is_dir() else (bundle,)))
    # From Python 3.13 this refuses most home-made authorities, for want of a key usage field.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context


class _Adapter(HTTPAdapter):
    def build_connection_pool_key_attributes(
        self, request: requests.PreparedRequest, verify: Any, cert: Any = None
    ) -> Any:
        host, pool = super().build_connection_pool_key_attributes(request, verify, cert)
        if verify and not cert and host["scheme"] == "https":
            pool["ssl_context"] = _authorities(certifi.where() if verify is True else verify)
            pool.pop("ca_certs", None)
            pool.pop("ca_cert_dir", None)
        return host, pool

    def cert_verify(self, conn: Any, url: str, verify: Any, cert: Any) -> None:
        # It would load its own authorities into the shared context, again for each connection.
        if not verify or cert:
            super().cert_verify(conn, url, verify, cert)  # type: ignore[no-untyped-call]

    def send(self, request: requests.PreparedRequest, *args: Any, **kwargs: Any) -> Any:
        if (current := getattr(_thread, "attempt", None)) is None:
            return super().send(request, *args, **kwargs)
        try:
            answer = super().send(request, *args, **kwargs)
        except requests.RequestException as error:
            current.trouble = _cause(error)
            raise
        if current.overdue:  # Being cut off looks like the end of the headers.
            answer.close()
            raise requests.Timeout
        status = answer.status_code
        current.trouble = "" if 200 <= status < 300 else f"it answered HTTP {status}"
        if answer.is_redirect:
            current.trouble += ", a redirect; give the address that it leads to, such as https"
            # Following these turns a POST into a GET, which succeeds and delivers nothing.
            if request.method != "GET" and status not in (307, 308):
                answer.close()
                raise requests.ConnectionError
        # The status has come, so a body that is endless or never comes is no failure.
        answer._content = b""
        if not kwargs.get("stream"):
            with suppress(urllib3.exceptions.HTTPError, OSError):
                answer._content = answer.raw.read(ANSWER_BYTES, decode_content=True)
        answer.close()
        return answer


def _cause(error: BaseException) -> str:
    if isinstance(error, requests.Timeout):
        return "no answer in time"
    cause: BaseException | None = error
    while cause is not None:
        if isinstance(cause, ssl.SSLCertVerificationError):
            if cause.verify_code in (62, 64):  # OpenSSL's words for these quote the host.
                return "its certificate is for another name"
            return (
                f"its certificate is not trusted: {cause.verify_message}; "
                "if its authority is your own, add that to the system's and restart"
            )
        if isinstance(cause, ssl.SSLError):
            return "TLS failed; check that the port speaks https"
        if isinstance(cause, OSError) and cause.strerror:
            return f"cannot connect: {cause.strerror}"
        cause = cause.__cause__ or cause.__context__
    return "cannot connect"
