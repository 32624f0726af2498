import itertools

import pytest

from escalation_monitor.history.journal import History
from escalation_monitor.incidents.board import Board
from escalation_monitor.incidents.deafness import Deafness
from support.daemon import validate
from support.news import status


def watching(board, history):
    """Gives a function that puts rooms in a state for some seconds, and gives the new notices."""
    deafness, clock, notices = Deafness(60, board, history), itertools.count(), []
    board.bus.subscribe(lambda each: each.type == "notice" and notices.append(each))

    def spend(seconds, state, rooms=("lounge",)):
        notices.clear()
        for room in rooms:
            board.publish(status(state, room))
        for _ in range(seconds):
            deafness.tick(next(clock))
        for notice in notices:
            validate(notice)
        spend.latest = notices[-1] if notices else None
        return [each.event for each in notices]

    return spend


@pytest.fixture
def spend(board, history):
    return watching(board, history)


WARD = ["ward/a", "ward/b", "ward/c"]


def test_a_minute_of_deafness_is_announced_once_and_so_is_its_end(spend):
    assert spend(60, "unavailable") == []
    assert spend(999, "no-signal") == ["deaf"]
    assert spend(999, "listening") == ["recovered"]


@pytest.mark.parametrize(("working_s", "deaf_s"), [(1, 49), (5, 5), (10, 50)])
def test_a_source_that_works_now_and_then_is_announced_once(spend, working_s, deaf_s):
    rounds = (spend(deaf_s, "unavailable") + spend(working_s, "listening") for _ in range(50))
    assert [event for events in rounds for event in events] == ["deaf"]


def test_one_that_keeps_relapsing_is_back_only_once_it_has_held(spend):
    rounds = (spend(70, "unavailable") + spend(40, "listening") for _ in range(20))
    assert [event for events in rounds for event in events] == ["deaf", "recovered", "deaf"]
    assert spend(600, "listening") == ["recovered"]


def test_rare_short_dropouts_are_not_announced(spend):
    assert not any(spend(5, "unavailable") + spend(55, "listening") for _ in range(50))


def test_a_pause_is_neither_deafness_nor_a_recovery(spend):
    assert spend(999, "paused") == []
    assert spend(61, "unavailable") == ["deaf"]
    assert spend(999, "paused") + spend(999, "unavailable") == []


def test_a_dead_device_is_one_notice_and_so_is_its_return(spend):
    assert spend(999, "offline", WARD) == ["deaf"]
    assert (spend.latest.source, spend.latest.rooms) == (None, WARD)
    assert spend(999, "listening", WARD) == ["recovered"]


def test_a_lost_broker_is_one_notice_however_many_rooms_it_hides(board, spend):
    board.problems.set("broker", "lost")
    assert spend(999, "offline", [*WARD, "other/a"]) == ["deaf"]
    assert "broker" in spend.latest.text


def test_trouble_on_a_device_is_not_over_because_the_device_has_died(board, spend):
    board.problems.set("ward/history", "full")
    assert spend(61, "no-signal", WARD[:1]) == ["deaf", "deaf"]
    board.problems.set("ward/history", "")
    assert spend(999, "offline", WARD[:1]) == ["deaf"]


def test_a_restart_does_not_announce_it_again_and_does_announce_its_end(spend, tmp_path):
    spend(61, "unavailable")
    history = History(tmp_path, keep_days=90)
    spend = watching(Board(history), history)
    assert spend(999, "unavailable") + spend(20, "listening") == ["recovered"]
