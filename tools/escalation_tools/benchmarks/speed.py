"""CPU, memory and delay of the shipped models, through the commands that users call."""

import argparse
import json
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
import psutil
import soundfile
from websockets.sync.client import ClientConnection, connect

from escalation_monitor.detection.audio import RATE, Samples
from escalation_monitor.detection.frontends.compare import Compare
from escalation_monitor.detection.model import SHIPPED
from escalation_monitor.errors import DataError
from escalation_tools.benchmarks.rig import MEGABYTE, MONITOR, cpu_seconds, pcm, running, talk

WINDOW_S = 30


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("speech", type=Path, help="a recording of continuous talk, or a folder")
    parser.add_argument("--models", nargs="+", default=SHIPPED, metavar="MODEL")
    parser.add_argument("--seconds", type=int, default=200, help="of audio a test (default: 200)")
    parser.add_argument("--sources", type=int, default=32, help="live at once (default: 32)")
    parser.add_argument("--hours", type=float, default=0, help="also analyze a file this long")


def main(options: argparse.Namespace) -> int:
    if options.seconds < 2 * WINDOW_S:
        raise DataError(f"--seconds must be {2 * WINDOW_S} or more, not {options.seconds}")
    speech = talk(options.speech, options.seconds)
    quiet = np.random.default_rng(0).normal(0, 0.002, len(speech)).astype(np.float32)
    print("| Work | Audio | Through | CPU, ms per audio second | Times the baseline |")
    print("|---|---|---|---|---|")
    baseline = _baseline(speech)

    def report(work: str, audio: str, way: str, cpu_s: float) -> None:
        print(
            f"| {work} | {audio} | {way} | {1000 * cpu_s:.1f} | {baseline / cpu_s:.1f} |",
            flush=True,
        )

    report("baseline", "speech", "`Smile.process_signal` on each window", baseline)
    report("floor", "speech", "streamed LLDs alone", _floor(speech))
    notes = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for model in options.models:
            for label, audio in (("speech", speech), ("quiet", quiet)):
                report(f"`{model}`", label, "`analyze`", _analyze_cost(folder, model, audio))
                cpu_s, note = _run_cost(model, audio)
                report(f"`{model}`", label, "`run`", cpu_s)
                notes += [note] * (label == "speech")
        print("\n| Model | Start to listening | Resident | Hop to client, 99th percentile |")
        print("|---|---|---|---|", *notes, "", sep="\n", flush=True)
        if options.sources > 1:
            print(_many_sources(folder, options.models[0], speech, options.sources), flush=True)
        if options.hours:
            print(_long_file(folder, options.models[0], speech, quiet, options.hours))
    return 0


def _baseline(speech: Samples) -> float:
    import opensmile

    smile = opensmile.Smile(opensmile.FeatureSet.ComParE_2016, opensmile.FeatureLevel.Functionals)
    starts = np.linspace(0, len(speech) - WINDOW_S * RATE, 12).astype(int)
    began = time.process_time()
    for start in starts:
        smile.process_signal(speech[start : start + WINDOW_S * RATE], RATE)
    return (time.process_time() - began) / len(starts)


def _floor(speech: Samples) -> float:
    front_end = Compare("ComParE_2016")
    with closing(front_end.stream({WINDOW_S: range(len(front_end.names))})) as stream:
        began = time.process_time()
        for hop in speech.reshape(-1, RATE):
            stream.push(hop)
        return (time.process_time() - began) / len(speech) * RATE


def _analyze(model: str, path: Path) -> tuple[float, float]:
    """CPU seconds, and peak resident bytes."""
    before, peak = os.times(), 0
    command = [*MONITOR, "analyze", "--format", "jsonl", "--model", model, str(path)]
    with psutil.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.05)
    if process.returncode:
        raise DataError(f"analyze failed with model {model}")
    after = os.times()
    return sum(after[2:4]) - sum(before[2:4]), peak


def _analyze_cost(folder: Path, model: str, audio: Samples) -> float:
    """A long file less a short one, which leaves out the start."""
    costs = []
    for samples in (audio[:RATE], np.tile(audio, 2)):
        soundfile.write(folder / "audio.wav", samples, RATE)
        costs.append(_analyze(model, folder / "audio.wav")[0])
    return (costs[1] - costs[0]) / (2 * len(audio) / RATE - 1)


@contextmanager
def _running(model: str, *sources: str) -> Iterator[tuple[psutil.Popen, ClientConnection]]:
    options = (f"--source={source}" for source in sources)
    with (
        running("run", "--model", model, *options) as (process, address),
        connect(address, proxy=None, max_queue=None) as socket,
    ):
        yield process, socket


def _run_cost(model: str, audio: Samples) -> tuple[float, str]:
    """Each second goes in through standard input once the last one's reading has come out."""
    began, delays = time.perf_counter(), []
    with _running(model, "-") as (process, socket):
        for number, hop in enumerate(audio.reshape(-1, RATE)):
            sent = time.perf_counter()
            process.stdin.write(pcm(hop))
            process.stdin.flush()
            while json.loads(socket.recv(30))["type"] != "reading":
                pass
            if number:
                delays.append(time.perf_counter() - sent)
            else:
                start_s, cpu_s = time.perf_counter() - began, cpu_seconds(process)
        cpu_s, resident = cpu_seconds(process) - cpu_s, process.memory_info().rss / MEGABYTE
    delay_ms = 1000 * np.percentile(delays, 99)
    note = f"| `{model}` | {start_s:.1f} s | {resident:.0f} MB | {delay_ms:.0f} ms |"
    return cpu_s / len(delays), note


def _many_sources(folder: Path, model: str, speech: Samples, count: int) -> str:
    """In real time, until every 30 s window has been full for a while."""
    path, seconds, residents = folder / "room.wav", 2 * WINDOW_S, []
    soundfile.write(path, speech, RATE)
    with _running(model, "-") as (process, socket):
        process.stdin.write(pcm(speech[: seconds * RATE]))
        process.stdin.flush()
        while json.loads(socket.recv(30)).get("t", 0) < seconds:
            pass
        residents.append(process.memory_info().rss / MEGABYTE)
    with _running(model, *[str(path)] * count) as (process, socket):
        dropped, readings = 0, 0
        cpu_s, began = cpu_seconds(process), time.perf_counter()
        while time.perf_counter() - began < seconds:
            message = json.loads(socket.recv(30))
            dropped += message.get("state") == "overloaded"
            readings += message["type"] == "reading"
        cpu_s = cpu_seconds(process) - cpu_s
        residents.append(process.memory_info().rss / MEGABYTE)
    return (
        f"{count} live sources with `{model}` for {seconds} s: {readings} readings, audio dropped "
        f"{dropped} times, {cpu_s / seconds:.2f} cores, {1000 * cpu_s / readings:.1f} ms a "
        f"reading, {(residents[1] - residents[0]) / (count - 1):.1f} MB a further source."
    )


def _long_file(folder: Path, model: str, speech: Samples, quiet: Samples, hours: float) -> str:
    """One minute in ten is speech."""
    peaks = []
    for minutes in (1, round(hours * 60)):
        with soundfile.SoundFile(
            folder / "long.wav", "w", RATE, 1, "PCM_16", format="RF64"
        ) as file:
            for minute in range(minutes):
                file.write((quiet if minute % 10 else speech)[: 60 * RATE])
        peaks.append(_analyze(model, folder / "long.wav")[1] / MEGABYTE)
    short, long = peaks
    return f"`analyze` with `{model}`: {short:.0f} MB for a minute, {long:.0f} MB for {hours:g} h."
