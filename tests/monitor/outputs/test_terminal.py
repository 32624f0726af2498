from msgspec.structs import replace

from escalation_monitor.common import clock
from escalation_monitor.messages import Heartbeat, Problem
from escalation_monitor.outputs.terminal import Terminal
from support.news import alert, reading, status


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


def test_a_status_that_reads_the_same_is_printed_once(capsys):
    log = Terminal()
    for state, sensitivity in [("listening", 3), ("listening", 4), ("fault", 4), ("listening", 4)]:
        log.show(status(state, sensitivity=sensitivity, time="2027-01-01T00:00:00.000Z"))
    log.close(60)
    printed = [line.split()[-1] for line in capsys.readouterr().out.splitlines()]
    assert printed == ["listening", "fault", "listening"]
