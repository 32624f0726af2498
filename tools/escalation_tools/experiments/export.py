"""Builds one result of an experiment into a model that the daemon loads."""

import statistics
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from escalation_monitor.detection.description import (
    Description,
    FusionSettings,
    IdwSettings,
    SvmSettings,
    ViewSettings,
)
from escalation_monitor.detection.heads.idw import Idw
from escalation_monitor.errors import DataError
from escalation_monitor.messages import LEVELS
from escalation_tools.corpora.manifest import read_manifest
from escalation_tools.experiments.ledger import labelled, truths
from escalation_tools.experiments.linear import TrainingSet
from escalation_tools.experiments.methods import fit
from escalation_tools.experiments.metrics import Array
from escalation_tools.experiments.results import CLIPS, Findings, Result, load_findings
from escalation_tools.features.extraction import extract
from escalation_tools.features.precomputed import read_features
from escalation_tools.features.sets import FEATURE_SETS, feature_set
from escalation_tools.reports.pages import render
from escalation_tools.training.saving import FittedView, save_model

USUAL_LOW_SCORE = -6.0
LOW_PERCENTILE = 95
LONGEST_WINDOW_S = 300
WINDOW_TOLERANCE = 2
"""Functionals change with a clip's length, so a window may differ by this factor at most."""


def choose(findings: Findings, name: str | None) -> Result:
    """The result called ``name``; by default, of those with most corpora, the best on devel."""
    measure = "cc" if findings.recipe.protocol == "gosztolya" else "uar"
    if named := [result for result in findings.results if name in (None, result.id)]:
        return max(named, key=lambda r: (len(r.train), r.cells[0].figures[measure].value or -1))
    raise DataError(f"no result is called {name!r}; export --list shows them")


def choose_window(lengths: Sequence[float], asked: int | None) -> int:
    """Whole seconds, about as long as the training clips."""
    if not lengths:
        if asked is None:
            raise DataError("precomputed features do not tell the clips' length: give --window")
        lengths = [asked]
    usual = max(statistics.median(lengths), 1)
    window = asked or round(usual)
    if not 1 / WINDOW_TOLERANCE <= window / usual <= WINDOW_TOLERANCE:
        raise DataError(
            f"the training clips last about {usual:.1f} s, and a model of them cannot score "
            f"{window} s windows; leave out --window, or train on clips of that length"
        )
    if window > LONGEST_WINDOW_S:
        raise DataError(f"a window may last {LONGEST_WINDOW_S} s at most, not {window} s")
    return window


def export(
    experiment: Path,
    name: str | None,
    folder: Path,
    *,
    cache: Path,
    jobs: int | None = None,
    window_s: int | None = None,
    front_end: str | None = None,
) -> tuple[Result, Description]:
    """Refit on train and devel, as for the result's test figures."""
    if folder.exists() and any(folder.iterdir()) and not (folder / "manifest.json").exists():
        raise DataError(f"{folder} holds other files; name a new folder for the model")
    findings = load_findings(experiment)
    recipe, result = findings.recipe, choose(findings, name)
    clips = [clip for clip in read_manifest(experiment / CLIPS) if clip.corpus in result.train]
    train, devel = (labelled(clips, recipe, part) for part in ("train", "devel"))
    clips = train + devel
    source = findings.precomputed.get(result.features)
    front_end = (front_end if source else None) or result.features
    if front_end not in FEATURE_SETS:
        raise DataError(f"say with --front-end what made {source}: {', '.join(FEATURE_SETS)}")
    kind = feature_set(front_end)
    if source:
        features = read_features(Path(source), clips, result.features)
        if unknown := set(features.names) - set(kind.load(cache).names):
            raise DataError(f"{front_end} computes no feature {min(unknown)!r}, which {source} has")
        features.seconds = extract(clips, front_end, cache=cache, jobs=jobs).seconds
    else:
        features = extract(clips, front_end, cache=cache, jobs=jobs)
    if features.problems:
        first = next(iter(features.problems.values()))
        raise DataError(f"{len(features.problems)} training clips are no longer usable ({first})")

    data = TrainingSet(features.matrix(clips), bound=recipe.bound)
    view = ViewSettings(
        name=front_end,
        front_end=front_end,
        window_s=choose_window(list(features.seconds.values()), window_s),
        features=list(features.names),
        # Live sound brings wild values. This limit leaves every training clip as it is.
        bound=float(np.abs(data.scaled).max()),
    )
    tuning = TrainingSet(features.matrix(train), bound=recipe.bound)
    tuned = fit(result, tuning, truths(train, recipe), seed=recipe.seed)
    held_out = replace(tuning.scaling, bound=view.bound).apply(features.matrix(devel))
    final = fit(result, data, truths(clips, recipe), seed=recipe.seed)
    fusion, idw = FusionSettings(), None
    if result.method == "svm":
        view.svm = SvmSettings(levels=[LEVELS[level] for level in final.classes_])
        scale = _scale(tuned, held_out, truths(devel, recipe))
        view.svm.weight, fusion.heat.bias, fusion.high = scale
    elif result.method == "svr":
        view.svm = SvmSettings(levels=[], weight=1)
    else:
        view.idw = _idw_settings(final, tuned.predict(held_out))
        idw = Idw(final.points_, final.scores_, view.idw)

    terms = {corpus.name: corpus.terms for corpus in recipe.corpora}
    description = Description(
        name=folder.resolve().name,
        terms=f"{kind.terms} The terms of its training data apply too.",
        data=[f"{name}: {terms.get(name) or 'see its own terms'}" for name in result.train],
        front_ends={front_end: kind.settings},
        views=[view],
        fusion=fusion,
        figures={cell.on: msgspec.to_builtins(cell.figures) for cell in result.cells},
    )
    network = kind.network(cache)
    save_model(
        folder,
        description,
        [FittedView(view, data.scaling, features.matrix(devel), idw, None if idw else final)],
        card=render("card.md", manifest=description, result=result, findings=findings, clips=clips),
        files={network.name: network} if network else {},
    )
    return result, description


def _idw_settings(regressor: Any, held_out: Array) -> IdwSettings:
    """The paper's rescaling, fixed from the estimates for devel.

    It centres on the training scores' mean. Zero, as in the paper, would alert on half of a
    corpus however calm that was.
    """
    scores = regressor.scores_
    gain = float(scores.std() / held_out.std()) if held_out.std() > 1e-9 else 1.0
    return IdwSettings(
        power=regressor.c,
        radius=regressor.radius_,
        gain=gain,
        offset=float(scores.mean() - gain * held_out.mean()),
        lowest=float(scores.min()),
        highest=float(scores.max()),
        weight=1,
    )


def _scale(svm: Any, held_out: Array, levels: Array) -> tuple[float, float, float]:
    """Weight, bias and the start of high, which make a score of the margin against low.

    Margins shrink with C, so they are placed by devel. Zero lies halfway between the usual low
    clip and the usual raised one, or higher if many low clips would pass that.
    """
    margins = svm.decision_function(held_out)
    margins = margins if margins.ndim == 1 else -margins[:, 0]
    if svm.classes_[0] != 0 or levels.min() != 0 or levels.max() == 0:
        raise DataError("to set an alert's threshold, train and devel need low and raised clips")
    low, raised = margins[levels == 0], margins[levels > 0]
    if not np.median(raised) > np.median(low):
        raise DataError("on devel this result does not tell raised clips from low ones")
    zero = max((np.median(low) + np.median(raised)) / 2, np.percentile(low, LOW_PERCENTILE))
    weight = USUAL_LOW_SCORE / (np.median(low) - zero)
    medium = np.median(margins[levels == 1]) if 1 in levels else zero
    high = weight * ((medium + np.median(margins[levels == 2])) / 2 - zero) if 2 in levels else 10
    return float(weight), float(-weight * zero), float(min(high, 10))
