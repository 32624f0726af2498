"""Keeps a state directory to one process."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from escalation_monitor.errors import ConfigError


@contextmanager
def sole_use(state_dir: Path, advice: str = "give another --state-dir") -> Iterator[None]:
    """SQLite's lock works on every system, and dies with the process."""
    try:
        state_dir.mkdir(0o700, parents=True, exist_ok=True)
        lock = sqlite3.connect(state_dir / "lock", timeout=1)
        lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
    except (OSError, sqlite3.Error) as error:
        busy = getattr(error, "sqlite_errorname", "") == "SQLITE_BUSY"
        cause = "another monitor is using it" if busy else getattr(error, "strerror", error)
        raise ConfigError(f"cannot use {state_dir}: {cause}; {advice}") from error
    with closing(lock):
        yield
