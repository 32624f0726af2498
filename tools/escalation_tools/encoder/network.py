"""The first layers of Whisper's encoder, rearranged to hear a stream one second at a time.

Two things differ from Whisper. Its frames are averaged in pairs, which halves the cost. And a
second attends only to itself and to the seconds just before, so that nothing is encoded twice.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from safetensors import safe_open
from torch import Tensor, nn
from torch.nn import functional

from escalation_monitor.detection.audio import RATE, Samples
from escalation_monitor.detection.frontends.deepspectrum import mel_filters
from escalation_monitor.detection.frontends.encoder import Context

FFT_SAMPLES, STEP_SAMPLES, BANDS, HEAD_WIDTH = 400, 160, 80, 64
UNHEARD = -1e4
"""Added to the attention that a young stream would pay to its empty memory."""
WHISPER_S = 30
FRAMES = 25
"""The layers' frames in a second."""


def linear(weight: Tensor, bias: Tensor) -> nn.Linear:
    layer = nn.Linear(1, 1)
    layer.weight, layer.bias = (nn.Parameter(x.contiguous(), False) for x in (weight, bias))
    return layer


class Spectrogram(nn.Module):
    """Whisper's log-mel input, shaped (streams, frames, bands)."""

    waves: Tensor
    filters: Tensor

    def __init__(self) -> None:
        super().__init__()
        # onnxruntime's own transform is slow for this length; a convolution is not.
        waves = torch.view_as_real(torch.fft.rfft(torch.diag(torch.hann_window(FFT_SAMPLES))))
        self.register_buffer("waves", waves.permute(2, 1, 0).reshape(-1, 1, FFT_SAMPLES).clone())
        self.register_buffer("filters", torch.tensor(mel_filters(FFT_SAMPLES, BANDS).T))

    def forward(self, audio: Tensor) -> Tensor:
        transform = functional.conv1d(audio[:, None], self.waves, stride=STEP_SAMPLES)
        real, imaginary = transform.chunk(2, 1)
        logs = (self.filters @ (real.square() + imaginary.square())).clamp(min=1e-10).log10()
        return (torch.maximum(logs, logs.amax((1, 2), keepdim=True) - 8) / 4 + 1).mT


def _triples(frames: Tensor, step: int) -> Tensor:
    """Each frame beside the next two. A convolution is then a product, which quantises well."""
    return torch.cat([frames[:, i : frames.shape[1] - 2 + i : step] for i in range(3)], 2)


class Layer(nn.Module):
    """One transformer layer, from the published ``weights``."""

    def __init__(self, weights: dict[str, Tensor]) -> None:
        super().__init__()
        width = len(weights["fc2.bias"])
        weights["self_attn.k_proj.bias"] = torch.zeros(width)

        def published(*names: str) -> nn.Linear:
            parts = ([weights[f"{name}.{part}"] for name in names] for part in ("weight", "bias"))
            return linear(*map(torch.cat, parts))

        self.attention_norm, self.feed_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        for norm, name in ((self.attention_norm, "self_attn"), (self.feed_norm, "final")):
            norm.load_state_dict({p: weights[f"{name}_layer_norm.{p}"] for p in ("weight", "bias")})
        self.attention_in = published(*(f"self_attn.{n}_proj" for n in "qkv"))
        self.attention_out = published("self_attn.out_proj")
        self.feed_in, self.feed_out = published("fc1"), published("fc2")

    @property
    def heads(self) -> int:
        return self.attention_out.weight.shape[1] // HEAD_WIDTH

    def forward(
        self, frames: Tensor, second: Tensor, old_keys: Tensor, old_values: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        parts = self.attention_in(self.attention_norm(frames)).unflatten(2, (-1, HEAD_WIDTH))
        queries, keys, values = parts.transpose(1, 2).chunk(3, 1)
        queries = queries / HEAD_WIDTH**0.5
        mask = (torch.arange(old_keys.shape[2]) >= second * FRAMES) * UNHEARD
        # Two products each time, because joining old and new would copy the old every second.
        shares = torch.cat([queries @ old_keys.mT + mask, queries @ keys.mT], 3).softmax(3)
        old, new = torch.split(shares, [len(mask), FRAMES], 3)
        attended = (old @ old_values + new @ values).transpose(1, 2).flatten(2)
        frames = frames + self.attention_out(attended)
        frames = frames + self.feed_out(functional.gelu(self.feed_in(self.feed_norm(frames))))
        return frames, keys, values


class Network(nn.Module):
    """One second to the moments that ``frontends.encoder`` pools, and to its keys and values.

    ``layers``, counted from 1, are those whose frames are pooled, and ``context_s`` is how
    much each layer attends to. If ``gate`` is set, it weighs each frame by
    how likely it is to be speech.
    """

    positions: Tensor

    def __init__(self, repository: str, layers: Sequence[int], context_s: Sequence[int]) -> None:
        super().__init__()
        self.read, self.context_s = list(layers), list(context_s)
        self.spectrogram = Spectrogram()
        self.gate: nn.Module | None = None
        with safe_open(hf_hub_download(repository, "model.safetensors"), "pt") as file:

            def weights(part: str) -> dict[str, Tensor]:
                prefix = f"model.encoder.{part}."
                names = (name for name in file.keys() if name.startswith(prefix))  # noqa: SIM118
                return {name.removeprefix(prefix): file.get_tensor(name).float() for name in names}

            self.first, self.second = (
                linear(each["weight"].mT.flatten(1), each["bias"])
                for each in (weights("conv1"), weights("conv2"))
            )
            self.layers = nn.ModuleList(Layer(weights(f"layers.{i}")) for i in range(max(layers)))
            positions = (
                weights("embed_positions")["weight"].reshape(WHISPER_S, FRAMES, 2, -1).mean(2)
            )
        # Positions go round, so what a second attends to is always part of one clip, rotated.
        self.register_buffer("positions", positions[: max(context_s)].clone())
        self.width = positions.shape[2] * len(layers)
        self.requires_grad_(False)

    def shapes(self) -> dict[str, list[int]]:
        """Of the keys and values that a source keeps, in the order of ``forward``'s arguments."""
        return {
            f"{kind}{number}": [1, layer.heads, (self.context_s[number] - 1) * FRAMES, HEAD_WIDTH]
            for number, layer in enumerate(self.transformer)
            for kind in ("keys", "values")
        }

    @property
    def transformer(self) -> list[Layer]:
        return [layer for layer in self.layers if isinstance(layer, Layer)]

    def encode(self, audio: Tensor, second: Tensor, *old: Tensor) -> list[Tensor]:
        """Frames shaped (streams, FRAMES, width), then the new keys and values."""
        frames = functional.gelu(self.first(_triples(self.spectrogram(audio), 1)))
        frames = functional.gelu(self.second(_triples(frames, 2)))
        frames = torch.unflatten(frames, 1, (-1, 2)).mean(2)
        frames = frames + self.positions.index_select(0, second[None] % len(self.positions))
        outputs, new = [], []
        for i, layer in enumerate(self.layers):
            frames, *memory = layer(frames, second, *old[2 * i : 2 * i + 2])
            new += memory
            if i + 1 in self.read:
                # Deep layers park huge values in a few idle frames, which would swamp a mean.
                outputs.append(functional.layer_norm(frames, frames.shape[2:]))
        return [torch.cat(outputs, 2), *new]

    def forward(self, audio: Tensor, second: Tensor, *old: Tensor) -> list[Tensor]:
        frames, *new = self.encode(audio, second, *old)
        speech = self.gate(frames).sigmoid() if self.gate else torch.ones_like(frames[..., :1])
        return [torch.cat([speech, speech * frames, speech * frames.square()], 2).mean(1), *new]

    def hear(self, streams: Sequence[Samples]) -> Iterator[Tensor]:
        """Each second's frames, for streams of one length, fed as the daemon feeds them."""
        contexts = [Context(self.shapes()) for _ in streams]
        for hops in np.array(streams).reshape(len(streams), -1, RATE).swapaxes(0, 1):
            inputs = [context.inputs(hop) for context, hop in zip(contexts, hops, strict=True)]
            joined = (
                value if name == "second" else np.concatenate([x[name] for x in inputs])
                for name, value in inputs[0].items()
            )
            frames, *new = self.encode(*map(torch.from_numpy, joined))
            for number, context in enumerate(contexts):
                context.remember([each[number].numpy() for each in new])
            yield frames
