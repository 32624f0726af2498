from escalation_tools.cli import main
from support.news import row, write_wav
from support.programs import find_program


def test_a_few_kills_lose_nothing(tmp_path, tone_folder, capsys):
    find_program("mosquitto")
    speech = write_wav(tmp_path / "row.wav", row())
    options = ["--model", str(tone_folder), "--kills", "3", "--seed", "1"]
    assert main(["benchmark", "kills", str(speech), *options]) == 0
    assert "Missing: 0 starts, 0 ends, 0 edits" in capsys.readouterr().out
