import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from escalation_monitor.detection.audio import RATE
from escalation_monitor.errors import AudioError
from escalation_monitor.sources.conversion import Converter
from support.voices import hum


def test_a_named_channel_is_kept():
    assert not Converter(RATE, 2, channel=1).convert(np.column_stack([0 * hum(1), hum(1)])).any()
    with pytest.raises(AudioError, match=r"channel 3 .* there are 2"):
        Converter(RATE, 2, channel=3)


def test_overshoot_is_clipped_and_infinity_stays_a_fault():
    assert np.abs(Converter(48000, 1).convert(np.sign(hum(1))[:, None])).max() == 1
    assert np.isnan(Converter(RATE, 1).convert(np.full((1, 1), np.inf, np.float32))).all()


@given(st.lists(st.integers(0, 44100), max_size=8))
def test_blocks_may_be_cut_anywhere(cuts):
    stereo = np.random.default_rng(0).normal(0, 0.1, (44100, 2)).astype(np.float32)
    stereo[:20000, 1] = stereo[9000:, 0] = 0

    def convert(blocks):
        converter = Converter(44100, 2)
        return np.concatenate([*map(converter.convert, blocks), converter.flush()])

    assert np.array_equal(convert(np.split(stereo, sorted(cuts))), convert([stereo]))
