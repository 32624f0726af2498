"""Wall-clock time, which only labels messages. Logic counts samples, or monotonic seconds."""

import time
from datetime import UTC, datetime


def stamp(unix: float | None = None) -> str:
    """A time as it is written on the wire; by default, now."""
    moment = datetime.fromtimestamp(time.time() if unix is None else unix, UTC)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def unix(stamped: str) -> float:
    return datetime.fromisoformat(stamped).timestamp()


def local(stamped: str) -> str:
    """For people: the time of day here, with the date unless it is today."""
    moment = datetime.fromtimestamp(unix(stamped))
    today = moment.date() == datetime.fromtimestamp(time.time()).date()
    return moment.strftime("%H:%M:%S" if today else "%Y-%m-%d %H:%M:%S")
