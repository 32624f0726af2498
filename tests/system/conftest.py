from types import SimpleNamespace

import pytest
import soundfile

from escalation_monitor.detection.audio import RATE
from support.browser import Browser, launch_chromium
from support.voices import hum, shriek, tone_model


# Not for the session: Playwright keeps an event loop running, which would break asyncio.run.
@pytest.fixture(scope="module")
def chromium():
    with launch_chromium() as launched:
        yield launched


@pytest.fixture
def browser(chromium):
    with Browser(chromium) as visitor:
        yield visitor


@pytest.fixture(scope="session")
def tones(tmp_path_factory):
    """The tone model, and recordings that it hears as calm and as a row."""
    folder = tmp_path_factory.mktemp("tones")
    soundfile.write(folder / "calm.wav", hum(8), RATE)
    soundfile.write(folder / "row.wav", shriek(8), RATE)
    model = tone_model(folder / "model")
    return SimpleNamespace(model=model, calm=folder / "calm.wav", row=folder / "row.wav")
