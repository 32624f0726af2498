import csv
import io

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from escalation_monitor.errors import DataError
from escalation_monitor.history.export import export_csv, marked_alerts
from support.news import alert


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.text('=+-@\t\r\n ",;aé'))
@example('=HYPERLINK("x")')
def test_a_note_stays_one_cell_of_text(board, tmp_path, note):
    board.publish(alert(score=-1.5))
    board.edit("a-1", note=note)
    text = export_csv(tmp_path, "alerts").decode("utf-8-sig")
    (line,) = csv.DictReader(io.StringIO(text, newline=""))
    assert line["note"].removeprefix("'") == note
    assert not line["note"].lstrip().startswith(tuple("=+-@"))
    assert line["score"] == "-1.5"


def test_test_alerts_teach_nothing(board, tmp_path):
    board.publish(alert(test=True))
    board.edit("a-1", mark="real")
    assert marked_alerts(tmp_path) == []


def test_no_history_is_an_error_not_an_empty_sheet(tmp_path):
    with pytest.raises(DataError, match="no history"):
        export_csv(tmp_path, "alerts")
