"""``escalation-tools evaluate``."""

import argparse
import functools
import math
from pathlib import Path

from escalation_monitor.api import shared_model
from escalation_monitor.commands.batch import Analysis, map_files
from escalation_monitor.commands.summary import Summary
from escalation_monitor.errors import AudioError
from escalation_monitor.messages import DEFAULT_SENSITIVITY, SENSITIVITIES
from escalation_tools.evaluation import labels, report
from escalation_tools.evaluation.events import LATE_S, Trace
from escalation_tools.evaluation.figures import Evaluation, table
from escalation_tools.notes import note


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("recordings", nargs="+", type=Path, metavar="FILE_OR_FOLDER")
    add(
        "--labels",
        type=Path,
        metavar="SHEET_OR_FOLDER",
        help="a sheet of file, start and end, or where the label files are (default: beside each)",
    )
    add(
        "--row-label",
        action="append",
        default=[],
        metavar="TEXT",
        help="only stretches with this label are rows; may be repeated, and '*' is any",
    )
    add("--label-column", "--tier", default="", metavar="NAME", help="read only these labels")
    add("--model", default="default", metavar="NAME_OR_DIR")
    add("-o", "--out", type=Path, metavar="DIR", help="for the report, each event and the curve")
    add(
        "--sensitivity",
        type=int,
        choices=SENSITIVITIES,
        default=DEFAULT_SENSITIVITY,
        help="to listen at, and to list events for; the others are replayed (default: %(default)s)",
    )


def main(options: argparse.Namespace) -> int:
    settings = shared_model(options.model).description.fusion
    if options.out:
        report.check_folder(options.out)
    recordings = labels.find_recordings(options.recordings, options.labels, options.out)
    if options.labels and not options.labels.is_dir():
        stretches = labels.from_sheet(options.labels, recordings, options.label_column)
    else:
        stretches = labels.beside(recordings, options.label_column, options.labels)
    rows = labels.rows_in(stretches, options.row_label)

    # The largest first, so that no core is left alone with one at the end.
    queue = sorted(recordings, key=lambda path: -path.stat().st_size)
    analysis = Analysis(options.model, sensitivity=options.sensitivity, progress=len(queue) == 1)
    work = functools.partial(_hear, analysis)
    heard = dict(zip(queue, map_files(work, queue), strict=True))
    traces, remarks = {}, []
    for path in recordings:
        if isinstance(summary := heard[path], str):
            remarks.append(f"Left out {summary}")
        elif rows[path] and (last := rows[path][-1][0]) > len(summary.scores):
            length = len(summary.scores)
            remarks.append(f"Left out {path}: a row starts at {last:g} s, but it lasts {length} s")
        else:
            scores = [None if math.isnan(score) else round(score, 2) for score in summary.scores]
            traces[path] = Trace(scores, rows[path])
            if rows[path] and (end := rows[path][-1][1]) > len(scores) + LATE_S:
                remarks.append(f"{path}: a row ends at {end:g} s, but it lasts {len(scores)} s")
            remarks += (f"{path}: {warning}" for warning in summary.warnings)
    for remark in remarks:
        note(remark)
    if not traces:
        return 1

    evaluation = Evaluation(options.model, settings, traces, remarks)
    print(evaluation.headline())
    lines = table(evaluation.steps)
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(map(str.ljust, line, widths)).rstrip())
    if options.out:
        report.write(options.out, evaluation, options.sensitivity)
        print(f"Each catch, miss and false alert: {options.out / report.PAGE}")
    return int(len(traces) < len(recordings))


def _hear(analysis: Analysis, path: Path) -> Summary | str:
    summary = Summary(str(path))
    try:
        for message in analysis.messages(str(path)):
            summary.add(message)
    except AudioError as error:
        return str(error)
    return summary
