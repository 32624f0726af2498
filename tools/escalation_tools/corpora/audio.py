"""The samples of clips, with one pass over each recording however many are cut from it."""

from collections import defaultdict, deque
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import Path

import numpy as np

from escalation_monitor.detection.audio import RATE, Samples
from escalation_monitor.errors import AudioError
from escalation_monitor.sources.decoding import stream_file
from escalation_tools.corpora.clips import Clip

LONGEST_S = 600
OVERRUN_S = 1
"""An end that was rounded up may lie this far past the end of the recording."""


def by_recording(clips: Iterable[Clip]) -> dict[Path, list[Clip]]:
    recordings = defaultdict(list)
    for clip in clips:
        recordings[clip.path].append(clip)
    return recordings


def cut(clips: Sequence[Clip]) -> Iterator[tuple[Clip, Samples | AudioError]]:
    """Each of one recording's clips, with its samples or the reason that there are none."""
    held: deque[Samples] = deque()
    first = heard = 0
    fault = None
    with closing(_blocks(clips[0].path)) as blocks:
        for clip in sorted(clips, key=lambda clip: clip.start or 0):
            start = round((clip.start or 0) * RATE)
            limit = start + LONGEST_S * RATE
            end = limit + 1 if clip.end is None else min(round(clip.end * RATE), limit + 1)
            while True:
                while held and first + len(held[0]) <= start:
                    first += len(held.popleft())
                if heard >= end or (block := next(blocks, None)) is None:
                    break
                if isinstance(block, AudioError):
                    fault = block
                else:
                    held.append(block)
                    heard += len(block)
            name = f"{clip.path}{clip.span}"
            if fault and heard < end:
                yield clip, fault
            elif heard <= start or (heard < end and (clip.end or 0) > heard / RATE + OVERRUN_S):
                yield clip, AudioError(f"{name}: the recording ends at {heard / RATE:.1f} s")
            elif min(end, heard) > limit:
                advice = "list its parts in a sheet, with start and end"
                yield clip, AudioError(f"{name}: a clip may last {LONGEST_S} s at most; {advice}")
            else:
                yield clip, np.concatenate(held)[start - first : end - first]


def read_clip(clip: Clip) -> Samples:
    [(_, samples)] = cut([clip])
    if isinstance(samples, AudioError):
        raise samples
    return samples


def find_problems(clips: Sequence[Clip]) -> list[str]:
    """One line for each of one recording's clips that cannot be read.

    Of a recording that is one whole clip, only the first second is tried.
    """
    if not any(clip.span for clip in clips):
        with closing(_blocks(clips[0].path)) as blocks:
            return [str(first)] if isinstance(first := next(blocks), AudioError) else []
    return list(dict.fromkeys(str(got) for _, got in cut(clips) if isinstance(got, AudioError)))


def _blocks(path: Path) -> Generator[Samples | AudioError, None, None]:
    try:
        yield from stream_file(path)
    except AudioError as error:
        yield error
