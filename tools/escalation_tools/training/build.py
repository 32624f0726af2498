"""From a recipe and labelled voices to a model's folder. Every model is made here."""

import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
from msgspec.structs import replace
from numpy.random import Generator
from tqdm import trange

from escalation_monitor.detection.description import Description, ViewSettings
from escalation_monitor.detection.heads.idw import Matrix
from escalation_monitor.detection.view import View
from escalation_monitor.errors import DataError
from escalation_monitor.messages import SENSITIVITIES
from escalation_tools.evaluation.events import Trace, tally
from escalation_tools.training import card
from escalation_tools.training.heads import fit_view
from escalation_tools.training.material import Material
from escalation_tools.training.parts import Parts
from escalation_tools.training.recipe import ModelRecipe
from escalation_tools.training.saving import FittedView, save_model, save_view
from escalation_tools.training.scoring import Scored, Weighing, score, weighing_of
from escalation_tools.training.streams import (
    LEAD_S,
    Composer,
    Passage,
    dense_plan,
    incident_plan,
    row_plan,
)
from escalation_tools.training.table import Heard, tabulate
from escalation_tools.training.thresholds import Streams, fit_weighing

REFERENCE_ROWS = 120

Plan = Callable[[Generator, dict[str, float]], list[Passage]]


def build(
    recipe: ModelRecipe, material: Material, out: Path, cache: Path, *, leave_out: str | None = None
) -> Description:
    """The heads learn from some speakers and rooms, and are weighed and judged on the others."""
    others = [path for path in out.glob("*") if path.name != "recipe.toml"]
    if others and not (out / "manifest.json").exists():
        raise DataError(f"{out} holds other files; name a new folder for the model")
    sides = material.split(recipe.seed, leave_out=leave_out)
    for side in sides:
        if not {"calm", "anger"} <= {each.mood for each in side.utterances}:
            raise DataError("a model needs low and raised clips, each from two speakers or more")
    parts = Parts(recipe, material, cache)
    learn = _hear(parts, sides[0], dense_plan, recipe.streams.learn, recipe.seed)
    judge = _hear(parts, sides[1], incident_plan, recipe.streams.judge, recipe.seed)

    figures: dict[str, Any] = {"views": {}}
    for base in parts.bases:
        figures["views"] |= base.description.figures["views"]
    fitted = []
    for view, view_recipe in zip(parts.own, recipe.views, strict=True):
        tables = tabulate(learn, view), tabulate(judge, view)
        result, figures["views"][view.name] = fit_view(view, view_recipe, *tables, recipe.seed)
        fitted.append(result)

    views = [*parts.kept, *_load(fitted)]
    learnt, judged = ([(s.labels, score(s.features, views)) for s in x] for x in (learn, judge))
    weighing = fit_weighing(recipe, list(map(weighing_of, parts.bases)), learnt, judged)
    weights = np.split(weighing.weights, len(views))
    description = Description(
        name=recipe.name,
        terms=card.terms(parts.front_ends, own_data=not recipe.anger_scores),
        data=card.data(material, parts),
        front_ends=parts.front_ends,
        views=[_weighted(v.settings, w) for v, w in zip(views, weights, strict=True)],
        fusion=weighing.settings,
        figures=figures | _event_figures(judged, weighing),
        borrows={base.name: base.fingerprint for base in parts.bases if recipe.borrow},
    )
    rows = _hear(parts, sides[1], row_plan, min(REFERENCE_ROWS, recipe.streams.judge), recipe.seed)
    with tempfile.TemporaryDirectory() as name:
        reference = Path(name, "reference.npz")
        _save_reference(reference, [score(row.features, views) for row in rows], weighing)
        files = {
            reference.name: reference,
            **parts.networks,
            **({} if recipe.borrow else parts.lent),
        }
        save_model(out, description, fitted, card=card.render(recipe, description), files=files)
    return description


def _hear(parts: Parts, material: Material, plan: Plan, count: int, seed: int) -> list[Heard]:
    composer, streams = Composer(material), []
    for number in trange(count, desc="Hearing streams", disable=None):
        random = np.random.default_rng([seed, number])
        audio, labels = composer.compose(random, plan(random, composer.draw_kinds(random)))
        streams.append(Heard(labels, parts.features.hear(audio, parts.views)))
    if not any(stream.labels.spans("anger") for stream in streams):
        raise DataError(f"none of {count} streams holds a row: ask for more streams")
    return streams


def _load(fitted: Sequence[FittedView]) -> list[View]:
    """From their saved files, so that the thresholds fit what will run."""
    with tempfile.TemporaryDirectory() as name:
        for view in fitted:
            save_view(Path(name), view)
        return [View(view.settings, Path(name)) for view in fitted]


def _weighted(view: ViewSettings, weights: Matrix) -> ViewSettings:
    assert view.idw is not None and view.svm is not None
    (idw, idw_harshness), (svm, svm_harshness), (_, harshness) = weights.tolist()
    return replace(
        view,
        idw=replace(view.idw, weight=idw, harshness_weight=idw_harshness),
        svm=replace(view.svm, weight=svm, harshness_weight=svm_harshness),
        harshness_weight=None if view.harshness_weight is None else harshness,
    )


def _event_figures(streams: Streams, weighing: Weighing) -> dict[str, Any]:
    steps = []
    for step, threshold in zip(SENSITIVITIES, weighing.settings.thresholds, strict=True):
        traces = (Trace(weighing.scores(x, threshold), y.spans("anger")) for y, x in streams)
        total = tally(traces, weighing.settings, threshold)
        steps.append(
            {
                "sensitivity": step,
                "caught": total.caught,
                "median_delay_s": median(total.delays) if total.delays else None,
                "false_alerts_per_hour": total.false_per_hour,
            }
        )
    return {"rows": total.rows, "ordinary_hours": total.ordinary_s / 3600, "sensitivities": steps}


def _save_reference(path: Path, rows: Sequence[Scored], weighing: Weighing) -> None:
    """Held-out rows, by which a room's fitting is judged."""
    np.savez_compressed(
        path,
        sums=np.array([weighing.sums(row)[LEAD_S:] for row in rows], np.float16),
        places=np.array([row.points[LEAD_S:] for row in rows], np.float16),
    )
