"""A real monitor, with real receivers that fail in each way."""

import json

import pytest
import requests

from support.broker import Broker
from support.daemon import Daemon
from support.news import row
from support.programs import wait_until
from support.voices import shriek
from support.webhook import Receiver

TOKEN = "t" * 20
# Nothing is retried or timed out in these tests, so what arrives has not waited for either.
NO_RETRIES = (
    "from escalation_monitor.outputs import queue, transport\n"
    "queue.RETRY_S, transport.LIMIT_S = [3600], 3600"
)


@pytest.fixture
def other():
    with Receiver() as receiver:
        yield receiver


def webhook(receiver, keys=""):
    return f'[[webhook]]\nurl = "{receiver.url}"\n{keys}\n'


def events(receiver):
    return [each["event"] for each in receiver.messages]


def states(**expected):
    return lambda deliveries: {name: each["state"] for name, each in deliveries.items()} == expected


@pytest.mark.parametrize("fault", [500, b"HTTP/1.1 200 OK\r\nX-Slow: "], ids=["500", "trickle"])
def test_an_alert_overtakes_a_notice_that_is_stuck(monitor, receiver, fault):
    receiver.status = lambda message: fault if message["type"] == "notice" else 200
    daemon = monitor(f"[alerts]\ndeaf_after_s = 1\n{webhook(receiver)}", prelude=NO_RETRIES)
    daemon.process.stdin.close()
    wait_until(lambda: receiver.tries)
    daemon.client().command("test")
    assert wait_until(lambda: events(receiver))[0] == "start"


def test_a_topic_that_is_refused_neither_repeats_nor_blocks_the_other(monitor, receiver):
    receiver.status = lambda message: 403 if message["topic"] == "s3cret" else 200
    url = f"ntfy://127.0.0.1:{receiver.port}/good/s3cret"
    daemon = monitor(f'[[apprise]]\nname = "phone"\nurl = "{url}"')
    client = daemon.client()
    for _ in range(2):
        fates = states(**{"phone #1": "delivered", "phone #2": "retrying"})
        incident = client.expect("incident", id=client.command("test")["id"], deliveries=fates)
    wait_until(lambda: receiver.tries >= 6)
    assert [each["title"] for each in receiver.messages] == ["stdin: high alert (TEST)"] * 2
    assert incident["deliveries"]["phone #2"]["detail"] == "it answered HTTP 403"
    assert "s3cret" not in daemon.log + str(client.messages)


def test_a_problem_ends_when_the_receiver_is_mended(monitor, receiver):
    receiver.status = 400
    daemon = monitor(webhook(receiver, 'name = "pager"'))
    client = daemon.client()
    client.command("test")
    client.expect("incident", ended=bool, deliveries=states(pager="failed"))
    client.expect(
        "heartbeat", problems=[{"part": "output pager", "reason": "it answered HTTP 400"}]
    )
    receiver.status = 200
    client.expect("heartbeat", problems=[])


def test_retries_survive_sigkill_and_keep_their_order(monitor, receiver):
    receiver.status = 503
    daemon = monitor(webhook(receiver))
    client = daemon.client()
    daemon.feed(row())
    client.expect("alert", event="end")
    daemon.kill()
    receiver.status = 200
    daemon.start()
    wait_until(lambda: len(receiver.messages) >= len(client.seen("alert")))
    assert [each["seq"] for each in receiver.messages] == [e["seq"] for e in client.seen("alert")]


def test_what_waits_for_a_contact_that_was_removed_shows_as_failed(monitor, receiver):
    receiver.status = 503
    daemon = monitor(webhook(receiver, 'name = "pager"'))
    daemon.client().command("test")
    wait_until(lambda: receiver.tries)
    daemon.stop()
    daemon.config.write_text("")
    (incident,) = daemon.start().client().expect("hello")["incidents"]
    assert incident["deliveries"]["pager"]["state"] == "failed"


def test_a_receiver_that_hangs_holds_up_neither_scoring_nor_others_nor_stopping(
    monitor, receiver, other
):
    receiver.answering.clear()
    daemon = monitor(webhook(receiver) + webhook(other), prelude=NO_RETRIES)
    daemon.feed(row())
    wait_until(lambda: "end" in events(other))
    assert (daemon.stop(), receiver.messages) == (0, [])


def test_reminders_deafness_and_the_second_contact(monitor, receiver, other):
    daemon = monitor(
        "[alerts]\nrepeat_after_s = 1\nrepeats = 1\ndeaf_after_s = 1\n"
        + webhook(receiver)
        + webhook(other, "second_contact = true")
    )
    daemon.feed(shriek(5))
    daemon.process.stdin.close()
    assert wait_until(lambda: events(other)) == ["escalation"]
    wait_until(lambda: {"start", "reminder", "deaf"} <= set(events(receiver)))


def test_those_who_were_told_learn_that_it_is_taken_and_nobody_else(monitor, receiver, other):
    with Receiver() as phone:
        daemon = monitor(
            '[[source]]\nname = "Lounge"\ninput = "-"\n[[source]]\nname = "Hall"\n'
            + webhook(receiver, 'rooms = ["lounge"]')
            + webhook(other, 'rooms = ["Hall"]')
            + f'[[apprise]]\nurl = "ntfy://127.0.0.1:{phone.port}/ward"',
            *("--source", "Lounge"),
        )
        client = daemon.client()
        daemon.feed(row())
        client.command("acknowledge", id=client.expect("alert", event="end")["id"], by="Ann")
        wait_until(lambda: "acknowledged" in events(receiver))
        wait_until(lambda: phone.messages and phone.messages[-1]["title"] == "Lounge: alert taken")
    assert "Ann" in phone.messages[-1]["message"]
    assert other.tries == 0


def test_a_hub_routes_by_device_and_its_button_outlives_a_restart(
    monitor, tmp_path, receiver, other
):
    with Broker(tmp_path) as broker:
        hub = Daemon(tmp_path / "hub", command="hub")
        hub.config.write_text(
            f'{broker.toml}[server]\npublic_url = "{hub.url}"\noperate_token = "{TOKEN}"\n'
            f'[[apprise]]\nname = "Nurse"\nurl = "ntfy://127.0.0.1:{receiver.port}/ward"\n'
            'rooms = ["ward/*"]\n' + webhook(other, 'rooms = ["annexe/*"]')
        )
        with hub:
            desk, device = hub.client(TOKEN), monitor(f'device = "ward"\n{broker.toml}')
            desk.expect("status", source="ward/stdin")
            reason = "'webhook 1' has 'annexe/*' in its rooms, but no room is called that"
            desk.expect("heartbeat", problems=[{"part": "routing", "reason": reason}])
            device.feed(row())
            desk.expect("incident", ended=bool, deliveries=states(Nurse="delivered"))
            hub.stop()
            hub.start()
            (button,) = json.loads(receiver.requests[0][0]["X-Actions"])
            with requests.Session() as phone:
                phone.trust_env = False
                phone.post(button["url"], headers=button["headers"], timeout=60).raise_for_status()
            wait_until(lambda: receiver.messages[-1]["title"] == "stdin (ward): alert taken")
    assert receiver.messages[-1]["message"].startswith("Nurse has taken the alert in stdin (ward)")
    assert other.tries == 0
