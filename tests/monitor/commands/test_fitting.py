"""`calibrate` and `marks`, as an operator uses them."""

import numpy as np
import pytest
import soundfile

from escalation_monitor.commands.cli import main
from escalation_monitor.detection.audio import RATE
from escalation_monitor.fitting.store import read_fittings
from support.daemon import Daemon
from support.fittings import with_reference
from support.voices import hiss, hum, shriek, warble

KETTLE = np.concatenate([warble(5, 2050), hum(7)])


@pytest.fixture
def model(tone_folder, tmp_path):
    return with_reference(tone_folder, tmp_path / "model").folder


@pytest.fixture
def command(model, tmp_path, capsys):
    def run(*arguments):
        options = ["--model", model, "--state-dir", tmp_path / "state", "--source", "-"]
        status = main([str(each) for each in (*arguments, *options)])
        return status, "".join(capsys.readouterr())

    return run


def shift(tmp_path):
    return sum(fitting.shift for fitting in read_fittings(tmp_path / "state", "stdin"))


def test_calibrate_raises_the_threshold_and_reset_returns_it(command, model, tmp_path):
    blips = np.concatenate([warble(2, 1500), hum(2), hiss(16)] * 7)
    soundfile.write(tmp_path / "day.wav", blips, RATE)
    before = {path: path.read_bytes() for path in model.iterdir()}
    status, output = command("calibrate", tmp_path / "day.wav", "--false-alerts-per-day", 200)
    assert (status, "and 0 at" in output) == (0, True), output
    assert shift(tmp_path) > 0
    assert before == {path: path.read_bytes() for path in model.iterdir()}
    command("calibrate", "--reset")
    assert shift(tmp_path) == 0


def test_calibrating_on_a_row_is_refused(command, model, tmp_path):
    soundfile.write(tmp_path / "row.wav", np.concatenate([shriek(10), hiss(120)]), RATE)
    status, output = command("calibrate", tmp_path / "row.wav")
    assert (status, "deafen" in output, shift(tmp_path)) == (1, True, 0)


def test_a_mark_takes_effect_when_applied_and_can_be_undone(command, model, tmp_path):
    def alerts(mark=None):
        with Daemon(tmp_path, args=["--model", model, "--source", "-"]) as daemon:
            client = daemon.client()
            daemon.feed(KETTLE)
            client.expect("reading", t=12)
            started = client.seen("alert", event="start")
            if mark:
                assert client.command("mark", id=started[0]["id"], mark=mark)["ok"]
            daemon.stop()
            return len(started)

    assert alerts(mark="false") == 1
    assert "0 false and 0 real applied, 1 waiting" in command("marks", "show")[1]
    assert "1 false and 0 real applied, 0 waiting" in command("marks", "apply")[1]
    assert alerts() == 0
    assert "0 false and 0 real applied, 1 waiting" in command("marks", "undo")[1]
    assert alerts() == 1
