"""Fresh installs, with their own dependencies, used from outside the checkout."""

import json
import re
import shutil
import subprocess
import sys
import tomllib
import venv
import zipfile
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.version import Version

from escalation_monitor.detection.model import SHIPPED
from support.broker import Broker
from support.daemon import Daemon
from support.programs import ffmpeg, wait_until
from support.pulse import Microphone
from support.voices import shriek
from support.webhook import Receiver

UV = (sys.executable, "-m", "uv")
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
    run(*UV, "build", "--wheel", "--python", sys.executable, "--out-dir", folder, repository)
    return next(folder.glob("*.whl"))


@pytest.fixture
def install(tmp_path):
    """Installs afresh, under a path that is not ASCII, and gives the program."""
    folder = tmp_path / "Überwachung 病棟"
    venv.create(folder, symlinks=True)

    def install(*what):
        run(*UV, "pip", "install", "--python", folder, *what)
        return folder / "bin/escalation-monitor"

    yield install
    shutil.rmtree(folder)


def versions(folder):
    listed = json.loads(
        run(*UV, "pip", "list", "--python", Path(folder).absolute(), "--format", "json")
    )
    return {each["name"]: Version(each["version"]) for each in listed}


def daemon_of(program, *settings, **options):
    daemon = Daemon(Path.cwd() / "daemon", *settings, **options)
    daemon.arguments[: daemon.arguments.index("run")] = [program]
    return daemon


def check_analyze_and_run(program, recording, *options):
    lines = run(program, "analyze", recording, "--format", "jsonl", *options).splitlines()
    assert [json.loads(line)["type"] for line in lines].count("reading") >= 7

    with daemon_of(program, args=["--source", recording, *options]) as daemon:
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


def test_a_wheel_works(install, wheel, tones):
    check_analyze_and_run(install(wheel), tones.calm)


def test_an_install_from_a_git_url_works(install, repository, tones):
    check_analyze_and_run(install(f"git+{repository.as_uri()}"), tones.calm)


def test_it_works_with_the_lowest_versions_that_it_declares(install, repository, wheel, tones):
    floors = ("--resolution", "lowest-direct", "--requirement", repository / "pyproject.toml")
    program = install(*floors, "--extra", "plot", wheel)
    installed = versions(program.parents[1])
    project = tomllib.loads((repository / "pyproject.toml").read_text())["project"]
    for need in map(Requirement, project["dependencies"]):
        assert need.specifier, f"{need} declares no lowest version"
        (floor,) = need.specifier
        assert installed[need.name].release[:2] == (*Version(floor.version).release, 0)[:2]

    ffmpeg("-i", tones.row, "-ar 44100 -ac 2 -metadata title=Stra@e", tagged := Path("tagged.wav"))
    tagged.write_bytes(tagged.read_bytes().replace(b"Stra@e", "Straße".encode("latin-1")))
    for model in SHIPPED:
        assert " in 0:08" in run(program, "analyze", "--model", model, tagged, "--plot", "a.png")

    with Broker("broker") as broker, Receiver() as hook, Receiver() as phone, Microphone() as room:
        config = f"""
            server.metrics = true
            webhook = [{{ url = "{hook.url}" }}]
            apprise = [{{ url = "json://127.0.0.1:{phone.port}/" }}]
            {broker.toml}"""
        published = broker.subscribe()
        room.play(shriek(60))
        with daemon_of(program, config, ["--model", tones.model], env=room.env) as daemon:
            daemon.client().expect("alert", event="start")
            wait_until(lambda: hook.messages and phone.messages)
            wait_until(lambda: '"start"' in json.dumps(published.messages))
            assert b"escalation" in daemon.get("metrics").read()


def test_open_works_without_opensmile_and_default_says_what_it_lacks(repository, tones, tmp_path):
    run(sys.executable, repository / "systemd/install.py", "--model", "open", "--venv", "venv")
    assert not {"opensmile", "scikit-learn", "torch"} & set(versions("venv"))
    program = tmp_path / "venv/bin/escalation-monitor"
    check_analyze_and_run(program, tones.calm, "--model", "open")

    refusal = subprocess.run([program, "analyze", tones.calm], capture_output=True, text=True)
    [line] = refusal.stderr.splitlines()
    assert refusal.returncode == 1 and "opensmile" in line.lower() and "--model open" in line
