"""Tells systemd that the service is ready, alive or stopping. Does nothing elsewhere."""

import os
import socket
from contextlib import suppress


def notify(*assignments: str) -> None:
    if address := os.environ.get("NOTIFY_SOCKET"):
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
            channel.setblocking(False)
            abstract = address.startswith("@")
            channel.sendto(
                "\n".join(assignments).encode(), f"\0{address[1:]}" if abstract else address
            )
