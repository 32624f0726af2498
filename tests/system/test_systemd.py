import os
import re
import runpy
import subprocess
import sys
import sysconfig
import tomllib
from pathlib import Path
from types import SimpleNamespace

import pytest

from escalation_monitor.config.reading import read_config
from escalation_monitor.detection.model import SHIPPED, load_model
from support.programs import find_program

INSTALLER = Path(__file__).parents[2] / "systemd/install.py"
install = SimpleNamespace(**runpy.run_path(str(INSTALLER)))
each_role = pytest.mark.parametrize("role", ["device", "desktop", "hub"])


def analyze(role, folder, *arguments):
    """Run systemd-analyze on the role's unit, with its program where this checkout has it."""
    service = install.service_for(role)
    installed = str(service.programs / "bin").replace(f"{Path.home()}/.local", "%h/.local")
    unit = folder / service.unit.name
    unit.write_text(service.unit.read_text().replace(installed, sysconfig.get_path("scripts")))
    scope = "--system" if service.account else "--user"
    return subprocess.run(
        [find_program("systemd-analyze"), scope, *arguments, unit],
        env=os.environ | {"XDG_RUNTIME_DIR": str(folder)},
        capture_output=True,
        text=True,
    )


@pytest.fixture
def service(tmp_path):
    return install.service_for("device")._replace(config=tmp_path / "etc/config.toml")


@each_role
def test_systemd_finds_no_fault_in_the_unit(role, tmp_path):
    verdict = analyze(role, tmp_path, "verify")
    assert verdict.returncode == 0
    assert "escalation-monitor" not in verdict.stderr  # Unknown keys are only warnings.


@each_role
def test_exposure_is_2_5_or_less(role, tmp_path):
    report = analyze(role, tmp_path, "security", "--offline=yes").stdout
    assert float(re.search(r"exposure level for \S+ ([\d.]+)", report)[1]) <= 2.5


def test_alsa_is_loaded_before_the_device_unit_looks_its_devices_up():
    unit = install.service_for("device").unit.read_text()
    assert "DeviceAllow=char-alsa rw" in unit
    for key in ("Wants", "After"):
        assert re.search(rf"(?m)^{key}=.*modprobe@snd\.service", unit)


@each_role
def test_the_example_is_valid_with_every_line_switched_on(role, tmp_path):
    example = install.service_for(role).example
    (tmp_path / "all.toml").write_text(re.sub(r"(?m)^# (?=\[|\w+ = )", "", example.read_text()))
    assert not read_config(example).apprise
    assert read_config(tmp_path / "all.toml").apprise


def test_it_shows_every_models_terms_and_accepts_none_unasked(tmp_path):
    command = [sys.executable, INSTALLER, "--venv", tmp_path / "venv"]
    result = subprocess.run(command, input="", capture_output=True, text=True)
    shown = "".join(result.stdout.split())
    assert all("".join(load_model(name).terms.split()) in shown for name in SHIPPED)
    assert result.returncode == 1 and "--model" in result.stderr
    assert not (tmp_path / "venv").exists()


def test_a_new_configuration_has_the_chosen_model_and_is_private(service):
    install.write_config(service, "open")
    assert read_config(service.config).model == "open"
    assert service.config.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("top", ["", "model = 'compare' # ours\n", 'Model="default"\r\n'])
def test_installing_again_changes_the_model_and_nothing_else(service, top):
    service.config.parent.mkdir()
    service.config.write_text(f'{top}device = "w3"\n[[source]]\nmodel = "compare"\n')
    install.write_config(service, "open")
    expected = {"model": "open", "device": "w3", "source": [{"model": "compare"}]}
    assert tomllib.loads(service.config.read_text()) == expected


def test_tokens_are_private_distinct_and_survive_an_upgrade(tmp_path):
    install.write_tokens(tmp_path)
    tokens = {path: path.read_text() for path in tmp_path.iterdir()}
    install.write_tokens(tmp_path)
    assert len(set(tokens.values())) == 2
    for path, token in tokens.items():
        assert (path.read_text(), path.stat().st_mode & 0o077) == (token, 0)
