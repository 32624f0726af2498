import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", max_examples=30, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def corpora():
    """The public corpora, which are not part of the repository."""
    beside = Path(__file__).resolve().parents[2] / "shared" / "corpora"
    folder = Path(os.environ.get("ESCALATION_CORPORA", beside))
    if not folder.is_dir():
        pytest.skip("needs real speech: set ESCALATION_CORPORA (see docs/corpora.md)")
    return folder


@pytest.fixture(scope="session")
def tone_folder(tmp_path_factory):
    from support.voices import tone_model

    return tone_model(tmp_path_factory.mktemp("tone"))


@pytest.fixture(scope="session")
def tone(tone_folder):
    """A tiny real model that alerts on ``voices.shriek``."""
    from escalation_monitor.detection.model import load_model

    return load_model(tone_folder)
