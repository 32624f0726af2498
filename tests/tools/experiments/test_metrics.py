import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as reference

from escalation_tools.experiments import metrics


@given(st.integers(0, 10**6))
def test_score_figures_are_scikit_learns(seed):
    truth, found = np.random.default_rng(seed).integers(-5, 6, (2, 50)).astype(float)
    sides = truth >= 0, found >= 0
    assert metrics.score_figures(metrics.score_terms(truth, found).sum(axis=0)) == pytest.approx(
        {
            "cc": np.corrcoef(truth, found)[0, 1],
            "rmse": reference.root_mean_squared_error(truth, found),
            "accuracy": 100 * reference.accuracy_score(*sides),
            "uar": 100 * reference.balanced_accuracy_score(*sides),
            "f1": 100 * reference.f1_score(*sides),
        }
    )


@given(st.integers(0, 10**6), st.sampled_from([[0, 1, 2], [0, 2]]))
def test_level_figures_are_scikit_learns(seed, present):
    random = np.random.default_rng(seed)
    truth, found = random.choice(present, 60), random.choice(3, 60)
    assert metrics.level_figures(metrics.level_terms(truth, found).sum(axis=0)) == pytest.approx(
        {
            "uar": 100 * reference.recall_score(truth, found, labels=present, average="macro"),
            "war": 100 * reference.recall_score(truth, found, labels=present, average="weighted"),
            "uar_raised": 100 * reference.balanced_accuracy_score(truth > 0, found > 0),
        }
    )


def test_intervals_are_as_wide_as_theory_says_for_speakers_and_for_clips():
    """Half of 25 speakers are always right, and the rest always wrong."""
    speakers = np.repeat(np.arange(25), 16)
    terms = metrics.level_terms(np.zeros(400, int), speakers % 2)
    for groups, units in ((speakers.tolist(), 25), (range(400), 400)):
        low, high = metrics.bootstrap(terms, groups, metrics.level_figures, seed=0)["war"]
        assert high - low == pytest.approx(2 * 1.96 * 50 / units**0.5, rel=0.15)


def test_intervals_over_few_speakers_hold_the_truth_about_95_times_in_100():
    random, speakers, held = np.random.default_rng(0), np.repeat(np.arange(8), 20), 0
    for seed in range(400):
        wrong = random.random(160) > random.beta(7, 3, 8)[speakers]
        terms = metrics.level_terms(np.zeros(160, int), wrong.astype(int))
        low, high = metrics.bootstrap(terms, speakers, metrics.level_figures, seed=seed)["war"]
        held += low <= 70 <= high
    assert 0.92 < held / 400 < 0.98
