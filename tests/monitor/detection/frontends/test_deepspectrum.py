import numpy as np
import pytest

from escalation_monitor.detection.audio import RATE
from escalation_monitor.detection.frontends.deepspectrum import mel_spectrogram, picture
from escalation_monitor.errors import AudioError

TONE = (0.1 * np.sin(2 * np.pi * 1000 * np.arange(RATE) / RATE)).astype(np.float32)


def test_a_second_has_128_bands_every_16_ms():
    assert mel_spectrogram(TONE).shape == (128, 1 + (1000 - 32) // 16)


def test_a_kilohertz_lies_a_third_of_the_way_up():
    # It is mel 15 of the 45.25 that reach 8 kHz, and band n centres on step n + 1 of 129.
    assert set(mel_spectrogram(TONE).argmax(axis=0)) == {round(129 * 15 / 45.25) - 1}
    assert picture(TONE).mean(axis=1).argmax() == pytest.approx(224 * 2 / 3, abs=2)


def test_silence_is_a_blank_picture():
    assert not picture(np.zeros(RATE, np.float32)).any()


def test_less_than_one_window_is_refused():
    with pytest.raises(AudioError, match=r"needs 0\.032 s"):
        picture(TONE[:500])
