"""Lefter et al. (2022): a linear SVM from each corpus or merger, tested on every other corpus."""

import itertools
from collections.abc import Iterator, Mapping, Sequence

from escalation_monitor.messages import LEVELS
from escalation_tools.corpora.clips import Clip
from escalation_tools.experiments.ledger import Ledger, labelled, truths
from escalation_tools.experiments.linear import TrainingSet, upsample
from escalation_tools.experiments.metrics import level_figures, level_terms
from escalation_tools.experiments.results import Result, join
from escalation_tools.features.table import Features

COSTS = (1e-4, 1e-3, 1e-2, 1e-1)
LABEL = "levels"
DEVIATIONS = (
    "The SVM is scikit-learn's LinearSVC model (squared hinge loss, one level against the rest), "
    "solved to its optimum. The paper says only that the kernel is linear.",
    "C is chosen by UAR on devel, the smaller on a tie. The scaler is fitted before upsampling.",
)


def run(
    ledger: Ledger, corpora: Mapping[str, list[Clip]], trainable: list[str], features: Features
) -> Iterator[Result]:
    audio = {name: {clip.key for clip in clips} for name, clips in corpora.items()}

    def apart(names: Sequence[str]) -> bool:
        pairs = [(a, b) for a, b in itertools.combinations(names, 2) if audio[a] & audio[b]]
        for pair in pairs:
            what = " with ".join(sorted(pair))
            ledger.skip(f"Merging or testing {what}", "they are the same audio")
        return not pairs

    largest = ledger.recipe.largest_merge
    if len(trainable) > largest:
        ledger.skip(f"Mergers of over {largest} corpora", "the recipe's largest_merge")
    for size in range(1, largest + 1):
        for members in filter(apart, itertools.combinations(trainable, size)):
            own = [clip for name in members for clip in corpora[name]]
            tests = {"test": [clip for clip in own if clip.partition == "test"]}
            others = [name for name in corpora if name not in members]
            tests |= {name: corpora[name] for name in others if apart([*members, name])}
            tests = {on: clips for on, clips in tests.items() if clips}
            if not tests:
                ledger.skip(f"Testing {join(members)}", "no other corpus or test clips are left")
            yield from train_and_test(ledger, list(members), own, tests, features)


def train_and_test(
    ledger: Ledger,
    members: list[str],
    clips: list[Clip],
    tests: Mapping[str, list[Clip]],
    features: Features,
) -> Iterator[Result]:
    recipe = ledger.recipe
    train, devel = (labelled(clips, recipe, part) for part in ("train", "devel"))
    levels, truth = truths(train, recipe), truths(devel, recipe)
    if absent := [level for level in LEVELS if all(c.level != level for c in train + devel)]:
        ledger.note(f"{join(members)} has no {absent[0]} clips, so its SVMs never say {absent[0]}.")
    data = TrainingSet(features.matrix(train), bound=recipe.bound)
    held_out = data.scaling.apply(features.matrix(devel))
    refit = TrainingSet(features.matrix(train + devel), bound=recipe.bound)
    scaled = {on: refit.scaling.apply(features.matrix(test)) for on, test in tests.items()}
    for upsampling in (False, True):
        trials = []
        counts = upsample(levels, seed=recipe.seed) if upsampling else None
        for cost in sorted(recipe.costs or COSTS):
            result = Result(
                features=features.name,
                train=members,
                method="svm",
                upsampling=upsampling,
                parameters={"C": cost},
            )
            predicted = data.svm(levels, cost, counts=counts).predict(held_out)
            uar = level_figures(level_terms(truth, predicted).sum(axis=0))["uar"]
            trials.append((float(uar), result, predicted))
        _, result, predicted = max(trials, key=lambda trial: trial[0])
        ledger.record(result, "devel", devel, predicted)
        if tests:
            known = truths(train + devel, recipe)
            counts = upsample(known, seed=recipe.seed) if upsampling else None
            final = refit.svm(known, result.parameters["C"], counts=counts)
            for on, test in tests.items():
                ledger.record(result, on, test, final.predict(scaled[on]))
        yield result
