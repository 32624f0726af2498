import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from escalation_monitor.detection.audio import RATE
from escalation_monitor.errors import AudioError
from escalation_monitor.sources.decoding import read_file
from escalation_tools.corpora import Clip, audio
from support.standins import buzz, record


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    return record(tmp_path_factory.mktemp("audio") / "a.wav", buzz(1, 5))


@given(st.lists(st.tuples(st.integers(0, 49), st.integers(1, 50)), min_size=1, max_size=5))
def test_cutting_in_one_pass_equals_slicing(recording, spans):
    whole = read_file(recording)
    clips = [Clip(recording, "c", start=a / 10, end=min(a + n, 50) / 10) for a, n in spans]
    pieces = list(audio.cut(clips))
    assert len(pieces) == len(clips)
    for clip, samples in pieces:
        assert np.array_equal(samples, whole[round(clip.start * RATE) : round(clip.end * RATE)])


@pytest.mark.parametrize(("start", "end"), [(4, 7), (5.5, None)])
def test_a_clip_past_the_end_is_a_problem(recording, start, end):
    [problem] = audio.find_problems([Clip(recording, "c", start=start, end=end)])
    assert problem.endswith("the recording ends at 5.0 s")


def test_an_end_that_was_rounded_up_is_not(recording):
    assert len(audio.read_clip(Clip(recording, "c", start=4, end=5.5))) == RATE


def test_an_overlong_clip_is_refused(recording, monkeypatch):
    monkeypatch.setattr(audio, "LONGEST_S", 2)
    with pytest.raises(AudioError, match="2 s at most"):
        audio.read_clip(Clip(recording, "c"))
