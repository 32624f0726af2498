"""How soon an alert reaches the contacts that work, while others fail in every way.

The delay runs from the sending of a `test` command to the request's arrival at a server on
loopback, so it includes storing the alert.
"""

import argparse
import json
import threading
import time
from collections import defaultdict
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from websockets.sync.client import connect

from escalation_monitor.errors import DataError
from escalation_tools.benchmarks import rig

ROUND_S = 0.5
PATIENCE_S = 30
WORKING = {
    "webhook": "A webhook",
    "picky": "A webhook that answers 500 to all but starts",
    "slow": "A webhook that trickles its answer to all but starts",
    "good": "An ntfy topic, in one URL with a topic that is refused",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--alerts", type=int, default=100, help="two a second (default: 100)")
    parser.add_argument("--model", default="open", metavar="NAME_OR_DIR")


def main(options: argparse.Namespace) -> int:
    if options.alerts < 1:
        raise DataError("it needs an alert")
    arrivals: defaultdict[str, list[float]] = defaultdict(list)
    with _receiver(arrivals) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        host = f"127.0.0.1:{server.server_port}"
        hooks = [f"{host}/{name}" for name in ("dead", "slow", "picky", "webhook")]
        config = "".join(
            f'[[webhook]]\nurl = "http://{each}"\n'
            for each in (f"127.0.0.1:{rig.free_port()}", *hooks)
        )
        config += f'[[apprise]]\nurl = "ntfy://{host}/bad/good"'
        sendings = []
        with (
            rig.running("run", "--source", "-", "--model", options.model, config=config) as (_, ws),
            connect(ws, proxy=None, max_queue=None) as client,
        ):
            for _round in range(options.alerts):
                sendings.append(time.perf_counter())
                client.send('{"type": "test"}')
                time.sleep(ROUND_S)
            while time.perf_counter() < sendings[-1] + PATIENCE_S and any(
                len(arrivals[name]) < options.alerts for name in WORKING
            ):
                time.sleep(0.1)
        server.shutdown()
    print("| Contact | Alerts that arrived | Median | 99th percentile | Slowest |")
    print("|---|---|---|---|---|")
    for name, label in WORKING.items():
        delays = [arrived - sent for sent, arrived in zip(sendings, arrivals[name], strict=False)]
        figures = f"{rig.percentiles(delays)} | {1000 * max(delays):.0f} ms" if delays else " | | "
        print(f"| {label} | {len(arrivals[name])} of {options.alerts} | {figures} |")
    return 0


def _receiver(arrivals: defaultdict[str, list[float]]) -> ThreadingHTTPServer:
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            name = message.get("topic") or self.path[1:]
            start = message.get("event") == "start" or "high alert" in message.get("title", "")
            if start:
                arrivals[name].append(time.perf_counter())
            if name == "dead" or (name == "slow" and not start):
                with suppress(OSError):
                    while self.wfile.write(b"H"):
                        time.sleep(1)
                return
            self.send_response(403 if name == "bad" else 200 if start or name != "picky" else 500)
            self.end_headers()

        def log_message(self, *_: object) -> None:
            pass

    class Server(ThreadingHTTPServer):
        request_queue_size = 128

    return Server(("127.0.0.1", 0), Handler)
