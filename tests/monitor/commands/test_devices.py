from escalation_monitor.commands.cli import main
from support.pulse import Microphone


def test_microphones_are_listed_as_sources_and_none_is_an_error(monkeypatch, capsys):
    with Microphone() as microphone:
        for name, value in microphone.env.items():
            monkeypatch.setenv(name, value)
        assert main(["devices"]) == 0
        assert f"mic:{microphone.name}" in capsys.readouterr().out
        microphone.unplug()
        assert main(["devices"]) == 1
    assert "--source FILE" in capsys.readouterr().err
