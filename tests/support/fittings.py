"""For fitting a room: marked alerts, a tone model with reference rows, and a test signal."""

import json
import shutil
import time

import numpy as np

from escalation_monitor.detection.adjustment import pack_evidence
from escalation_monitor.detection.audio import RATE
from escalation_monitor.detection.detector import Detector
from escalation_monitor.detection.model import load_model
from escalation_monitor.fitting.marks import MarkedAlert
from escalation_monitor.messages import Alert
from support.voices import hiss, warble

KETTLE = warble(6, 2050)


def with_reference(tone_folder, folder, *, calm_s=3):
    """Its 20 rows are spread widely, and peak from 3.5 to 9. Another ``calm_s``, another model."""
    shutil.copytree(tone_folder, folder)
    points = np.linspace(-4, 4, 20)[:, None, None] + np.zeros((20, 6, 2))
    sums = np.linspace(3.5, 9, 20)[:, None, None] + np.zeros((20, 6, 2))
    np.savez(folder / "reference.npz", sums=sums, places=points)
    description = json.loads((folder / "manifest.json").read_text())
    description["fusion"]["calm_s"] = calm_s
    (folder / "manifest.json").write_text(json.dumps(description))
    return load_model(folder)


def hear(model, audio, fitting=None):
    """Whether it alerts, and the evidence."""
    with Detector(model, source="room", fitting=fitting) as detector:
        return any(isinstance(each, Alert) for each in detector.push(audio)), detector.evidence()


def marked(evidence, name="1", mark="false", *, room="room", days_ago=0):
    return MarkedAlert(room, name, time.time() - days_ago * 86_400, mark, evidence)


def marked_at(model, points, name, mark="false"):
    return marked(pack_evidence(model, points), name, mark)


def syllables(seconds):
    """Broad bursts with pauses between them, which a model without a gate takes for talk."""
    sounding = np.arange(seconds * RATE) // (RATE // 4) % 2
    return (hiss(seconds, loudness=0.05) * sounding + hiss(seconds)[::-1]).astype(np.float32)
