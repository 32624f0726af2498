"""Teaches the encoder what is speech, and how anger differs from other lively voices."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from tqdm import trange

from escalation_monitor.audio import RATE, Samples
from escalation_tools.encoder.network import FRAMES, Network
from escalation_tools.training import acoustics
from escalation_tools.training.material import Material, Recording
from escalation_tools.training.recipe import EncoderRecipe

EXAMPLE_S = 2
# How often each class is drawn. Most go to the two that are hardest to tell apart.
SHARES = {
    "anger": 0.33, "happy": 0.25, "neutral": 0.17, "sad": 0.05, "fear": 0.04,
    "disgust": 0.03, "surprise": 0.04, "sound": 0.09,
}  # fmt: skip
CLASSES = list(SHARES)


@dataclass(frozen=True)
class Example:
    audio: Samples
    speech: Samples
    """1 for each frame that holds speech."""
    kind: int
    score: float
    """From -1 to 1, or NaN if no listener rated it."""


class Examples:
    """An endless supply, none of them heard twice in the same way."""

    def __init__(self, material: Material, seed: int) -> None:
        self._material = material
        self._random = np.random.default_rng(seed)
        self._pools: dict[str, dict[str, list[Recording]]] = defaultdict(lambda: defaultdict(list))
        for utterance in material.utterances:
            emotion = utterance.emotion.replace("bored", "neutral")
            self._pools[emotion][utterance.corpus].append(utterance)
        for sound in material.sounds:
            self._pools["sound"][sound.corpus].append(sound)
        self._kinds = [kind for kind in CLASSES if kind in self._pools]
        self._shares = np.array([SHARES[kind] for kind in self._kinds])

    def draw(self) -> Example:
        random = self._random
        kind = random.choice(self._kinds, p=self._shares / self._shares.sum())
        recording = self._choose(kind)
        track = self._place(recording)
        if random.random() < 0.1:
            track += self._place(self._choose(kind)) * random.uniform(0.3, 1)
        energy = (track**2).reshape(EXAMPLE_S * FRAMES, -1).mean(axis=1)
        speech = (np.convolve(energy > 0.02, np.ones(5), "same") > 0) & (kind != "sound")
        if kind == "sound":
            track *= random.random() < 0.8
        elif random.random() < 0.12:
            track += self._place(self._choose("sound")) * acoustics.gain(random.uniform(-10, 6))
        audio = acoustics.record(random, self._material, track)
        score = recording.score / 10 if recording.rated else np.nan
        return Example(audio, speech.astype(np.float32), CLASSES.index(kind), score)

    def _choose(self, kind: str) -> Recording:
        """A small corpus is heard more than its size would have it: it brings another language."""
        pools = list(self._pools[kind].values())
        weights = np.sqrt([len(pool) for pool in pools])
        pool = pools[self._random.choice(len(pools), p=weights / weights.sum())]
        return acoustics.pick(self._random, pool)

    def _place(self, recording: Recording) -> Samples:
        random, length = self._random, EXAMPLE_S * RATE
        samples = recording.samples
        if len(samples) > 3 * length:
            samples = acoustics.excerpt(random, samples, 3 * length)
        samples = acoustics.level(acoustics.other_voice(samples, acoustics.draw_speed(random)))
        padded = np.pad(samples, max(0, length - len(samples)) + RATE // 4)
        return padded[random.integers(len(padded) - length + 1) :][:length].copy()


class Learner(nn.Module):
    """The network with a classifier on top, which is thrown away after."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network
        width = network.whisper.width
        self.judge = nn.Sequential(
            nn.BatchNorm1d(width, affine=False), nn.Dropout(0.2), nn.Linear(width, len(CLASSES) + 1)
        )

    def forward(self, spectrogram: Tensor) -> tuple[Tensor, Tensor]:
        speech, frames = self.network.describe(spectrogram)
        speech = speech.reshape(-1, 1, EXAMPLE_S * FRAMES)
        frames = frames.reshape(len(speech), EXAMPLE_S * FRAMES, -1)
        weights = speech.detach() + 0.01
        means = (weights @ frames / weights.sum(2, keepdim=True))[:, 0]
        return speech[:, 0], self.judge(means)

    def loss(self, batch: list[Example]) -> Tensor:
        audio = torch.from_numpy(np.stack([example.audio for example in batch]))
        speech, outputs = self(self.network.spectrogram(audio.reshape(-1, RATE)))
        truth = torch.from_numpy(np.stack([example.speech for example in batch]))
        kinds = torch.tensor([example.kind for example in batch])
        scores = torch.tensor([example.score for example in batch], dtype=torch.float32)
        misses = (outputs[:, -1] - scores.nan_to_num()) * scores.isfinite()
        total: Tensor = (
            functional.cross_entropy(outputs[:, :-1], kinds, label_smoothing=0.1)
            + functional.binary_cross_entropy(speech, truth)
            + misses.square().mean() * 2
        )
        return total


def finetune(material: Material, recipe: EncoderRecipe, seed: int) -> Network:
    torch.manual_seed(seed)
    # Threads gain little on matrices this small, and one thread gives the same sums anywhere.
    torch.set_num_threads(1)
    learner = Learner(Network(recipe.repository, recipe.layers, gated=True))
    examples, whisper = Examples(material, seed), learner.network.whisper
    new = [p for name, p in learner.named_parameters() if ".whisper." not in name]
    # The new layers settle first: their early errors would undo what Whisper knows of other voices.
    for steps, rate in ((recipe.frozen_steps, 0.0), (recipe.steps, recipe.learning_rate)):
        whisper.requires_grad_(rate > 0)
        optimizer = torch.optim.AdamW(
            [{"params": whisper.parameters()}, {"params": new}], fused=True
        )
        schedule = torch.optim.lr_scheduler.OneCycleLR(
            optimizer,
            [rate, 3e-4 if rate else 2e-3],
            total_steps=steps + 20,
            pct_start=0.1,
            cycle_momentum=False,
        )
        for _ in trange(steps, desc="Fine-tuning", disable=None):
            optimizer.zero_grad()
            torch.autograd.backward(learner.loss([examples.draw() for _ in range(recipe.batch)]))
            nn.utils.clip_grad_norm_(learner.parameters(), 2.0)
            optimizer.step()
            schedule.step()
    return learner.network.eval()
