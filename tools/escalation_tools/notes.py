"""Tells the user what was passed over or assumed, without stopping."""

import sys
from collections.abc import Iterable

from escalation_monitor.common.text import printable

SHOWN = 20


def note(line: str) -> None:
    print(printable(line), file=sys.stderr)


def listing(names: Iterable[object]) -> str:
    """Each once, for a message: "a, b, c", or the first ones and how many more."""
    unique = list(dict.fromkeys(map(str, names)))
    more = f" and {len(unique) - SHOWN} more" if len(unique) > SHOWN else ""
    return ", ".join(unique[:SHOWN]) + more
