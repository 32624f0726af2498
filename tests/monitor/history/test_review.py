from msgspec.structs import asdict

from escalation_monitor.common import clock
from escalation_monitor.history import review
from escalation_monitor.messages import Action, Incident, ListAlerts, Result, Review
from support.daemon import validate

NOON = 1_600_000_200  # On a quarter of an hour.


def store(board, alert_id, at, source="lounge", answer_s=None, level="high", **fields):
    times = {"started": clock.stamp(NOON + at), "ended": clock.stamp(NOON + at + 9)}
    if answer_s is not None:
        times["acknowledged"] = clock.stamp(NOON + at + answer_s)
    board.incidents.adopt(
        Incident(source=source, id=alert_id, level=level, score=1, **times, **fields)
    )


def test_a_period_is_counted_by_room_and_by_quarter_hour(board, history, tmp_path):
    for start, end, state in [(-99, 30, "no-signal"), (60, 100, "paused"), (3590, None, "fault")]:
        times = (clock.stamp(NOON + start), end and clock.stamp(NOON + end))
        history.gaps.add("attic", *times, state, "")
    history.add_action(Action(time=clock.stamp(NOON), source="attic", by="Ann", action="pause"))
    store(board, "before", -1)
    store(board, "a", 0, answer_s=10, mark="real")
    store(board, "b", 899, answer_s=30, mark="false", level="medium")
    store(board, "c", 900)
    store(board, "quiet", 901, answer_s=999, quiet=True, mark="false")
    store(board, "test", 902, test=True)
    store(board, "hall", 903, "hall", answer_s=50)
    store(board, "after", 3600)
    summary = review.summarise(tmp_path, Review(NOON, NOON + 3600))
    assert asdict(summary.total) == {
        **{"source": None, "alerts": 4, "high": 3, "unanswered": 1, "real": 1, "false": 2},
        **{"quiet": 1, "answer_s": 30, "deaf_s": 40, "paused_s": 40},
    }
    figures = [(each.source, each.alerts, each.answer_s) for each in summary.rooms]
    assert figures == [("attic", 0, None), ("hall", 1, 50), ("lounge", 3, 20)]
    assert summary.slots == [(NOON, 2, 0), (NOON + 900, 2, 1)]
    assert [each.by for each in summary.actions] == ["Ann"]
    validate(Result(review=summary))
    chosen = review.summarise(tmp_path, Review(NOON, NOON + 3600, ["hall", "no'such"]))
    assert (chosen.total.alerts, chosen.total.deaf_s, chosen.actions) == (1, 0, [])


def test_alerts_are_listed_newest_first_in_pages(board, tmp_path, monkeypatch):
    monkeypatch.setattr(review, "ALERTS", 2)
    for name in "abcd":
        store(board, name, 0, answer_s=1 if name == "c" else None)

    def ids(**options):
        return [each.id for each in review.list_alerts(tmp_path, ListAlerts(0, 2e9, **options))]

    assert (ids(), ids(before="c"), ids(only="unanswered")) == (["d", "c"], ["b", "a"], ["d", "b"])
