"""The core on recordings, as fast as it goes: each from a fresh state, many on every core."""

import functools
import signal
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from tqdm import tqdm

from escalation_monitor.common.cores import cores
from escalation_monitor.detection.detector import Detector
from escalation_monitor.detection.model import load_model
from escalation_monitor.detection.site import Fitting, Site
from escalation_monitor.errors import AudioError
from escalation_monitor.messages import DEFAULT_SENSITIVITY, CoreMessage, Reading, Status
from escalation_monitor.sources.decoding import stream_file

Item = TypeVar("Item")
Result = TypeVar("Result")

cached_model = functools.cache(load_model)


@dataclass(frozen=True)
class Analysis:
    """Small enough to send to another process, which then loads the model itself."""

    model: str
    sensitivity: int = DEFAULT_SENSITIVITY
    channel: int | None = None
    fitting: Fitting | None = None
    progress: bool = False

    def messages(self, path: str, *, id_prefix: str = "") -> Iterator[CoreMessage]:
        """AudioError comes last, after whatever could be heard and the end of any alert."""
        model = cached_model(self.model)
        site = Site(self.fitting, model) if self.fitting else None
        problem, seconds = None, 0
        with (
            Detector(
                model, source=path, sensitivity=self.sensitivity, site=site, id_prefix=id_prefix
            ) as detector,
            _progress_bar(path, shown=self.progress) as advance,
        ):
            try:
                for block in stream_file(path, channel=self.channel, on_progress=advance):
                    for message in detector.push(block):
                        seconds += isinstance(message, Reading)
                        if isinstance(message, Status) and message.state == "fault":
                            problem = AudioError(f"{path}: by {message.t:g} s, {message.reason}")
                        yield message
            except AudioError as error:
                problem = error
            yield from detector.finish()
        if problem or not seconds:
            raise problem or AudioError(f"{path}: it is shorter than the 1 s that a reading takes")

    def scores(self, path: str) -> list[float | None]:
        return [each.score for each in self.messages(path) if isinstance(each, Reading)]


@contextmanager
def _progress_bar(path: str, *, shown: bool) -> Iterator[Callable[[float], object]]:
    shape = "{desc} {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"
    hidden = None if shown else True
    with tqdm(desc=Path(path).name, total=1, bar_format=shape, leave=False, disable=hidden) as bar:
        yield lambda share: bar.update(share - bar.n)


def map_files(work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """``work`` on each, in order, with a progress bar on a terminal."""
    if len(items) == 1:
        yield work(items[0])
        return
    # Ctrl-C reaches the workers too. They should stop at once, and without a traceback each.
    pool = ProcessPoolExecutor(
        min(cores(), len(items)),
        initializer=signal.signal,
        initargs=(signal.SIGINT, signal.SIG_DFL),
    )
    try:
        results = pool.map(work, items)
        yield from tqdm(results, total=len(items), unit="file", leave=False, disable=None)
    finally:
        pool.shutdown(cancel_futures=True)
