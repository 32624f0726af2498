import numpy as np
import pytest

from escalation_monitor.detection.audio import RATE
from escalation_monitor.detection.frontends.encoder import Encoder
from escalation_monitor.detection.model import find_model
from support.voices import hum, shriek


@pytest.fixture(scope="module")
def encoder():
    return Encoder(find_model("open") / "encoder.onnx")


def last(encoder, *parts):
    return list(map(encoder.follow(), np.concatenate(parts).reshape(-1, RATE)))[-1]


def test_it_ignores_gain(encoder):
    assert np.allclose(encoder.extract(hum(2)), encoder.extract(hum(2) / 16), atol=0.1)


def test_a_second_is_heard_in_the_light_of_those_before(encoder):
    assert not np.array_equal(last(encoder, hum(2), hum(2)), last(encoder, shriek(2), hum(2)))


def test_sources_that_share_it_keep_their_own_past(encoder):
    one, other = encoder.follow(), encoder.follow()
    for hop in hum(3).reshape(-1, RATE):
        other(shriek(1))
        moments = one(hop)
    assert np.array_equal(moments, last(encoder, hum(3)))
