"""The named feature sets, and the front end that computes each."""

import hashlib
import json
import os
import pkgutil
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from escalation_monitor.common.files import replacing
from escalation_monitor.detection import frontends
from escalation_monitor.detection.frontends import FrontEnd, load_frontend
from escalation_monitor.errors import DataError, ModelError
from escalation_tools.features.codekey import code_key

SMILE_TERMS = (
    "openSMILE features: audEERING's research licence; commercial use needs their licence."
)


@dataclass(frozen=True)
class FeatureSet:
    title: str
    settings: dict[str, str]
    terms: str
    exporter: str = ""
    """``module:function`` that writes the network ``settings["file"]``, for a set that has one."""
    deviation: str = ""
    """How it differs from what the papers used."""

    def network(self, cache: Path) -> Path | None:
        """The network's file, which is made on first use."""
        if not self.exporter:
            return None
        path = cache / f"network-{code_key(self.exporter)}" / self.settings["file"]
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            try:
                with replacing(path) as draft:
                    pkgutil.resolve_name(self.exporter)(draft)
            except OSError as error:
                cause = str(error).partition("\n")[0]
                raise ModelError(f"cannot fetch the weights for {self.title}: {cause}") from error
        return path

    def load(self, cache: Path) -> FrontEnd:
        network = self.network(cache)
        return load_frontend(self.settings, network.parent if network else cache)

    def fingerprint(self, cache: Path) -> str:
        """Changes with anything but the audio that could change a vector."""
        kind = self.settings["kind"]
        code = code_key(
            f"{frontends.__name__}.{kind}",
            "escalation_tools.corpora.audio:cut",
            "escalation_tools.features.cache",
            *["opensmile"] * (kind == "compare"),
        )
        digest = hashlib.sha256(json.dumps([code, self.settings], sort_keys=True).encode())
        if network := self.network(cache):
            digest.update(network.read_bytes())
        return digest.hexdigest()[:16]


FEATURE_SETS = {
    "compare": FeatureSet("ComParE 2016", {"kind": "compare", "set": "ComParE_2016"}, SMILE_TERMS),
    "is13": FeatureSet("ComParE 2013", {"kind": "compare", "set": "IS13"}, SMILE_TERMS),
    "encoder": FeatureSet(
        "Encoder",
        {"kind": "encoder", "file": "encoder.onnx"},
        "The encoder holds weights of OpenAI's whisper-tiny (MIT).",
        "escalation_tools.encoder.export:export_pretrained",
    ),
    "deepspectrum": FeatureSet(
        "DeepSpectrum",
        {"kind": "deepspectrum", "file": "densenet121.onnx"},
        "DenseNet121 holds torchvision's weights (BSD-3-Clause), trained on ImageNet.",
        "escalation_tools.features.densenet:export_densenet",
        "DeepSpectrum has 1024 values, which is the width of DenseNet121's average pool; the paper "
        "says 2048. Its pictures are 224 pixels square in viridis, and the weights torchvision's.",
    ),
}


def feature_set(name: str) -> FeatureSet:
    if name not in FEATURE_SETS:
        raise DataError(f"no feature set is called {name!r}; choose from {', '.join(FEATURE_SETS)}")
    return FEATURE_SETS[name]


def default_cache() -> Path:
    usual = platformdirs.user_cache_path("escalation-monitor") / "experiments"
    return Path(os.environ.get("ESCALATION_CACHE", usual))
