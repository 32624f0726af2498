"""The first layers of Whisper's encoder, fed one second at a time."""

import torch
from huggingface_hub import hf_hub_download
from safetensors import safe_open
from torch import Tensor, nn
from torch.nn import functional

from escalation_monitor.detection.frontends.deepspectrum import mel_filters

FFT_SAMPLES, STEP_SAMPLES, BANDS, HEAD_WIDTH = 400, 160, 80, 64
GATE_UNITS = 128
FRAMES = 50
"""The network's frames in a second."""


class Spectrogram(nn.Module):
    """Whisper's log-mel input, with each second brought to one loudness so that gain is moot."""

    waves: Tensor
    filters: Tensor

    def __init__(self) -> None:
        super().__init__()
        # onnxruntime's own transform is slow for this length; a convolution is not.
        waves = torch.view_as_real(torch.fft.rfft(torch.diag(torch.hann_window(FFT_SAMPLES))))
        self.register_buffer("waves", waves.permute(2, 1, 0).reshape(-1, 1, FFT_SAMPLES).clone())
        self.register_buffer("filters", torch.tensor(mel_filters(FFT_SAMPLES, BANDS).T))

    def forward(self, audio: Tensor) -> Tensor:
        audio = audio - audio.mean(1, keepdim=True)
        audio = 0.05 * audio / (audio.square().mean(1, keepdim=True).sqrt() + 1e-7)
        margin = (FFT_SAMPLES - STEP_SAMPLES) // 2
        padded = functional.pad(audio[:, None], (margin, margin), "reflect")
        real, imaginary = functional.conv1d(padded, self.waves, stride=STEP_SAMPLES).chunk(2, 1)
        logs = (self.filters @ (real.square() + imaginary.square())).clamp(min=1e-10).log10()
        return torch.maximum(logs, logs.amax((1, 2), keepdim=True) - 8) / 4 + 1


class Layer(nn.Module):
    """One transformer layer. The attribute names are those of the published weights."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.self_attn_layer_norm = nn.LayerNorm(width)
        self.final_layer_norm = nn.LayerNorm(width)
        self.self_attn = nn.ModuleDict(
            {f"{n}_proj": nn.Linear(width, width, bias=n != "k") for n in ("q", "k", "v", "out")}
        )
        self.fc1 = nn.Linear(width, 4 * width)
        self.fc2 = nn.Linear(4 * width, width)

    def forward(self, frames: Tensor) -> Tensor:
        normed = self.self_attn_layer_norm(frames)
        query, key, value = (
            self.self_attn[f"{n}_proj"](normed).unflatten(2, (-1, HEAD_WIDTH)).transpose(1, 2)
            for n in "qkv"
        )
        attended = functional.scaled_dot_product_attention(query, key, value)
        frames = frames + self.self_attn["out_proj"](attended.transpose(1, 2).flatten(2))
        result: Tensor = frames + self.fc2(functional.gelu(self.fc1(self.final_layer_norm(frames))))
        return result


class Whisper(nn.Module):
    """Spectrograms (seconds, bands, 100) to each layer's frames (seconds, 50, width)."""

    positions: Tensor

    def __init__(self, repository: str, layers: int) -> None:
        super().__init__()
        with safe_open(hf_hub_download(repository, "model.safetensors"), "pt") as file:
            positions = file.get_tensor("model.encoder.embed_positions.weight")[:FRAMES].float()
            self.width = positions.shape[1]
            self.conv1 = nn.Conv1d(BANDS, self.width, 3, padding=1)
            self.conv2 = nn.Conv1d(self.width, self.width, 3, stride=2, padding=1)
            self.layers = nn.ModuleList(Layer(self.width) for _ in range(layers))
            self.load_state_dict(
                {name: file.get_tensor(f"model.encoder.{name}") for name in self.state_dict()}
            )
        self.register_buffer("positions", positions.clone())

    def forward(self, spectrogram: Tensor) -> list[Tensor]:
        frames = functional.gelu(self.conv2(functional.gelu(self.conv1(spectrogram))))
        outputs = [frames.transpose(1, 2) + self.positions]
        for layer in self.layers:
            outputs.append(layer(outputs[-1]))
        return outputs[1:]


class Network(nn.Module):
    """Seconds of audio to the moments that ``frontends.encoder`` pools.

    With ``gated``, a small new network judges whether each frame is speech, and every layer's
    output is kept. Without, all frames count, and only the last layer.
    """

    def __init__(self, repository: str, layers: int, *, gated: bool = False) -> None:
        super().__init__()
        self.spectrogram = Spectrogram()
        self.whisper = Whisper(repository, layers).requires_grad_(False)
        width = self.whisper.width
        self.gate = None
        if gated:
            self.gate = nn.Sequential(
                nn.LayerNorm(width),
                nn.Linear(width, GATE_UNITS),
                nn.GELU(),
                nn.Linear(GATE_UNITS, 1),
            )

    def forward(self, audio: Tensor) -> Tensor:
        outputs = self.whisper(self.spectrogram(audio))
        frames = torch.cat(outputs, 2) if self.gate else outputs[-1]
        speech = self.gate(outputs[-1]).sigmoid() if self.gate else torch.ones_like(frames[..., :1])
        return torch.cat([speech, speech * frames, speech * frames.square()], 2).mean(1)
