"""Writes a model's folder from fitted heads."""

import shutil
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import skl2onnx
from skl2onnx.common.data_types import FloatTensorType

from escalation_monitor.detection.description import Description, ViewSettings
from escalation_monitor.detection.heads.idw import Idw, Matrix
from escalation_monitor.detection.heads.scaling import Scaling
from escalation_monitor.detection.heads.svm import Svm
from escalation_monitor.detection.model import PARTS, load_model
from escalation_monitor.errors import ModelError


@dataclass(frozen=True)
class FittedView:
    """``settings.idw`` and ``settings.svm`` are set just when the heads here are."""

    settings: ViewSettings
    scaling: Scaling
    sample: Matrix
    """Unscaled features of some windows, on which the export is checked."""
    idw: Idw | None = None
    svm: Any = None
    """A scikit-learn LinearSVC or LinearSVR on scaled features, with classes in rising order."""
    harshness: Any = None
    """A LinearSVC of two classes: cheerful, then angry."""
    gate: Any = None
    """A LinearSVC of two classes: other sound, then speech."""


def save_model(
    folder: Path,
    description: Description,
    views: Sequence[FittedView],
    *,
    card: str,
    files: Mapping[str, Path] = {},
) -> None:
    """``files`` are copied in by name. Nothing in ``folder`` changes until the model loads."""
    with tempfile.TemporaryDirectory() as name:
        draft = Path(name)
        for file, source in files.items():
            shutil.copyfile(source, draft / file)
        for view in views:
            save_view(draft, view)
        (draft / "README.md").write_text(card, encoding="utf-8")
        text = msgspec.json.format(msgspec.json.encode(description), indent=1)
        (draft / "manifest.json").write_bytes(text + b"\n")
        load_model(draft)
        folder.mkdir(parents=True, exist_ok=True)
        if (folder / "manifest.json").exists():
            for path in [path for kind in PARTS for path in folder.glob(kind)]:
                path.unlink()
        for path in draft.iterdir():
            shutil.copyfile(path, folder / path.name)


def save_view(folder: Path, view: FittedView) -> None:
    arrays: dict[str, Any] = {"mean": view.scaling.mean, "deviation": view.scaling.deviation}
    if view.idw:
        arrays |= {"points": view.idw.points, "scores": view.idw.scores}
        if view.idw.projection is not None:
            arrays["projection"] = view.idw.projection
    np.savez_compressed(folder / f"{view.settings.name}.npz", **arrays)
    for suffix, svm in (("", view.svm), ("-harshness", view.harshness), ("-gate", view.gate)):
        if svm is not None:
            path = folder / f"{view.settings.name}{suffix}.onnx"
            _save_svm(path, svm, view.scaling.apply(view.sample))


def _save_svm(path: Path, svm: Any, scaled: np.ndarray[Any, np.dtype[np.float32]]) -> None:
    classifies = hasattr(svm, "classes_")
    graph = skl2onnx.convert_sklearn(
        svm,
        name="svm",
        target_opset={"": 20, "ai.onnx.ml": 1},
        initial_types=[("features", FloatTensorType([None, scaled.shape[1]]))],
        options={"raw_scores": True} if classifies else None,
    )
    path.write_bytes(graph.SerializeToString())
    expected = (svm.decision_function if classifies else svm.predict)(scaled)
    margins = Svm(path).margins(scaled)
    if expected.ndim == 1:
        margins = margins[:, -1]
    if not np.allclose(margins, expected, rtol=1e-3, atol=1e-3):
        worst = np.abs(margins - expected).max()
        raise ModelError(f"onnxruntime and scikit-learn disagree on the SVM, by up to {worst:.3g}")
