"""The clients that follow the board. A slow one is dropped, and never waited for."""

import socket
from contextlib import suppress

import msgspec
from websockets.asyncio.server import ServerConnection, broadcast

from escalation_monitor.messages import Message

BEHIND_BYTES = 1_000_000
KERNEL_BYTES = 65_536


class Audience:
    def __init__(self) -> None:
        self._allowances: dict[ServerConnection, int] = {}

    def __len__(self) -> int:
        return len(self._allowances)

    def join(self, client: ServerConnection, messages: list[Message]) -> None:
        """Send the present state and start following, with no moment between the two."""
        # Left alone, the kernel would hold megabytes more for each client that has stalled.
        with suppress(OSError):
            connection = client.transport.get_extra_info("socket")
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, KERNEL_BYTES)
        for message in messages:
            broadcast([client], msgspec.json.encode(message), text=True)
        self._allowances[client] = BEHIND_BYTES + client.transport.get_write_buffer_size()

    def leave(self, client: ServerConnection) -> None:
        self._allowances.pop(client, None)

    def tell_all(self, message: Message) -> None:
        keeping_up = []
        for client, allowance in self._allowances.items():
            if client.transport.get_write_buffer_size() > allowance:
                client.transport.abort()
            elif not client.transport.is_closing():
                keeping_up.append(client)
        if keeping_up:
            broadcast(keeping_up, msgspec.json.encode(message), text=True)

    async def tell(self, client: ServerConnection, message: Message) -> None:
        """Send to one client and wait for it. A long answer does not count as falling behind."""
        text = msgspec.json.encode(message)
        extra = len(text) if client in self._allowances else 0
        if extra:
            self._allowances[client] += extra
        try:
            await client.send(text, text=True)
        finally:
            if extra and client in self._allowances:
                self._allowances[client] -= extra
