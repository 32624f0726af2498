"""The core on recordings, as fast as it goes: each from a fresh state, many on every core."""

import signal
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeVar

from tqdm import tqdm

from escalation_monitor.api import hear, shared_model
from escalation_monitor.common.cores import cores
from escalation_monitor.detection.adjustment import Fitting
from escalation_monitor.messages import DEFAULT_SENSITIVITY, CoreMessage, Reading
from escalation_monitor.sources import is_pipe
from escalation_monitor.sources.decoding import decode
from escalation_monitor.sources.pipe import UNSTATED, Pcm

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Analysis:
    """Small enough to send to another process, which then loads the model itself."""

    model: str
    sensitivity: int = DEFAULT_SENSITIVITY
    channel: int | Literal["each"] | None = None
    fitting: Fitting | None = None
    progress: bool = False
    track: int | None = None
    pcm: Pcm = UNSTATED

    def messages(self, path: str, *, id_prefix: str = "") -> Iterator[CoreMessage]:
        """AudioError comes last, after whatever could be heard and the end of any alert."""
        with _progress_bar(path, shown=self.progress and not is_pipe(path)) as advance:
            yield from hear(
                decode(path, self.channel, track=self.track, pcm=self.pcm, on_progress=advance),
                shared_model(self.model),
                source=path,
                sensitivity=self.sensitivity,
                numbered=self.channel == "each",
                fitting=self.fitting,
                id_prefix=id_prefix,
            )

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
