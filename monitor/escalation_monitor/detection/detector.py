"""The core: samples in, messages out. It has no I/O and no clock; time is the count of samples."""

from collections import deque
from typing import Any, Self

import numpy as np

from escalation_monitor.detection.activity import FLAT_S, Activity, Sound, is_clipped
from escalation_monitor.detection.adjustment import Adjustment, pack_evidence
from escalation_monitor.detection.alarm import UNHEARD_S, Alarm
from escalation_monitor.detection.audio import RATE, Samples, dbfs
from escalation_monitor.detection.description import CALM_SCORE
from escalation_monitor.detection.fusion import Fusion, Sums, shown
from escalation_monitor.detection.heads.idw import Matrix
from escalation_monitor.detection.model import Model
from escalation_monitor.detection.windows import Windows
from escalation_monitor.messages import (
    DEFAULT_SENSITIVITY,
    Alert,
    AlertEvent,
    CoreMessage,
    Level,
    Reading,
    State,
    Status,
)

CLIPPING_NOTE_S = 30
LEAD_IN_S = 6
EVIDENCE_WINDOWS = 24


class NotFiniteError(Exception):
    """A feature or a score that must not be mistaken for calm."""


class Detector:
    """Follows one source. ``sensitivity`` and ``fitting`` may be changed between calls."""

    def __init__(
        self,
        model: Model,
        *,
        source: str,
        sensitivity: int = DEFAULT_SENSITIVITY,
        fitting: Adjustment | None = None,
        id_prefix: str = "",
    ) -> None:
        self.sensitivity, self.fitting = sensitivity, fitting
        self._model, self._source, self._id_prefix = model, source, id_prefix
        self._windows = Windows(model.front_ends, model.wanted)
        self._activity = Activity()
        self._fusion = Fusion(model.description.fusion)
        self._alarm = Alarm(model.description.fusion)
        self._waiting: Samples = np.empty(0, np.float32)
        self._heard = 0
        self._status = ("", "")
        self._unheard_s = self._clipped_s = 0
        self._lead_in: deque[tuple[float, Matrix]] = deque(maxlen=LEAD_IN_S)
        self._evidence: list[tuple[float, Matrix]] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def threshold(self) -> float:
        """The score at which an alert starts."""
        step = self._model.description.fusion.thresholds[self.sensitivity - 1]
        return step + (self.fitting.shift if self.fitting else 0)

    def push(self, samples: Samples) -> list[CoreMessage]:
        """Take 16 kHz mono in blocks of any size. Each whole second gives one reading."""
        samples = np.concatenate([self._waiting, samples], dtype=np.float32)
        whole = len(samples) - len(samples) % RATE
        self._waiting = samples[whole:].copy()
        return [message for hop in samples[:whole].reshape(-1, RATE) for message in self._hear(hop)]

    def interrupt(self, state: State, reason: str) -> list[CoreMessage]:
        """Say that the audio has stopped. What comes next is heard afresh."""
        self._drop_waiting()
        self._forget()
        return [*self._alert(self._alarm.end(), reason=state), *self._announce(state, reason)]

    def finish(self) -> list[CoreMessage]:
        self._drop_waiting()
        return self._alert(self._alarm.end(), reason="finished")

    def evidence(self) -> bytes:
        """Where the strongest windows of the open or latest alert lay, for ``fitting`` to learn."""
        return pack_evidence(self._model, [point for _, point in self._evidence])

    def close(self) -> None:
        self._windows.close()

    def _hear(self, hop: Samples) -> list[CoreMessage]:
        self._heard += RATE
        level_dbfs = dbfs(hop)
        sound = self._activity.sort(hop, level_dbfs)
        if sound is Sound.BROKEN:
            return self._miss("fault", sound.value, None)
        if sound is Sound.FLAT:
            return self._miss("no-signal", sound.value, level_dbfs)
        sums, heads = None, dict[str, Any]()
        if sound is Sound.ACTIVE:
            self._windows.push(hop)
            try:
                sums, heads = self._judge()
            except NotFiniteError:
                self._windows.close()
                return self._miss("fault", "the features are not finite", level_dbfs)
        else:
            self._windows.skip()
        self._unheard_s = 0
        self._clipped_s = CLIPPING_NOTE_S if is_clipped(hop) else max(0, self._clipped_s - 1)
        note = "the signal is clipping: lower the gain" if self._clipped_s else ""
        score = shown(self._fusion.step(sums, self.threshold, level_dbfs))
        level, event = self._alarm.step(score, self.threshold)
        self._gather_evidence(fresh=event == "start")
        reading = self._reading(level_dbfs, level, score, heads)
        return [*self._announce("listening", note), reading, *self._alert(event, reason="calm")]

    def _miss(self, state: State, reason: str, level_dbfs: float | None) -> list[CoreMessage]:
        """A second without a score. A row waits where it was, unless many follow."""
        self._unheard_s += 1
        if self._unheard_s == UNHEARD_S:
            self._forget()
        messages = self._alert(self._alarm.step(None, self.threshold)[1], reason=state)
        # Noise gates and the legs of a call are flat between turns.
        pause = self._status[0] == "listening" and (self._alarm.open or self._unheard_s < FLAT_S)
        if state == "fault" or not pause:
            messages += self._announce(state, reason)
        return [*messages, self._reading(level_dbfs)]

    def _judge(self) -> tuple[Sums | None, dict[str, Any]]:
        """The heads' weighted sums, None if nobody speaks; and each head's own output."""
        sums, point = np.array(self._model.description.fusion.biases), None
        reports: dict[str, Any] = {}
        for view in self._model.views:
            features = self._windows.vector(view.settings.front_end, view.settings.window_s)
            if not np.isfinite(features).all():
                raise NotFiniteError
            scaled = view.scaling.apply(features[None])
            if view.gate and not view.hears_speech(scaled)[0]:
                return None, {}
            outputs = view.score(scaled)
            point = point if reports else outputs.points
            reports[view.settings.name] = view.report(outputs)
            sums += outputs.values[0] @ view.weights
        if not np.isfinite(sums).all():
            raise NotFiniteError
        if point is not None:
            self._lead_in.append((sums[: len(self._fusion.tracks)].min(), point))
            if self.fitting:
                sums = self.fitting.adjust(sums[None], point)[0]
        return sums.tolist(), reports

    def _gather_evidence(self, *, fresh: bool) -> None:
        if self._alarm.open:
            # The calm after a row belongs to its alert, but says nothing of its cause.
            strong = [window for window in self._lead_in if window[0] > CALM_SCORE / 4]
            windows = strong if fresh else self._evidence + strong
            self._evidence = sorted(windows, key=lambda window: -window[0])[:EVIDENCE_WINDOWS]
            self._lead_in.clear()

    def _forget(self) -> None:
        self._windows.close()
        self._fusion.settle()
        self._lead_in.clear()

    def _drop_waiting(self) -> None:
        self._heard += len(self._waiting)
        self._waiting = self._waiting[:0]

    @property
    def _t(self) -> float:
        return round(self._heard / RATE, 3)

    def _reading(
        self,
        level_dbfs: float | None,
        level: Level | None = None,
        score: float | None = None,
        heads: dict[str, Any] | None = None,
    ) -> Reading:
        rounded = None if level_dbfs is None else round(level_dbfs, 1)
        return Reading(
            source=self._source,
            t=self._t,
            level=level,
            score=score,
            dbfs=rounded,
            heads=heads or {},
        )

    def _announce(self, state: State, reason: str) -> list[CoreMessage]:
        changed, self._status = self._status != (state, reason), (state, reason)
        status = Status(source=self._source, t=self._t, state=state, reason=reason)
        return [status] if changed else []

    def _alert(self, event: AlertEvent | None, *, reason: str) -> list[CoreMessage]:
        if event is None:
            return []
        row = self._alarm.row
        alert = Alert(
            source=self._source,
            t=self._t,
            id=f"{self._id_prefix}{row.number}",
            event=event,
            level=row.level,
            score=row.peak,
            reason=reason if event == "end" else "",
        )
        return [alert]
