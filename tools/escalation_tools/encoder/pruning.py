"""Makes the network smaller and fit for 8 bits, from what it does on unlabelled sound.

Many of Whisper's hidden units never fire in its first layers, and more repeat what others say.
Nothing here sees a label: tuned on acted anger, the network does worse on any other corpus.
"""

from collections.abc import Callable, Iterable, Sequence

import torch
from torch import Tensor, nn

from escalation_monitor.detection.audio import Samples
from escalation_tools.encoder.network import HEAD_WIDTH, Network, linear

RIDGE = 3e-3
ROUNDS = 10


class Moments:
    """Of the inputs that ``layer`` is given, until ``stop``."""

    def __init__(self, layer: nn.Linear, *, products: bool) -> None:
        width = layer.weight.shape[1]
        self.count, self.total, self.peak = 0, torch.zeros(width), torch.zeros(width)
        self.products = torch.zeros(width, width) if products else None
        self.stop: Callable[[], None] = layer.register_forward_pre_hook(self._add).remove

    def _add(self, _: nn.Module, inputs: tuple[Tensor]) -> None:
        rows = inputs[0].flatten(0, 1)
        self.count += len(rows)
        self.total += rows.sum(0)
        self.peak = torch.maximum(self.peak, rows.abs().amax(0))
        if self.products is not None:
            self.products.addmm_(rows.T, rows)


def observe(network: Network, batches: Iterable[Sequence[Samples]]) -> dict[nn.Module, Moments]:
    moments: dict[nn.Module, Moments] = {}
    for layer in network.transformer:
        moments |= {x: Moments(x, products=False) for x in (layer.attention_in, layer.feed_in)}
        moments |= {x: Moments(x, products=True) for x in (layer.attention_out, layer.feed_out)}
    for streams in batches:
        for _ in network.hear(streams):
            pass
    for each in moments.values():
        each.stop()
    return moments


def prune(
    network: Network, moments: dict[nn.Module, Moments], heads: Sequence[int], units: Sequence[int]
) -> None:
    """Keep so many attention ``heads`` and feed-forward ``units`` in each layer."""
    for layer, head_count, unit_count in zip(network.transformer, heads, units, strict=True):
        _balance(layer.attention_norm, layer.attention_in, moments[layer.attention_in].peak)
        _balance(layer.feed_norm, layer.feed_in, moments[layer.feed_in].peak)
        out = layer.attention_out
        kept, layer.attention_out = _refit(out, moments[out], head_count, HEAD_WIDTH)
        rows = torch.cat([kept + part * out.weight.shape[1] for part in range(3)])
        layer.attention_in = linear(layer.attention_in.weight[rows], layer.attention_in.bias[rows])
        rows, layer.feed_out = _refit(layer.feed_out, moments[layer.feed_out], unit_count, 1)
        layer.feed_in = linear(layer.feed_in.weight[rows], layer.feed_in.bias[rows])


def _balance(norm: nn.LayerNorm, layer: nn.Linear, peak: Tensor) -> None:
    """Move half of each input's range into the weights (SmoothQuant; Xiao et al. 2023).

    All inputs share one 8-bit scale, which a few wide ones would otherwise set.
    """
    scale = (peak / layer.weight.abs().amax(0).clamp(min=1e-5)).sqrt().clamp(min=1e-3)
    norm.weight.data, norm.bias.data = norm.weight / scale, norm.bias / scale
    layer.weight.data = layer.weight * scale


def _refit(layer: nn.Linear, moments: Moments, count: int, size: int) -> tuple[Tensor, nn.Linear]:
    """The ``count`` groups of ``size`` inputs that the output can least spare, and their layer.

    Optimal Brain Surgeon (Hassibi and Stork 1993), a few groups at a time. With P the inverse of
    the inputs' covariance and W the weights, dropping inputs g adds a squared error of
    tr(W[:, g] P[g, g]^-1 W[:, g]'), once W is made up for it by - W[:, g] P[g, g]^-1 P[g, :].
    """
    assert moments.products is not None
    mean = moments.total / moments.count
    covariance = (moments.products / moments.count - mean.outer(mean)).double()
    covariance += RIDGE * covariance.diag().mean() * torch.eye(len(mean))
    precision, weight = torch.linalg.inv(covariance), layer.weight.double()
    kept = torch.arange(len(mean))
    while (spare := len(kept) // size - count) > 0:
        groups = torch.arange(len(kept)).reshape(-1, size)
        blocks, parts = precision[groups[:, :, None], groups[:, None]], weight.T[groups]
        order = (parts * torch.linalg.solve(blocks, parts)).sum((1, 2)).argsort()
        dropped = min(spare, max(1, len(groups) // ROUNDS))
        gone, rest = groups[order[:dropped]].ravel(), groups[order[dropped:].sort().values].ravel()
        spread = torch.linalg.solve(precision[gone][:, gone], precision[gone][:, rest])
        weight = weight[:, rest] - weight[:, gone] @ spread
        precision = precision[rest][:, rest] - precision[rest][:, gone] @ spread
        kept = kept[rest]
    weight = weight.float()
    return kept, linear(weight, layer.bias + layer.weight @ mean - weight @ mean[kept])
