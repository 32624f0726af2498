import numpy as np
import pytest

from escalation_monitor.commands.check import judge
from escalation_monitor.commands.cli import main
from support.pulse import Microphone
from support.voices import hiss, hum, warble


@pytest.mark.parametrize(
    ("samples", "verdict"),
    [
        (np.zeros(32_000, np.float32), "muted"),
        (hiss(2), "steady noise"),
        (hum(2) / 100, "faint"),
        (warble(2, 300, loudness=4).clip(-1, 1), "lower the gain"),
        (hum(2) * np.nan, "not finite"),
        (hum(0.5), "less than a second"),
    ],
)
def test_an_unusable_signal_is_explained(samples, verdict):
    usable, why = judge(samples)
    assert not usable
    assert verdict in why


def test_a_real_microphone_is_usable_until_it_is_unplugged(monkeypatch, capsys):
    with Microphone() as microphone:
        for name, value in microphone.env.items():
            monkeypatch.setenv(name, value)
        microphone.play(hum(60))
        assert main(["check", "--seconds", "2"]) == 0
        microphone.unplug()
        assert main(["check"]) == 1
    assert "NOT USABLE: no microphone was found" in capsys.readouterr().out
