"""Trying an uploaded recording. It stays in memory, apart from the board."""

import io
import itertools
from collections.abc import Iterator

from escalation_monitor.api import hear
from escalation_monitor.detection.audio import RATE
from escalation_monitor.detection.model import Model
from escalation_monitor.messages import CommandError, CoreMessage, Try
from escalation_monitor.sources.decoding import decode

UPLOAD_BYTES = 64_000_000
UPLOAD_S = 900
BATCH = 10
TOO_MUCH = "try a part of it, or the command escalation-monitor analyze"


def measure(recording: bytes) -> float:
    """Its length in seconds. Decoding is far cheaper than scoring, so a refusal comes quickly."""
    samples = 0
    for heard in decode(io.BytesIO(recording)):
        samples += len(heard[0]) if isinstance(heard, list) else 0
        if samples > UPLOAD_S * RATE:
            raise CommandError(
                f"the recording is over the limit of {UPLOAD_S // 60} minutes; {TOO_MUCH}"
            )
    return samples / RATE


def score(recording: bytes, request: Try, model: Model) -> Iterator[list[CoreMessage]]:
    audio = decode(io.BytesIO(recording))
    messages = hear(audio, model, source=request.name, sensitivity=request.sensitivity)
    while batch := list(itertools.islice(messages, BATCH)):
        yield batch
