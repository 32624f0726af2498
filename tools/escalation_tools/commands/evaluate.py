"""``escalation-tools evaluate``."""

import argparse
import functools
import json
import sys
from pathlib import Path

from escalation_monitor.commands.batch import Analysis, cached_model, map_files
from escalation_monitor.errors import AudioError, DataError
from escalation_monitor.messages import SENSITIVITIES
from escalation_tools.corpora.files import audio_files
from escalation_tools.evaluation import labels
from escalation_tools.evaluation.events import Trace, tally
from escalation_tools.evaluation.figures import Figures, plot_curve, summarise
from escalation_tools.sheets import write_sheet

CURVE = [step / 2 for step in range(20, -15, -1)]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("recordings", nargs="+", type=Path, metavar="FILE_OR_FOLDER")
    parser.add_argument(
        "--labels",
        type=Path,
        metavar="SHEET",
        help="with the columns file, start and end (default: NAME.txt or NAME.csv beside each)",
    )
    parser.add_argument(
        "--row-label",
        action="append",
        default=[],
        metavar="TEXT",
        help="only stretches with this label are rows; may be repeated",
    )
    parser.add_argument("--model", default="default", metavar="NAME_OR_DIR")
    parser.add_argument("-o", "--out", type=Path, metavar="DIR", help="for the curve and the JSON")


def main(options: argparse.Namespace) -> int:
    settings = cached_model(options.model).manifest.fusion
    given = (audio_files(path) if path.is_dir() else [path] for path in options.recordings)
    recordings = list({path.resolve(): path for paths in given for path in paths}.values())
    if not recordings:
        raise DataError(f"{options.recordings[0]} holds no recordings")
    if options.labels:
        rows = labels.from_sheet(options.labels, recordings, options.row_label)
    else:
        rows = [labels.beside(path, options.row_label) for path in recordings]

    work = functools.partial(_trace, Analysis(options.model, progress=len(recordings) == 1))
    results = list(map_files(work, list(zip(recordings, rows, strict=True))))
    traces = [result for result in results if isinstance(result, Trace)]
    for problem in (result for result in results if isinstance(result, str)):
        print(f"escalation-tools: left out {problem}", file=sys.stderr)
    if not traces:
        return 1

    def at(threshold: float) -> Figures:
        return {"threshold": threshold} | summarise(tally(traces, settings, threshold))

    steps = [{"sensitivity": step} | at(settings.thresholds[step - 1]) for step in SENSITIVITIES]
    _print(steps, len(traces))
    if options.out:
        curve = [at(threshold) for threshold in CURVE]
        write_sheet(options.out / "curve.csv", list(curve[0]), curve)
        plot_curve(curve, steps, options.out / "curve.png")
        document = {"model": options.model, "sensitivities": steps, "curve": curve}
        (options.out / "figures.json").write_text(json.dumps(document, indent=1), encoding="utf-8")
        print(f"The curve is in {options.out}: curve.png, curve.csv and figures.json")
    return int(len(traces) < len(results))


def _trace(analysis: Analysis, job: tuple[Path, labels.Rows]) -> Trace | str:
    path, rows = job
    try:
        scores = analysis.scores(str(path))
    except AudioError as error:
        return str(error)
    if rows and rows[-1][0] > len(scores):
        return f"{path}: a row starts at {rows[-1][0]:g} s, but it lasts {len(scores)} s"
    return Trace(scores, rows)


def _print(steps: list[Figures], recordings: int) -> None:
    def cell(step: Figures, name: str, form: str) -> str:
        value, low, high = (step[name + suffix] for suffix in ("", "_low", "_high"))
        interval = "" if low is None or high is None else f" ({low:{form}} to {high:{form}})"
        return f"{'-' if value is None else format(value, form)}{interval}".ljust(24)

    hours = steps[0]["ordinary_hours"]
    print(f"Recordings: {recordings}. Rows: {steps[0]['rows']}. Ordinary sound: {hours:.2f} h.")
    headings = ("caught (95% interval)", "false alerts an hour", "median delay, s")
    print("sensitivity", *(heading.ljust(24) for heading in headings), "repeats")
    for step in steps:
        print(
            str(step["sensitivity"]).ljust(11),
            cell(step, "caught", ".0%"),
            cell(step, "false_alerts_per_hour", ".1f"),
            cell(step, "median_delay_s", ".1f"),
            step["repeated_alerts"],
        )
