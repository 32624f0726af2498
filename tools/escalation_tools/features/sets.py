"""The named feature sets, and the front end that computes each."""

import hashlib
import json
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from escalation_monitor.detection.frontends import FrontEnd, load_frontend
from escalation_monitor.errors import DataError, ModelError

REVISION = 1
"""Part of every key in the cache. Raise it when any front end's output changes."""

SMILE_TERMS = (
    "openSMILE features: audEERING's research licence; commercial use needs their licence."
)


def _export_encoder(path: Path) -> None:
    from escalation_tools.encoder.export import export_pretrained  # Brings torch.

    export_pretrained(path)


def _export_densenet(path: Path) -> None:
    from escalation_tools.features.densenet import export_densenet

    export_densenet(path)


@dataclass(frozen=True)
class FeatureSet:
    title: str
    settings: dict[str, str]
    terms: str
    export: Callable[[Path], None] | None = None
    """Writes the network that ``settings["file"]`` names, for a set that has one."""
    deviation: str = ""
    """How it differs from what the papers used."""

    def network(self, cache: Path) -> Path | None:
        """The network's file, which is made on first use."""
        if self.export is None:
            return None
        path = _networks(cache) / self.settings["file"]
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            draft = path.with_suffix(f".{os.getpid()}.onnx")
            try:
                self.export(draft)
                draft.replace(path)
            except OSError as error:
                cause = str(error).partition("\n")[0]
                raise ModelError(f"cannot fetch the weights for {self.title}: {cause}") from error
            finally:
                draft.unlink(missing_ok=True)
        return path

    def load(self, cache: Path) -> FrontEnd:
        self.network(cache)
        return load_frontend(self.settings, _networks(cache))

    def fingerprint(self, cache: Path) -> str:
        """Changes with anything but the audio that could change a vector."""
        digest = hashlib.sha256(json.dumps([REVISION, self.settings], sort_keys=True).encode())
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
        _export_encoder,
    ),
    "deepspectrum": FeatureSet(
        "DeepSpectrum",
        {"kind": "deepspectrum", "file": "densenet121.onnx"},
        "DenseNet121 holds torchvision's weights (BSD-3-Clause), trained on ImageNet.",
        _export_densenet,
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


def _networks(cache: Path) -> Path:
    return cache / f"networks-{REVISION}"
