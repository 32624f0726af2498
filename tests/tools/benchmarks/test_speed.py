import soundfile

from escalation_monitor.detection.audio import RATE
from escalation_tools.benchmarks import speed
from support.standins import tools
from support.voices import hum


def test_it_measures_each_way_in(capsys, monkeypatch, tmp_path):
    monkeypatch.setattr(speed, "WINDOW_S", 2)
    soundfile.write(tmp_path / "talk.wav", hum(5), RATE)
    options = ["--models", "compare", "--seconds", "60", "--sources", "2", "--hours", "0.05"]
    assert tools("benchmark", "speed", tmp_path / "talk.wav", *options) == 0
    out = capsys.readouterr().out
    assert out.count("| `compare` | speech |") == out.count("| `compare` | quiet |") == 2
    assert "2 live sources" in out
    assert "for 0.05 h" in out
