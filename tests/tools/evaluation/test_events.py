import pytest

from escalation_monitor.detection.manifest import FusionSettings
from escalation_tools.evaluation.events import Tally, Trace, tally
from escalation_tools.evaluation.figures import summarise


def count(loud_seconds, rows):
    scores = [1.0 if second in loud_seconds else -10.0 for second in range(1, 201)]
    return tally([Trace(scores, rows)], FusionSettings(calm_s=3), 0)


def test_a_catch_a_repeat_a_late_alert_and_a_false_one():
    total = count({14, 25, 50, 150}, [(10, 30)])
    assert (total.delays, total.repeats, total.false_alerts) == ([4], 1, 1)
    assert total.ordinary_s == 200 - 51


def test_an_alert_from_before_the_row_is_false_and_catches_nothing():
    total = count(set(range(5, 30)), [(10, 30)])
    assert (total.caught, total.false_alerts) == (0, 1)


def test_one_alert_may_span_two_close_rows():
    assert count(set(range(12, 60)), [(10, 30), (35, 55)]).delays == [2, 0]


def test_intervals_match_published_tables():
    figures = summarise(Tally(rows=10, delays=[4.0] * 8, ordinary_s=3600))
    assert (figures["caught_low"], figures["caught_high"]) == pytest.approx((0.444, 0.975))
    assert (figures["false_alerts_per_hour_low"], figures["false_alerts_per_hour_high"]) == (
        0,
        3.689,
    )


def test_what_cannot_be_known_is_none():
    assert summarise(Tally())["caught"] is None
