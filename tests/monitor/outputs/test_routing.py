from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from escalation_monitor.config.schedule import Schedule
from escalation_monitor.config.settings import ContactSettings
from escalation_monitor.messages import Notice
from escalation_monitor.outputs.routing import Routing
from support.news import alert


def routing(hub=False, **contacts):
    for keys in contacts.values():
        keys["hours"] = Schedule.parse(keys.get("hours", []))
    return Routing({name: ContactSettings(url="", **k) for name, k in contacts.items()}, hub=hub)


def at(hour):
    return datetime(2027, 1, 4, hour).timestamp()


def notice(event, source="lounge", **fields):
    return Notice(event=event, source=source, text="", **fields)


HOME = routing(
    day={"hours": "07:00-19:00", "rooms": ["lounge"]},
    night={"hours": "22:00-06:00"},
    manager={"hours": "22:00-06:00", "min_level": "high"},
    porter={"second_contact": True, "rooms": ["hall"]},
    guard={"second_contact": True, "hours": "22:00-06:00"},
)


@pytest.mark.parametrize(
    ("message", "hour", "told", "expected"),
    [
        (alert(), 12, "", "day"),
        (alert(), 23, "", "night manager"),
        (alert(level="medium"), 23, "", "night"),
        (alert(), 20, "", "day night manager"),
        (alert(source="hall"), 12, "", "day night manager"),
        (alert("update"), 23, "day", "day night manager"),
        (alert("end"), 23, "day guard", "day"),
        (alert(test=True), 23, "", "night manager guard"),
        (alert("end", test=True), 12, "night guard", "night guard"),
        (notice("reminder"), 23, "day", "night manager"),
        (notice("escalation"), 23, "day", "guard"),
        (notice("escalation"), 12, "day", "porter guard"),
        (notice("acknowledged"), 23, "day guard", "day guard"),
        (notice("deaf"), 12, "", "day"),
        (notice("deaf", None), 23, "", "night manager"),
        (notice("deaf", None), 20, "", "day night manager"),
    ],
)
def test_who_is_told(message, hour, told, expected):
    assert HOME.recipients(message, at(hour), told.split()) == expected.split()


def test_a_dead_device_is_told_to_those_who_have_one_of_its_rooms():
    hub = routing(True, east={"rooms": ["east/b"]}, west={"rooms": ["west/*"]})
    message = notice("deaf", None, rooms=["west/a", "west/b"])
    assert hub.recipients(message, at(12)) == ["west"]


@pytest.mark.parametrize(
    ("pattern", "hub", "room", "matches"),
    [
        (" CAFE\u0301  east", False, "Café East", True),
        ("Bay [1]", False, "Bay [1]", True),
        ("Bay [1]", False, "Bay 1", False),
        ("Bay ?", False, "Bay 1", True),
        ("east", False, "Stairs/east", False),
        ("ward-3/*", True, "ward-3/Stairs/east", True),
        ("ward-3/*", True, "ward-31/Lounge", False),
        ("ward-3*", True, "ward-31/Lounge", True),
        ("Lounge", True, "ward-3/Lounge", True),
    ],
)
def test_names_and_patterns(pattern, hub, room, matches):
    assert (routing(hub, a={"rooms": [pattern]}).complaint([room]) == "") is matches


@given(st.sampled_from(["lounge", "hall"]), st.integers(0, 23))
def test_the_holes_that_are_shown_are_where_everyone_is_told(room, hour):
    everyone = HOME.recipients(alert(source=room), at(hour)) == ["day", "night", "manager"]
    assert HOME.holes(room).holds(at(hour)) is everyone
