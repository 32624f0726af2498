"""The search for IDW's c and r at SSPNet's size, from raw features to the chosen values."""

import argparse
import statistics
import time

import numpy as np

from escalation_monitor.detection.heads.idw import distances, interpolate
from escalation_tools.experiments.idw import diameter
from escalation_tools.experiments.linear import TrainingSet
from escalation_tools.experiments.search import search

TRAIN, DEVEL, FEATURES = 793, 240, 6373
RUNS = 5


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seed", type=int, default=0, help="of the synthetic features")


def main(options: argparse.Namespace) -> int:
    random = np.random.default_rng(options.seed)
    causes = random.normal(size=(TRAIN + DEVEL, 20))
    features = causes @ random.normal(size=(20, FEATURES))
    features = (features + 3 * random.standard_t(5, features.shape)).astype(np.float32)
    scores = (4 * causes[:, 0] + random.normal(size=len(causes))).clip(-10, 10)
    times = []
    for _ in range(RUNS):
        began = time.perf_counter()
        data = TrainingSet(features[:TRAIN])
        devel = data.scaling.apply(features[TRAIN:])
        gaps, maxd = distances(devel, data.scaled), diameter(data.scaled)
        chosen = search(gaps, maxd, scores[:TRAIN], scores[TRAIN:], ["cc", "uar", "f1"])
        times.append(time.perf_counter() - began)
    began = time.perf_counter()
    interpolate(distances(devel, data.scaled), scores[:TRAIN], power=10)
    one = time.perf_counter() - began
    for (method, objective), (c, r) in chosen.items():
        print(f"{method}, for {objective}: c = {c}" + (f", r = {r}" if r else ""))
    usual = statistics.median(times)
    print(
        f"{TRAIN + DEVEL} x {FEATURES}: {usual:.2f} s (median of {RUNS}; "
        f"worst {max(times):.2f} s), as long as {usual / one:.0f} single predictions of devel"
    )
    return 0
