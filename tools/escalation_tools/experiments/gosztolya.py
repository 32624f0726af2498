"""Gosztolya (2015): IDW and a linear SVR, tuned on devel and refitted for the test, by corpus."""

import functools
from collections.abc import Iterator, Mapping

import numpy as np

from escalation_monitor.detection.heads.idw import distances, interpolate
from escalation_tools.corpora.clips import Clip
from escalation_tools.experiments.idw import BLOCK, diameter, postprocess
from escalation_tools.experiments.ledger import Ledger, labelled, truths
from escalation_tools.experiments.linear import TrainingSet
from escalation_tools.experiments.metrics import Array, score_figures, score_terms
from escalation_tools.experiments.recipe import Recipe
from escalation_tools.experiments.results import Result
from escalation_tools.experiments.search import best, search
from escalation_tools.features.table import Features

COSTS = (1e-5, 1e-4, 1e-3, 1e-2, 1e-1)
LABEL = "scores"
DEVIATIONS = (
    "The baseline is libsvm's linear SVR (epsilon 0.1) on standardised features, where the paper "
    "used Weka's SMOreg. It gets no post-processing.",
    "The paper gives no search ranges. Here c runs from 0.5 to 100 and r from 0.01 to 1, on a "
    "grid that is refined around its best point. Ties in UAR or F1 go to the higher correlation.",
    "Features are scaled by the deviations of the training clips alone; the paper does not say "
    "which clips it used.",
    "As in the paper, IDW's estimates for a set are shifted to a mean of zero. That suits only "
    "corpora whose scores centre near zero.",
)


def run(
    ledger: Ledger, corpora: Mapping[str, list[Clip]], trainable: list[str], features: Features
) -> Iterator[Result]:
    for corpus in trainable:
        tests = {"test": [clip for clip in corpora[corpus] if clip.partition == "test"]}
        if not tests["test"]:
            ledger.skip(f"Testing on {corpus}", "it has no test partition")
        tests |= {name: clips for name, clips in corpora.items() if name not in trainable}
        tests = {on: clips for on, clips in tests.items() if clips}
        yield from train_and_test(ledger, [corpus], corpora[corpus], tests, features)


def train_and_test(
    ledger: Ledger,
    members: list[str],
    clips: list[Clip],
    tests: Mapping[str, list[Clip]],
    features: Features,
) -> Iterator[Result]:
    recipe = ledger.recipe
    train, devel = (labelled(clips, recipe, part) for part in ("train", "devel"))
    truth = truths(devel, recipe)
    tuning = _Training(train, {"devel": devel}, features, recipe)
    chosen = search(tuning.gaps["devel"], tuning.maxd, tuning.scores, truth, recipe.objectives)
    costs = recipe.costs or COSTS
    guesses = np.array([tuning.predict("devel", {"C": cost}) for cost in costs])
    baseline = score_figures(score_terms(truth, guesses).sum(axis=1))

    final = _Training(train + devel, tests, features, recipe)
    for objective in recipe.objectives:
        (c, _), (franke_c, r) = chosen["shepard", objective], chosen["franke", objective]
        for method, parameters in {
            "shepard": {"c": c},
            "franke": {"c": franke_c, "r": r or 1},
            "svr": {"C": costs[best(baseline[objective], baseline["cc"])]},
        }.items():
            result = Result(
                features=features.name,
                train=members,
                method=method,
                objective=objective,
                parameters=parameters,
            )
            ledger.record(result, "devel", devel, tuning.predict("devel", parameters))
            for on, test in tests.items():
                ledger.record(result, on, test, final.predict(on, parameters))
            yield result


class _Training:
    """One training set and what it is tested on, with the work that all methods can share."""

    def __init__(
        self, clips: list[Clip], tests: Mapping[str, list[Clip]], features: Features, recipe: Recipe
    ) -> None:
        data = TrainingSet(features.matrix(clips), bound=recipe.bound)
        self.scores, self.maxd = truths(clips, recipe), diameter(data.scaled)
        self._scaled = {on: data.scaling.apply(features.matrix(own)) for on, own in tests.items()}
        self.gaps = {on: distances(own, data.scaled) for on, own in self._scaled.items()}
        self._svr = functools.cache(functools.partial(data.svr, self.scores))

    def predict(self, on: str, parameters: Mapping[str, float]) -> Array:
        if "C" in parameters:
            return np.asarray(self._svr(parameters["C"]).predict(self._scaled[on]))
        radius = parameters["r"] * self.maxd if "r" in parameters else None
        blocks = np.split(self.gaps[on], range(BLOCK, len(self.gaps[on]), BLOCK))
        means = [interpolate(b, self.scores, power=parameters["c"], radius=radius) for b in blocks]
        return postprocess(np.concatenate(means), self.scores)
