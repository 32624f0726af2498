"""Plays audio that arrives early, from a file or in bursts, at the speed at which it was made."""

import time
from collections.abc import Iterable, Iterator

from escalation_monitor.detection.audio import RATE
from escalation_monitor.sources.conversion import Heard, Remark

BLOCK = RATE // 4
CATCH_UP_S = 1


def pace(stream: Iterable[Heard], *, speed: float = 1) -> Iterator[Heard]:
    """For one room. After a delay, at most ``CATCH_UP_S`` is played at once."""
    due = None
    for heard in stream:
        if isinstance(heard, Remark):
            yield heard
            continue
        (samples,) = heard
        for start in range(0, len(samples), BLOCK):
            block, now = samples[start : start + BLOCK], time.monotonic()
            due = max(due or now, now - CATCH_UP_S) + len(block) / RATE / speed
            time.sleep(max(due - now, 0))
            yield [block]
