from msgspec.structs import replace

from escalation_monitor.common import clock
from escalation_monitor.messages import Heartbeat, Problem
from escalation_monitor.outputs.terminal import Terminal
from support.news import alert, reading


def test_a_log_has_a_line_for_each_event_and_none_for_readings(capsys):
    terminal = Terminal()
    trouble = [Problem("history", "full")]
    for message in [reading(1.0), alert(test=True, source="a\x1b[2J\nb")]:
        terminal.show(replace(message, time=clock.stamp()))
    for problems in (trouble, trouble, []):
        terminal.show(Heartbeat(seq=0, problems=problems))
    terminal.close()
    assert [line[9:] for line in capsys.readouterr().out.splitlines()] == [
        "a [2J b: TEST ALERT start, high",
        "history: full",
        "history: working again",
    ]
