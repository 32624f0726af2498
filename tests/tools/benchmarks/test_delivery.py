from escalation_tools.cli import main
from support.voices import tone_model


def test_every_working_contact_gets_every_alert(tmp_path, capsys):
    model = str(tone_model(tmp_path / "m"))
    assert main(["benchmark", "delivery", "--alerts", "2", "--model", model]) == 0
    assert capsys.readouterr().out.count("| 2 of 2 |") == 4
