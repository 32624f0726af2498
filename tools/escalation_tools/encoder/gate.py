"""Teaches the encoder which frames are speech.

Whisper's own weights stay as published: tuned on acted anger, they do worse on any other corpus.
"""

import numpy as np
import torch
from numpy.random import Generator
from torch.nn import functional
from tqdm import trange

from escalation_monitor.detection.audio import RATE, Samples
from escalation_tools.encoder.network import FRAMES, Network
from escalation_tools.training import acoustics
from escalation_tools.training.material import Material, Recording
from escalation_tools.training.recipe import EncoderRecipe

EXAMPLE_S = 2
BATCH = 12
REPLAYS = 6
"""Whisper costs far more than the gate, so each step also goes over some earlier batches."""
SPEECH_SHARE = 0.55


def train_gate(material: Material, recipe: EncoderRecipe, seed: int) -> Network:
    torch.manual_seed(seed)
    # Threads gain little on matrices this small, and one thread gives the same sums every time.
    torch.set_num_threads(1)
    random = np.random.default_rng(seed)
    network = Network(recipe.repository, recipe.layers, gated=True)
    assert network.gate is not None
    optimizer = torch.optim.AdamW(network.gate.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, recipe.gate_steps * REPLAYS)
    batches = []
    for _ in trange(recipe.gate_steps, desc="Training the gate", disable=None):
        examples = [_example(random, material) for _ in range(BATCH)]
        audio, truth = (torch.from_numpy(np.stack(part)) for part in zip(*examples, strict=True))
        frames = network.whisper(network.spectrogram(audio.reshape(-1, RATE)))[-1]
        batches.append((frames.flatten(0, 1)[::2].half(), truth.flatten()[::2]))
        for number in (-1, *random.integers(len(batches), size=REPLAYS - 1)):
            frames, truth = batches[number]
            logits = network.gate(frames.float())[:, 0]
            optimizer.zero_grad()
            torch.autograd.backward(functional.binary_cross_entropy_with_logits(logits, truth))
            optimizer.step()
            schedule.step()
    return network.eval()


def _example(random: Generator, material: Material) -> tuple[Samples, Samples]:
    """Audio, and 1 for each of its frames that holds speech."""
    spoken = random.random() < SPEECH_SHARE
    # Half the speech is angry: a gate that took shouting for noise would be deaf to rows.
    angry = [utterance for utterance in material.utterances if utterance.emotion == "anger"]
    voices = angry if random.random() < 0.5 else material.utterances
    track = _place(random, acoustics.pick(random, voices)) * spoken
    energy = (track**2).reshape(EXAMPLE_S * FRAMES, -1).mean(axis=1)
    speech = np.convolve(energy > 0.02, np.ones(5), "same") > 0
    if random.random() < (0.2 if spoken else 0.85):
        corpus = acoustics.pick(random, sorted({sound.corpus for sound in material.sounds}))
        sound = acoustics.pick(random, [s for s in material.sounds if s.corpus == corpus])
        track += _place(random, sound) * acoustics.gain(random.uniform(-10, 4))
    return acoustics.record(random, material, track), speech.astype(np.float32)


def _place(random: Generator, recording: Recording) -> Samples:
    length, samples = EXAMPLE_S * RATE, recording.samples
    if len(samples) > 3 * length:
        samples = acoustics.excerpt(random, samples, 3 * length)
    samples = acoustics.level(acoustics.other_voice(samples, acoustics.draw_speed(random)))
    padded = np.pad(samples, max(0, length - len(samples)) + RATE // 4)
    return padded[random.integers(len(padded) - length + 1) :][:length].copy()
