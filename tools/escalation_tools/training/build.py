"""From a recipe and the training corpora to a model's folder."""

import hashlib
import tempfile
from collections.abc import Sequence
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
from msgspec.structs import replace

from escalation_monitor.detection.description import Description, ViewSettings
from escalation_monitor.detection.frontends import FrontEnd, load_frontend
from escalation_monitor.detection.frontends.compare import contour_of
from escalation_monitor.detection.heads.idw import Matrix
from escalation_monitor.detection.view import View
from escalation_monitor.errors import DataError
from escalation_monitor.messages import SENSITIVITIES
from escalation_tools.evaluation.events import tally
from escalation_tools.training import card
from escalation_tools.training.heads import fit_view, tabulate
from escalation_tools.training.hearing import Heard, Listener
from escalation_tools.training.material import Material
from escalation_tools.training.recipe import EncoderRecipe, Recipe, ViewRecipe
from escalation_tools.training.saving import FittedView, save_model, save_view
from escalation_tools.training.streams import Composer, dense_plan, incident_plan
from escalation_tools.training.thresholds import FittedFusion, Scored, fit_fusion, score_stream

FRONT_ENDS = {
    "compare": {"kind": "compare", "set": "ComParE_2016"},
    "encoder": {"kind": "encoder", "file": "encoder.onnx"},
}
REFERENCE_ROWS, REFERENCE_S = 100, 18


def build(recipe: Recipe, learn: Material, judge: Material, out: Path, cache: Path) -> Description:
    """Everything is learnt from ``learn``, and weighed and thresholded on ``judge``."""
    cache.mkdir(parents=True, exist_ok=True)
    settings: dict[str, dict[str, str]] = {
        view.front_end: FRONT_ENDS[view.front_end] for view in recipe.views
    }
    files: dict[str, Path] = {}
    versions, front_ends = {}, {}
    for name in settings:
        folder = cache
        if name == "encoder" and recipe.encoder:
            folder = _encoder_folder(recipe.encoder, learn, recipe.seed, cache)
            files["encoder.onnx"] = folder / "encoder.onnx"
        versions[name], front_ends[name] = folder.name, load_frontend(settings[name], folder)
    views = [_view(view, front_ends[view.front_end]) for view in recipe.views]

    listener = Listener(front_ends, versions, views, cache)
    lessons, trials = (
        list(listener.hear_streams(Composer(material), plan, count, recipe.seed))
        for material, plan, count in (
            (learn, dense_plan, recipe.streams.learn),
            (judge, incident_plan, recipe.streams.judge),
        )
    )
    for side, streams, more in (("learn", lessons, {"sound"}), ("judge", trials, set())):
        kinds = {passage.kind for stream in streams for passage in stream.labels.passages}
        if missing := {"anger", "cheerful", "calm", *more} - kinds:
            raise DataError(f"no stream holds {min(missing)} passages: raise streams.{side}")
    figures: dict[str, Any] = {"views": {}}
    fitted = []
    for view, view_recipe in zip(views, recipe.views, strict=True):
        tables = tabulate(lessons, view), tabulate(trials, view)
        result, figures["views"][view.name] = fit_view(view, view_recipe, *tables, recipe.seed)
        fitted.append(result)

    scored = _score(fitted, trials)
    fusion = fit_fusion(scored, recipe.fusion)
    figures |= _event_figures(scored, fusion)
    description = Description(
        name=recipe.name,
        terms=card.terms(settings),
        data=card.data(recipe),
        front_ends=dict(settings),
        views=[
            _weighted(v.settings, weights)
            for v, weights in zip(fitted, np.split(fusion.weights, len(fitted)), strict=True)
        ],
        fusion=fusion.settings,
        figures=figures,
    )
    with tempfile.TemporaryDirectory() as name:
        files["reference.npz"] = Path(name, "reference.npz")
        _save_reference(files["reference.npz"], scored, fusion)
        save_model(out, description, fitted, card=card.render(recipe, description), files=files)
    return description


def _encoder_folder(recipe: EncoderRecipe, material: Material, seed: int, cache: Path) -> Path:
    """Models with the same encoder share it."""
    heard = [(u.corpus, u.path.stem, u.score) for u in material.utterances]
    folder = (
        cache / f"encoder-{hashlib.sha256(repr((recipe, seed, heard)).encode()).hexdigest()[:16]}"
    )
    if not (folder / "encoder.onnx").exists():
        from escalation_tools.encoder.export import export
        from escalation_tools.encoder.gate import train_gate

        folder.mkdir(exist_ok=True)
        export(train_gate(material, recipe, seed), folder / "draft.onnx")
        (folder / "draft.onnx").replace(folder / "encoder.onnx")
    return folder


def _view(recipe: ViewRecipe, front_end: FrontEnd) -> ViewSettings:
    if unknown := set(recipe.contours) - set(map(contour_of, front_end.names)):
        raise DataError(f"{recipe.front_end} has no contour {min(unknown)!r}")
    features = [
        n for n in front_end.names if not recipe.contours or contour_of(n) in recipe.contours
    ]
    # Across corpora the encoder's deviations add nothing to its means.
    features = [name for name in features if not name.startswith("deviation[")]
    return ViewSettings(
        name=recipe.name,
        front_end=recipe.front_end,
        window_s=recipe.window_s,
        features=features,
        gated=recipe.gated,
    )


def _score(fitted: Sequence[FittedView], streams: Sequence[Heard]) -> list[Scored]:
    """By the saved files and the daemon's own code, so that thresholds fit what will run."""
    with tempfile.TemporaryDirectory() as name:
        for view in fitted:
            save_view(Path(name), view)
        views = [View(view.settings, Path(name)) for view in fitted]
    return [score_stream(stream, views) for stream in streams]


def _weighted(view: ViewSettings, weights: Matrix) -> ViewSettings:
    assert view.idw is not None and view.svm is not None
    idw, svm, harshness = weights.sum(axis=1).tolist()
    return replace(
        view,
        idw=replace(view.idw, weight=idw),
        svm=replace(view.svm, weight=svm),
        harshness_weight=harshness,
    )


def _event_figures(streams: Sequence[Scored], fusion: FittedFusion) -> dict[str, Any]:
    traces, settings = [fusion.trace(stream) for stream in streams], fusion.settings
    tallies = [tally(traces, settings, threshold) for threshold in settings.thresholds]
    steps = [
        {
            "sensitivity": step,
            "caught": total.caught,
            "median_delay_s": median(total.delays) if total.delays else None,
            "false_alerts_per_hour": total.false_per_hour,
        }
        for step, total in zip(SENSITIVITIES, tallies, strict=True)
    ]
    hours = tallies[0].ordinary_s / 3600
    return {"rows": tallies[0].rows, "ordinary_hours": hours, "sensitivities": steps}


def _save_reference(path: Path, streams: Sequence[Scored], fusion: FittedFusion) -> None:
    """The opening seconds of held-out rows, by which a site's changes are judged."""
    rows = [
        (stream, slice(int(start), int(start) + REFERENCE_S))
        for stream in streams
        for start, _ in stream.spans("anger")
    ][:REFERENCE_ROWS]
    np.savez_compressed(
        path,
        sums=np.array([fusion.sums(stream)[span] for stream, span in rows], np.float16),
        places=np.array([stream.places[span] for stream, span in rows], np.float16),
    )
