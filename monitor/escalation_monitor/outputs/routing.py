"""Who is told of what: each contact's rooms, hours and level."""

import fnmatch
import functools
import unicodedata
from collections.abc import Collection, Mapping
from difflib import get_close_matches

from escalation_monitor.config.schedule import ALWAYS, Schedule
from escalation_monitor.config.settings import ContactSettings
from escalation_monitor.messages import Alert, News

SHOWN = 3


class Routing:
    """A *hole* is a room and a time that no contact covers. Then every contact is told."""

    def __init__(self, contacts: Mapping[str, ContactSettings], *, hub: bool) -> None:
        self.contacts, self._hub = contacts, hub

    def recipients(self, message: News, now: float, told: Collection[str] = ()) -> list[str]:
        """The contacts for a message, at the unix time ``now``.

        ``told`` have had news of its alert. They hear how it goes on, though their hours are over.
        """
        rooms = [message.source] if message.source else getattr(message, "rooms", None) or []
        chosen: set[str]
        if message.event in ("end", "acknowledged"):
            chosen = set(told)
        elif not isinstance(message, Alert):
            chosen = self._on_duty(rooms, now, second=message.event == "escalation")
        elif message.test:
            chosen = self._on_duty(rooms, now) | self._on_duty(rooms, now, second=True)
        else:
            on_duty = self._on_duty(rooms, now) | set(told).intersection(self.contacts)
            chosen = {
                name for name in on_duty if message.level in (self.contacts[name].min_level, "high")
            }
        if message.event == "end" and isinstance(message, Alert) and not message.test:
            chosen &= self.tier(second=False).keys()
        return [name for name in self.contacts if name in chosen]

    def covering(self, room: str, *, second: bool = False) -> dict[str, ContactSettings]:
        """The first contacts, or the second, that have this room."""
        return {
            name: contact
            for name, contact in self.tier(second=second).items()
            if not contact.rooms or any(self._matches(each, room) for each in contact.rooms)
        }

    def holes(self, room: str, *, second: bool = False) -> Schedule:
        holes = ALWAYS
        for contact in self.covering(room, second=second).values():
            holes -= contact.hours
        return holes

    def complaint(self, rooms: Collection[str]) -> str:
        """Which entries of the contacts' ``rooms`` name none of these, or nothing."""
        unmatched = [
            (name, pattern)
            for name, contact in self.contacts.items()
            for pattern in contact.rooms
            if not any(self._matches(pattern, room) for room in rooms)
        ]
        complaints = [
            f"{name!r} has {pattern!r} in its rooms, but no room is called that"
            + "".join(f" (did you mean {each!r}?)" for each in get_close_matches(pattern, rooms, 1))
            for name, pattern in unmatched[:SHOWN]
        ]
        more = [f"{len(unmatched) - SHOWN} more match no room"] if unmatched[SHOWN:] else []
        return "; ".join(complaints + more)

    def tier(self, *, second: bool) -> dict[str, ContactSettings]:
        return {name: each for name, each in self.contacts.items() if each.second_contact is second}

    def _on_duty(self, rooms: Collection[str], now: float, *, second: bool = False) -> set[str]:
        everyone = self.tier(second=second)
        chosen: set[str] = set()
        for contacts in [self.covering(room, second=second) for room in rooms] or [everyone]:
            chosen.update([n for n, each in contacts.items() if each.hours.holds(now)] or everyone)
        return chosen

    def _matches(self, pattern: str, room: str) -> bool:
        """Only * and ? are wildcards, since brackets are at home in a room's name."""
        names = [room, room.partition("/")[2]] if self._hub and "/" not in pattern else [room]
        pattern = _fold(pattern).replace("[", "[[]")
        return any(fnmatch.fnmatchcase(_fold(name), pattern) for name in names)


@functools.lru_cache(4_096)
def _fold(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())
