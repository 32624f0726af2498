import pytest

from support.fittings import KETTLE, hear, with_reference


@pytest.fixture
def model(tone_folder, tmp_path):
    return with_reference(tone_folder, tmp_path / "model")


@pytest.fixture
def kettle(model):
    """The evidence of a false alert."""
    alerted, evidence = hear(model, KETTLE)
    assert alerted
    return evidence
