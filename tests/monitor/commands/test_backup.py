"""`backup` and `restore`."""

import json
import random
import stat
import zipfile
from pathlib import Path

import pytest

from escalation_monitor.commands.cli import main
from escalation_monitor.detection.adjustment import Fitting
from escalation_monitor.fitting.store import read_fittings, save_fitting
from support.daemon import Daemon
from support.voices import hum, shriek


def run(*arguments):
    return main([str(each) for each in arguments])


def files(folder):
    kept = (path for path in folder.rglob("*") if path.is_file() and path.name != "lock")
    return {path.relative_to(folder): path.read_bytes() for path in kept}


def rewritten(backup, target, changes):
    with zipfile.ZipFile(backup) as old, zipfile.ZipFile(target, "w") as new:
        for name, content in ({x: old.read(x) for x in old.namelist()} | changes).items():
            new.writestr(name, content)
    return target


@pytest.fixture(scope="module")
def backup(tmp_path_factory, tone_folder):
    """Made while a monitor ran, after one alert, a change of sensitivity and a calibration."""
    folder = tmp_path_factory.mktemp("backup")
    save_fitting(folder / "state", "Hall", Fitting(model="m", shift=2))
    config = 'device = "one"\nstate_dir = "state"\n'
    with Daemon(folder, config, ["--model", tone_folder, "--source", "-"]) as daemon:
        client = daemon.client()
        assert client.command("sensitivity", source="stdin", sensitivity=4)["ok"]
        daemon.feed(shriek(4))
        client.expect("alert", event="start")
        assert run("backup", "-o", folder / "b.zip", "--config", daemon.config) == 0
    return folder / "b.zip"


@pytest.fixture
def used(backup, tmp_path):
    """A state directory with a history, and a fitting that the backup lacks."""
    assert run("restore", backup, "--state-dir", tmp_path / "state") == 0
    save_fitting(tmp_path / "state", "Lounge", Fitting(model="m", shift=1))
    return tmp_path / "state"


def test_a_restored_monitor_has_its_alerts_and_settings_and_refuses_a_restore(
    used, backup, monitor, tmp_path, capsys
):
    daemon = monitor(name="")
    assert daemon.state == used
    client = daemon.client()
    assert len(client.expect("hello")["incidents"]) == 1
    assert client.expect("status")["sensitivity"] == 4
    assert run("restore", backup, "--state-dir", used) == 1
    assert "monitor is using it" in capsys.readouterr().err
    assert read_fittings(used, "Lounge")
    daemon.feed(hum(1))
    client.expect("reading")


def test_a_blank_machine_gets_the_configuration_too(backup, tmp_path):
    assert run("restore", backup, "--config", config := tmp_path / "config.toml") == 0
    assert 'device = "one"' in config.read_text()
    assert read_fittings(tmp_path / "state", "Hall")[0].shift == 2
    assert {stat.S_IMODE(path.stat().st_mode) for path in (backup, config)} == {0o600}


def test_what_was_there_is_kept(used, backup, tmp_path):
    (config := tmp_path / "config.toml").write_text('state_dir = "state"')
    before = {path: held for path, held in files(used).items() if len(path.parts) > 1}
    assert run("restore", backup, "--config", config) == 0
    (aside,) = used.glob("before-restore-*")
    assert (files(aside), read_fittings(used, "Lounge")) == (before, [])
    assert config.read_text() == 'state_dir = "state"'


def test_a_restore_that_fails_half_way_puts_everything_back(used, backup, monkeypatch):
    before, rename, calls = files(used), Path.rename, []

    def failing(path, target):
        calls.append(path)
        if len(calls) == 4:
            raise OSError("the disk failed")
        return rename(path, target)

    monkeypatch.setattr(Path, "rename", failing)
    assert run("restore", backup, "--state-dir", used) == 1
    assert files(used) == before


def test_a_wrong_byte_is_refused_or_harmless(used, backup, tmp_path):
    whole, before, chance = backup.read_bytes(), files(used), random.Random(0)
    damaged, refused = tmp_path / "damaged.zip", 0
    for trial in range(40):
        content = bytearray(whole)
        content[chance.randrange(len(whole))] ^= 0xFF
        damaged.write_bytes(content)
        if run("restore", damaged, "--state-dir", fresh := tmp_path / str(trial)):
            refused += 1
            assert run("restore", damaged, "--state-dir", used) == 1
        else:
            assert read_fittings(fresh, "Hall")[0].shift == 2
    assert (refused > 20, files(used)) == (True, before)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"history.sqlite3": b"no database"}, "database"),
        ({"backup.json": '{"format": 2}'}, "later release"),
        (
            {
                "backup.json": json.dumps(
                    {"format": 1, "version": "", "made": "", "files": ["../x"]}
                ),
                "../x": "",
            },
            "not a backup",
        ),
    ],
)
def test_a_whole_file_with_a_wrong_part_is_refused(used, backup, tmp_path, capsys, changes, cause):
    before = files(used)
    assert run("restore", rewritten(backup, tmp_path / "b.zip", changes), "--state-dir", used) == 1
    assert (cause in capsys.readouterr().err, files(used)) == (True, before)


def test_a_backup_replaces_only_a_backup(used, tmp_path, capsys):
    assert [run("backup", "-o", tmp_path / "b", "--state-dir", used) for _ in "12"] == [0, 0]
    assert run("backup", "-o", used / "history/main.sqlite3", "--state-dir", used) == 1
    assert "is not a backup" in capsys.readouterr().err


def test_a_state_directory_that_holds_nothing_is_an_error(tmp_path):
    assert run("backup", "-o", tmp_path / "b", "--state-dir", tmp_path / "typo") == 1
    assert not list(tmp_path.iterdir())
