"""``escalation-tools soak``"""

import argparse
import sys
from pathlib import Path

from escalation_monitor.errors import DataError
from escalation_tools.benchmarks.rig import talk
from escalation_tools.benchmarks.soak import Sample, soak

GROWTH_MB = 5
SPEECH_S = 300
# The first two stretches warm up the two pipes' detectors: in a full run, the first hour.
STRETCHES_PER_HOUR, WARM_UP, FEWEST_STRETCHES = 2, 2, 5


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("speech", type=Path, help="a recording with some rows in it, or a folder")
    parser.add_argument("--model", default="default", metavar="NAME_OR_DIR")
    parser.add_argument("--hours", type=float, default=24, help="of audio (default: 24)")


def main(options: argparse.Namespace) -> int:
    if not 0.05 <= options.hours <= 10_000:
        raise DataError(f"--hours must be from 0.05 to 10000, not {options.hours:g}")
    if sys.platform != "linux":
        raise DataError("the soak needs Linux, for its named pipes and its count of memory")
    stretches = max(round(options.hours * STRETCHES_PER_HOUR), FEWEST_STRETCHES)
    stretch_s = round(options.hours * 3600 / stretches)
    speech = talk(options.speech, min(SPEECH_S, stretch_s))
    print(" HOURS  ALERTS  CLIENTS  MEMORY_MB  THREADS  DESCRIPTORS")
    samples = []
    for each in soak(speech, options.model, stretches=stretches, stretch_s=stretch_s):
        samples.append(each)
        counts = f"{each.readings / 3600:6.2f}  {each.alerts:6}  {each.visits:7}"
        print(
            f"{counts}  {each.memory_mb:9.1f}  {each.threads:7}  {each.descriptors:11}",
            flush=True,
        )
    flat, verdict = judge(samples[WARM_UP - 1], samples[-1])
    print(verdict)
    return 0 if flat else 1


def judge(warm: Sample, last: Sample) -> tuple[bool, str]:
    memory, threads, descriptors = (last[i] - warm[i] for i in (-3, -2, -1))
    flat = memory < GROWTH_MB and threads <= 0 and descriptors <= 0
    growth = f"{memory:+.1f} MB, {threads:+} threads, {descriptors:+} descriptors"
    return flat, f"{'Flat' if flat else 'LEAK'}: {growth} since the warm-up."
