import json

import pytest
from websockets.exceptions import ConnectionClosed

from support.news import row
from support.voices import hum, shriek


def test_a_token_in_the_first_message_unlocks(guarded):
    client = guarded.client()
    assert list(client.expect("locked")) == ["type", "source", "time"]
    client.send("auth", token=guarded.view)
    assert client.receive()["role"] == "view"


@pytest.mark.parametrize("first", ['{"type": "auth", "token": "wrong"}', '{"type": "test"}', b"\0"])
def test_anything_else_is_shown_the_door(guarded, first):
    client = guarded.client()
    client.expect("locked")
    client.socket.send(first)
    with pytest.raises(ConnectionClosed, match="4401"):
        client.receive()


def test_a_viewer_can_look_and_not_touch(guarded):
    client = guarded.client(guarded.view)
    assert client.command("trend", seconds=60)["ok"]
    assert "only view" in client.command("pause", source="stdin", seconds=9)["error"]
    assert "only view" in client.command("try", name="a", bytes=1)["error"]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("{", "not a valid message"),
        (b"binary", "must follow `try`"),
        ('{"type": "pause", "source": "stdin", "seconds": 0}', "$.seconds"),
        ('{"type": "resume", "source": "attic"}', "called 'attic'"),
        pytest.param(
            '{"type": "try", "name": "a", "bytes": %s}' % ("9" * 400), "$.bytes", id="huge"
        ),
        ('{"type": "forget", "source": "stdin"}', "only a hub"),
    ],
)
def test_a_bad_command_gets_its_cause_and_the_connection_lives(guarded, text, complaint):
    client = guarded.client(guarded.operate)
    client.socket.send(text)
    assert complaint in client.expect("result", ok=False)["error"]
    assert client.command("trend", seconds=1)["ok"]


@pytest.mark.parametrize(
    ("texts", "code"),
    [(["x" * 70_000], "1009"), ([json.dumps({"type": "trend", "seconds": 1})] * 2000, "1008")],
    ids=["size", "rate"],
)
def test_limits_close_the_connection(guarded, texts, code):
    client = guarded.client(guarded.operate)
    with pytest.raises(ConnectionClosed, match=code):
        for text in texts:
            client.socket.send(text)
        client.expect("never")


def test_a_newcomer_gets_the_present_state(monitor):
    daemon = monitor()
    first = daemon.client()
    daemon.feed(shriek(3))
    start = first.expect("alert", event="start")
    late = daemon.client()
    late.expect("heartbeat")
    assert late.seen("alert", id=start["id"], event="start")
    assert late.seen("status", source="stdin")


def test_a_returning_client_gets_what_it_missed_once(monitor):
    daemon = monitor()
    steady = daemon.client()
    daemon.feed(row())
    seq = steady.expect("incident", ended=bool)["seq"]
    daemon.feed(row())
    steady.expect("alert", event="end")
    returning = daemon.client(since=seq)
    daemon.feed(row())
    steady.expect("alert", event="end")
    returning.expect("alert", event="end", seq=steady.messages[-1]["seq"])
    missed = [each["seq"] for each in steady.seen("alert") if each["seq"] > seq]
    assert [each["seq"] for each in returning.seen("alert")] == missed


def test_every_client_sees_what_one_of_them_does(monitor):
    daemon = monitor()
    one, other = daemon.client(), daemon.client()
    other.expect("heartbeat")
    daemon.feed(hum(1))
    alert_id = one.command("test")["id"]
    one.command("acknowledge", id=alert_id, by="desk")
    one.command("note", id=alert_id, note="<b>")
    other.expect("incident", test=True, acknowledged_by="desk", note="<b>", reason="test")


def test_a_user_cannot_sign_with_another_name(monitor):
    token = "the-night-desk's-own"
    client = monitor(f'[[user]]\nname = "Night desk"\ntoken = "{token}"\nrole = "operate"').client(
        token
    )
    assert client.expect("hello")["user"] == "Night desk"
    client.command("acknowledge", id=client.command("test")["id"], by="Somebody else")
    assert client.seen("incident", acknowledged=bool)[0]["acknowledged_by"] == "Night desk"
