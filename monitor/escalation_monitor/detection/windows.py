"""One source's sliding windows, which the daemon scores and the tools train on."""

from collections import deque
from collections.abc import Mapping, Sequence

from escalation_monitor.detection.audio import Samples
from escalation_monitor.detection.description import ViewSettings
from escalation_monitor.detection.frontends import FrontEnd, Stream, Vector, Wanted


def wanted_by(
    views: Sequence[ViewSettings], front_ends: Mapping[str, FrontEnd]
) -> dict[str, dict[int, list[int]]]:
    """What to ask of each front end that ``views`` read."""
    wanted: dict[str, dict[int, list[int]]] = {}
    for view in views:
        positions = {name: i for i, name in enumerate(front_ends[view.front_end].names)}
        wanted.setdefault(view.front_end, {})[view.window_s] = [positions[f] for f in view.features]
    return wanted


class Windows:
    """A window holds those of its seconds that were not quiet. The rest are never analysed."""

    def __init__(self, front_ends: Mapping[str, FrontEnd], wanted: Mapping[str, Wanted]) -> None:
        self._front_ends, self._wanted = front_ends, wanted
        self._streams: dict[str, Stream] = {}
        self._heard: deque[bool] = deque(maxlen=max(max(sizes) for sizes in wanted.values()))

    def push(self, hop: Samples) -> None:
        self._heard.append(True)
        for name, sizes in self._wanted.items():
            if name not in self._streams:
                self._streams[name] = self._front_ends[name].stream(sizes)
            self._streams[name].push(hop)

    def skip(self) -> None:
        self._heard.append(False)

    def vector(self, front_end: str, window_s: int) -> Vector:
        """Only after a ``push``."""
        hops = sum(list(self._heard)[-window_s:])
        return self._streams[front_end].vector(hops=hops, window_s=window_s)

    def close(self) -> None:
        """Let go of all that was heard. Another ``push`` starts afresh."""
        self._heard.clear()
        while self._streams:
            self._streams.popitem()[1].close()
