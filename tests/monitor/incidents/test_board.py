import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from escalation_monitor.history.export import export_csv
from escalation_monitor.history.journal import History
from escalation_monitor.incidents.board import RECENT_INCIDENTS, Board, CommandError
from support.daemon import validate
from support.news import alert, status

STORY = [alert("start", "medium"), alert("update"), alert("end")]


def test_an_alert_is_on_the_disk_before_anyone_hears_of_it(board, tmp_path):
    stored = []
    board.subscribers.insert(0, lambda _: stored.append(b"a-1" in export_csv(tmp_path, "alerts")))
    board.publish(alert())
    assert stored == [True, True]


@given(st.lists(st.sampled_from(STORY), max_size=6))
def test_repeated_or_shuffled_news_makes_one_start_and_one_end(tmp_path_factory, early):
    board, sent = Board(History(tmp_path_factory.mktemp("state"), keep_days=1)), []
    board.subscribers.append(sent.append)
    for message in early + STORY:
        board.publish(message)
    events = [each.event for each in sent if each.type == "alert"]
    assert events in (["start", "end"], ["start", "update", "end"])
    assert board.incidents["a-1"].level == "high"
    for message in sent:
        validate(message)


def test_the_first_acknowledgement_stands(board):
    board.publish(alert())
    for name, hour in [("first", 1), ("second", 2)]:
        board.edit("a-1", acknowledged=f"2027-01-01T0{hour}:00:00.000Z", acknowledged_by=name)
    assert board.incidents["a-1"].acknowledged_by == "first"


def test_stale_news_from_the_other_end_undoes_nothing(board):
    board.publish(alert())
    stale = board.incidents["a-1"]
    board.edit("a-1", note="ours")
    board.merge(stale)
    assert board.incidents["a-1"].note == "ours"


def test_changes_made_at_both_ends_at_once_are_both_kept(board):
    board.publish(alert())
    theirs = replace(board.incidents["a-1"], mark="real", edits=1)
    board.edit("a-1", note="ours")
    board.merge(theirs)
    assert (board.incidents["a-1"].note, board.incidents["a-1"].mark) == ("ours", "real")


def test_old_incidents_leave_memory_but_can_still_be_changed(board):
    for number in range(RECENT_INCIDENTS + 1):
        board.publish(alert("end", id=f"a-{number}"))
    board.edit("a-0", note="late")
    assert "a-0" not in board.incidents
    assert board.find("a-0").note == "late"


def test_an_unknown_alert_is_an_error(board):
    with pytest.raises(CommandError, match="no alert 'x'"):
        board.edit("x", note="")


@pytest.mark.parametrize(("state", "healthy"), [("paused", True), ("no-signal", False)])
def test_health_follows_the_rooms(board, state, healthy):
    board.publish(status(state))
    assert board.healthy is healthy
