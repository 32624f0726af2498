"""What decoding adds to ``analyze``, on short and long files, and what ``push`` costs."""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import soundfile

from escalation_monitor import Detector, analyze
from escalation_monitor.detection.audio import RATE, Samples
from escalation_monitor.sources.decoding import decode, read_file
from escalation_tools.benchmarks.rig import MEGABYTE, talk

VIDEO = "-f lavfi -i testsrc2=size=640x360:rate=25"
KINDS = {
    "WAV, 16 kHz mono": ("wav", ""),
    "WAV, 48 kHz stereo": ("wav", "-ar 48000 -ac 2"),
    "MP3, 44.1 kHz stereo": ("mp3", "-ar 44100 -ac 2"),
    "MP4 video, AAC 48 kHz stereo": (
        "mp4",
        f"{VIDEO} -shortest -preset ultrafast -crf 45 -ar 48000 -ac 2",
    ),
    "WAV, 16 kHz, 8 channels": ("wav", "-af pan=7.1" + "".join(f"|c{n}=c0" for n in range(8))),
}
# A child inherits the peak of the process that it was forked from, so it reads its own.
MEASURED = """
import os, re, sys
from escalation_monitor.commands.cli import main
status = main(sys.argv[1:])
peak_kb = re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]
print(sum(os.times()[:2]), peak_kb, file=sys.stderr)
sys.exit(status)
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("speech", type=Path, help="a recording of continuous talk, or a folder")
    parser.add_argument("--model", default="open")
    parser.add_argument("--seconds", type=int, default=60, help="the short files (default: 60)")
    parser.add_argument("--hours", type=float, default=0, help="also files this long, mostly quiet")
    parser.add_argument(
        "--runs", type=int, default=5, help="of which the least counts (default: 5)"
    )
    parser.add_argument(
        "--only", default="", metavar="TEXT", help="the kinds with this in their name"
    )


def main(options: argparse.Namespace) -> int:
    speech = talk(options.speech, options.seconds)
    quiet = np.random.default_rng(0).normal(0, 0.002, len(speech)).astype(np.float32)
    repeats = round(options.hours * 3600 / options.seconds)
    print(
        "| File | Decoding, ms per second | Scoring speech | Decoding adds | Peak memory |", end=""
    )
    print(f" {options.hours:g} h: peak memory | CPU |" * bool(repeats))
    print("|---|--:|--:|--:|--:|" + "--:|--:|" * bool(repeats))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for kind, (ending, encoding) in KINDS.items():
            if options.only in kind:
                short = _encode(speech, folder / f"speech.{ending}", encoding)
                cells = [kind, *_costs(short, options), _command(short, options.model)[0]]
                if repeats:
                    rest = _encode(quiet, folder / f"quiet.{ending}", encoding)
                    cells += _command(_lengthen(short, rest, repeats), options.model)
                print("|", " | ".join(cells), "|", flush=True)
        print(_push(speech, folder / "call.wav", options))
    return 0


def _ffmpeg(*arguments: str | Path) -> None:
    subprocess.run(["ffmpeg", "-nostdin", "-v", "error", "-y", *arguments], check=True)


def _encode(samples: Samples, path: Path, encoding: str) -> Path:
    soundfile.write(plain := path.with_name("plain.wav"), samples, RATE)
    _ffmpeg("-i", plain, *encoding.split(), path)
    return path


def _lengthen(speech: Path, quiet: Path, repeats: int) -> Path:
    """One part in a hundred is speech. The parts are copied, as encoding hours would take long."""
    parts = speech.with_name("parts.txt")
    parts.write_text(
        "".join(f"file {(quiet if n % 100 else speech).name}\n" for n in range(repeats))
    )
    long = speech.with_stem("long")
    _ffmpeg(
        "-f",
        "concat",
        "-i",
        parts,
        "-c",
        "copy",
        *["-rf64", "auto"] * (long.suffix == ".wav"),
        long,
    )
    return long


def _least_ms(options: argparse.Namespace, *works: Callable[[], object]) -> list[float]:
    """CPU per second of audio. They take turns, so that a busy spell falls on all alike."""
    spent = np.empty((options.runs, len(works)))
    for run, number in np.ndindex(spent.shape):
        began = time.process_time()
        works[number]()
        spent[run, number] = time.process_time() - began
    return list(1000 * spent.min(axis=0).clip(1e-9) / options.seconds)


def _score(chunks: list[np.ndarray], model: str, rate: int = RATE) -> None:
    with Detector(model, rate=rate) as detector:
        for chunk in chunks:
            detector.push(chunk)
        detector.finish()


def _costs(path: Path, options: argparse.Namespace) -> list[str]:
    samples = read_file(path)
    decoding, scoring = _least_ms(
        options, lambda: sum(1 for _ in decode(path)), lambda: _score([samples], options.model)
    )
    return [f"{decoding:.2f}", f"{scoring:.1f}", f"{decoding / scoring:.0%}"]


def _command(path: Path, model: str) -> list[str]:
    command = [sys.executable, "-c", MEASURED, "analyze", "--model", model, str(path)]
    cpu_s, peak_kb = subprocess.run(command, capture_output=True, check=True).stderr.split()
    return [f"{1024 * int(peak_kb) / MEGABYTE:.0f} MB", f"{float(cpu_s):.0f} s"]


def _push(speech: Samples, path: Path, options: argparse.Namespace) -> str:
    call, rate = soundfile.read(_encode(speech, path, "-ar 8000"), dtype="int16")
    chunks = np.array_split(call, options.seconds * 50)
    whole, pushed = _least_ms(
        options,
        lambda: list(analyze(path, model=options.model)),
        lambda: _score(chunks, options.model, rate),
    )
    return (
        f"\nAn 8 kHz call: `analyze` {whole:.2f} ms per second, `push` in chunks of 20 ms "
        f"{pushed:.2f} ms, which is {pushed / whole:.2f} times as much."
    )
