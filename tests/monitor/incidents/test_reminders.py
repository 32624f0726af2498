import time

import pytest

from escalation_monitor.config.settings import AlertSettings
from escalation_monitor.history.journal import History
from escalation_monitor.incidents.board import Board
from escalation_monitor.incidents.reminders import Reminders
from escalation_monitor.messages import Acknowledge, Mark
from support.news import alert, status


@pytest.fixture
def after(board):
    """Lets seconds pass, and gives the events of all notices so far."""
    reminders, clock = Reminders(AlertSettings(), board, second_contact=True), [time.monotonic()]

    def after(*steps):
        for seconds in steps:
            clock[0] += seconds
            reminders.tick(clock[0])
        return [each.event for each in board.sent if each.type == "notice"]

    return after


def test_a_high_alert_is_repeated_then_escalated_then_left(board, after):
    board.publish(alert())
    assert after(100) == []
    assert after(*[200] * 5) == ["reminder", "reminder", "escalation"]


@pytest.mark.parametrize("answer", [Acknowledge("a-1"), Mark("a-1", "real"), Mark("a-1", "false")])
def test_an_acknowledgement_or_a_mark_stops_the_reminders(board, after, answer):
    board.publish(alert())
    after(200)
    board.incidents.edit("a-1", answer)
    assert after(200, 200) == ["reminder"]


@pytest.mark.parametrize("message", [alert(level="medium"), alert(test=True)])
def test_medium_and_test_alerts_are_not_repeated(board, after, message):
    board.publish(message)
    assert after(999) == []


def test_a_reminder_does_not_claim_to_know_of_an_unheard_room(board, after):
    board.publish(alert())
    board.publish(status("offline"))
    after(200)
    assert "may still be going on" in board.sent[-2].text


def test_a_restart_forgets_no_reminder(board, tmp_path):
    board.publish(alert())
    again, sent = Board(History(tmp_path, keep_days=90)), []
    again.bus.subscribe(sent.append)
    Reminders(AlertSettings(), again, second_contact=False).tick(time.monotonic() + 200)
    assert sent[0].event == "reminder"
