"""A real monitor or hub in its own process, and a client that holds it to the JSON Schema."""

import itertools
import json
import os
import subprocess
import sys
import threading
import time
import urllib.error
import urllib.request
from contextlib import ExitStack
from pathlib import Path

import jsonschema
import msgspec
import numpy as np
from websockets.sync.client import connect

from support.programs import free_port, stop, wait_until

SCHEMA = json.loads((Path(__file__).parents[2] / "docs/protocol.schema.json").read_text())
PATIENCE_S = 60


def validate(message, sender="serverMessage"):
    schema = {"$defs": SCHEMA["$defs"], "$ref": f"#/$defs/{sender}"}
    if not isinstance(message, dict):
        message = json.loads(msgspec.json.encode(message))
    jsonschema.Draft202012Validator(schema).validate(message)


def matches(message, kind, fields):
    """A field is a value to equal, or a function to satisfy."""
    return message["type"] == kind and all(
        wanted(message.get(key)) if callable(wanted) else message.get(key) == wanted
        for key, wanted in fields.items()
    )


class Client:
    def __init__(self, socket):
        self.socket, self.messages = socket, []
        self.refs = itertools.count()

    def receive(self, seconds=PATIENCE_S):
        self.messages.append(json.loads(self.socket.recv(seconds)))
        validate(self.messages[-1])
        return self.messages[-1]

    def expect(self, kind, /, **fields):
        """Read on until a message fits, and give it."""
        deadline = time.monotonic() + PATIENCE_S
        while not matches(message := self.receive(), kind, fields):
            assert time.monotonic() < deadline, f"no {kind} {fields} after {self.messages[-9:]}"
        return message

    def seen(self, kind, /, **fields):
        return [message for message in self.messages if matches(message, kind, fields)]

    def send(self, kind, /, **fields):
        validate({"type": kind, **fields}, "clientMessage")
        self.socket.send(json.dumps({"type": kind, **fields}))

    def command(self, kind, /, **fields):
        """Send a command and give its result."""
        self.send(kind, ref=(ref := next(self.refs)), **fields)
        return self.expect("result", ref=ref)


class Daemon:
    """Starting it again keeps its port and its state. ``log`` is all that it has printed."""

    def __init__(self, folder, config="", args=(), *, command="run", env=None, prelude=""):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.config, self.state = self.folder / "config.toml", self.folder / "state"
        self.config.write_text(config)
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}/"
        # `prelude` is Python to run first, such as a patch that makes the clock jump.
        start = "from escalation_monitor.commands.cli import main\nraise SystemExit(main())"
        program = f"{prelude}\n{start}"
        self.arguments = [sys.executable, "-c", program, command, "--config", self.config]
        self.arguments += ["--state-dir", self.state, "--port", str(self.port), *args]
        self.env = os.environ | (env or {})
        self.process, self.log, self.clients = None, "", ExitStack()

    def __enter__(self):
        return self.start()

    def __exit__(self, *failure):
        self.kill()
        self.clients.close()
        print(self.log)
        assert failure[0] or "Traceback" not in self.log

    def launch(self):
        self.process = subprocess.Popen(
            self.arguments,
            env=self.env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        self.reader = threading.Thread(target=self.read_log, args=[self.process], daemon=True)
        self.reader.start()

    def start(self):
        before = self.log.count("Dashboard:")
        self.launch()
        wait_until(lambda: self.log.count("Dashboard:") > before or not self.reader.is_alive())
        assert self.reader.is_alive(), self.log
        return self

    def read_log(self, process):
        for line in process.stdout:
            self.log += line.decode()

    def stop(self):
        """SIGTERM. Gives the exit status."""
        self.process.terminate()
        return self.wait()

    def wait(self):
        status = self.process.wait(PATIENCE_S)
        self.reader.join(PATIENCE_S)
        return status

    def kill(self):
        stop(self.process)

    def feed(self, samples):
        """Write 16 kHz mono to a `--source -`. It is scored as fast as it comes."""
        deadline = threading.Timer(2 * PATIENCE_S, self.kill)
        deadline.start()
        try:
            self.process.stdin.write((np.clip(samples, -1, 1) * 32767).astype("<i2").tobytes())
            self.process.stdin.flush()
        finally:
            deadline.cancel()

    def client(self, token=None, *, since=None, **options):
        address = f"ws://127.0.0.1:{self.port}/ws" + ("" if since is None else f"?since={since}")
        if token:
            options["additional_headers"] = {"Authorization": f"Bearer {token}"}
        options = {"proxy": None, "max_size": None, "max_queue": None, **options}
        return Client(self.clients.enter_context(connect(address, close_timeout=0.2, **options)))

    def get(self, path, token=None, **headers):
        """The HTTP response, whatever its status."""
        headers |= {"Authorization": f"Bearer {token}"} if token else {}
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            return opener.open(urllib.request.Request(self.url + path, headers=headers), None, 60)
        except urllib.error.HTTPError as response:
            return response

    def health(self, token=None):
        return json.load(self.get("healthz", token))
