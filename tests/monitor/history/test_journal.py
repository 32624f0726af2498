import sqlite3
import time

import pytest

from escalation_monitor.history.journal import PAGE, History
from escalation_monitor.history.reading import marked_alerts
from escalation_monitor.history.store import Store
from escalation_monitor.history.upkeep import DAY_S, EXPIRING
from escalation_monitor.messages import Mark
from support.news import alert, reading, sheet, status


def tend(history):
    history.upkeep.job.result()
    history.tend()
    history.upkeep.job.result()


@pytest.fixture
def pass_days(board, history, monkeypatch):
    def pass_days(days, clocks=("time", "monotonic")):
        for name in clocks:
            later = getattr(time, name)() + days * DAY_S
            monkeypatch.setattr(time, name, lambda later=later: later)
        tend(history)

    history.put_evidence("a-1", b"features of voices")
    board.publish(alert("end"))
    board.incidents.edit("a-1", Mark("a-1", "real"))
    return pass_days


def test_evidence_is_wiped_from_the_disk_after_30_days(pass_days, tmp_path):
    pass_days(29)
    assert marked_alerts(tmp_path)[0].evidence
    pass_days(2)
    assert marked_alerts(tmp_path)[0].evidence is None
    assert not any(b"of voices" in path.read_bytes() for path in tmp_path.glob("history/*"))


def test_alerts_go_when_they_are_past_keeping(pass_days, board, history, tmp_path):
    pass_days(91)
    board.incidents.tick()
    assert marked_alerts(tmp_path) == history.since(0) == list(board.incidents) == []
    assert history.trace("a-1") is None


def test_a_jump_of_the_wall_clock_expires_no_alert(pass_days, tmp_path):
    pass_days(3650, ["time"])
    pass_days(1)
    assert len(marked_alerts(tmp_path)) == 1


def test_pages_hold_every_message_once_and_in_order(board, history):
    for number in range(PAGE // 2):
        board.publish(alert("end", id=f"a-{number}"))
    seen = []
    while page := history.since(seen[-1].seq if seen else 0):
        seen += page
    assert [each for each in seen if each.type == "alert"] == [
        each for each in board.sent if each.type == "alert"
    ]


def test_readings_and_statuses_cause_no_write_of_their_own(board, history, tmp_path):
    tend(history)
    before = (tmp_path / "history/main.sqlite3-wal").read_bytes()
    for message in [reading(1.0), status("no-signal"), status("listening")] * 50:
        board.publish(message)
    assert (tmp_path / "history/main.sqlite3-wal").read_bytes() == before


def test_scores_are_summarised_and_gaps_recorded(board, history, tmp_path):
    for message in [reading(-4.0), reading(2.0), status("no-signal", reason="flat")]:
        board.publish(message)
    history.close()
    assert [*sheet(tmp_path, "scores")[0].values()][2:] == ["2", "-1.0", "2.0"]
    assert [*sheet(tmp_path, "gaps")[0].values()][2:] == ["", "no-signal", "flat"]


def test_pruning_goes_in_small_steps_and_a_failed_one_is_not_kept_in_the_way(
    board, history, tmp_path, monkeypatch
):
    with board.incidents.change():
        for number in range(100):
            board.publish(alert("end", id=f"a-{number}"))
    with monkeypatch.context() as later:
        later.setattr(History, "age", 2 * DAY_S)
        history.commit(patient=True)
    run, counts = Store.run, []

    def run_until_the_disk_is_full(store, sql, *values):
        counts.append(len(sheet(tmp_path)))
        if len(counts) > 2:
            raise sqlite3.OperationalError("database or disk is full")
        run(store, sql, *values)

    monkeypatch.setattr(Store, "run", run_until_the_disk_is_full)
    again = History(tmp_path, keep_days=1)
    for _ in range(3):
        tend(again)
    step = EXPIRING["incidents"][-1]
    assert counts == [100, 100 - step, 100 - 2 * step]
    again.add_event(alert(time="2027-01-01T00:00:00.000Z"))
    again.commit(patient=True)
    assert again.problem == ""
