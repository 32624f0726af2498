"""Fresh installs, with their own dependencies, used from outside the checkout."""

import json
import re
import shutil
import subprocess
import sys
import venv
import zipfile
from pathlib import Path

import pytest

from escalation_monitor.detection.model import SHIPPED
from support.daemon import Daemon

PROJECT = Path(__file__).parents[2]
PACKAGES = {
    "monitor": "",
    "models": "escalation_monitor/models/",
    "tools": "",
}


def run(*command):
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    monkeypatch.setenv("PIP_COMPILE", "no")


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree as one commit, so that uncommitted changes are tested too."""
    folder = tmp_path_factory.mktemp("repository")
    run("git", "init", folder)
    git = ("git", "-C", folder, "-c", "user.name=Test", "-c", "user.email=test@example.org")
    run(*git, "--work-tree", PROJECT, "add", "--all")
    run(*git, "commit", "--no-gpg-sign", "--no-verify", "--message", "Snapshot")
    run(*git, "checkout", ".")
    return folder


@pytest.fixture(scope="module")
def wheel(repository, tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "build", "--wheel", "--outdir", folder, repository)
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="module")
def pip_install(tmp_path_factory):
    """Installs afresh, under a path that is not ASCII. Only the dependencies are kept."""
    folder = tmp_path_factory.mktemp("venv") / "Überwachung 病棟"
    venv.create(folder, symlinks=True)
    pip = (sys.executable, "-m", "pip", "--python", folder)

    def install(what):
        run(*pip, "uninstall", "--yes", "escalation-monitor")
        run(*pip, "install", what)
        return folder / "bin/escalation-monitor"

    yield install
    shutil.rmtree(folder)


def check_analyze_and_run(program, recording, *options):
    lines = run(program, "analyze", recording, "--format", "jsonl", *options).splitlines()
    assert [json.loads(line)["type"] for line in lines].count("reading") >= 7

    daemon = Daemon(Path.cwd() / "daemon", args=["--source", recording, *options])
    daemon.arguments[: daemon.arguments.index("run")] = [program]
    with daemon:
        daemon.client().expect("reading", level="low")
        page = daemon.get("").read().decode()
        assert daemon.get(re.search(r'<script.* src="(.*)"', page)[1]).status == 200


def test_the_wheel_holds_every_file_under_two_import_names(repository, wheel):
    paths = (line.partition("/") for line in run("git", "-C", repository, "ls-files").splitlines())
    expected = {f"{PACKAGES[top]}{rest}" for top, _, rest in paths if top in PACKAGES}
    with zipfile.ZipFile(wheel) as archive:
        held = {name for name in archive.namelist() if ".dist-info/" not in name}
    assert held == expected
    assert "escalation_monitor/web/dashboard/index.html" in held
    assert {f"escalation_monitor/models/{name}/manifest.json" for name in SHIPPED} <= held


def test_a_wheel_works(pip_install, wheel, tones):
    check_analyze_and_run(pip_install(wheel), tones.calm)


def test_an_install_from_a_git_url_works(pip_install, repository, tones):
    check_analyze_and_run(pip_install(f"git+{repository.as_uri()}"), tones.calm)


def test_open_works_without_opensmile_and_default_says_what_it_lacks(repository, tones, tmp_path):
    run(sys.executable, repository / "systemd/install.py", "--model", "open", "--venv", "venv")
    listed = json.loads(run("venv/bin/pip", "list", "--format", "json"))
    assert not {"opensmile", "scikit-learn", "torch"} & {each["name"] for each in listed}
    program = tmp_path / "venv/bin/escalation-monitor"
    check_analyze_and_run(program, tones.calm, "--model", "open")

    refusal = subprocess.run([program, "analyze", tones.calm], capture_output=True, text=True)
    [line] = refusal.stderr.splitlines()
    assert refusal.returncode == 1 and "opensmile" in line.lower() and "--model open" in line
