"""Catches and false alerts, on voices and rooms that no model has learnt from."""

import argparse
import functools
from pathlib import Path

import soundfile
from tqdm import tqdm

from escalation_monitor.detection.model import Model, load_model
from escalation_tools.benchmarks import actors, scorecard
from escalation_tools.benchmarks.scenes import Scene, write_scenes
from escalation_tools.features.options import count
from escalation_tools.training.hearing import CACHE, FeatureCache
from escalation_tools.training.scoring import score, weighing_of

PARTS = ("scenes", "levels", "rows", "marks")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", type=Path, help="the eval folder of docs/corpora.md")
    add("--model", default="default", metavar="NAME_OR_DIR")
    add("--parts", nargs="+", choices=PARTS, default=PARTS)
    add("--each", type=count, default=48, help="scenes of each kind, for each seed (default: 48)")
    add("--seeds", type=int, nargs="+", default=[0, 1], metavar="SEED", help="default: 0 1")
    add("--gain", type=float, default=0, metavar="DB", help="added to every scene")
    add("--telephone", action="store_true", help="keep only 300 to 3400 Hz")
    add("--cache", type=Path, default=CACHE, help="for scenes and features (default: %(default)s)")


def main(options: argparse.Namespace) -> int:
    model = load_model(options.model)
    if "scenes" in options.parts:
        scorecard.report(weighing_of(model), _hear_scenes(model, options))
    for part in (actors.levels, actors.rows, actors.marks):
        if part.__name__ in options.parts:
            part(model, actors.Cast(options.folder))
    return 0


def _hear_scenes(model: Model, options: argparse.Namespace) -> scorecard.Scenes:
    pool = options.folder / "pool.csv"
    write = functools.partial(
        write_scenes, each=options.each, gain_db=options.gain, telephone=options.telephone
    )
    scenes: dict[Path, Scene] = {}
    for seed in options.seeds:
        scenes |= write(pool, options.cache, seed=seed)
    cache = FeatureCache(model.description.front_ends, model.files, options.cache)
    heard = []
    for path, scene in tqdm(scenes.items(), desc="Hearing scenes", disable=None):
        features = cache.hear(soundfile.read(path, dtype="float32")[0], model.description.views)
        heard.append((scene, score(features, model.views)))
    return heard
