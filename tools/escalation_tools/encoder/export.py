"""The encoder as an ONNX file with 8-bit weights."""

import logging
import tempfile
import warnings
from pathlib import Path

import numpy as np
import onnx
import torch
from onnxruntime.quantization import QuantType, quantize_dynamic

from escalation_monitor.detection.audio import RATE, Samples
from escalation_monitor.detection.frontends.encoder import Context, Encoder
from escalation_monitor.errors import ModelError
from escalation_tools.encoder.network import Network

LEAST_AGREEMENT = 0.98
OPSET = 20


def export(network: Network, path: Path, sample: Samples) -> float:
    """Write ``network``, and check on ``sample`` that onnxruntime gives what torch does."""
    context = Context(network.shapes())
    example = context.inputs(sample[:RATE])
    logging.disable(logging.WARNING)
    try:
        with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
            floats = Path(folder, "floats.onnx")
            torch.onnx.export(
                network.eval(),
                tuple(map(torch.from_numpy, example.values())),
                floats,
                opset_version=OPSET,
                verbose=False,
                input_names=list(example),
            )
            graph = onnx.load(floats)
            # The exporter notes the source file of each node: paths of the machine that built it.
            for node in graph.graph.node:
                node.ClearField("metadata_props")
            graph.graph.ClearField("value_info")
            # Seven bits of the eight, because some x86 processors overflow on the full range.
            quantize_dynamic(
                graph,
                path,
                op_types_to_quantize=["MatMul"],
                per_channel=True,
                reduce_range=True,
                weight_type=QuantType.QInt8,
            )
    finally:
        logging.disable(logging.NOTSET)
    return _check(network, path, sample)


def _check(network: Network, path: Path, sample: Samples) -> float:
    context, encode, pairs = Context(network.shapes()), Encoder(path).follow(), []
    for hop in sample.reshape(-1, RATE):
        moments, *memory = network(*map(torch.from_numpy, context.inputs(hop).values()))
        context.remember([each.numpy() for each in memory])
        pairs.append([moments[0].numpy(), encode(hop)])
    # Less each unit's own mean, which any export gets right.
    means = np.array(pairs)[..., 1 : 1 + network.width]
    agreement = np.corrcoef((means - means.mean(axis=0)).swapaxes(0, 1).reshape(2, -1))[0, 1]
    if not agreement >= LEAST_AGREEMENT:
        raise ModelError(f"the exported encoder correlates only {agreement:.3f} with its source")
    return float(agreement)


def export_pretrained(path: Path) -> None:
    """The first two layers of whisper-tiny as published, which have heard none of our corpora."""
    seconds = np.arange(8 * RATE) / RATE
    buzz = 0.2 * (seconds * (100 + 20 * seconds) % 1) * np.sin(seconds**2) ** 2
    noise = np.random.default_rng(0).normal(0, 0.003, len(buzz))
    export(Network("openai/whisper-tiny", [2], [8, 8]), path, (buzz + noise).astype(np.float32))
