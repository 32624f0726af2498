import re
import subprocess
import sys
from pathlib import Path

import psutil

from escalation_monitor.commands.cli import main
from escalation_monitor.commands.watch import follow
from support.programs import wait_until
from support.voices import shriek

PAGE = (Path(__file__).parents[3] / "docs/protocol.md").read_text()
TOKEN = "t" * 20


def test_it_needs_the_token_and_misses_nothing_across_a_restart(monitor, monkeypatch, capsys):
    daemon = monitor(f'[server]\nview_token = "{TOKEN}"')
    assert main(["watch", daemon.url]) == 1
    assert "token" in capsys.readouterr().err
    monkeypatch.setenv("ESCALATION_VIEW_TOKEN", TOKEN)
    alerts = (each for each in follow(f"ws://127.0.0.1:{daemon.port}/ws") if "event" in each)
    daemon.feed(shriek(3))
    assert next(alerts)["event"] == "start"
    daemon.kill()
    daemon.start()
    assert next(each for each in alerts if each["event"] != "update")["event"] == "end"


def test_the_python_client_in_the_docs_works(monitor):
    daemon = monitor()
    program = re.search(r"```python\n(.*?)```", PAGE, re.S)[1].replace("8765", str(daemon.port))
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE) as client:
        wait_until(lambda: psutil.Process(client.pid).net_connections())
        daemon.client().command("test")
        assert client.stdout.readline() == b"stdin start high\n"
        client.kill()
