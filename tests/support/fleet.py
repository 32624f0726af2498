"""A device, a hub and their outputs in one process, on a fake clock and a fake network.

Everything above the sockets and the detector is real, the history on disk included.
"""

import asyncio
import importlib
import time
from collections import deque
from contextlib import contextmanager
from types import SimpleNamespace

import msgspec

from escalation_monitor.config.settings import AlertSettings, Config, MqttSettings, SourceSettings
from escalation_monitor.daemon.device import Device
from escalation_monitor.fleet.hub import Hub
from escalation_monitor.fleet.publisher import Mqtt
from escalation_monitor.history import store, upkeep
from escalation_monitor.history.journal import History
from escalation_monitor.incidents.board import Board
from escalation_monitor.incidents.controls import Controls
from escalation_monitor.incidents.deafness import Deafness
from escalation_monitor.incidents.reminders import Reminders
from escalation_monitor.outputs.dispatch import BoardOutbox
from escalation_monitor.outputs.queue import DeliveryError, Queue

ALERTS = AlertSettings(repeat_after_s=20, deaf_after_s=10)
TIMED = (
    "common.clock history.journal history.listening daemon.room fleet.hub fleet.member "
    "fleet.publisher incidents.rooms incidents.traces incidents.register incidents.reminders "
    "incidents.controls"
)


class World:
    def __init__(self, folder, patch):
        self.now, self.acting, self.broker_up, self.in_flight = 0.0, None, True, deque()
        clock = SimpleNamespace(
            monotonic=lambda: self.now,
            time=lambda: 1_800_000_000 + self.now + self.acting.clock_error_s,
            localtime=time.localtime,
        )
        for name in TIMED.split():
            patch.setattr(importlib.import_module(f"escalation_monitor.{name}"), "time", clock)
        patch.setattr(store, "PATIENCE_S", 60)
        patch.setattr(upkeep.Upkeep, "tend", lambda *_: None)
        self.device, self.hub = self.nodes = [Node(self, folder, each) for each in ("ward", "hub")]
        for node in self.nodes:
            node.start()

    def set_broker(self, up):
        changed, self.broker_up = up != self.broker_up, up
        self.in_flight.clear()
        for node in self.nodes if changed else ():
            if node.alive:
                node.note_broker()

    def settle(self):
        """Carry every message that can be carried now."""
        while sum(node.send_due() for node in self.nodes if node.alive) or self.in_flight:
            while self.in_flight:
                node, topic, payload = self.in_flight.popleft()
                if node.alive:
                    with node.acting():
                        node.link.on_message(topic, payload)

    def tick(self):
        self.now += 1
        for node in self.nodes:
            if node.alive:
                node.tick()

    def close(self):
        for node in self.nodes:
            if node.alive:
                node.kill()


class Link:
    """Stands in for a node's ``Broker``."""

    def __init__(self, node, on_message, on_connect=lambda: None, **_):
        self.node, self.world, self.on_message, self.on_connect = (
            node,
            node.world,
            on_message,
            on_connect,
        )

    @property
    def connected(self):
        return self.world.broker_up

    def publish(self, topic, payload, retain=False):
        if self.connected and not topic.endswith(("/active", "/notice")):
            other = self.world.hub if self.node is self.world.device else self.world.device
            content = payload if isinstance(payload, bytes) else msgspec.json.encode(payload)
            self.world.in_flight.append((other, topic, content))

    def deliver(self, topic, payload):
        if not self.connected:
            raise DeliveryError("the broker is not connected")
        self.publish(topic, payload)


class Node:
    """``phone`` is what its contact has received, and ``announced`` what its clients have."""

    def __init__(self, world, folder, name):
        self.world, self.folder, self.name = world, folder / name, name
        self.alive, self.clock_error_s, self.phone, self.announced = False, 0, [], []
        self.phone_takes = lambda message: True
        room = SourceSettings(name="lounge", model="tone")
        self.config = Config(device=name, source=[room], mqtt=MqttSettings(host="fake"))

    @contextmanager
    def acting(self):
        self.world.acting = self
        yield

    def start(self):
        with self.acting():
            self.alive, self.history = True, History(self.folder, keep_days=90)
            self.board = board = Board(self.history)
            board.bus.subscribe(
                lambda x: x.type in ("alert", "notice") and self.announced.append(x)
            )
            self.senders = {"phone": self.ring}
            if self.name == "hub":
                self.rooms = Hub(self.config, board, self.history, self.connect)
            else:
                self.rooms = Device(self.config, board, self.history)
            self.controls = Controls(board, self.history, self.rooms)
            if self.name != "hub":
                mqtt = Mqtt(self.config.mqtt, board, self.history, self.controls, self.connect)
                self.senders["mqtt"] = mqtt.send
            self.queues = {x: Queue(x, BoardOutbox(board), probe=False) for x in self.senders}
            for name, waiting in board.outbox.waiting().items():
                for message, waited_s in waiting:
                    self.queues[name].add(message, self.world.now, waited_s)
            board.outbox.connect(
                self.queues,
                lambda *_: self.queues,
                lambda name, message: self.queues[name].add(message, self.world.now),
            )
            self.rooms.recover()
            self.reminders = Reminders(ALERTS, board, second_contact=False)
            self.deafness = Deafness(ALERTS.deaf_after_s, board, self.history)
        self.note_broker()

    def kill(self):
        """What was not committed is lost, and so is what was on its way."""
        self.alive = False
        self.history._store._staged.clear()
        self.history._store.close(60)
        self.world.in_flight.clear()

    def connect(self, _settings, _problems, **options):
        self.link = Link(self, **options)
        return self.link

    def note_broker(self):
        with self.acting():
            self.board.problems.set("broker", "" if self.world.broker_up else "lost")
            if self.world.broker_up:
                self.link.on_connect()

    def tick(self):
        with self.acting():
            self.rooms.tick()
            self.history.tend()
            self.reminders.tick(self.world.now)
            self.deafness.tick(self.world.now)
            self.board.bus.send(self.board.heartbeat())

    def hear(self, *messages):
        with self.acting():
            self.rooms.rooms["lounge"].take(messages, None)

    def perform(self, command):
        with self.acting():
            return asyncio.run(self.controls.perform(command))

    def ring(self, message):
        if not self.phone_takes(message):
            raise DeliveryError("refused")
        self.phone.append(message)

    def send_due(self):
        sent = False
        with self.acting():
            for name, queue in self.queues.items():
                for message in queue.due(self.world.now):
                    sent, failure = True, None
                    try:
                        self.senders[name](message)
                    except DeliveryError as error:
                        failure = error
                    queue.settle(message, failure, self.world.now)
        return sent

    def events(self, alert_id, where="phone"):
        """Those of one alert, in order. A message sent again after a kill counts once."""
        messages = {x.seq: x for x in getattr(self, where) if (x.type, x.id) == ("alert", alert_id)}
        return [each.event for each in messages.values()]
