"""What the measurements of the live path share: a real monitor in its own process, and talk."""

import itertools
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from escalation_monitor.detection.audio import RATE, Samples
from escalation_monitor.errors import DataError
from escalation_monitor.sources.decoding import read_file
from escalation_tools.corpora.files import audio_files

MONITOR = (sys.executable, "-m", "escalation_monitor")
MEGABYTE = 1e6


@contextmanager
def running(
    *arguments: str, config: str = "", state_dir: Path | None = None
) -> Iterator[tuple[psutil.Popen, str]]:
    """Start `run` or `hub` on a free port. Gives the process and its websocket's address."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "config.toml").write_text(config, encoding="utf-8")
        place = [
            "--port",
            "0",
            "--state-dir",
            str(state_dir or folder),
            "--config",
            f"{folder}/config.toml",
        ]
        command = [*MONITOR, *arguments, *place]
        with psutil.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
            try:
                line = next((line for line in process.stdout if b"ws://" in line), None)
                if line is None:
                    raise DataError(f"`escalation-monitor {arguments[0]}` did not start")
                process.stdout.close()
                yield process, line[line.index(b"ws://") :].split()[0].decode()
            finally:
                if process.poll() is None:
                    process.terminate()


def mosquitto(port: int) -> list[str]:
    """The command for a broker on loopback."""
    program = shutil.which("mosquitto", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
    if program is None:
        raise DataError("this benchmark needs Mosquitto; on Debian: sudo apt install mosquitto")
    return [program, "-p", str(port)]


@contextmanager
def broker() -> Iterator[int]:
    with subprocess.Popen(mosquitto(port := free_port()), stderr=subprocess.DEVNULL) as process:
        try:
            yield port
        finally:
            process.kill()


@contextmanager
def flaky_webhook() -> Iterator[tuple[int, list[dict[str, Any]]]]:
    """It fails one request in five. Gives its port, and the messages that it has accepted."""
    answers, accepted = itertools.cycle([200] * 4 + [503]), []

    class Handler(BaseHTTPRequestHandler):
        def handle(self) -> None:
            with suppress(OSError, ValueError, TypeError):  # The sender may have been killed.
                super().handle()

        def do_POST(self) -> None:
            message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if (answer := next(answers)) == 200:
                accepted.append(message)
            self.send_response_only(answer)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket.listen(128)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server.server_port, accepted
        finally:
            server.shutdown()


def cpu_seconds(process: psutil.Process) -> float:
    return float(sum(process.cpu_times()[:2]))


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return int(server.getsockname()[1])


def pcm(samples: Samples) -> bytes:
    """As a pipe source takes it by default."""
    return (samples * 32767).astype("<i2").tobytes()


def percentiles(delays_s: Sequence[float]) -> str:
    """The median and the 99th percentile, as two cells of a table."""
    return " | ".join(f"{1000 * each:.0f} ms" for each in np.percentile(delays_s, [50, 99]))


def talk(path: Path, seconds: int) -> Samples:
    """A recording, or a folder's in a seeded order, cut or repeated to that length."""
    clips: list[Samples] = []
    paths = audio_files(path) if path.is_dir() else [path]
    for number in np.random.default_rng(0).permutation(len(paths)):
        if sum(map(len, clips)) < seconds * RATE:
            clips.append(read_file(paths[number]))
    if not clips:
        raise DataError(f"{path} holds no recordings")
    return np.resize(np.concatenate(clips), seconds * RATE)
