from escalation_monitor.commands.cli import main
from support.news import alert


def test_alerts_are_exported_while_the_monitor_has_the_history_open(board, tmp_path):
    board.publish(alert())
    assert main(["history", "--state-dir", str(tmp_path), "-o", f"{tmp_path}/a.csv"]) == 0
    assert '"a-1","lounge"' in (tmp_path / "a.csv").read_text()
