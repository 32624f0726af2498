"""Pushes hours of audio through a real monitor, and samples its memory, threads and descriptors.

The audio goes into two named pipes in turn, whose writer leaves after every stretch. Meanwhile a
camera refuses to connect, a microphone is missing, clients come and go, and a webhook fails for
one request in five.
"""

import itertools
import json
import os
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil
from websockets.sync.client import connect

from escalation_monitor.detection.audio import RATE, Samples
from escalation_tools.benchmarks import rig

VISIT_EVERY_S = 120
CONFIG = """
[[source]]
input = "{folder}/a"
[[source]]
input = "{folder}/b"
[[source]]
input = "rtsp://127.0.0.1:{dead_port}/"
[[source]]
input = "mic:no such microphone"
[[webhook]]
url = "http://127.0.0.1:{webhook_port}/"
"""


class Sample(NamedTuple):
    readings: int
    alerts: int
    visits: int
    memory_mb: float
    """Not resident memory, which hides a leak when the kernel drops the pages of libraries."""
    threads: int
    descriptors: int


def soak(speech: Samples, model: str, *, stretches: int, stretch_s: int) -> Iterator[Sample]:
    """One sample after each stretch of audio."""
    quiet = np.random.default_rng(0).normal(0, 0.002, 20 * RATE).astype(np.float32)
    script = np.concatenate([speech, quiet, np.zeros(5 * RATE, np.float32)])
    hops = itertools.cycle([rig.pcm(hop) for hop in script.reshape(-1, RATE)])
    readings = alerts = visits = 0
    with tempfile.TemporaryDirectory() as folder, rig.flaky_webhook() as (webhook_port, _):
        for name in "ab":
            os.mkfifo(Path(folder, name))
        config = CONFIG.format(folder=folder, dead_port=rig.free_port(), webhook_port=webhook_port)
        with (
            rig.running("run", "--model", model, config=config) as (process, address),
            connect(address, proxy=None, max_queue=None) as steady,
        ):
            for stretch in range(stretches):
                with Path(folder, "ab"[stretch % 2]).open("wb", buffering=0) as pipe:
                    for second in range(stretch_s):
                        pipe.write(next(hops))
                        while (message := json.loads(steady.recv(60)))["type"] != "reading":
                            alerts += message.get("event") == "start" and not message["test"]
                        readings += 1
                        if second % VISIT_EVERY_S == 0:
                            _visit(address, visits)
                            visits += 1
                yield Sample(readings, alerts, visits, *_resources(process))


def _visit(address: str, number: int) -> None:
    """A client that catches up, does something, and leaves rudely every other time."""
    commands = [{"type": "trend", "seconds": 600}, {"type": "nonsense"}, {"type": "test"}]
    since = int(time.time() - 60) * 1000
    with connect(f"{address}?since={since}", proxy=None, max_size=None, max_queue=None) as client:
        client.send(json.dumps(commands[number % len(commands)]))
        while json.loads(client.recv(60))["type"] != "result":
            pass
        if number % 2:
            client.close_socket()


def _resources(process: psutil.Process) -> tuple[float, int, int]:
    """The least over a few moments, since each retry of a source holds a little for a while."""
    looks = []
    for _ in range(20):
        time.sleep(0.1)
        memory = process.memory_full_info()
        own = memory.rss - memory.shared + memory.swap
        looks.append((own, process.num_threads(), process.num_fds()))
    own, threads, descriptors = np.min(looks, axis=0).tolist()
    return own / rig.MEGABYTE, threads, descriptors
