"""From Whisper's published weights to the encoder of a model."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch

from escalation_monitor.detection.audio import RATE
from escalation_tools.encoder.export import export
from escalation_tools.encoder.gate import Example, fit_gate
from escalation_tools.encoder.network import Network
from escalation_tools.encoder.pruning import observe, prune
from escalation_tools.training.material import Material
from escalation_tools.training.recipe import EncoderRecipe
from escalation_tools.training.streams import TICKS, Composer, dense_plan

BATCH, STREAM_S = 16, 24
SOUND_SHARE = 0.3


def make_encoder(recipe: EncoderRecipe, material: Material, path: Path) -> None:
    # Threads gain little on matrices this small, and one thread gives the same sums every time.
    torch.set_num_threads(1)
    random, composer = np.random.default_rng(0), Composer(material)

    def example() -> Example:
        kinds = composer.draw_kinds(random)
        if "sound" in kinds:
            kinds["sound"] = SOUND_SHARE
        audio, labels = composer.compose(random, dense_plan(random, kinds))
        return audio[-STREAM_S * RATE :], labels.voiced[-STREAM_S * TICKS :]

    def batches(streams: int) -> Iterator[list[Example]]:
        for first in range(0, streams, BATCH):
            yield [example() for _ in range(min(BATCH, streams - first))]

    network = Network(recipe.repository, recipe.layers, recipe.context_s)
    moments = observe(network, ([x for x, _ in batch] for batch in batches(recipe.streams)))
    prune(network, moments, recipe.heads, recipe.units)
    fit_gate(network, batches(2 * recipe.streams))
    export(network, path, example()[0])
