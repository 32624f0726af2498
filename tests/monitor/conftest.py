from contextlib import ExitStack

import pytest

from escalation_monitor.history import store
from escalation_monitor.history.journal import History
from escalation_monitor.incidents.board import Board
from support.daemon import Daemon
from support.news import status
from support.voices import tone_model


@pytest.fixture(scope="session")
def tone_folder(tmp_path_factory):
    return tone_model(tmp_path_factory.mktemp("models") / "tone")


@pytest.fixture
def monitor(tmp_path, tone_folder):
    """Starts a real daemon with the tone model. With no source configured, it hears `feed`."""

    def start(config="", *args, name="monitor", wait=True, **options):
        source = [] if "[[source]]" in config or "--source" in args else ["--source", "-"]
        daemon = Daemon(
            tmp_path / name, config, ["--model", tone_folder, *source, *args], **options
        )
        running.push(daemon)
        daemon.start() if wait else daemon.launch()
        return daemon

    with ExitStack() as running:
        yield start


@pytest.fixture
def history(tmp_path, monkeypatch):
    # However loaded the machine is, a commit returns only once the disk has it.
    monkeypatch.setattr(store, "PATIENCE_S", 60)
    return History(tmp_path, keep_days=90)


@pytest.fixture
def board(history):
    """A board with one listening room, `lounge`. What it has sent is in `board.sent`."""
    board = Board(history)
    board.sent = []
    board.bus.subscribe(board.sent.append)
    board.publish(status("listening"))
    return board
