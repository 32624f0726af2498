"""Whether a hub keeps up with many devices, each with its own connection to a real Mosquitto."""

import argparse
import json
import threading
import time
from contextlib import suppress
from typing import Any

import msgspec
from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import ClientConnection, connect

from escalation_monitor.common import clock
from escalation_monitor.errors import DataError
from escalation_monitor.fleet import wire
from escalation_monitor.messages import PROTOCOL, Status
from escalation_tools.benchmarks import rig

MOST_DEVICES = 300
"""Each takes three descriptors, and paho cannot use one above 1023."""
ALERT_EVERY_S, ALERT_S = 30, 5
HEAD = {"idw": -8.12, "svm": "low", "margins": [1.204, -0.871, -1.533]}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--devices", type=int, default=200, help="default: 200")
    parser.add_argument("--seconds", type=int, default=30, help="for each row (default: 30)")


def main(options: argparse.Namespace) -> int:
    if not 1 <= options.devices <= MOST_DEVICES or options.seconds < 1:
        raise DataError(f"it needs 1 to {MOST_DEVICES} --devices, and at least one second")
    print("| Devices | Messages | Shown | Median | 99th percentile | Hub's CPU | Resident |")
    print("|---|---|---|---|---|---|---|")
    for count in (1, options.devices):
        with rig.broker() as port:
            _measure(port, count, options.seconds)
    return 0


class _Device:
    """Sends a reading each second, its heartbeat, and an alert every half minute."""

    def __init__(
        self, number: int, port: int, sent_at: dict[tuple[str, str, float], float]
    ) -> None:
        self._number, self._sent_at = number, sent_at
        self._open: list[str] = []
        self._topics = wire.Topics("escalation", f"device-{number}")
        self.client = Client(CallbackAPIVersion.VERSION2)
        self.client.on_message = self._answer
        self.client.connect("127.0.0.1", port)
        self.client.subscribe(self._topics.of("command"))
        self.client.loop_start()

    def beat(self) -> None:
        status = Status(
            source="room", t=0, state="listening", reason="", time=clock.stamp(), sensitivity=3
        )
        fields = {"protocol": PROTOCOL, "run": "1", "seq": 0, "commands": True}
        self._send("heartbeat", None, **fields, problems=[], open=self._open, statuses=[status])

    def tick(self, t: int) -> None:
        round_number, phase = divmod(t + self._number, ALERT_EVERY_S)
        heads = {"short": HEAD, "long": HEAD}
        self._send("reading", "room", t=t, level="low", score=-8.0, dbfs=-40.0, heads=heads)
        alert_id = f"{self._number}-{round_number}"
        alert = {"id": alert_id, "level": "high", "score": 5, "test": False}
        if phase == 0:
            self._send("alert", "room", t=t, event="start", **alert)
            self._open = [alert_id]
        elif phase == ALERT_S and t >= ALERT_S:
            self._send("alert", "room", t=t, event="end", reason="calm", **alert)
            self._open = []
        if phase % wire.HEARTBEAT_S == 0:
            self.beat()

    def _answer(self, _: Client, __: Any, request: MQTTMessage) -> None:
        since = json.loads(request.payload)["since"]
        self._send("synced", None, since=since, seq=0, messages=[], applied={})

    def _send(self, kind: str, source: str | None, **fields: Any) -> None:
        if source:
            self._sent_at[kind, f"{self._topics.device}/{source}", fields["t"]] = (
                time.perf_counter()
            )
        payload = msgspec.json.encode(
            {"type": kind, "source": source, "time": clock.stamp()} | fields
        )
        self.client.publish(self._topics.of(kind, source), payload, qos=int(kind == "alert"))


def _measure(port: int, count: int, seconds: int) -> None:
    sent_at: dict[tuple[str, str, float], float] = {}
    delays: dict[str, list[float]] = {"reading": [], "alert": []}

    def follow(dashboard: ClientConnection) -> None:
        with suppress(ConnectionClosed):
            for message in map(json.loads, dashboard):
                if began := sent_at.get((message["type"], message["source"], message.get("t"))):
                    delays[message["type"]].append(time.perf_counter() - began)

    with (
        rig.running("hub", config=f'[mqtt]\nhost = "127.0.0.1"\nport = {port}') as (hub, address),
        connect(address, proxy=None, max_queue=None) as dashboard,
    ):
        while json.loads(dashboard.recv(30)).get("problems") != []:
            pass
        devices = [_Device(number, port, sent_at) for number in range(count)]
        for device in devices:
            device.beat()
        for _ in devices:
            while json.loads(dashboard.recv(30))["type"] != "status":
                pass
        threading.Thread(target=follow, args=[dashboard], daemon=True).start()
        began, cpu_s = time.monotonic(), rig.cpu_seconds(hub)
        for step in range(seconds * count):
            time.sleep(max(began + step / count - time.monotonic(), 0))
            devices[step % count].tick(step // count)
        share = (rig.cpu_seconds(hub) - cpu_s) / seconds
        while (
            sum(map(len, delays.values())) < len(sent_at)
            and time.monotonic() < began + seconds + 10
        ):
            time.sleep(0.1)
        cost = f"{share:.0%} of a core | {hub.memory_info().rss / rig.MEGABYTE:.0f} MB"
        for device in devices:
            device.client.disconnect()
    for kind, heard in delays.items():
        sent = sum(key[0] == kind for key in sent_at)
        print(f"| {count} | {kind}s | {len(heard)} of {sent} | {rig.percentiles(heard)} | {cost} |")
