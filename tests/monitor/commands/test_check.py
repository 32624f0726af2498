import soundfile

from escalation_monitor.commands.cli import main
from escalation_monitor.detection.audio import RATE
from support.fittings import syllables
from support.pulse import Microphone
from support.voices import hum


def test_a_real_microphone_is_usable_until_it_is_unplugged(monkeypatch, capsys, tone_folder):
    check = ["check", "--model", str(tone_folder), "--seconds", "3"]
    with Microphone() as microphone:
        for name, value in microphone.env.items():
            monkeypatch.setenv(name, value)
        microphone.play(syllables(60))
        assert main(check) == 0
        microphone.unplug()
        assert main(check) == 1
    assert "NOT USABLE: no microphone was found" in capsys.readouterr().out


def test_under_a_second_of_audio_is_not_usable(tmp_path, capsys, tone_folder):
    soundfile.write(path := tmp_path / "short.wav", hum(0.5), RATE)
    assert main(["check", "--model", str(tone_folder), "--source", str(path)]) == 1
    assert "less than a second" in capsys.readouterr().out
