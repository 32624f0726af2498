from escalation_tools.cli import main
from support.programs import find_program


def test_the_hub_shows_every_reading_of_every_device(capsys):
    find_program("mosquitto")
    assert main(["benchmark", "fleet", "--devices", "5", "--seconds", "1"]) == 0
    assert "| 5 | readings | 5 of 5 |" in capsys.readouterr().out
