"""``escalation-monitor watch``"""

import argparse
import json
import os
import ssl
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import msgspec
from websockets.exceptions import ConnectionClosed, InvalidStatus, InvalidURI, WebSocketException
from websockets.sync.client import connect

from escalation_monitor.errors import ConfigError
from escalation_monitor.messages import Message
from escalation_monitor.outputs.terminal import Terminal

SILENT_S = 4


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "A token is read from ESCALATION_VIEW_TOKEN or ESCALATION_OPERATE_TOKEN."
    parser.add_argument("address", nargs="?", default="127.0.0.1:8765", help="default: %(default)s")
    parser.add_argument("--format", choices=["text", "jsonl"], default="text")


def main(options: argparse.Namespace) -> int:
    address = options.address if "://" in options.address else f"ws://{options.address}"
    address = address.replace("http", "ws", address.startswith("http"))
    address = address.rstrip("/").removesuffix("/ws") + "/ws"
    terminal = Terminal()
    try:
        for message in follow(address):
            if options.format == "jsonl":
                print(json.dumps(message), flush=True)
            else:
                # A later release may send types that this one does not know.
                with suppress(msgspec.ValidationError):
                    terminal.show(msgspec.convert(message, Message))
    finally:
        terminal.close()
    return 0


def follow(address: str) -> Iterator[dict[str, Any]]:
    """Every message, across reconnections, without a gap in the alerts."""
    token = os.environ.get("ESCALATION_VIEW_TOKEN") or os.environ.get("ESCALATION_OPERATE_TOKEN")
    seq, lost = None, False
    while True:
        try:
            resumed = address if seq is None else f"{address}?since={seq}"
            with connect(resumed, proxy=None, max_size=None, close_timeout=0.2) as monitor:
                while True:
                    message = json.loads(monitor.recv(SILENT_S))
                    seq, lost = message.get("seq", seq), False
                    if message["type"] == "locked":
                        monitor.send(json.dumps({"type": "auth", "token": token or ""}))
                    else:
                        yield message
        except (InvalidURI, InvalidStatus, ssl.SSLCertVerificationError, ValueError) as error:
            if seq is None:
                raise ConfigError(f"cannot watch {address}: {error}") from error
        except (OSError, WebSocketException) as error:
            if isinstance(error, ConnectionClosed) and error.rcvd and error.rcvd.code == 4401:
                raise ConfigError("a valid token is needed in ESCALATION_VIEW_TOKEN") from error
        if not lost:
            clear = "\r\x1b[K" * sys.stderr.isatty()
            print(f"{clear}No monitor answers at {address}; still trying", file=sys.stderr)
        lost = True
        time.sleep(1)
