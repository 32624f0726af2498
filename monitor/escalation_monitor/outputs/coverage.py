"""Who covers each room and when, as ``config check`` prints it."""

from collections.abc import Iterator, Sequence

from escalation_monitor.config.schedule import NEVER, Schedule
from escalation_monitor.config.settings import ContactSettings, SourceSettings
from escalation_monitor.outputs.routing import Routing

OTHER_ROOM = "\0/\0"
"""A name that only a pattern for every room matches."""


def for_device(routing: Routing, rooms: Sequence[SourceSettings]) -> Iterator[str]:
    for room in rooms:
        yield from _room(routing, room.name, room.name, room.quiet_hours)


def for_hub(routing: Routing) -> Iterator[str]:
    """A hub learns its rooms when it runs, so this goes by the names that the contacts give."""
    patterns = dict.fromkeys(each for one in routing.contacts.values() for each in one.rooms)
    for pattern in patterns:
        yield from _room(routing, pattern, pattern)
    yield from _room(routing, "Any other room" if patterns else "Every room", OTHER_ROOM)


def _room(routing: Routing, heading: str, room: str, quiet: Schedule = NEVER) -> Iterator[str]:
    rows = [("Quiet hours", f"{quiet} (nobody is told of an alert)")] if quiet else []
    for second in (False, True):
        covering = routing.covering(room, second=second)
        rows += [(name, f"{each.hours}{_remark(each)}") for name, each in covering.items()]
        holes = routing.holes(room, second=second) - quiet
        if holes and routing.tier(second=second):
            tier = "second" if second else "first"
            rows.append(("HOLE", f"{holes} (every {tier} contact is told)"))
    if not routing.tier(second=False):
        rows.append(("HOLE", "always (there is no first contact)"))
    yield f"  {heading}"
    width = max(len(name) for name, _ in rows)
    yield from (f"    {name:{width}}  {hours}" for name, hours in rows)


def _remark(contact: ContactSettings) -> str:
    if contact.second_contact:
        return " (second contact)"
    return " (high alerts only)" if contact.min_level == "high" else ""
