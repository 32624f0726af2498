import numpy as np
import pytest
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR, LinearSVC

from escalation_tools.experiments.linear import TrainingSet, upsample


def problem(width, classes=3):
    random = np.random.default_rng(width)
    levels = random.choice(classes, 60, p=[0.6, 0.3, 0.1] if classes == 3 else None)
    return random.normal(size=(60, width)) + levels[:, None] * random.normal(size=width), levels


@pytest.mark.parametrize("cost", [1e-4, 1e-1, 10])
@pytest.mark.parametrize(("width", "classes"), [(200, 3), (40, 2), (5, 3)])
def test_the_svm_is_linearsvcs_on_really_duplicated_clips(width, classes, cost):
    features, levels = problem(width, classes)
    scaled, counts = StandardScaler().fit_transform(features), upsample(levels, seed=0)
    rows = np.repeat(np.arange(60), counts.astype(int))
    plain = LinearSVC(C=cost, dual=False, tol=1e-12, max_iter=10**5).fit(scaled[rows], levels[rows])
    ours = TrainingSet(features).svm(levels, cost, counts=counts)
    assert ours.decision_function(scaled) == pytest.approx(
        plain.decision_function(scaled), abs=1e-3
    )


@pytest.mark.parametrize("width", [30, 600])
def test_earlier_fits_do_not_change_a_later_one(width):
    random = np.random.default_rng(0)
    levels = random.choice(3, 700, p=[0.6, 0.3, 0.1])
    features = random.normal(size=(700, width)) + levels[:, None] * random.normal(size=width) / 8
    data = TrainingSet(features)
    for cost, counts in ((1, None), (1e-4, upsample(levels, seed=0)), (1e-2, None)):
        ours = data.svm(levels, cost, counts=counts)
    plain = LinearSVC(C=1e-2, dual=False, tol=1e-10).fit(data.scaled.astype(float), levels)
    assert ours.coef_ == pytest.approx(plain.coef_, abs=1e-5)


def test_the_svr_is_the_plain_linear_one():
    features, levels = problem(100)
    scaled = StandardScaler().fit_transform(features)
    expected = SVR(kernel="linear", C=0.01).fit(scaled, 5 * levels).predict(scaled)
    assert TrainingSet(features).svr(5 * levels, 0.01).predict(scaled) == pytest.approx(
        expected, abs=0.01
    )


def test_upsampling_keeps_every_clip_and_evens_the_levels():
    levels = np.array([0] * 7 + [2] * 2)
    counts = upsample(levels, seed=0)
    assert (counts.min(), np.bincount(levels, counts).tolist()) == (1, [7, 0, 7])


def test_a_feature_that_was_constant_is_discarded():
    scaling = TrainingSet(np.array([[0.1, 0], [0.1, 2], [0.1, 1]], np.float32)).scaling
    assert scaling.apply(np.array([[99.0, 1]])).tolist() == [[0, 0]]
