import itertools

from hypothesis import given
from hypothesis import strategies as st

from escalation_monitor.detection.alarm import UNHEARD_S, Alarm, Span, replay
from escalation_monitor.detection.description import FusionSettings

SETTINGS = FusionSettings(high=5, release=3, calm_s=2)


def test_a_dip_does_not_split_an_alert():
    assert replay([1, -2, -2, -9, 1, -9, -9, -2], SETTINGS, 0) == [Span(1, 7, "medium")]


def test_an_alert_keeps_its_highest_level():
    assert replay([1, 6, 1], SETTINGS, 0) == [Span(1, None, "high")]


def test_lost_signal_ends_an_alert():
    assert replay([1] + [None] * 30, SETTINGS, 0) == [Span(1, 1 + UNHEARD_S, "medium")]


@given(st.floats(-9.9, 9), st.floats(0, 9))
def test_calm_ends_an_alert_at_any_threshold(threshold, release):
    settings = FusionSettings(release=release, calm_s=2)
    assert [span.end for span in replay([10, -10, -10] * 2, settings, threshold)] == [3, 6]


def test_talk_that_stays_just_below_the_threshold_ends_an_alert():
    assert [span.end for span in replay([1] + [-1] * 20, SETTINGS, 0)] == [9]


@given(st.lists(st.floats(-10, 10)), st.floats(-5, 9))
def test_starts_and_ends_alternate_and_no_start_is_low(scores, threshold):
    alarm = Alarm(SETTINGS)
    steps = [alarm.step(score, threshold) for score in scores]
    events = [event for _, event in steps if event in ("start", "end")]
    assert events == list(itertools.islice(itertools.cycle(["start", "end"]), len(events)))
    assert ("low", "start") not in steps
    assert bool(events) == any(score >= threshold for score in scores)
