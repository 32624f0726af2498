import asyncio

from websockets.asyncio.client import connect
from websockets.asyncio.server import serve

from escalation_monitor.web.audience import Audience


def test_a_stalled_client_is_dropped_and_a_healthy_one_misses_nothing():
    audience = Audience()

    async def follow(client):
        audience.join(client, [{}])
        await client.wait_closed()
        audience.leave(client)

    async def flood():
        async with serve(follow, "127.0.0.1", 0, compression=None) as server:
            address = f"ws://127.0.0.1:{server.sockets[0].getsockname()[1]}"
            healthy, stalled = [await connect(address, proxy=None) for _ in range(2)]
            await asyncio.gather(healthy.recv(), stalled.recv())
            stalled.transport.pause_reading()
            for number in range(400):
                audience.tell_all({"n": number, "text": "x" * 100_000})
                assert (await healthy.recv()).startswith(f'{{"n":{number},')
            stalled.transport.abort()
            return len(audience)

    assert asyncio.run(flood()) == 1
