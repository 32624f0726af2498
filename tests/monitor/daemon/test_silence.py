import pytest
from msgspec.structs import replace

from escalation_monitor.daemon import silence as module
from escalation_monitor.daemon.silence import Silence
from support.news import reading

HISS = replace(reading(-10.0), dbfs=-74.0)
TALK = replace(reading(-8.0), heads={"short": {}})
HOUR = 6


@pytest.fixture(autouse=True)
def short_hours(monkeypatch):
    """Six readings make an hour."""
    for name in ("HOUR_S", "LEARNING_S", "MEMORY_S", "LIMIT_WHILE_LEARNING_S"):
        monkeypatch.setattr(module, name, getattr(module, name) * HOUR // 3600)
    monkeypatch.setattr(module, "LIMIT_S", [each * HOUR // 3600 for each in module.LIMIT_S])


def live(silence, hours, has_sound):
    """Gives the hours, from Monday 00:00, in which it began to be thought deaf."""
    told = []
    for hour in hours:
        for _ in range(HOUR):
            before = silence.reason
            silence.hear(TALK if has_sound(hour) else HISS, hour % 24)
            told += [hour] if silence.reason and not before else []
    return told


def by_day(hour):
    return 8 <= hour % 24 < 20


def test_quiet_nights_are_never_told():
    assert live(Silence({}), range(24 * 14), by_day) == []


@pytest.mark.parametrize("dies", range(24 * 5, 24 * 6, 3))
def test_a_microphone_that_dies_is_told_within_two_days_and_only_by_day(dies):
    (told,) = live(Silence({}), range(24 * 9), lambda hour: by_day(hour) and hour < dies)
    assert by_day(told)
    assert told - dies < 48


def test_one_that_is_dead_from_the_start_is_told_and_a_restart_forgets_nothing():
    silence = Silence({})
    assert live(silence, range(10), lambda _: False) == []
    assert live(Silence(silence.memo), range(10, 99), lambda _: False) == [16]


def test_an_office_is_told_of_its_first_weekend_alone():
    told = live(Silence({}), range(24 * 7 * 6), lambda hour: by_day(hour) and hour // 24 % 7 < 5)
    assert [hour // 24 // 7 for hour in told] == [0]


def test_a_dead_spell_that_a_replug_ended_is_not_learnt_as_usual():
    silence = Silence({})
    live(silence, range(24 * 9), lambda hour: by_day(hour) and hour < 24 * 5)
    silence.interrupt()
    (told,) = live(silence, range(24 * 9, 24 * 19), lambda hour: by_day(hour) and hour < 24 * 11)
    assert told < 24 * 13
