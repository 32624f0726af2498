from escalation_tools.cli import main
from support.voices import tone_model


def test_every_healthy_client_hears_every_alert(tmp_path, capsys):
    sizes = ["--clients", "6", "--stalled", "2", "--alerts", "2"]
    assert main(["benchmark", "clients", *sizes, "--model", str(tone_model(tmp_path / "m"))]) == 0
    assert "| 6 | 2 | 8 of 8 |" in capsys.readouterr().out
