import pytest

from escalation_monitor.common import clock
from escalation_monitor.history.journal import History
from escalation_monitor.incidents.board import Board
from escalation_monitor.incidents.register import LATEST
from escalation_monitor.messages import (
    Acknowledge,
    Action,
    CommandError,
    Incident,
    Mark,
    Note,
    Notice,
)
from support.daemon import validate
from support.news import alert, reading, sheet, status


def kinds(board):
    return [getattr(each, "event", each.type) for each in board.sent]


@pytest.fixture
def phone(board):
    """An output that is to be told everything. Gives what it was handed."""
    handed = []
    board.outbox.connect(["phone"], lambda *_: ["phone"], lambda _, news: handed.append(news))
    return handed


def test_an_alert_is_on_the_disk_before_anyone_hears_of_it(board, tmp_path):
    stored = []
    board.bus.subscribe(lambda _: stored.append(len(sheet(tmp_path))))
    board.publish(alert())
    assert stored == [1, 1]


def test_what_an_output_has_not_sent_waits_for_the_next_start(board, phone, history, tmp_path):
    board.publish(alert())
    board.publish(alert("end"))
    board.outbox.done("phone", phone[0])
    history.close()
    (waiting,) = Board(History(tmp_path, keep_days=1)).outbox.waiting()["phone"]
    assert waiting[0] == phone[1]


def test_a_subscriber_that_fails_keeps_the_alert_from_nobody(board, phone):
    board.bus.subscribe(lambda _: 1 / 0)
    board.publish(alert())
    assert [each.event for each in phone] == ["start"]


def test_a_change_made_by_a_subscriber_is_heard_in_order_by_all(board):
    later = []
    board.bus.subscribe(
        lambda each: each.type == "alert" and board.incidents.edit("a-1", Note("a-1", "x"))
    )
    board.bus.subscribe(later.append)
    board.publish(alert())
    assert [each.seq for each in later] == sorted(each.seq for each in later)
    assert later[-1].note == "x"


@pytest.mark.parametrize("answer", [Acknowledge("a-1", by="Ann"), Mark("a-1", "false", by="Ann")])
def test_those_who_were_told_learn_once_that_it_is_taken(board, phone, answer):
    board.publish(alert())
    board.incidents.edit("a-1", answer)
    board.incidents.edit("a-1", Mark("a-1", "real", by="Bob"))
    (notice,) = [each for each in phone if isinstance(each, Notice)]
    assert (notice.event, notice.id) == ("acknowledged", "a-1")
    assert notice.text.startswith("Ann has taken the alert in lounge")
    for message in board.sent:
        validate(message)


def test_marking_last_weeks_alert_buzzes_no_phone(board, phone):
    board.publish(alert("end", time="2020-01-01T00:00:00.000Z"))
    board.incidents.edit("a-1", Mark("a-1", "real"))
    assert [each.event for each in phone] == ["start", "end"]


def test_an_alert_in_an_unheard_room_is_unknown_and_not_ended(board):
    board.publish(alert())
    board.publish(status("offline"))
    assert (board.incidents["a-1"].unknown, board.incidents["a-1"].ended) == (True, None)
    board.publish(status("listening"))
    assert not board.incidents["a-1"].unknown


def test_an_end_that_the_detector_could_not_give_has_the_peak(board):
    board.publish(reading(9.5))  # Before the alert, so not its own.
    board.publish(alert(score=1.0))
    for score in (7.25, 3.0):
        board.publish(reading(score))
    board.incidents.end(board.incidents["a-1"], "paused")
    assert (board.sent[-2].event, board.sent[-2].score) == ("end", 7.25)


def test_old_incidents_leave_memory_unless_unanswered_and_can_still_be_changed(board, tmp_path):
    with board.incidents.change():
        for number in range(LATEST + 2):
            board.publish(alert("end", id=f"a-{number}"))
            board.incidents.edit("a-0", Acknowledge("a-0"))
    board.incidents.edit("a-0", Note("a-0", "late"))
    assert board.incidents.find("a-0").note == "late"
    for incidents in (board.incidents, Board(History(tmp_path, keep_days=1)).incidents):
        assert ("a-0" in incidents, "a-1" in incidents) == (False, True)


def test_an_unknown_alert_is_an_error(board):
    with pytest.raises(CommandError, match="no alert 'x'"):
        board.incidents.edit("x", Note("x", ""))


def test_an_erased_alert_leaves_no_byte_and_no_late_message_brings_it_back(
    board, history, tmp_path
):
    history.put_evidence("a-1", b"features of voices")
    board.publish(alert())
    board.incidents.edit("a-1", Note("a-1", "Mr Private shouted"))
    history.tend()
    history.upkeep.job.result()
    erasure = Action(source="lounge", action="erase", alert="a-1")
    with pytest.raises(CommandError, match="still open"):
        board.incidents.erase(erasure)
    board.publish(alert("end"))
    board.incidents.erase(erasure)
    history.tend()
    history.upkeep.job.result()
    board.publish(alert("end"))
    assert kinds(board)[-1] == "erased"
    assert (sheet(tmp_path), history.since(0), history.trace("a-1")) == ([], [], None)
    files = {path.name: path.read_bytes() for path in tmp_path.glob("history/*")}
    assert "backup.sqlite3" in files
    assert not any(b"Private" in each or b"of voices" in each for each in files.values())


def test_erasing_a_room_spares_its_open_alert_and_other_rooms(board, history, tmp_path):
    for message in [
        *(status("no-signal"), status("listening"), reading(1.0), status("listening", "hall")),
        *(alert("end"), alert(id="open"), alert("end", id="other", source="hall")),
    ]:
        board.publish(message)
    board.incidents.erase(Action(source="lounge", action="erase", by="Ann"))
    history.close()
    assert [each["id"] for each in sheet(tmp_path)] == [*board.incidents] == ["open", "other"]
    assert sheet(tmp_path, "gaps") == sheet(tmp_path, "scores") == []
    assert [each["by"] for each in sheet(tmp_path, "actions")] == ["Ann"]


def test_an_adopted_incident_calls_nobody(board, phone, tmp_path):
    now = clock.stamp()
    record = Incident(source="lounge", id="a", started=now, ended=now, level="high", score=1)
    board.incidents.adopt(record)
    assert (phone, kinds(board)[1:], len(sheet(tmp_path))) == ([], ["incident"], 1)


@pytest.mark.parametrize(("state", "healthy"), [("paused", True), ("no-signal", False)])
def test_health_follows_the_rooms(board, state, healthy):
    board.publish(status(state))
    assert board.healthy is healthy
