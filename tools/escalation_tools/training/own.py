"""A model of a user's clips: `open`, with one more view that learns from them."""

import argparse
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from escalation_monitor.detection.description import Description
from escalation_tools.corpora import Clip
from escalation_tools.corpora.summary import labelling
from escalation_tools.features.options import count
from escalation_tools.notes import note
from escalation_tools.training.build import build
from escalation_tools.training.material import Material, labelled, load_material
from escalation_tools.training.recipe import ModelRecipe, StreamsRecipe, ViewRecipe

CORPUS = "your clips"
MARGIN = 1.25, 0.5
"""Points added to the thresholds, since a few speakers understate how much other talk varies."""
ENCODER = ViewRecipe(front_end="encoder", window_s=2, blocks=2)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--corpora", type=Path, help="the folder that holds train/ (see docs/corpora.md)")
    add("--streams", type=count, default=300, help="to compose from your clips (default: 300)")


def build_own(
    clips: Sequence[Clip], out: Path, options: argparse.Namespace, view: ViewRecipe = ENCODER
) -> Description:
    """The test partition is left alone. ``options.corpora`` adds its talk, sounds and rooms."""
    for line in labelling(clips):
        note(line)
    # As one corpus, so that a stream may take its calm from one and its row from another.
    pooled = [
        replace(clip, corpus=CORPUS, speaker=f"{clip.corpus}/{clip.speaker or clip.path}")
        for clip in clips
        if clip.partition != "test"
    ]
    material = load_material(options.corpora / "train", {}) if options.corpora else Material([])
    corpora = ", ".join(dict.fromkeys(clip.corpus for clip in clips))
    recipe = ModelRecipe(
        name=out.resolve().name,
        summary=f"`open`, with a view of {view.front_end} features over {view.window_s} s that "
        f"learnt from {len(pooled)} clips ({corpora}).",
        base=["open"],
        views=[view],
        shift=MARGIN,
        streams=StreamsRecipe(learn=options.streams, judge=max(12, options.streams // 4)),
    )
    return build(recipe, replace(material, utterances=list(labelled(pooled))), out, options.cache)
