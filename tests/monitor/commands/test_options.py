import argparse

import pytest

from escalation_monitor.commands.options import add_options, load_config
from escalation_monitor.errors import ConfigError

ROOMS = 'model = "Open"\n[[source]]\nname = "a"\nmodel = "compare"\n[[source]]\nname = "b"\n'


@pytest.fixture
def load(tmp_path):
    def load(content, *arguments):
        (tmp_path / "config.toml").write_text(content)
        parser = argparse.ArgumentParser()
        add_options(parser, "source", "model", "host", "port")
        return load_config(parser.parse_args(["--config", f"{tmp_path}/config.toml", *arguments]))

    return load


def test_the_default_is_the_default_microphone_on_loopback(load):
    config = load("")
    assert [(each.name, each.input) for each in config.source] == [("microphone", "mic")]
    assert (config.server.host, config.server.port) == ("127.0.0.1", 8765)


def test_a_source_has_its_own_model_or_the_common_one(load):
    assert [each.model for each in load(ROOMS).source] == ["compare", "open"]


def test_the_command_line_wins_and_can_pick_a_configured_source(load):
    (source,) = load(ROOMS, "--source", "a", "--model", "default").source
    assert (source.name, source.input, source.model) == ("a", "mic", "default")


def test_paths_are_relative_to_the_file(load, tmp_path):
    config = load('state_dir = "state"\n[[source]]\ninput = "a.wav"')
    assert (config.state_dir, config.source[0].input) == (f"{tmp_path}/state", f"{tmp_path}/a.wav")


def test_made_up_names_are_unique_and_hold_no_password(load):
    names = [s.name for s in load('[[source]]\ninput = "rtsp://u:p/w@cam:554/x?k=1"\n' * 2).source]
    assert names == ["cam", "cam (2)"]


def test_two_sources_cannot_share_a_name(load):
    with pytest.raises(ConfigError, match="2 sources are called 'a'"):
        load('[[source]]\nname = "a"\n' * 2)


def test_a_password_is_refused_on_the_command_line_but_not_in_a_variable(load, monkeypatch):
    with pytest.raises(ConfigError, match="process list"):
        load("", "--source", "rtsp://u:secret@cam/")
    monkeypatch.setenv("CAMERA", "rtsp://u:secret@cam/")
    assert load("", "--source", "env:CAMERA").source[0].input == "rtsp://u:secret@cam/"


def test_systemd_supplies_the_state_directory_and_tokens(load, tmp_path, monkeypatch):
    (tmp_path / "view-token").write_text("v" * 20 + "\n")
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(tmp_path))
    monkeypatch.setenv("STATE_DIRECTORY", "/var/lib/x")
    config = load("")
    assert (config.state_dir, config.server.view_token) == ("/var/lib/x", "v" * 20)
