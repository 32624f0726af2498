"""DenseNet121 up to its average pool, as an ONNX graph built from the published weights."""

import itertools
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from huggingface_hub import hf_hub_download
from matplotlib import colormaps
from numpy.typing import ArrayLike, NDArray
from onnx import TensorProto, helper, numpy_helper
from safetensors.numpy import load_file

from escalation_monitor.detection.frontends.deepspectrum import PIXELS

REPOSITORY = "timm/densenet121.tv_in1k"
IMAGENET_MEAN, IMAGENET_DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
BLOCKS = (6, 12, 24, 16)


def published_weights() -> dict[str, NDArray[Any]]:
    return load_file(hf_hub_download(REPOSITORY, "model.safetensors"))


def export_densenet(path: Path) -> None:
    graph = _Graph(published_weights())
    maps = graph.convolve(graph.colour("shades"), "conv0", stride=2)
    maps = graph.activate(maps, "norm0")
    maps = graph.add("MaxPool", maps, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for block, layers in enumerate(BLOCKS, 1):
        for layer in range(1, layers + 1):
            new = maps
            for step in "12":
                name = f"denseblock{block}.denselayer{layer}"
                new = graph.activate(new, f"{name}.norm{step}")
                new = graph.convolve(new, f"{name}.conv{step}")
            maps = graph.add("Concat", maps, new, axis=1)
        if block < len(BLOCKS):
            # Averaging and a 1x1 convolution commute, and this order is a quarter of the work.
            maps = graph.activate(maps, f"transition{block}.norm")
            maps = graph.add("AveragePool", maps, kernel_shape=[2, 2], strides=[2, 2])
            maps = graph.convolve(maps, f"transition{block}.conv")
    pooled = graph.add("Flatten", graph.add("GlobalAveragePool", graph.activate(maps, "norm5")))
    graph.save(path, pooled, width=len(graph.weights["features.norm5.bias"]))


class _Graph:
    """Each method adds nodes, and gives the name of their output."""

    def __init__(self, weights: Mapping[str, NDArray[Any]]) -> None:
        self.weights = weights
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[TensorProto] = []
        self._names = map("t{}".format, itertools.count())

    def add(self, operator: str, *inputs: str, **attributes: Any) -> str:
        self._nodes.append(helper.make_node(operator, inputs, [next(self._names)], **attributes))
        return str(self._nodes[-1].output[0])

    def constant(self, value: ArrayLike) -> str:
        array = np.asarray(value, np.float32)
        self._constants.append(numpy_helper.from_array(array, next(self._names)))
        return str(self._constants[-1].name)

    def colour(self, shades: str) -> str:
        """Viridis, as matplotlib would paint it, scaled as the network's training images were."""
        palette = colormaps["viridis"](np.arange(257).clip(max=255))[:, :3]
        table = self.constant((palette - IMAGENET_MEAN) / IMAGENET_DEVIATION)
        steps = self.add("Cast", self.add("Mul", shades, self.constant(256)), to=TensorProto.INT64)
        return self.add("Transpose", self.add("Gather", table, steps), perm=[0, 3, 1, 2])

    def convolve(self, maps: str, name: str, *, stride: int = 1) -> str:
        kernel = self.weights[f"features.{name}.weight"]
        pads = [kernel.shape[-1] // 2] * 4
        return self.add("Conv", maps, self.constant(kernel), pads=pads, strides=[stride] * 2)

    def activate(self, maps: str, name: str) -> str:
        parts = ("weight", "bias", "running_mean", "running_var")
        norm = [self.constant(self.weights[f"features.{name}.{part}"]) for part in parts]
        return self.add("Relu", self.add("BatchNormalization", maps, *norm))

    def save(self, path: Path, output: str, *, width: int) -> None:
        graph = helper.make_graph(
            self._nodes,
            "densenet121",
            [helper.make_tensor_value_info("shades", TensorProto.FLOAT, [1, PIXELS, PIXELS])],
            [helper.make_tensor_value_info(output, TensorProto.FLOAT, [1, width])],
            self._constants,
        )
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
        onnx.checker.check_model(model)
        path.write_bytes(model.SerializeToString())
