"""Notices a microphone that hisses but hears nothing, by a silence far longer than is usual."""

from typing import Any

from escalation_monitor.messages import Reading

HOUR_S = 3_600
DAY_S = 24 * HOUR_S
CHANGE_DB = 4
LEARNING_S, MEMORY_S = 2 * DAY_S, 28 * DAY_S
LIMIT_WHILE_LEARNING_S = 16 * HOUR_S
LIMIT_S = (6 * HOUR_S, 4 * DAY_S)
DAYTIME = range(8, 20)


class Silence:
    """One room's. Its clock is the count of readings, so pauses and outages do not count."""

    def __init__(self, memo: dict[str, Any]) -> None:
        self._heard_s: int = memo.get("heard_s", 0)
        self._silent_s: int = memo.get("silent_s", 0)
        self._spells: list[list[int]] = memo.get("spells", [])
        """When each long silence ended, and its length."""
        self.reason: str = memo.get("reason", "")
        """Why the room is thought deaf, or nothing."""
        self._usual = not self.reason
        self._dbfs: float | None = None

    @property
    def memo(self) -> dict[str, Any]:
        kept = ("heard_s", "silent_s", "spells")
        return {name: getattr(self, f"_{name}") for name in kept} | {"reason": self.reason}

    def interrupt(self) -> None:
        """A silence that was told, and ends after a replug, teaches nothing about the room."""
        self._usual, self._dbfs = not self.reason, None

    def hear(self, reading: Reading, hour: int) -> None:
        """``hour`` is that of the local day."""
        if reading.level is None or reading.dbfs is None:
            return
        change_db = 0 if self._dbfs is None else abs(reading.dbfs - self._dbfs)
        self._heard_s, self._dbfs = self._heard_s + 1, reading.dbfs
        if reading.heads or reading.level != "low" or change_db > CHANGE_DB:
            if self._silent_s > HOUR_S and self._usual:
                recent = [each for each in self._spells if self._heard_s - each[0] < MEMORY_S]
                longer = [each for each in recent if each[1] > self._silent_s]
                self._spells = [*longer, [self._heard_s, self._silent_s]]
            self._silent_s, self.reason, self._usual = 0, "", True
            return
        self._silent_s += 1
        if self._silent_s > LIMIT_S[0] and not self.reason:
            overdue_s = self._silent_s - self._limit_s
            # It waits for the day, so that it wakes nobody. No night is longer than 12 hours.
            if overdue_s > 0 and (hour in DAYTIME or overdue_s > 12 * HOUR_S):
                self.reason = (
                    f"nothing but steady noise for over {self._silent_s // HOUR_S} hours, "
                    "far longer than is usual; check the microphone"
                )

    @property
    def _limit_s(self) -> float:
        began = self._heard_s - self._silent_s
        longest = max((length for end, length in self._spells if began - end < MEMORY_S), default=0)
        least = LIMIT_WHILE_LEARNING_S if began < LEARNING_S else LIMIT_S[0]
        return min(max(2 * longest, least), LIMIT_S[1])
