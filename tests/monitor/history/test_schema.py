"""format1/ has the histories of a device and a hub of release 0.1.0, and that release's exports.

The device was killed during its second alert, with a webhook that never answered.
"""

import csv
import shutil
from pathlib import Path

import pytest

from escalation_monitor.config.settings import SourceSettings
from escalation_monitor.history import BACKUP, MAIN, review
from escalation_monitor.history.journal import History
from escalation_monitor.history.reading import chosen_sensitivity, is_hub, marked_alerts
from escalation_monitor.messages import Review
from support.broker import Broker
from support.daemon import Daemon
from support.news import sheet
from support.programs import wait_until
from support.webhook import Receiver

FORMAT_1 = Path(__file__).with_name("format1")


def install(kind, state_dir):
    (state_dir / "history").mkdir(parents=True)
    for twin in (MAIN, "spare.sqlite3"):
        shutil.copy(FORMAT_1 / kind / MAIN, state_dir / "history" / twin)


def assert_whole(kind, state_dir):
    for table in ("alerts", "gaps", "scores"):
        with (FORMAT_1 / kind / f"{table}.csv").open(encoding="utf-8-sig", newline="") as file:
            then = list(csv.DictReader(file))
        assert then
        assert [dict([*x.items()][: len(then[0])]) for x in sheet(state_dir, table)] == then


@pytest.mark.parametrize("damaged", [False, True])
@pytest.mark.parametrize("kind", ["device", "hub"])
def test_it_opens_whole_before_and_after_its_migration(tmp_path, kind, damaged):
    install(kind, tmp_path)
    assert_whole(kind, tmp_path)
    assert is_hub(tmp_path) is (kind == "hub")
    if damaged:
        (tmp_path / "history" / MAIN).write_bytes(b"junk" * 999)
    history = History(tmp_path, keep_days=90)
    assert bool(history.problem) is damaged
    assert_whole(kind, tmp_path)
    total = review.summarise(tmp_path, Review(0, 2e10)).total
    assert (total.alerts, total.false, total.unanswered) == (2, 1, 1)
    assert {BACKUP, "spare.sqlite3"} & {x.name for x in tmp_path.glob("history/*")} == {BACKUP}


def test_a_device_takes_up_its_choices_its_evidence_and_its_outbox(tmp_path, monitor):
    install("device", state_dir := tmp_path / "monitor/state")
    assert chosen_sensitivity(state_dir, SourceSettings(name="stdin")) == 4
    assert marked_alerts(state_dir)[0].evidence
    with Receiver() as pager:
        client = monitor(f'[[webhook]]\nname = "pager"\nurl = "{pager.url}"').client()
        assert client.expect("status")["sensitivity"] == 4
        wait_until(lambda: [each["event"] for each in pager.messages].count("end") == 2)
    first, second = client.seen("hello")[0]["incidents"]
    assert (first["note"], second["reason"]) == ("The télévision", "stopped")
    client.command("note", id=first["id"], note="More", key="k")
    assert client.seen("incident")[-1]["note"] == "The télévision\nMore"


def test_a_hub_takes_up_its_rooms(tmp_path):
    install("hub", tmp_path / "state")
    with Broker(tmp_path) as broker, Daemon(tmp_path, broker.toml, command="hub") as hub:
        hello = hub.client().expect("hello")
    assert hello["sources"] == ["ward/stdin"]
    assert [each["unknown"] for each in hello["incidents"]] == [False, True]
