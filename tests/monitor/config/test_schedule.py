import contextlib
import time
from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from escalation_monitor.config.schedule import ALWAYS, DAYS, NEVER, Schedule
from escalation_monitor.errors import ConfigError


@pytest.fixture
def london(monkeypatch):
    monkeypatch.setenv("TZ", "GMT0BST,M3.5.0/1,M10.5.0")
    time.tzset()
    yield
    monkeypatch.undo()
    time.tzset()


def holds(text, moment):
    return Schedule.parse(text).holds(datetime.fromisoformat(moment).timestamp())


def test_a_night_belongs_to_the_day_on_which_it_starts():
    moments = ["01-03 05:00", "01-03 21:59", "01-03 22:00", "01-04 05:59", "01-04 06:00"]
    found = [holds("Sun 22:00-06:00", f"2027-{each}") for each in moments]
    assert found == [False, False, True, True, False]


@pytest.mark.parametrize(("evening", "hours"), [("2027-03-27", 7), ("2027-10-30", 9)])
def test_a_night_ends_at_six_when_the_clocks_change(london, evening, hours):
    start = datetime.fromisoformat(f"{evening} 22:00").timestamp()
    night = Schedule.parse("22:00-06:00")
    held = [minute for minute in range(-60, 720) if night.holds(start + 60 * minute)]
    assert held == list(range(hours * 60))


@pytest.mark.parametrize(
    ("typed", "clean"),
    [
        ("mon - FRI  7:00 \u2013 19:00", "Mon-Fri 07:00-19:00"),
        ("Monday to Friday, from 7am until 7 p.m.", "Mon-Fri 07:00-19:00"),
        ("0700-1900 weekdays", "Mon-Fri 07:00-19:00"),
        ("Mo.-Fr.: 07.00-19h00", "Mon-Fri 07:00-19:00"),
        ("Tues & Thurs 9-17", "Tue,Thu 09:00-17:00"),
        ("Fri-Mon", "Mon,Fri-Sun"),
        ("Saturdays and Sundays 00:00-23:59", "Sat-Sun"),
        ("every day 10pm-midnight", "22:00-24:00"),
        ("12am-noon", "00:00-12:00"),
        ("22:00-6:00", "22:00-06:00"),
        ("Mon 9-12, 14-16; Sat 10-11", "Mon 09:00-12:00; Mon 14:00-16:00; Sat 10:00-11:00"),
        ("00:00-24:00", "always"),
        ("24/7", "always"),
    ],
)
def test_hours_as_people_type_them(typed, clean):
    assert str(Schedule.parse(typed)) == clean


@pytest.mark.parametrize(
    ("typed", "complaint"),
    [
        ("9-5", "morning or evening"),
        ("9:00-5:30", "morning or evening"),
        ("2-4pm", "morning or evening"),
        ("Mon-Fry 07:00-19:00", "'fry', which is not a day"),
        ("25:00-26:00", "not a time of day"),
        ("07:00-19:60", "not a time of day"),
        ("07:00-07:00", "ends when it starts"),
        ("Mon 07:00", "not understood"),
        ("2027-01-04", "not understood"),
        ("9-12 Mon 14-16", "days before their hours"),
        ("", "names no hours"),
    ],
)
def test_what_is_wrong_or_ambiguous_is_refused(typed, complaint):
    with pytest.raises(ConfigError, match=complaint):
        Schedule.parse(typed)


times = st.integers(0, 47).map(lambda half: f"{half // 2:02}:{half % 2 * 30:02}")
spans = st.lists(times, min_size=2, max_size=2, unique=True).map("-".join)
days = st.lists(st.sampled_from(DAYS), max_size=2).map("-".join)


@given(st.lists(st.tuples(days, spans).map(" ".join) | st.sampled_from(DAYS), max_size=5))
def test_a_schedule_and_its_holes_read_back_as_they_are_printed(texts):
    schedule = Schedule.parse(texts)
    holes = Schedule.parse((ALWAYS - schedule).texts())
    assert Schedule.parse(schedule.texts()) == schedule
    assert (schedule | holes, schedule - holes, ALWAYS - ALWAYS) == (ALWAYS, schedule, NEVER)


@given(st.text() | st.text("0123456789:.-h apmonfri,"))
def test_any_text_is_read_or_refused(text):
    with contextlib.suppress(ConfigError):
        assert Schedule.parse(text)
