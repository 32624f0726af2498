"""``escalation-monitor analyze``"""

import argparse
import csv
import functools
import io
import json
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec
from tqdm import tqdm

from escalation_monitor.commands.batch import Analysis, cached_model, map_files
from escalation_monitor.common.text import printable, spreadsheet_cell
from escalation_monitor.errors import AudioError
from escalation_monitor.messages import (
    DEFAULT_SENSITIVITY,
    SENSITIVITIES,
    Alert,
    CoreMessage,
    Reading,
)

COLUMNS = ("source", "type", "t", "level", "score", "dbfs", "id", "event", "state", "reason")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help="WAV, FLAC, Ogg, MP3, M4A, ...")
    parser.add_argument(
        "--model", default="default", metavar="NAME_OR_DIR", help="default, compare, open, ..."
    )
    parser.add_argument("--format", choices=FORMATS, default="table", help="default: table")
    parser.add_argument(
        "--sensitivity",
        type=int,
        choices=SENSITIVITIES,
        default=DEFAULT_SENSITIVITY,
        help="higher catches more, and raises more false alerts (default: %(default)s)",
    )
    parser.add_argument("--channel", type=int, help="from 1 (default: the one with the speech)")


def main(options: argparse.Namespace) -> int:
    cached_model(options.model)
    analysis = Analysis(
        options.model, options.sensitivity, options.channel, progress=len(options.files) == 1
    )
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    if options.format == "csv":
        print(",".join(COLUMNS), flush=True)
    failed = False
    # Results wait on disk for their turn, so that a long file needs no more memory than a short.
    with tempfile.TemporaryDirectory() as folder:
        work = functools.partial(_analyze, analysis, options.format, Path(folder))
        for path, problem in map_files(work, list(enumerate(options.files, 1))):
            with tqdm.external_write_mode(), path.open(encoding="utf-8") as result:
                shutil.copyfileobj(result, sys.stdout)
                sys.stdout.flush()
                if problem:
                    failed = True
                    print(f"escalation-monitor: {printable(problem)}", file=sys.stderr)
            path.unlink()
    return int(failed)


def _analyze(analysis: Analysis, form: str, folder: Path, job: tuple[int, str]) -> tuple[Path, str]:
    number, recording = job
    problem = ""

    def messages() -> Iterator[CoreMessage]:
        nonlocal problem
        try:
            yield from analysis.messages(recording, id_prefix=f"{number}-")
        except AudioError as error:
            problem = str(error)

    path = folder / str(number)
    with path.open("w", encoding="utf-8", errors="backslashreplace") as result:
        result.writelines(f"{line}\n" for line in FORMATS[form](messages()))
    return path, problem


def _jsonl(messages: Iterable[CoreMessage]) -> Iterator[str]:
    # Not msgspec's encoder, which refuses a file name that is not UTF-8.
    return (json.dumps(msgspec.to_builtins(message)) for message in messages)


def _csv(messages: Iterable[CoreMessage]) -> Iterator[str]:
    for message in map(msgspec.to_builtins, messages):
        line = io.StringIO()
        cells = (spreadsheet_cell(message.get(column)) for column in COLUMNS)
        csv.writer(line, quoting=csv.QUOTE_NONNUMERIC).writerow(cells)
        yield line.getvalue().removesuffix("\r\n")


def _table(messages: Iterable[CoreMessage]) -> Iterator[str]:
    rows, seconds, deaf_s, peak, source = [], 0, 0, None, ""
    for message in messages:
        if isinstance(message, Reading):
            source, score, seconds = message.source, message.score, seconds + 1
            deaf_s += score is None
            if score is not None and (peak is None or score > peak):
                peak = score
        elif isinstance(message, Alert) and message.event == "start":
            start = message.t
        elif isinstance(message, Alert) and message.event == "end":
            times = f"{_clock(start):>8}  {_clock(message.t):>8}"
            rows.append(f"  {times}  {message.level:<6}  {message.score:+5.1f}")
    if not seconds:
        return
    facts = [f"{len(rows) or 'no'} alert{'s' * (len(rows) != 1)} in {_clock(seconds)}"]
    facts += [f"highest score {peak:+.1f}"] if peak is not None and not rows else []
    facts += [f"no usable signal for {_clock(deaf_s)}"] if deaf_s else []
    yield f"{printable(source)}: {', '.join(facts)}"
    if rows:
        yield from ("     start       end  level    peak", *rows)


def _clock(seconds: float) -> str:
    minutes, second = divmod(int(seconds), 60)
    hours, minute = divmod(minutes, 60)
    return f"{hours}:{minute:02}:{second:02}" if hours else f"{minute}:{second:02}"


FORMATS = {"table": _table, "jsonl": _jsonl, "csv": _csv}
