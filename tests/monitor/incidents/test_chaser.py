import time

import pytest

from escalation_monitor.config.settings import AlertSettings
from escalation_monitor.history.journal import History
from escalation_monitor.incidents.board import Board
from escalation_monitor.incidents.chaser import Chaser
from support.news import alert, status


@pytest.fixture
def after(board):
    """Lets seconds pass, and gives the events of all notices so far."""
    chaser, clock = Chaser(AlertSettings(), board, second_contact=True), [time.monotonic()]

    def after(*steps):
        for seconds in steps:
            clock[0] += seconds
            chaser.tick(clock[0])
        return [each.event for each in board.sent if each.type == "notice"]

    return after


def test_a_high_alert_is_repeated_then_escalated_then_left(board, after):
    board.publish(alert())
    assert after(100) == []
    assert after(*[200] * 5) == ["reminder", "reminder", "escalation"]


def test_acknowledging_stops_the_reminders(board, after):
    board.publish(alert())
    after(200)
    board.edit("a-1", acknowledged="2027-01-01T00:00:00.000Z")
    assert after(200, 200) == ["reminder"]


@pytest.mark.parametrize("message", [alert(level="medium"), alert(test=True)])
def test_medium_and_test_alerts_are_not_repeated(board, after, message):
    board.publish(message)
    assert after(999) == []


def test_a_minute_of_deafness_is_announced_once_and_so_is_its_end(board, after):
    board.publish(status("unavailable"))
    assert after(0, 59) == []
    board.publish(status("no-signal"))
    assert after(2, 999) == ["deaf"]
    board.publish(status("listening"))
    assert after(1, 1) == ["deaf", "recovered"]


def test_a_pause_is_not_deafness(board, after):
    board.publish(status("paused"))
    assert after(0, 999) == []


def test_a_lost_broker_is_one_notice_however_many_rooms_it_hides(board, after):
    board.set_problem("broker", "lost")
    for name in "abc":
        board.publish(status("offline", name))
    assert after(0, 61, 61) == ["deaf"]


def test_a_restart_forgets_neither_reminders_nor_an_announced_deafness(board, after, tmp_path):
    board.publish(alert())
    board.publish(status("unavailable"))
    after(0, 61)
    again, sent = Board(History(tmp_path, keep_days=90)), []
    again.publish(status("listening"))
    again.subscribers.append(sent.append)
    Chaser(AlertSettings(), again, second_contact=False).tick(time.monotonic() + 200)
    assert [each.event for each in sent if each.type == "notice"] == ["reminder", "recovered"]
