"""Everything that an experiment leaves in its folder."""

import itertools
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import matplotlib
import msgspec

from escalation_monitor.errors import DataError
from escalation_tools.corpora.manifest import write_manifest
from escalation_tools.experiments.results import CLIPS, RESULTS, Findings, Result, slug
from escalation_tools.experiments.runner import Experiment
from escalation_tools.reports import plots
from escalation_tools.reports.pages import render
from escalation_tools.sheets import write_sheet

REPORT, TABLE, PREDICTIONS = "report.html", "results.csv", "predictions"
COLUMNS = (
    *("result", "features", "train", "method", "objective", "upsampling", "c", "r", "C", "on"),
    *("clips", "resampled", "units", "measure", "value", "low", "high", "published"),
)


def check_folder(folder: Path) -> None:
    """An earlier experiment's files may be replaced, but nobody else's."""
    folder.mkdir(parents=True, exist_ok=True)
    if not ((folder / CLIPS).exists() and (folder / RESULTS).exists()):
        for name in (REPORT, TABLE, PREDICTIONS, RESULTS, CLIPS):
            if (folder / name).exists():
                raise DataError(f"{folder / name} is in the way; name a new folder")


def write_files(folder: Path, experiment: Experiment) -> None:
    findings = experiment.ledger.findings
    with matplotlib.rc_context(plots.STYLE):
        page = _page(experiment)
    write_manifest(folder / CLIPS, experiment.clips)
    (folder / RESULTS).write_bytes(msgspec.json.format(msgspec.json.encode(findings), indent=1))
    write_sheet(folder / TABLE, COLUMNS, _flat(findings))
    (folder / REPORT).write_text(page, encoding="utf-8")
    shutil.rmtree(folder / PREDICTIONS, ignore_errors=True)
    for (result, on), guesses in experiment.ledger.predictions.items():
        names = [clip.path.name + clip.span for clip in guesses]
        if len(set(names)) < len(names):
            names = [f"{clip.path}{clip.span}" for clip in guesses]
        rows = (
            {"filename": name, "prediction": round(guess, 4)}
            for name, guess in zip(names, guesses.values(), strict=True)
        )
        path = folder / PREDICTIONS / result / f"{slug(on)}.csv"
        write_sheet(path, ["filename", "prediction"], rows)


def _flat(findings: Findings) -> Iterator[dict[str, Any]]:
    fields = msgspec.structs.asdict
    for result in findings.results + findings.validations:
        about = fields(result) | result.parameters
        about |= {"result": result.id, "train": "+".join(result.train)}
        for cell in result.cells:
            for measure, figure in cell.figures.items():
                yield about | fields(cell) | fields(figure) | {"measure": measure}


def _page(experiment: Experiment) -> str:
    ledger, voices = experiment.ledger, experiment.voices
    findings = ledger.findings

    def rivals(result: Result) -> tuple[object, ...]:
        return result.features, result.train, result.objective

    # Gosztolya's three methods for one objective, or Lefter's SVM without and with upsampling.
    groups = [list(group) for _, group in itertools.groupby(findings.results, rivals)]
    if findings.recipe.protocol == "gosztolya":
        tables = [(group, plots.scatter(ledger, group)) for group in groups]
        return render("gosztolya.html", findings=findings, tables=tables)
    order = list(dict.fromkeys(tuple(result.train) for result in findings.results))
    return render(
        "lefter.html",
        findings=findings,
        trainings=[[pair for pair in groups if tuple(pair[0].train) == train] for train in order],
        distribution=plots.distribution(experiment.clips),
        violins=plots.violins(voices) if voices else None,
        spectrograms=plots.spectrograms(voices) if voices else None,
    )
