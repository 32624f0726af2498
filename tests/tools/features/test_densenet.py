import numpy as np
import pytest
import torch
from matplotlib import colormaps
from torch.nn import functional

from escalation_monitor.detection.frontends.deepspectrum import picture
from escalation_tools.features.densenet import published_weights
from escalation_tools.features.sets import FEATURE_SETS
from support.standins import buzz


@pytest.fixture(scope="module")
def frontend(feature_cache):
    return FEATURE_SETS["deepspectrum"].load(feature_cache)


def densenet121(image):
    """Huang et al.'s network, layer by layer in torch."""
    weights = {k.removeprefix("features."): torch.tensor(v) for k, v in published_weights().items()}

    def norm(maps, name):
        parts = ("running_mean", "running_var", "weight", "bias")
        return functional.batch_norm(maps, *(weights[f"{name}.{part}"] for part in parts)).relu()

    maps = functional.conv2d(image, weights["conv0.weight"], stride=2, padding=3)
    maps = functional.max_pool2d(norm(maps, "norm0"), 3, 2, 1)
    for block in range(1, 5):
        layer = 1
        while f"{(name := f'denseblock{block}.denselayer{layer}')}.conv1.weight" in weights:
            new = functional.conv2d(norm(maps, f"{name}.norm1"), weights[f"{name}.conv1.weight"])
            new = norm(new, f"{name}.norm2")
            new = functional.conv2d(new, weights[f"{name}.conv2.weight"], padding=1)
            maps, layer = torch.cat([maps, new], 1), layer + 1
        if block < 4:
            maps = norm(maps, f"transition{block}.norm")
            maps = functional.conv2d(maps, weights[f"transition{block}.conv.weight"])
            maps = functional.avg_pool2d(maps, 2)
    return norm(maps, "norm5").mean((2, 3))[0].numpy()


def test_the_graph_agrees_with_torch_on_matplotlibs_colours(frontend):
    colours = colormaps["viridis"](picture(buzz(1, 2)))[..., :3]
    image = (colours - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)
    expected = densenet121(torch.tensor(image, dtype=torch.float32).permute(2, 0, 1)[None])
    assert len(frontend.names) == 1024
    assert frontend.extract(buzz(1, 2)) == pytest.approx(expected, abs=1e-3)


def test_a_stream_describes_its_newest_seconds(frontend):
    seconds = [buzz(heat, 1) for heat in range(3)]
    stream = frontend.stream({2: [5, 700]})
    for second in seconds:
        stream.push(second)
    expected = frontend.extract(np.concatenate(seconds[1:]))[[5, 700]]
    assert np.array_equal(stream.vector(hops=2, window_s=2), expected)


def test_broken_audio_does_not_look_ordinary(frontend):
    assert np.isnan(frontend.extract(np.append(buzz(0), np.float32("nan")))).all()
