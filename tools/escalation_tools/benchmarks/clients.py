"""How soon many websocket clients hear of an alert, while some of them have stopped reading.

The delay runs from the sending of a `test` command to each healthy client's receipt of the alert,
so it includes storing the alert, and this process's own time to read from all its clients.
"""

import argparse
import asyncio
import gc
import json
import time
from contextlib import suppress

from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed

from escalation_monitor.errors import DataError
from escalation_tools.benchmarks import rig

MOST_CLIENTS = 600
ROUND_S = 0.37
NOTE = "\N{BELL}" * 990


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--clients", type=int, default=500, help="in all (default: 500)")
    parser.add_argument("--stalled", type=int, default=50, help="among them (default: 50)")
    parser.add_argument("--alerts", type=int, default=40, help="default: 40")
    parser.add_argument("--model", default="default", metavar="NAME_OR_DIR")


def main(options: argparse.Namespace) -> int:
    if not 0 <= options.stalled < options.clients < MOST_CLIENTS or options.alerts < 1:
        raise DataError(f"it needs 0 <= --stalled < --clients < {MOST_CLIENTS}, and an alert")
    print("| Clients | Stalled | Alerts heard | Median | 99th percentile | Resident |")
    print("|---|---|---|---|---|---|")
    for clients, stalled in ((1, 0), (options.clients, options.stalled)):
        with rig.running("run", "--source", "-", "--model", options.model) as (process, address):
            delays = asyncio.run(_measure(address, clients - stalled, stalled, options.alerts))
            resident = process.memory_info().rss / rig.MEGABYTE
        heard = f"{len(delays)} of {(clients - stalled) * options.alerts}"
        print(
            f"| {clients} | {stalled} | {heard} | {rig.percentiles(delays)} | {resident:.0f} MB |"
        )
    return 0


async def _measure(address: str, healthy: int, stalled: int, alerts: int) -> list[float]:
    async def join() -> ClientConnection:
        return await connect(address, proxy=None, max_queue=None, ping_interval=None)

    async def listen(client: ClientConnection) -> None:
        with suppress(ConnectionClosed):
            for sent_at in sendings:
                while (
                    b'"event":"start"' not in (text := await client.recv(False))
                    or b"replay" in text
                ):
                    pass
                delays.append(time.perf_counter() - sent_at[0])

    sendings = [[0.0] for _ in range(alerts)]
    delays: list[float] = []
    operator, frozen = await join(), [await join() for _ in range(stalled)]
    for client in frozen:
        client.transport.pause_reading()
    # Long notes fill the kernel's buffers, so that the monitor itself has to hold their messages.
    alert_id = (await _command(operator, type="test"))["id"]
    for number in range(90):
        await _command(operator, type="note", id=alert_id, note=f"{NOTE}{number}")
    listeners = [await join() for _ in range(healthy)]
    listening = [asyncio.create_task(listen(client)) for client in listeners]
    gc.disable()  # A pause in this process is no delay of the monitor's.
    for sent_at in sendings:
        await asyncio.sleep(ROUND_S)
        sent_at[0] = time.perf_counter()
        await _command(operator, type="test")
    await asyncio.wait(listening, timeout=10)
    gc.enable()
    for client in (operator, *frozen, *listeners):
        client.transport.abort()
    return delays


async def _command(client: ClientConnection, **command: str) -> dict[str, str]:
    await client.send(json.dumps(command))
    while (message := json.loads(await client.recv()))["type"] != "result":
        pass
    return dict(message)
