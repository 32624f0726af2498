"""Gosztolya (2015): IDW and a linear SVR, tuned on devel and refitted for the test, by corpus."""

from collections.abc import Iterator, Mapping

import numpy as np

from escalation_tools.corpora.clips import Clip
from escalation_tools.experiments.ledger import Ledger, labelled, truths
from escalation_tools.experiments.linear import TrainingSet
from escalation_tools.experiments.methods import fit, predict
from escalation_tools.experiments.metrics import score_figures, score_terms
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
    recipe = ledger.recipe
    for corpus in trainable:
        train, devel = (labelled(corpora[corpus], recipe, part) for part in ("train", "devel"))
        scores, truth = truths(train, recipe), truths(devel, recipe)
        data = TrainingSet(features.matrix(train), bound=recipe.bound)
        held_out = data.scaling.apply(features.matrix(devel))
        chosen = search(data.scaled, scores, held_out, truth, recipe.objectives)
        costs = recipe.costs or COSTS
        guesses = np.array([data.svr(scores, cost).predict(held_out) for cost in costs])
        baseline = score_figures(score_terms(truth, guesses).sum(axis=1))

        refit = TrainingSet(features.matrix(train + devel), bound=recipe.bound)
        tests = {"test": [clip for clip in corpora[corpus] if clip.partition == "test"]}
        tests |= {name: clips for name, clips in corpora.items() if name not in trainable}
        for objective in recipe.objectives:
            (c, _), (franke_c, r) = chosen["shepard", objective], chosen["franke", objective]
            for method, parameters in {
                "shepard": {"c": c},
                "franke": {"c": franke_c, "r": r or 1},
                "svr": {"C": costs[best(baseline[objective], baseline["cc"])]},
            }.items():
                result = Result(
                    features=features.name,
                    train=[corpus],
                    method=method,
                    objective=objective,
                    parameters=parameters,
                )
                tuned = fit(result, data, scores, seed=recipe.seed)
                ledger.record(result, "devel", devel, predict(tuned, held_out))
                final = fit(result, refit, truths(train + devel, recipe), seed=recipe.seed)
                for on, clips in tests.items():
                    if clips:
                        scaled = refit.scaling.apply(features.matrix(clips))
                        ledger.record(result, on, clips, predict(final, scaled))
                yield result
        if not tests["test"]:
            ledger.skip(f"Testing on {corpus}", "it has no test partition")
