"""Whether a large history holds up alerts while it is exported, reviewed, backed up or pruned.

A hub is given 90 days of made-up alerts, traces and scores for 200 rooms. The delay runs from the
sending of a `test` command to the alert's receipt, and so includes storing it.
"""

import argparse
import json
import sqlite3
import tempfile
import time
import urllib.request
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
import psutil
from websockets.sync.client import ClientConnection, connect

from escalation_monitor.common import clock
from escalation_monitor.errors import DataError
from escalation_monitor.history import BACKUP, FOLDER, MAIN, schema
from escalation_monitor.history.listening import SUMMARY_S
from escalation_monitor.history.trace import Trace
from escalation_monitor.history.upkeep import DAY_S
from escalation_monitor.incidents.lifecycle import alert_of
from escalation_monitor.messages import Delivery, Incident
from escalation_tools.benchmarks import rig

DAYS, KEPT_DAYS = 90, 30
ALERT_EVERY_S = 0.12
REVIEWS = 5


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--alerts", type=int, default=500_000, help="default: 500000")
    parser.add_argument("--rooms", type=int, default=200, help="default: 200")
    parser.add_argument("--state-dir", type=Path, help="only make the history, in this new folder")


def main(options: argparse.Namespace) -> int:
    if options.alerts < 1 or not 1 <= options.rooms <= 2_000:
        raise DataError("it needs at least one alert, and 1 to 2000 --rooms")
    rooms = [f"device-{number // 4:03}/Room {number % 4}" for number in range(options.rooms)]
    if options.state_dir:
        make_history(options.state_dir, rooms, options.alerts)
        return 0
    with tempfile.TemporaryDirectory() as folder, rig.broker() as port:
        make_history(Path(folder), rooms, options.alerts)
        measure(Path(folder), port, rooms[-1])
    return 0


def make_history(state_dir: Path, rooms: list[str], alerts: int) -> None:
    path, span_s = state_dir / FOLDER / MAIN, DAYS * DAY_S - 3_600
    path.parent.mkdir(parents=True)
    begin = time.time() // SUMMARY_S * SUMMARY_S - span_s
    trace = Trace(0, [(second, second % 9) for second in range(-60, 30)]).pack()
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript("PRAGMA journal_mode = OFF; PRAGMA cache_size = -200000")
        schema.upgrade(database, path)
        for number in range(alerts):
            age = number * span_s / alerts
            incident = _incident(number, rooms[number * 7 % len(rooms)], begin + age)
            row = (incident.id, incident.seq, incident.started, _json(incident), age)
            database.execute("INSERT INTO incidents VALUES (?, ?, ?, 0, ?, ?)", row)
            database.execute("INSERT INTO traces VALUES (?, 0, ?)", (incident.id, trace))
            events = [alert_of(incident, event, incident.time, 0) for event in ("start", "end")]
            database.executemany(
                "INSERT INTO events VALUES (?, ?, ?, ?)",
                [(incident.seq - 2 + n, x.id, _json(x), age) for n, x in enumerate(events)],
            )
            if number % 10 == 0:
                gap = (incident.source, incident.started, incident.ended, age)
                database.execute("INSERT INTO gaps VALUES (?, ?, ?, 'offline', '', ?)", gap)
        database.executemany(
            "WITH RECURSIVE ages (age) AS (SELECT 0 UNION ALL SELECT age + ?1 FROM ages "
            "WHERE age + ?1 < ?2) INSERT INTO scores SELECT ?3, ?4 + age, ?1, -8.25, -3.5, age "
            "FROM ages",
            [(SUMMARY_S, span_s, room, begin) for room in rooms],
        )
        memo = {"seq": 3 * alerts, "age": span_s, "time": time.time()}
        database.execute("INSERT INTO memos VALUES ('clock', ?)", [json.dumps(memo)])


def _incident(number: int, room: str, start: float) -> Incident:
    return Incident(
        source=room,
        id=f"{hash(room) % 16**12:012x}-{number}",
        seq=3 * number + 3,
        time=clock.stamp(start),
        started=clock.stamp(start),
        ended=clock.stamp(start + 30),
        reason="calm",
        level="medium" if number % 3 else "high",
        score=number % 700 / 100,
        acknowledged=clock.stamp(start + number % 97) if number % 11 else None,
        mark="false" if number % 11 == 1 else "real" if number % 11 == 2 else None,
        deliveries={"Duty phone": Delivery("delivered")},
    )


def _json(record: msgspec.Struct) -> str:
    return msgspec.json.encode(record).decode()


def measure(state_dir: Path, broker_port: int, last_room: str) -> None:
    path, config = state_dir / FOLDER / MAIN, f'[mqtt]\nhost = "127.0.0.1"\nport = {broker_port}'
    counts = [_one(path, f"SELECT count(*) FROM {table}") for table in ("incidents", "scores")]
    print(f"{counts[0]:,} alerts and {counts[1]:,} scores, in {path.stat().st_size / 1e6:,.0f} MB")
    print("| During | Its result | Took | Alerts | Median | 99th percentile | Peak resident |")
    print("|---|---|---|---|---|---|---|")
    with rig.running("hub", config=config, state_dir=state_dir) as (hub, address):
        during = partial(_during, hub, address)
        during("The first backup", partial(_wait, path.with_name(BACKUP).exists))
        for table in ("alerts", "scores"):
            during(f"Export of {table}", partial(_export, address, table))
        for days in (7, DAYS):
            during(f"Review of {days} days", partial(_review, address, days))
    oldest = partial(_one, path, "SELECT min(kept) FROM scores WHERE source = ?", last_room)
    config += f"\n[history]\nkeep_days = {KEPT_DAYS}"
    with rig.running("hub", config=config, state_dir=state_dir) as (hub, address):
        pruned = partial(_wait, lambda: oldest() > (DAYS - KEPT_DAYS - 1) * DAY_S)
        _during(hub, address, f"Pruning to {KEPT_DAYS} days", pruned)


def _during(hub: psutil.Process, address: str, title: str, work: Callable[[], str]) -> None:
    delays, resident, began = list[float](), 0, time.monotonic()
    with _connect(address) as client, ThreadPoolExecutor(1) as pool:
        _command(client, type="trend", seconds=1)
        job = pool.submit(work)
        while not delays or not job.done():
            sent_at = time.perf_counter()
            client.send(json.dumps({"type": "test"}))
            while json.loads(client.recv(60)).get("event") != "start":
                pass
            delays.append(time.perf_counter() - sent_at)
            resident = max(resident, hub.memory_info().rss)
            time.sleep(ALERT_EVERY_S)
    print(
        f"| {title} | {job.result()} | {time.monotonic() - began:.0f} s | {len(delays)} | "
        f"{rig.percentiles(delays)} | {resident / rig.MEGABYTE:.0f} MB |",
        flush=True,
    )


def _wait(condition: Callable[[], bool]) -> str:
    deadline = time.monotonic() + 1_800
    while not condition():
        if time.monotonic() > deadline:
            raise DataError("the hub's upkeep did not finish in half an hour; is the disk full?")
        time.sleep(0.2)
    return ""


def _export(address: str, table: str) -> str:
    url = f"http{address.removeprefix('ws').removesuffix('ws')}history.csv?table={table}"
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as sheet:
        lines = sum(chunk.count(b"\n") for chunk in iter(partial(sheet.read, 2**16), b""))
    return f"{lines - 1:,} rows"


def _review(address: str, days: int) -> str:
    """What the Review page asks for when it opens."""
    period, times = {"since": time.time() - days * DAY_S, "until": time.time()}, []
    with _connect(address) as client:
        for _ in range(REVIEWS):
            began = time.perf_counter()
            total = _command(client, type="review", **period)["review"]["total"]
            _command(client, type="alerts", **period)
            times.append(time.perf_counter() - began)
    return f"{total['alerts']:,} alerts in {max(times):.2f} s at worst"


def _connect(address: str) -> Any:
    return connect(address, proxy=None, max_size=None, max_queue=None)


def _command(client: ClientConnection, **command: object) -> Any:
    client.send(json.dumps(command))
    while (message := json.loads(client.recv(60)))["type"] != "result":
        pass
    return message


def _one(path: Path, sql: str, *values: object) -> Any:
    with closing(sqlite3.connect(path)) as database:
        return database.execute(sql, values).fetchone()[0]
