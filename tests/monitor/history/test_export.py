import time

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from escalation_monitor.errors import DataError
from escalation_monitor.history import export
from escalation_monitor.history.reading import marked_alerts
from escalation_monitor.messages import Export, Mark, Note
from support.news import alert, sheet


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.text('=+-@\t\r\n ",;aé'))
@example('=HYPERLINK("x")')
def test_a_note_stays_one_cell_of_text(board, tmp_path, note):
    board.publish(alert(score=-1.5))
    board.incidents.edit("a-1", Note("a-1", note))
    (line,) = sheet(tmp_path)
    assert line["note"].removeprefix("'") == note
    assert not line["note"].lstrip().startswith(tuple("=+-@"))
    assert line["score"] == "-1.5"


def test_test_alerts_teach_nothing(board, tmp_path):
    board.publish(alert(test=True))
    board.incidents.edit("a-1", Mark("a-1", "real"))
    assert marked_alerts(tmp_path) == []


def test_no_history_is_an_error_not_an_empty_sheet(tmp_path):
    with pytest.raises(DataError, match="no history"):
        export.csv_chunks(tmp_path, "alerts")


def test_a_selection_has_its_rooms_and_period_without_tests(board, tmp_path, monkeypatch):
    monkeypatch.setattr(export, "PAGE", 2)
    for message in [
        alert(id="early", time="2001-01-01T00:00:00.000Z"),
        *(alert(id=name, time="2020-01-01T00:00:00.000Z") for name in "abc"),
        alert("end", id="b", time="2020-01-01T00:01:30.500Z"),
        *(alert(id="test", test=True), alert(id="hall", source="hall")),
    ]:
        board.publish(message)
    board.incidents.revise(board.incidents["b"], acknowledged="2020-01-01T00:00:12.000Z")
    board.incidents.edit("b", Note("b", "x"))
    lines = sheet(tmp_path, selection=Export(1.5e9, time.time() + 9, ["lounge"]))
    figures = [(each["id"], each["duration_s"], each["response_s"]) for each in lines]
    assert figures == [("a", "", ""), ("b", "90.5", "12.0"), ("c", "", "")]


def test_an_export_that_is_left_half_read_keeps_no_write_out(board, history, tmp_path, monkeypatch):
    monkeypatch.setattr(export, "PAGE", 1)
    for name in "ab":
        board.publish(alert(id=name))
    chunks = export.csv_chunks(tmp_path, "alerts")
    assert b'"a"' in next(chunks) + next(chunks)
    board.publish(alert(id="c"))
    assert (history.problem, len(sheet(tmp_path)), len(list(chunks))) == ("", 3, 2)
