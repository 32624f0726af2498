import time

import pytest

from escalation_monitor.common import clock
from support.news import reading, sheet, status


@pytest.mark.parametrize("thaw", [[reading(1.0)], [status("overloaded"), status("listening")]])
def test_a_freeze_is_a_gap_of_its_whole_length(board, history, tmp_path, monkeypatch, thaw):
    for name, now in [("time", time.time()), ("monotonic", time.monotonic())]:
        monkeypatch.setattr(time, name, lambda now=now: now + frozen_s)
    frozen_s = 0
    board.publish(reading(1.0))
    frozen_s = 25
    for message in [*thaw, reading(1.0)]:
        board.publish(message)
    history.close()
    (gap,) = sheet(tmp_path, "gaps")
    assert clock.unix(gap["ended"]) - clock.unix(gap["started"]) == pytest.approx(25, abs=0.01)
