"""A real MQTT broker (Mosquitto) on loopback. It keeps nothing across a restart."""

import getpass
import json
import subprocess
import threading
from contextlib import suppress
from pathlib import Path

from paho.mqtt.client import CallbackAPIVersion, Client

from support.programs import find_program, free_port, is_listening, stop, wait_until


class Subscriber:
    """Gathers (topic, payload) in ``messages``, JSON decoded, and outlasts a broker's restart."""

    def __init__(self, port, topic):
        self.messages, self.subscribed = [], threading.Event()
        self.client = client = Client(CallbackAPIVersion.VERSION2)
        client.on_connect = lambda *_: client.subscribe(topic, qos=1)
        client.on_subscribe = lambda *_: self.subscribed.set()
        client.on_disconnect = lambda *_: self.subscribed.clear()
        client.on_message = self.gather
        client.reconnect_delay_set(0.1, 0.1)
        client.connect("127.0.0.1", port)
        client.loop_start()
        wait_until(self.subscribed.is_set)

    def gather(self, _client, _data, message):
        payload = message.payload.decode(errors="replace")
        with suppress(ValueError):
            payload = json.loads(payload)
        self.messages.append((message.topic, payload))

    def on(self, ending):
        """The payloads so far whose topic ends so."""
        return [payload for topic, payload in self.messages if topic.endswith(ending)]


class Broker:
    def __init__(self, folder, settings="allow_anonymous true"):
        self.program = find_program("mosquitto")
        self.port, self.process, self.subscribers = free_port(), None, []
        self.config = Path(folder) / "mosquitto.conf"
        self.config.parent.mkdir(parents=True, exist_ok=True)
        listener = f"user {getpass.getuser()}\nlistener {self.port} 127.0.0.1"
        self.config.write_text(f"{listener}\n{settings}\n")
        self.toml = f'[mqtt]\nhost = "127.0.0.1"\nport = {self.port}\n'

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        for subscriber in self.subscribers:
            subscriber.client.disconnect()
        self.stop()

    def start(self):
        self.process = subprocess.Popen(
            [self.program, "-c", self.config], stderr=subprocess.DEVNULL
        )
        wait_until(lambda: is_listening(self.port))
        return self

    def stop(self):
        stop(self.process)

    def subscribe(self, topic="#"):
        self.subscribers.append(Subscriber(self.port, topic))
        return self.subscribers[-1]
