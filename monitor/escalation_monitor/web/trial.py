"""Trying an uploaded recording. It stays in memory, apart from the board."""

import io
import itertools
from collections.abc import Iterator

from escalation_monitor.detection.audio import RATE
from escalation_monitor.detection.detector import Detector
from escalation_monitor.detection.model import Model
from escalation_monitor.messages import CommandError, CoreMessage, Try
from escalation_monitor.sources.decoding import stream_file

UPLOAD_BYTES = 64_000_000
UPLOAD_S = 900
BATCH_S = 10


def measure(recording: bytes) -> float:
    """Its length in seconds. Decoding is far cheaper than scoring, so a refusal comes quickly."""
    samples = 0
    for block in stream_file(io.BytesIO(recording)):
        samples += len(block)
        if samples > UPLOAD_S * RATE:
            raise CommandError(
                f"the recording is over the limit of {UPLOAD_S // 60} minutes; "
                "use `escalation-monitor analyze`"
            )
    return samples / RATE


def score(recording: bytes, request: Try, model: Model) -> Iterator[list[CoreMessage]]:
    blocks = stream_file(io.BytesIO(recording))
    with Detector(model, source=request.name, sensitivity=request.sensitivity) as detector:
        while batch := list(itertools.islice(blocks, BATCH_S)):
            yield [message for block in batch for message in detector.push(block)]
        yield detector.finish()
