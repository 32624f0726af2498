from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from escalation_monitor.incidents.lifecycle import advance, follow
from support.daemon import validate
from support.news import alert

STORY = [
    alert(event, level, time=f"2027-01-01T00:00:0{second}.000Z", score=score)
    for second, (event, level, score) in enumerate(
        [("start", "medium", 1.0), ("update", "high", 4.0), ("end", "high", 6.0)]
    )
]


def play(alerts, incident=None, **options):
    told = []
    for each in alerts:
        incident, news = advance(incident, each, **options)
        told += news
    return incident, [each.event for each in told]


@given(st.lists(st.sampled_from(STORY), max_size=6))
def test_repeated_or_shuffled_news_makes_one_start_and_one_end(early):
    incident, events = play(early + STORY)
    assert events in (["start", "end"], ["start", "update", "end"])
    assert (incident.level, incident.score, incident.reason) == ("high", 6, "calm")
    validate(incident)


def test_a_quiet_alert_is_recorded_and_tells_nobody():
    incident, events = play(STORY, quiet=True)
    assert (events, incident.quiet, incident.level, incident.score) == ([], True, "high", 6)


def test_a_row_that_outlasts_quiet_hours_starts_then_at_the_level_it_has():
    quiet, _ = play(STORY[:2], quiet=True)
    incident, (start,) = advance(quiet, replace(STORY[0], time=STORY[2].time))
    assert (start.event, start.level) == ("start", "high")
    assert (incident.started, incident.alerted) == (STORY[0].time, STORY[2].time)


@given(st.integers(0, 3), st.integers(1, 3))
def test_a_record_tells_a_hub_just_what_it_missed(heard, happened):
    (ours, before), (theirs, _) = play(STORY[:heard]), play(STORY[:happened])
    ours, news = follow(ours, theirs, 0)
    events = before + [each.event for each in news]
    assert (events.count("start"), events.count("end")) == (1, int(3 in (heard, happened)))
    assert ours.level == play(STORY[: max(heard, happened)])[0].level


def test_the_devices_record_overrules_an_end_that_the_hub_guessed():
    guessed, _ = play([STORY[0], replace(STORY[2], reason="offline", time=STORY[0].time)])
    reopened, (start,) = follow(guessed, play(STORY[:2])[0], 0)
    assert (reopened.ended, start.event) == (None, "start")
    corrected, news = follow(guessed, play(STORY)[0], 0)
    assert (corrected.ended, corrected.reason, news) == (STORY[2].time, "calm", [])
