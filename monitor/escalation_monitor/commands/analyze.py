"""``escalation-monitor analyze``"""

import argparse
import csv
import functools
import importlib.util
import io
import json
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import msgspec
from tqdm import tqdm

from escalation_monitor.api import shared_model
from escalation_monitor.commands.batch import Analysis, map_files
from escalation_monitor.commands.summary import Summary, audacity_lines
from escalation_monitor.common.text import printable, spreadsheet_cell
from escalation_monitor.errors import AudioError, ConfigError
from escalation_monitor.messages import (
    DEFAULT_SENSITIVITY,
    SENSITIVITIES,
    Alert,
    CoreMessage,
    Status,
)
from escalation_monitor.sources import is_pipe
from escalation_monitor.sources.conversion import MOST_CHANNELS, SOURCE_RATES
from escalation_monitor.sources.decoding import player_time
from escalation_monitor.sources.pipe import SAMPLE_BYTES, Pcm

FORMATS = ("table", "jsonl", "csv", "audacity")
COLUMNS = ("source", "type", "t", "level", "score", "dbfs", "id", "event", "state", "reason")
PICTURES = (".png", ".svg", ".pdf")
MOST_PLOTTED = 64


class Outcome(NamedTuple):
    summaries: list[Summary]
    problem: str


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files", nargs="+", metavar="FILE", help="WAV, MP3, a video, ..., or - for standard input"
    )
    parser.add_argument(
        "--model", default="default", metavar="NAME_OR_DIR", help="default, compare, open, ..."
    )
    parser.add_argument("--format", choices=FORMATS, default="table", help="default: table")
    parser.add_argument("--plot", type=Path, metavar="FILE.png", help="also draw a timeline")
    parser.add_argument(
        "--sensitivity",
        type=int,
        choices=SENSITIVITIES,
        default=DEFAULT_SENSITIVITY,
        help="higher catches more, and raises more false alerts (default: %(default)s)",
    )
    count = _number(range(1, MOST_CHANNELS + 1))
    parser.add_argument(
        "--channel",
        type=lambda text: "each" if text.lower() == "each" else count(text),
        metavar="N|each",
        help="one channel, from 1, or each on its own (default: every different sound, once)",
    )
    parser.add_argument(
        "--track", type=count, metavar="N", help="from 1 (default: the one that a player takes)"
    )
    raw = parser.add_argument_group("raw audio, which has no header")
    raw.add_argument("--pcm", choices=SAMPLE_BYTES, help="default: s16le")
    raw.add_argument(
        "--rate", type=_number(SOURCE_RATES), help="default: 16000, or 8000 for mulaw and alaw"
    )
    raw.add_argument("--channels", type=count, metavar="N", help="default: 1")


def main(options: argparse.Namespace) -> int:
    _verify(options)
    shared_model(options.model)
    analysis = Analysis(
        options.model,
        options.sensitivity,
        options.channel,
        progress=len(options.files) == 1,
        track=options.track,
        pcm=Pcm(options.rate, options.channels, options.pcm),
    )
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    if options.format == "csv":
        print(",".join(COLUMNS), flush=True)
    failed, plotted = False, []
    for summaries, problem in _print_results(analysis, options.format, options.files):
        complaints = [problem] if problem else []
        if options.format == "audacity":  # Labels have no place for them.
            complaints += [f"{each.source}: {text}" for each in summaries for text in each.warnings]
        for line in complaints:
            tqdm.write(f"escalation-monitor: {printable(line)}", sys.stderr)
        failed |= bool(problem)
        plotted += summaries if options.plot else []
    if plotted:
        from escalation_monitor.commands import timeline

        timeline.save(plotted, options.plot)
    return int(failed)


def _number(allowed: range) -> Callable[[str], int]:
    def number(text: str) -> int:
        if not text.isdecimal() or int(text) not in allowed:
            raise argparse.ArgumentTypeError(f"must be {allowed[0]} to {allowed[-1]}, not {text}")
        return int(text)

    return number


def _verify(options: argparse.Namespace) -> None:
    """Before the work, which may take hours."""
    files, plot = options.files, options.plot
    if any("://" in each and not Path(each).exists() for each in files):
        raise ConfigError("analyze reads files and pipes; listen to a stream with `run --source`")
    if len(files) > 1 and "-" in files:
        raise ConfigError("- reads standard input, and must be the only FILE")
    if len(files) > 1 and options.format == "audacity":
        raise ConfigError(f"Audacity's labels belong to one recording, not {len(files)}")
    if plot is None:
        return
    if plot.suffix.lower() not in PICTURES:
        raise ConfigError(f"--plot must end in {', '.join(PICTURES)}, unlike {plot}")
    if not plot.parent.is_dir():
        raise ConfigError(f"--plot: there is no folder {plot.parent}")
    if len(files) > MOST_PLOTTED:
        raise ConfigError(f"--plot draws {MOST_PLOTTED} files at most, not {len(files)}")
    if not importlib.util.find_spec("matplotlib"):
        raise ConfigError('--plot needs matplotlib: in the clone, run `pip install ".[plot]"`')


def _print_results(analysis: Analysis, form: str, files: list[str]) -> Iterator[Outcome]:
    if len(files) == 1:
        yield _analyze(analysis, form, 1, files[0], _print_now)
        return
    # Results wait on disk for their turn, so that a long file needs no more memory than a short.
    with tempfile.TemporaryDirectory() as folder:
        work = functools.partial(_analyze_to_disk, analysis, form, Path(folder))
        for path, outcome in map_files(work, list(enumerate(files, 1))):
            with tqdm.external_write_mode(), path.open(encoding="utf-8") as result:
                shutil.copyfileobj(result, sys.stdout)
                sys.stdout.flush()
            path.unlink()
            yield outcome


def _print_now(line: str) -> None:
    if sys.stdout.isatty():
        tqdm.write(line)  # Above the progress bar.
    else:
        print(line, flush=True)


def _analyze_to_disk(
    analysis: Analysis, form: str, folder: Path, job: tuple[int, str]
) -> tuple[Path, Outcome]:
    path = folder / str(job[0])
    with path.open("w", encoding="utf-8", errors="backslashreplace") as result:
        return path, _analyze(analysis, form, *job, functools.partial(print, file=result))


def _analyze(
    analysis: Analysis, form: str, number: int, recording: str, write: Callable[[str], object]
) -> Outcome:
    line_for = {"jsonl": _jsonl, "csv": _csv}.get(form)
    if form == "table" and is_pipe(recording):
        line_for = _news  # Its table may be hours away.
    found: dict[str, Summary] = {}
    problem = ""
    try:
        for message in analysis.messages(recording, id_prefix=f"{number}-"):
            if message.source not in found:
                found[message.source] = Summary(message.source)
            found[message.source].add(message)
            if line_for and (line := line_for(message)):
                write(line)
    except AudioError as error:
        problem = str(error)
    summaries = [each for each in found.values() if each.scores]
    for line in _closing_lines(summaries, form):
        write(line)
    return Outcome(summaries, problem)


def _closing_lines(summaries: list[Summary], form: str) -> Iterator[str]:
    for channel, summary in enumerate(summaries, 1):
        if form == "table":
            yield from summary.table()
        elif form == "audacity":
            prefix = f"channel {channel}: " * (len(summaries) > 1)
            yield from audacity_lines(
                each._replace(text=prefix + each.text) for each in summary.spans()
            )


def _jsonl(message: CoreMessage) -> str:
    # Not msgspec's encoder, which refuses a file name that is not UTF-8.
    return json.dumps(msgspec.to_builtins(message))


def _csv(message: CoreMessage) -> str:
    line, fields = io.StringIO(), msgspec.to_builtins(message)
    cells = (spreadsheet_cell(fields.get(column)) for column in COLUMNS)
    csv.writer(line, quoting=csv.QUOTE_NONNUMERIC).writerow(cells)
    return line.getvalue().removesuffix("\r\n")


def _news(message: CoreMessage) -> str:
    if isinstance(message, Alert):
        news = f"ALERT {message.event} {message.level} {message.score:+.1f}"
    elif isinstance(message, Status) and message.state != "finished":
        news = f"{message.state}: {message.reason}".removesuffix(": ")
    else:
        return ""
    return f"{player_time(message.t):>8}  {printable(message.source)}  {news}"
