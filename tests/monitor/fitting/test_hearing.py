import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import butter, sosfilt

from escalation_monitor.detection.audio import RATE
from escalation_monitor.detection.detector import Detector
from escalation_monitor.detection.model import SHIPPED, load_model
from escalation_monitor.fitting.hearing import HearingCheck
from escalation_monitor.messages import Reading
from escalation_monitor.sources.decoding import read_file
from support.fittings import syllables
from support.voices import acted, hiss

TALK = syllables(4)


def judgements(model, blocks, *, joining_at=0):
    check, found = HearingCheck(), []
    with Detector(model, source="") as detector:
        for index, block in enumerate(blocks):
            readings = [each for each in detector.push(block) if isinstance(each, Reading)]
            found += check.push(block, readings) if index >= joining_at else []
    return found


def judge(model, audio):
    return judgements(model, [audio.astype(np.float32)])[-1]


def low_passed(audio, hertz, order=4):
    return sosfilt(butter(order, hertz, fs=RATE, output="sos"), audio)


@pytest.mark.parametrize(
    ("audio", "fault", "advice"),
    [
        (TALK * 0, "signal", "muted"),
        (TALK * np.nan, "signal", "not finite"),
        (hiss(4), "speech", "talk throughout"),
        (TALK / 200, "level", "faint"),
        (TALK + hiss(4, loudness=0.03)[::-1], "noise", "steady noise"),
        (low_passed(TALK, 400), "bandwidth", "muffled"),
        ((TALK * 40).clip(-1, 1), "clipping", "lower the gain"),
    ],
)
def test_an_unusable_signal_is_explained(tone, audio, fault, advice):
    hearing = judge(tone, audio)
    assert (hearing.usable, hearing.faults[0]) == (False, fault)
    assert advice in hearing.advice


def test_it_measures_a_known_signal(tone):
    hearing = judge(tone, TALK)
    assert (hearing.usable, hearing.bandwidth_hz) == (True, 8000)
    assert hearing.over_noise_db == pytest.approx(34, abs=1.5)
    assert hearing.speech_dbfs == pytest.approx(-29, abs=1)


@given(st.lists(st.integers(0, len(TALK)), max_size=6))
def test_the_size_of_the_blocks_makes_no_difference(tone, cuts):
    assert judgements(tone, np.split(TALK, sorted(cuts)))[-1] == judge(tone, TALK)


def test_it_can_join_a_stream_in_the_middle_of_a_second(tone):
    found = judgements(tone, np.split(TALK, 16), joining_at=1)
    assert (len(found), found[-1].usable) == (3, True)


def test_the_judgement_follows_a_microphone_that_is_uncovered(tone):
    audio = np.concatenate([low_passed(TALK, 400), syllables(15)], dtype=np.float32)
    found = judgements(tone, [audio])
    assert (found[3].usable, found[-1].usable) == (False, True)


@pytest.mark.parametrize("name", SHIPPED)
def test_talk_passes_where_muffled_talk_music_and_typing_do_not(corpora, name):
    model, talk = load_model(name), 5 * acted(corpora, 1, 15)
    assert judge(model, talk).usable
    for order in (2, 8):
        assert "bandwidth" in judge(model, low_passed(talk, 400, order)).faults
    for path in ("train/sounds/typing.opus", "eval/music/admiralbob77-choice-drum-bass.opus"):
        assert "speech" in judge(model, np.resize(read_file(corpora / path), 15 * RATE)).faults
