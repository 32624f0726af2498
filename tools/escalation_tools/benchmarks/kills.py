"""Whether SIGKILL at random moments loses a start, an end or an edit.

A real device scores a recording over and over, with a broker and a hub. Each of the two has a
webhook that fails one request in five, and an operator who writes notes and acknowledges. The
victim is any of the three processes, and it may be killed again while it starts.
"""

import argparse
import itertools
import json
import random
import subprocess
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import msgspec
from websockets.exceptions import WebSocketException
from websockets.sync.client import connect

from escalation_monitor.detection.audio import RATE
from escalation_monitor.errors import DataError
from escalation_monitor.history.reading import opened
from escalation_monitor.messages import Incident
from escalation_tools.benchmarks import rig

SPEED = 60
"""Seconds of audio fed in each second."""
SETTLE_S = 120
EDITS_PER_ALERT = 4


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("speech", type=Path, help="a recording with rows in it, or a folder")
    parser.add_argument("--model", default="open", metavar="NAME_OR_DIR")
    parser.add_argument("--kills", type=int, default=200, help="default: 200")
    parser.add_argument("--seed", type=int, default=0)


class _Process:
    def __init__(self, command: Sequence[str]) -> None:
        self._command = command
        self.start()

    def start(self) -> None:
        quiet = subprocess.DEVNULL
        self.process = subprocess.Popen(
            self._command, bufsize=0, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet
        )

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()


class _Monitor(_Process):
    """``heard`` has the alerts that its client was told of, and ``edits`` those confirmed to it."""

    def __init__(self, folder: Path, config: str, running: ExitStack, *arguments: str) -> None:
        hook_port, self.posted = running.enter_context(rig.flaky_webhook())
        folder.mkdir()
        path, self.folder, self._port = folder / "config.toml", folder, rig.free_port()
        path.write_text(f'{config}[[webhook]]\nurl = "http://127.0.0.1:{hook_port}/"')
        place = ["--config", str(path), "--state-dir", str(folder), "--port", str(self._port)]
        super().__init__([*rig.MONITOR, *arguments, *place])
        running.callback(self.kill)
        self.heard, self.edits = set[str](), list[dict[str, Any]]()

    def operate(self, stop: threading.Event) -> None:
        numbers, tried, asked = itertools.count(), Counter[str](), dict[int, dict[str, Any]]()
        while not stop.wait(0.1):
            with (
                suppress(OSError, WebSocketException),
                connect(f"ws://127.0.0.1:{self._port}/ws", proxy=None, max_size=None) as client,
            ):
                while not stop.is_set():
                    message = json.loads(client.recv(5))
                    if message["type"] == "result" and message["ok"]:
                        self.edits.append(asked[message["ref"]])
                    if message["type"] != "incident":
                        continue
                    self.heard.add(alert_id := message["id"])
                    tried[alert_id] += 1
                    if tried[alert_id] <= EDITS_PER_ALERT:
                        text = f"{self.folder.name} {(ref := next(numbers))}"
                        note = {"type": "note", "note": text, "key": text}
                        asked[ref] = (note if ref % 5 else {"type": "acknowledge"}) | {
                            "id": alert_id
                        }
                        client.send(json.dumps(asked[ref] | {"ref": ref}))

    def records(self) -> dict[str, Incident]:
        with suppress(DataError), opened(self.folder) as database:
            rows = database.execute("SELECT id, record FROM incidents")
            return {key: msgspec.json.decode(text, type=Incident) for key, text in rows}
        return {}


def main(options: argparse.Namespace) -> int:
    if options.kills < 1:
        raise DataError("it needs at least one kill")
    hops = [rig.pcm(hop) for hop in rig.talk(options.speech, 1_200).reshape(-1, RATE)]
    dice, stop, killed = random.Random(options.seed), threading.Event(), Counter[str]()
    with ExitStack() as running:
        folder, port = Path(running.enter_context(tempfile.TemporaryDirectory())), rig.free_port()
        broker, mqtt = _Process(rig.mosquitto(port)), f'[mqtt]\nhost = "127.0.0.1"\nport = {port}\n'
        running.callback(broker.kill)
        listening = ("run", "--source", "-", "--model", options.model)
        device = _Monitor(folder / "device", f'device = "ward"\n{mqtt}', running, *listening)
        hub = _Monitor(folder / "hub", mqtt, running, "hub")
        running.callback(stop.set)
        threading.Thread(target=_feed, args=[device, hops, stop], daemon=True).start()
        for monitor in (device, hub):
            threading.Thread(target=monitor.operate, args=[stop], daemon=True).start()
        deadline = time.monotonic() + SETTLE_S
        while not hub.edits:
            if time.monotonic() > deadline:
                raise DataError(f"{options.model} raised no alert on {options.speech}")
            time.sleep(0.1)
        victims = {"device": device, "hub": hub, "broker": broker}
        for name in dice.choices([*victims], [2, 2, 1], k=options.kills):
            time.sleep(dice.uniform(0, 3))
            victims[name].kill()
            victims[name].start()
            killed[name] += 1
        stop.set()
        deadline = time.monotonic() + SETTLE_S
        while any((missing := _missing(device, hub)).values()) and time.monotonic() < deadline:
            time.sleep(1)
        _report(device, hub, killed, missing)
    return int(any(missing.values()))


def _feed(device: _Process, hops: list[bytes], stop: threading.Event) -> None:
    for hop in itertools.cycle(hops):
        if stop.wait(1 / SPEED):
            return
        with suppress(OSError):
            assert device.process.stdin is not None
            device.process.stdin.write(hop)


def _missing(device: _Monitor, hub: _Monitor) -> Counter[str]:
    """What some history, webhook or client has had, and another history or webhook lacks."""
    records = [monitor.records() for monitor in (device, hub)]
    posted = [{(x["id"], x["event"]) for x in [*each.posted]} for each in (device, hub)]
    ids = {*device.heard, *hub.heard, *records[0], *records[1]}
    ids |= {alert_id for each in posted for alert_id, _ in each if alert_id}
    missing = Counter(dict.fromkeys(("starts", "ends", "edits"), 0))
    for stored, sent in zip(records, posted, strict=True):
        for each in ids:
            missing["starts"] += each not in stored or (each, "start") not in sent
            reasons = {x[each].reason if each in x else None for x in records}
            missing["ends"] += None in reasons or len(reasons) > 1 or (each, "end") not in sent
        for edit in (*device.edits, *hub.edits):
            record = stored.get(edit["id"])
            notes = [each.text for each in record.notes] if record else []
            kept = edit["note"] in notes if "note" in edit else record and record.acknowledged
            missing["edits"] += not kept
    return missing


def _report(device: _Monitor, hub: _Monitor, killed: Counter[str], missing: Counter[str]) -> None:
    records = device.records().values()
    cut = sum(each.reason == "stopped" for each in records)
    print("Killed:", ", ".join(f"the {name} {count} times" for name, count in killed.items()))
    print(f"{len(records)} alerts, {cut} of them cut short by a kill")
    print(f"{len(device.edits)} edits on the device, and {len(hub.edits)} on the hub")
    print("Missing:", ", ".join(f"{count} {name}" for name, count in missing.items()))
    for monitor in (device, hub):
        alerts = [each for each in monitor.posted if each["type"] == "alert"]
        distinct = {(each["id"], each["event"], each["seq"]) for each in alerts}
        twice = len(distinct) - len({each[:2] for each in distinct})
        print(
            f"The {monitor.folder.name}'s webhook had {len(alerts)} alert messages: "
            f"{len(alerts) - len(distinct)} were retries, and {twice} were announced twice"
        )
