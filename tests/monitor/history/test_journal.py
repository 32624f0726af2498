import time

import pytest

from escalation_monitor.history.export import export_csv, marked_alerts
from escalation_monitor.history.journal import DAY_S, PAGE
from support.news import alert, reading, status


@pytest.fixture
def pass_days(board, monkeypatch):
    def pass_days(days, clocks=("time", "monotonic")):
        for name in clocks:
            later = getattr(time, name)() + days * DAY_S
            monkeypatch.setattr(time, name, lambda later=later: later)
        board.history.tend()

    board.history.put_evidence("a-1", b"features of voices")
    board.publish(alert("end"))
    board.edit("a-1", mark="real")
    return pass_days


def test_evidence_is_wiped_from_the_disk_after_30_days(pass_days, tmp_path):
    pass_days(29)
    assert marked_alerts(tmp_path)[0].evidence
    pass_days(2)
    assert marked_alerts(tmp_path)[0].evidence is None
    assert not any(b"of voices" in path.read_bytes() for path in tmp_path.glob("history/*"))


def test_alerts_go_when_they_are_past_keeping(pass_days, tmp_path):
    pass_days(91)
    assert marked_alerts(tmp_path) == []


def test_a_jump_of_the_wall_clock_expires_no_alert(pass_days, tmp_path):
    pass_days(3650, ["time"])
    pass_days(1)
    assert len(marked_alerts(tmp_path)) == 1


def test_pages_hold_every_message_once_and_in_order(board):
    for number in range(PAGE // 2):
        board.publish(alert("end", id=f"a-{number}"))
    seen = []
    while page := board.history.since(seen[-1].seq if seen else 0):
        seen += page
    assert [each for each in seen if each.type == "alert"] == [
        each for each in board.sent if each.type == "alert"
    ]


def test_readings_and_statuses_cause_no_write_of_their_own(board, tmp_path):
    board.history.tend()
    before = (tmp_path / "history/main.sqlite3").read_bytes()
    for message in [reading(1.0), status("no-signal"), status("listening")] * 50:
        board.publish(message)
    assert (tmp_path / "history/main.sqlite3").read_bytes() == before


def test_scores_are_summarised_and_gaps_recorded(board, tmp_path):
    for message in [reading(-4.0), reading(2.0), status("no-signal", reason="flat")]:
        board.publish(message)
    board.history.close()
    assert export_csv(tmp_path, "scores").endswith(b",2,-1.0,2.0\r\n")
    assert export_csv(tmp_path, "gaps").endswith(b',"","no-signal","flat"\r\n')
