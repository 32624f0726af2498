import numpy as np
import pytest
from scipy.signal import fftconvolve

from escalation_monitor.detection.audio import RATE, dbfs
from escalation_monitor.sources.mixing import Mixer
from support.voices import acted

TIMES = np.arange(30 * RATE) / RATE


def noise(seed, loudness=0.0003):
    return np.random.default_rng(seed).normal(0, loudness, len(TIMES))


def babble(seed):
    """A buzz in syllables of uneven strength, with pauses."""
    strengths = np.random.default_rng(seed).uniform(-0.4, 1, 151).clip(0)
    buzz = (TIMES * (110 + 17 * seed)) % 1 - 0.5
    return 0.3 * buzz * np.interp(TIMES, np.linspace(0, 30, 151), strengths)


@pytest.fixture(scope="module", params=["synthetic", "real"])
def voices(request):
    if request.param == "synthetic":
        return babble(1), babble(2)
    corpora = request.getfixturevalue("corpora")
    return 4 * acted(corpora, 1, 30), np.roll(acted(corpora, 5, 30), 5000)


def mix(*channels):
    mixer = Mixer(RATE, len(channels))
    return mixer.mix(np.column_stack(channels).astype(np.float32)), mixer.heard


def assert_sounds_as(heard, wanted, *, within_db=25):
    assert dbfs(heard - wanted) < dbfs(wanted) - within_db


@pytest.mark.parametrize("turn_s", [0.7, 2, 14])
@pytest.mark.parametrize(("echo", "hiss"), [(0, 0), (0, 0.0003), (0.03, 0.0003)])
def test_a_call_is_heard_as_its_mix(voices, turn_s, echo, hiss):
    turn = TIMES // turn_s % 2
    one, other = voices[0] * turn, voices[1] * (1 - turn)
    legs = one + echo * other + noise(1, hiss), other + echo * one + noise(2, hiss)
    heard, channels = mix(*legs)
    assert_sounds_as(heard, sum(legs), within_db=20)
    assert channels == [1, 2]


def test_unrelated_channels_are_both_heard_throughout(voices):
    swell = np.linspace(0.05, 1, len(TIMES))
    channels = voices[0] * swell, voices[1] * swell[::-1]
    assert_sounds_as(mix(*channels)[0][RATE:], sum(channels)[RATE:])


def test_of_spaced_microphones_in_a_room_one_is_heard(voices):
    tail = np.exp(-6.9 * TIMES[: RATE // 2] / 0.5)
    microphones = []
    for number in range(6):
        response = noise(number, 0.04)[: len(tail)] * tail
        response[7 * number] = 1
        microphones.append(fftconvolve(voices[1], response)[: len(TIMES)] + noise(10 + number))
    heard, [channel] = mix(*microphones)
    assert_sounds_as(heard[RATE:], microphones[channel - 1][RATE:])


@pytest.mark.parametrize("gain", [1, -1, 0.5])
def test_a_copy_is_neither_added_nor_cancelled(voices, gain):
    assert_sounds_as(mix(voices[0], gain * voices[0])[0], voices[0], within_db=80)


@pytest.mark.parametrize(
    "dead",
    [
        0 * TIMES,
        0 * TIMES + 0.5,
        noise(1, 0.2),
        0.5 * np.sin(2 * np.pi * 60 * TIMES),
        TIMES * np.nan,
    ],
    ids=["silent", "offset", "hiss", "hum", "nan"],
)
def test_a_dead_channel_is_left_out_even_in_a_long_pause(voices, dead):
    live = voices[0] * ((TIMES < 4) | (TIMES > 27)) + noise(2)
    heard, channels = mix(dead, live)
    assert_sounds_as(heard[RATE:], live[RATE:], within_db=80)
    assert channels == [2]


def test_a_quiet_room_is_preferred_to_no_signal():
    assert_sounds_as(mix(0 * TIMES, noise(1))[0], noise(1))


def test_another_microphone_takes_over_from_one_that_dies(voices):
    heard, _ = mix(voices[0] * (TIMES < 15), voices[0])
    assert_sounds_as(heard[18 * RATE :], voices[0][18 * RATE :])
