"""What the measurements of the live path share: a real monitor in its own process, and talk."""

import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import psutil

from escalation_monitor.detection.audio import RATE, Samples
from escalation_monitor.errors import DataError
from escalation_monitor.sources.decoding import read_file
from escalation_tools.corpora.files import audio_files

MONITOR = (sys.executable, "-m", "escalation_monitor")
MEGABYTE = 1e6


@contextmanager
def running(*arguments: str, config: str = "") -> Iterator[tuple[psutil.Popen, str]]:
    """Start `run` or `hub` afresh on a free port. Gives the process and its websocket's address."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "config.toml").write_text(config, encoding="utf-8")
        place = ["--port", "0", "--state-dir", folder, "--config", f"{folder}/config.toml"]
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
