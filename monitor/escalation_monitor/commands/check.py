"""``escalation-monitor check``"""

import argparse
from collections.abc import Iterable

import numpy as np

from escalation_monitor import sources
from escalation_monitor.config.loading import add_options, load_config
from escalation_monitor.detection.activity import Activity, Sound, is_clipped
from escalation_monitor.detection.audio import RATE, Samples, dbfs
from escalation_monitor.errors import AudioError, ConfigError
from escalation_monitor.outputs.terminal import Terminal, meter

FAINT_DBFS = -60
LONGEST_S = 600


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_options(parser, "source")
    parser.add_argument("--seconds", type=int, default=5, help="for each source (default: 5)")


def main(options: argparse.Namespace) -> int:
    if not 1 <= options.seconds <= LONGEST_S:
        raise ConfigError(f"--seconds must be from 1 to {LONGEST_S}, not {options.seconds}")
    rooms = load_config(options).source
    terminal = Terminal()
    all_usable = True
    try:
        for room in rooms:
            terminal.say(f"{room.name}: listening for {options.seconds} s; talk as people do there")
            try:
                usable, verdict = judge(
                    _record(sources.open_source(room), options.seconds, terminal)
                )
            except AudioError as error:
                usable, verdict = False, str(error)
            terminal.say(f"{room.name}: {'usable' if usable else 'NOT USABLE'}: {verdict}")
            all_usable &= usable
    finally:
        terminal.close()
    return 0 if all_usable else 1


def judge(samples: Samples) -> tuple[bool, str]:
    """Whether the signal is usable, and why."""
    hops = samples[: len(samples) - len(samples) % RATE].reshape(-1, RATE)
    if not len(hops):
        return False, "less than a second of audio came"
    activity = Activity()
    levels = [dbfs(hop) for hop in hops]
    sounds = {activity.sort(hop, level) for hop, level in zip(hops, levels, strict=True)}
    loudest = f"the loudest second was {max(levels):.0f} dBFS"
    if Sound.BROKEN in sounds:
        return False, Sound.BROKEN.value
    if sounds == {Sound.FLAT}:
        return False, f"{Sound.FLAT.value}; is it muted, or the wrong input?"
    if any(map(is_clipped, hops)):
        return False, "the signal is clipping; lower the gain"
    if Sound.ACTIVE not in sounds:
        return False, f"only steady noise came ({loudest}); did someone talk?"
    if max(levels) < FAINT_DBFS:
        return False, f"it is faint ({loudest}); raise the gain, or move the microphone closer"
    return True, loudest


def _record(blocks: Iterable[Samples], seconds: int, terminal: Terminal) -> Samples:
    heard, count = [np.empty(0, np.float32)], 0
    for block in blocks:
        heard.append(block)
        count += len(block)
        if len(block) and np.isfinite(level := dbfs(block)):
            terminal.update(f"{meter(level, -80, 0, width=40)} {level:4.0f} dBFS")
        if count >= seconds * RATE:
            break
    return np.concatenate(heard)[: seconds * RATE]
