"""Fits the method that a result names, for the protocols and for export alike."""

from typing import Any

from escalation_tools.experiments.idw import IDWRegressor
from escalation_tools.experiments.linear import TrainingSet, upsample
from escalation_tools.experiments.metrics import Array
from escalation_tools.experiments.results import Result


def fit(result: Result, data: TrainingSet, truth: Array, *, seed: int) -> Any:
    """A scikit-learn estimator on scaled features."""
    if result.method == "svm":
        counts = upsample(truth, seed=seed) if result.upsampling else None
        return data.svm(truth, result.parameters["C"], counts=counts)
    if result.method == "svr":
        return data.svr(truth, result.parameters["C"])
    return IDWRegressor(**result.parameters).fit(data.scaled, truth)
