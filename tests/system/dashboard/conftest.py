import sys
from contextlib import ExitStack

import pytest

from support.daemon import Daemon
from support.fittings import with_reference
from support.ward import Ward


@pytest.fixture
def ward(tmp_path, tones):
    """Starts a device, given each room's sound: calm, row or flat."""

    with_reference(tones.model, model := tmp_path / "tone")

    def start(rooms, settings="", extras=None, name="ward"):
        return running.enter_context(Ward(tmp_path / name, model, rooms, settings, extras))

    with ExitStack() as running:
        yield start


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    """`escalation-monitor demo`, with a home and a temporary folder of its own."""
    folder = tmp_path_factory.mktemp("demo")
    (scratch := folder / "scratch").mkdir()
    places = dict.fromkeys(("HOME", "TMPDIR", "XDG_STATE_HOME", "STATE_DIRECTORY"), str(scratch))
    daemon = Daemon(folder, env=places | {"TZ": "UTC"})
    daemon.arguments = [sys.executable, "-m", "escalation_monitor", "demo", f"--port={daemon.port}"]
    with daemon:
        yield daemon
        assert daemon.stop() == 0
    assert not list(scratch.iterdir())
