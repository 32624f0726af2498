from escalation_monitor.commands.cli import main
from support.news import alert


def test_alerts_are_exported_while_the_monitor_runs_and_only_for_their_owner(board, tmp_path):
    board.publish(alert())
    (tmp_path / "a.csv").touch(0o644)
    assert main(["history", "--state-dir", str(tmp_path), "-o", f"{tmp_path}/a.csv"]) == 0
    assert '"a-1","lounge"' in (tmp_path / "a.csv").read_text()
    assert (tmp_path / "a.csv").stat().st_mode & 0o077 == 0
