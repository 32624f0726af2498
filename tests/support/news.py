"""Messages as a detector gives them, and sound that makes the tone model give them."""

import csv
import io
import wave

import numpy as np

from escalation_monitor.history.export import csv_chunks
from escalation_monitor.messages import Alert, Reading, Status
from support.voices import hum, shriek


def status(state, source="lounge", reason="", **fields):
    fields = {"sensitivity": 3, "paused_until": None} | fields
    return Status(source=source, t=0, state=state, reason=reason, **fields)


def reading(score, source="lounge", **fields):
    return Reading(source=source, t=1, level="low", score=score, dbfs=-30, heads={}, **fields)


def alert(event="start", level="high", id="a-1", source="lounge", **fields):
    fields = {"t": 1, "score": 5.0, "reason": "calm" if event == "end" else ""} | fields
    return Alert(source=source, id=id, event=event, level=level, **fields)


def sheet(state_dir, table="alerts", selection=None):
    """The lines of an export, as dictionaries."""
    text = b"".join(csv_chunks(state_dir, table, selection)).decode("utf-8-sig")
    return list(csv.DictReader(io.StringIO(text, newline="")))


def row():
    """One whole high alert."""
    return np.concatenate([hum(2), shriek(5), hum(7)])


def write_wav(path, *channels, rate=16_000):
    with wave.open(str(path), "wb") as file:
        file.setparams((len(channels), 2, rate, 0, "NONE", ""))
        file.writeframes((np.column_stack(channels) * 32767).astype("<i2").tobytes())
    return path
