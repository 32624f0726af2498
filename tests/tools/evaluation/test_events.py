import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from escalation_monitor.detection.description import FusionSettings
from escalation_tools.evaluation.events import Tally, Trace, tally
from escalation_tools.evaluation.figures import summarise


def count(loud_seconds, rows):
    scores = [1.0 if second in loud_seconds else -10.0 for second in range(1, 201)]
    return tally([Trace(scores, rows)], FusionSettings(calm_s=3), 0)


def test_a_catch_a_repeat_a_late_alert_and_a_false_one():
    total = count({14, 25, 50, 150}, [(10, 30)])
    assert (total.delays, total.repeats, total.false_alerts) == ([4], 1, 1)
    assert total.ordinary_s == 200 - 51


def test_an_alert_that_is_already_open_catches_the_row_and_is_not_false():
    total = count(set(range(5, 30)), [(10, 30)])
    assert (total.delays, total.early, total.false_alerts) == ([0], 1, 0)


def test_an_alert_open_for_long_before_the_row_was_false_but_the_row_is_not_missed():
    total = count(set(range(5, 130)), [(100, 130)])
    assert (total.caught, total.early, total.false_alerts, total.false_s) == (1, 1, 1, 95)


def test_an_alert_that_only_lingers_into_a_row_does_not_catch_it():
    total = count({8, 9}, [(10, 30)])
    assert (total.caught, total.early, total.false_alerts) == (0, 0, 1)


@given(st.integers(0, 10**6))
def test_a_lower_threshold_never_catches_fewer(seed):
    random = np.random.default_rng(seed)
    scores = np.convolve(random.normal(0, 1.5, 400), np.ones(9), "same").tolist()
    trace = Trace(scores, [(start + 0.5, start + 12) for start in range(20, 380, 45)])
    caught = [tally([trace], FusionSettings(), threshold).caught for threshold in range(9, -9, -1)]
    assert caught == sorted(caught)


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


@given(st.integers(1, 40), st.integers(0, 9))
def test_intervals_are_scipys(caught, missed):
    delays = [float(n * n) for n in range(caught)]
    figures = summarise(Tally(rows=caught + missed, delays=delays))
    for name, interval in (
        ("caught", stats.binomtest(caught, caught + missed).proportion_ci()),
        ("median_delay_s", stats.quantile_test(delays).confidence_interval()),
    ):
        ours = np.array([figures[f"{name}_low"], figures[f"{name}_high"]], float)
        assert ours == pytest.approx(np.array(interval), abs=1e-3, nan_ok=True)
