"""`calibrate` and `marks`, as an operator uses them."""

import numpy as np
import pytest
import soundfile

from escalation_monitor.commands.cli import main
from escalation_monitor.detection.adjustment import Fitting
from escalation_monitor.detection.audio import RATE
from escalation_monitor.detection.model import load_model
from escalation_monitor.fitting.store import read_fittings, save_fitting
from support.broker import Broker
from support.daemon import Daemon
from support.fittings import with_reference
from support.voices import hiss, hum, shriek, warble

KETTLE = np.concatenate([warble(5, 2050), hum(7)])
BLIPS = np.concatenate([warble(2, 1500), hum(2), hiss(16)] * 7)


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
    soundfile.write(tmp_path / "day.wav", BLIPS, RATE)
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


def test_calibrate_counts_from_the_sensitivity_chosen_on_the_dashboard(command, model, tmp_path):
    with Daemon(tmp_path, args=["--model", model, "--source", "-"]) as daemon:
        assert daemon.client().command("sensitivity", source="stdin", sensitivity=1)["ok"]
    soundfile.write(tmp_path / "day.wav", hiss(120), RATE)
    assert "threshold of +3.0" in command("calibrate", tmp_path / "day.wav")[1]


def test_the_dashboard_calibrates_a_room_that_goes_on_listening(model, tmp_path):
    config = '[[source]]\ninput = "-"\nquiet_hours = ["00:00-24:00"]'
    with Daemon(tmp_path, config, ["--model", model]) as daemon:
        client = daemon.client()
        assert client.command("fitting", source="stdin", action="calibrate", seconds=120)["ok"]
        daemon.feed(BLIPS)
        client.expect("status", threshold=lambda value: value > 0)
        daemon.feed(hum(2))
        client.expect("reading", t=len(BLIPS) / RATE + 2, level="low")
    assert shift(tmp_path) > 0


def test_a_renamed_room_is_told_and_adopts_its_fitting(command, model, tmp_path):
    save_fitting(tmp_path / "state", "Hall", Fitting(model=load_model(model).fingerprint, shift=2))
    assert "made for Hall" in command("marks", "show")[1]
    assert command("marks", "adopt", "Lounge")[0] == 1
    assert (command("marks", "adopt", "Hall")[0], shift(tmp_path)) == (0, 2)


def test_on_a_hub_the_commands_fail_and_say_where_to_go(command, tmp_path):
    with Broker(tmp_path / "broker") as broker:
        config = f'[mqtt]\nhost = "127.0.0.1"\nport = {broker.port}'
        with Daemon(tmp_path, config, command="hub") as hub:
            hub.stop()
    for arguments in (["marks", "apply"], ["calibrate", "--reset"]):
        status, output = command(*arguments)
        assert (status, "hub's dashboard" in output) == (1, True)
