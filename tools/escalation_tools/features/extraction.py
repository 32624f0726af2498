"""Extraction on every core. Each vector is stored as it is made, so a stopped run resumes."""

import functools
import itertools
import multiprocessing
import os
import signal
import sys
import tempfile
import threading
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path

import numpy as np
from tqdm import tqdm

from escalation_monitor.common.cores import cores
from escalation_monitor.detection.audio import RATE, Samples
from escalation_monitor.detection.frontends import FrontEnd
from escalation_monitor.errors import AudioError, ModelError
from escalation_tools.corpora.audio import by_recording, cut, read_clip
from escalation_tools.corpora.clips import Clip
from escalation_tools.features.cache import content_key, entry_path, fetch, store
from escalation_tools.features.sets import feature_set
from escalation_tools.features.table import Features

LARGEST_BATCH = 8
Task = tuple[Clip, Samples | AudioError | None]
"""A clip, with what came of cutting it from its recording. None leaves that to the worker."""


def extract(clips: Iterable[Clip], name: str, *, cache: Path, jobs: int | None = None) -> Features:
    """The vectors of the feature set called ``name``, from the cache wherever it has them."""
    folder = cache / f"{name}-{feature_set(name).fingerprint(cache)}"
    features = Features(name, _frontend(name, cache).names)
    entries = {}
    missing = []
    for path, parts in by_recording({clip.key: clip for clip in clips}.values()).items():
        try:
            content = content_key(path)
        except OSError as error:
            features.problems |= {clip.key: f"{path}: {error.strerror}" for clip in parts}
            continue
        for clip in parts:
            entries[clip.key] = entry_path(folder, content, clip.span)
            if stored := fetch(entries[clip.key]):
                features.seconds[clip.key], features.vectors[clip.key] = stored
            else:
                missing.append(clip)
    for clip, problem in _work(missing, entries, name, cache, jobs or cores()) if missing else ():
        if not problem and (stored := fetch(entries[clip.key])):
            features.seconds[clip.key], features.vectors[clip.key] = stored
            features.extracted += 1
        else:
            features.problems[clip.key] = problem or f"{entries[clip.key]} vanished from the cache"
    return features


def _work(
    clips: Sequence[Clip], entries: dict[tuple[Path, str], Path], name: str, cache: Path, jobs: int
) -> Iterator[tuple[Clip, str]]:
    # Processes, because openSMILE resets its engine for each clip under one lock.
    # They end without cleaning up, so their temporary files go in a folder of ours.
    scratch = tempfile.TemporaryDirectory()
    pool = ProcessPoolExecutor(
        min(jobs, len(clips)), initializer=_start_worker, initargs=(scratch.name,)
    )
    pool.submit(int)  # Starts the workers before the progress bar starts a thread.
    # In a log, a line now and then; on a terminal, a live bar.
    pace = {} if sys.stderr.isatty() else {"mininterval": 30, "maxinterval": 30}
    running: set[Future[list[tuple[Clip, str]]]] = set()
    # Enough to spare most of the traffic between processes, and too few to leave one idle.
    size = min(LARGEST_BATCH, 1 + len(clips) // (32 * jobs))
    tasks = ((clip, audio, entries[clip.key]) for clip, audio in _tasks(clips))
    try:
        with tqdm(desc=name, total=len(clips), unit="clip", **pace) as progress:  # type: ignore[call-overload]
            while (batch := list(itertools.islice(tasks, size))) or running:
                if batch:
                    running.add(pool.submit(_describe_all, batch, name, cache))
                if not batch or len(running) > 2 * jobs:
                    done, running = wait(running, return_when=FIRST_COMPLETED)
                    for future in done:
                        progress.update(len(future.result()))
                        yield from future.result()
    except BrokenProcessPool:
        raise ModelError("a worker was killed; run again to resume, with fewer --jobs") from None
    finally:
        pool.shutdown(cancel_futures=True)
        scratch.cleanup()


def _tasks(clips: Sequence[Clip]) -> Iterator[Task]:
    for parts in by_recording(clips).values():
        yield from cut(parts) if len(parts) > 1 else [(parts[0], None)]


@functools.cache
def _frontend(name: str, cache: Path) -> FrontEnd:
    return feature_set(name).load(cache)


def _start_worker(scratch: str) -> None:
    def follow_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    tempfile.tempdir = scratch
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=follow_parent, daemon=True).start()


def _describe_all(
    batch: Sequence[tuple[Clip, Samples | AudioError | None, Path]], name: str, cache: Path
) -> list[tuple[Clip, str]]:
    return [_describe(*task, name, cache) for task in batch]


def _describe(
    clip: Clip, audio: Samples | AudioError | None, entry: Path, name: str, cache: Path
) -> tuple[Clip, str]:
    """Store one clip's vector, or say what is wrong with it."""
    try:
        audio = read_clip(clip) if audio is None else audio
    except AudioError as error:
        audio = error
    if isinstance(audio, AudioError):
        return clip, str(audio)
    try:
        vector = _frontend(name, cache).extract(audio) if np.isfinite(audio).all() else None
        if vector is None or not np.isfinite(vector).all():
            raise AudioError("its samples or features are not all finite")
    except AudioError as error:
        return clip, f"{clip.path}{clip.span}: {error}"
    store(entry, len(audio) / RATE, vector)
    return clip, ""
