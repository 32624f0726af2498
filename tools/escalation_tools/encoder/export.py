"""The encoder as an ONNX file with 8-bit weights."""

import logging
import tempfile
import warnings
from pathlib import Path

import numpy as np
import onnx
import torch
from onnxruntime.quantization import QuantType, quantize_dynamic

from escalation_monitor.detection.audio import RATE
from escalation_monitor.detection.frontends.encoder import Encoder
from escalation_monitor.errors import ModelError
from escalation_tools.encoder.network import Network

LEAST_AGREEMENT = 0.98


def export(network: Network, path: Path) -> None:
    """Write ``network``, and check that onnxruntime then gives what torch does."""
    seconds = np.arange(RATE) / RATE
    buzz = np.float32(0.2) * (seconds * (120 + 60 * seconds) % 1).astype(np.float32)
    example = torch.from_numpy(buzz[None])
    logging.disable(logging.WARNING)
    try:
        with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
            floats = Path(folder, "floats.onnx")
            torch.onnx.export(
                network.eval(),
                (example,),
                floats,
                opset_version=20,
                verbose=False,
                input_names=["audio"],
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
    with torch.no_grad():
        agreement = np.corrcoef(network(example)[0], Encoder(path).encode(buzz))[0, 1]
    if not agreement >= LEAST_AGREEMENT:
        raise ModelError(f"the exported encoder correlates only {agreement:.3f} with its source")


def export_pretrained(path: Path) -> None:
    """The first two layers of whisper-tiny as published, which have heard none of our corpora."""
    export(Network("openai/whisper-tiny", 2), path)
