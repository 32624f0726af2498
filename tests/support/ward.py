"""A real device whose rooms are channels of its standard input, and a way to start rows in them."""

import json
import threading
from contextlib import suppress

import numpy as np

from support.daemon import Daemon
from support.voices import hum, shriek

SOUNDS = {"calm": hum(1), "row": shriek(1), "flat": 0 * hum(1)}
SPEED = 3
"""Seconds of sound each second."""


class Ward(Daemon):
    """``rooms`` gives each room's first sound, and ``extras`` any further keys for it."""

    def __init__(self, folder, model, rooms, settings="", extras=None):
        for channel, name in enumerate(rooms, 1):
            settings += f"\n[[source]]\nname = {json.dumps(name)}\ninput = '-'\n"
            settings += f"channels = {len(rooms)}\nchannel = {channel}\n"
            settings += (extras or {}).get(name, "")
        super().__init__(folder, settings, ["--model", model])
        self.sounds = dict(rooms)

    def start(self):
        super().start()
        threading.Thread(target=self.play, args=[self.process], daemon=True).start()
        return self

    def play(self, process):
        pause = threading.Event()
        with suppress(OSError, ValueError):
            while process.poll() is None:
                second = np.column_stack([SOUNDS[sound] for sound in self.sounds.values()])
                process.stdin.write((second * 32767).astype("<i2").tobytes())
                process.stdin.flush()
                pause.wait(1 / SPEED)

    def start_row(self, room):
        """Gives the alert's record once it is high."""
        client = self.watcher()
        self.sounds[room] = "row"
        return client.expect("incident", source=room, level="high", ended=None)

    def end_row(self, room):
        client = self.watcher()
        self.sounds[room] = "calm"
        return client.expect("incident", source=room, ended=bool)

    def watcher(self):
        client = self.client()
        client.expect("heartbeat")
        return client

    def incidents(self):
        """Each room's latest alert."""
        return {each["source"]: each for each in self.client().expect("hello")["incidents"]}

    def states(self):
        return {name: room["state"] for name, room in self.health()["sources"].items()}
